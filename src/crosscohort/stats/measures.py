"""What is measured in a cohort besides its headline, for each kind of prediction."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logit

from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate, contrasts
from crosscohort.stats.boundaries import square_and_add
from crosscohort.stats.cox import fit_cox, slope_scores
from crosscohort.stats.resampled import (
    Measure,
    pool_coefficients,
    pool_errors,
    pool_explained,
    pool_means,
    pool_ratios,
    pool_shares,
)
from crosscohort.stats.survival import at_horizon

Measures = dict[str, Measure]
Statistic = Callable[[np.ndarray], float]
SLOPE, INTERCEPT, RATIO = "Calibration slope", "Calibration intercept", "Observed / expected"
# A Cox slope that reaches this has no maximum. It is per standard deviation of the predictions.
STEEPEST_SLOPE = 15.0


def of_precision(outcome: np.ndarray, scores: np.ndarray) -> Measures:
    """For scores of any scale. Three or more classes are averaged, each against the rest."""
    curves = [metrics.operating_points(*pair)[1] for pair in contrasts(outcome, scores)]

    def precision(weights: np.ndarray) -> float:
        return sum(metrics.average_precision(*curve(weights)) for curve in curves) / len(curves)

    among = outcome == 1 if scores.shape[1] <= 2 else None
    return {"PR AUC": Measure(precision if curves else _undefined, pool_shares, among)}


def at_specificity(positive: np.ndarray, score: np.ndarray, specificity: float) -> Measures:
    """A point of the ROC curve. It is cut on the rows that it scores, so it sets no threshold."""
    curve = metrics.operating_points(positive, score)[1]

    def sensitivity(weights: np.ndarray) -> float:
        true, false = (np.concatenate([[0], counts]) for counts in curve(weights))
        # A little more, so that rounding does not miss a point that lies on the limit.
        allowed = (1 - specificity) * false[-1] + 1e-9
        return np.interp(allowed, false, true) / true[-1] if false[-1] else np.nan

    name = f"Sensitivity at {100 * specificity:g}% specificity"
    return {name: Measure(sensitivity, pool_shares, positive)}


def of_calls(outcome: np.ndarray, called: np.ndarray, classes: Sequence[str]) -> Measures:
    """With three or more classes, sensitivity and specificity are means over those present."""
    right = outcome == called

    def commonest(weights: np.ndarray) -> float:
        return np.bincount(outcome, weights).max() / weights.sum()

    def f1(weights: np.ndarray) -> float:
        matrix = metrics.confusion(outcome, called, len(classes), weights)
        each = 2 * np.diag(matrix) / (matrix.sum(axis=0) + matrix.sum(axis=1))
        return each[1] if len(classes) == 2 else each[np.isfinite(each)].mean()

    overall = {
        "Accuracy": _share(right),
        "Accuracy of always calling the commonest class": Measure(commonest, pool_shares),
    }
    if len(classes) > 2:
        present = np.unique(outcome)
        averages = {
            "Macro F1": Measure(f1, pool_shares),
            "Sensitivity": _average([_share(right, outcome == at) for at in present]),
            "Specificity": _average([_share(called != at, outcome != at) for at in present]),
        }
        recalls = {f"Recall of {c}": _share(right, outcome == at) for at, c in enumerate(classes)}
        return overall | averages | recalls
    return overall | {
        "Sensitivity": _share(right, outcome == 1),
        "Specificity": _share(right, outcome == 0),
        "PPV": _share(right, called == 1),
        "NPV": _share(right, called == 0),
        "F1": Measure(f1, pool_shares, outcome == 1),
    }


def of_probabilities(outcome: np.ndarray, probability: np.ndarray) -> Measures:
    """`probability` has a column per class."""
    errors = (probability - np.eye(probability.shape[1])[outcome]) ** 2
    if probability.shape[1] > 2:
        return {"Brier score": Measure(_mean(errors.sum(axis=1)), pool_errors)}
    risk = probability[:, 1]
    odds = logit(risk.clip(1e-6, 1 - 1e-6))
    slope, intercept = metrics.calibration_line(outcome, risk)
    centred = odds - odds.mean()
    level = metrics.intercept_at(outcome, slope * centred) if np.isfinite(slope) else np.nan
    fitted, shifted = expit(level + slope * centred), expit(intercept + odds)
    spread = fitted * (1 - fitted)
    # The part of each prediction that the line's own intercept does not account for.
    centred = centred - spread @ centred / spread.sum()
    return {
        "Brier score": Measure(_mean(errors[:, 1]), pool_errors),
        RATIO: Measure(_ratio(outcome, risk), pool_ratios),
        SLOPE: _coefficient(slope, centred * (outcome - fitted), spread @ centred**2),
        INTERCEPT: _coefficient(intercept, outcome - shifted, shifted @ (1 - shifted)),
    }


def of_numbers(observed: np.ndarray, predicted: np.ndarray) -> Measures:
    """R² is measured against the cohort's own mean, so differences between cohorts earn nothing."""
    error, x, y = predicted - observed, predicted - predicted.mean(), observed - observed.mean()
    squared_error, unexplained = _mean(error**2), _ratio(error**2, y**2)
    slope = _coefficient(np.nan, x, np.nan)
    if np.ptp(predicted) > 0 and len(x) > 2:
        residuals = y - (value := x @ y / (x @ x)) * x
        variance = max(residuals @ residuals / (len(x) - 2), 1e-30 * (x @ x))
        slope = _coefficient(value, x * residuals / variance, x @ x / variance)
    return {
        "RMSE": Measure(lambda weights: np.sqrt(squared_error(weights)), pool_errors),
        "MAE": Measure(_mean(np.abs(error)), pool_errors),
        "R²": Measure(lambda weights: 1 - unexplained(weights), pool_explained),
        SLOPE: slope,
        "Mean error": Measure(_mean(error), pool_means),
    }


def of_hazards(outcome: np.ndarray, log_hazard: np.ndarray) -> Measures:
    """The slope of a Cox model of the predictions, over all follow-up."""
    slope = _coefficient(np.nan, log_hazard, np.nan)
    if np.ptp(log_hazard) > 0:
        standard = (log_hazard - log_hazard.mean()) / log_hazard.std()
        (value,) = fit_cox(standard[:, None], outcome, bounds=(-STEEPEST_SLOPE, STEEPEST_SLOPE))
        scores, information = slope_scores(outcome, standard, value)
        if abs(value) < STEEPEST_SLOPE and information > 1e-4:
            scale = log_hazard.std()
            slope = _coefficient(value / scale, scores * scale, information * scale**2)
    return {SLOPE: slope}


def of_risks(outcome: np.ndarray, risk: np.ndarray, horizon: float) -> Measures:
    """For probabilities of the event by the horizon, allowing for those lost before it."""
    happened, known = at_horizon(outcome, horizon)
    observed, expected = _ratio(known * happened, known), _mean(risk)
    return {
        "Brier score": Measure(_ratio(known * (happened - risk) ** 2, known), pool_errors),
        RATIO: Measure(lambda weights: observed(weights) / expected(weights), pool_ratios),
        "Observed risk": Measure(observed, pool_shares),
        "Predicted risk": Measure(expected, pool_shares),
    } | of_hazards(outcome, np.log(-np.log1p(-risk.clip(1e-12, 1 - 1e-12))))


def of_function(function: Callable[..., float], outcome: np.ndarray, scores: np.ndarray) -> Measure:
    """A function of observed and predicted values, such as one of scikit-learn's metrics."""

    def statistic(weights: np.ndarray) -> float:
        rows = np.repeat(np.arange(len(outcome)), weights.astype(int))
        # Most such functions refuse a resample that holds one class.
        is_constant = (outcome[rows] == outcome[rows[0]]).all()
        return np.nan if is_constant else float(function(outcome[rows], scores[rows]))

    return Measure(statistic, pool_means)


def predictive_values(
    sensitivity: Estimate, specificity: Estimate, prevalence: float
) -> tuple[Estimate, Estimate]:
    """PPV and NPV by Bayes' rule, with intervals from those of the two likelihood ratios."""

    def chance(right: Estimate, other: Estimate, before: float) -> Estimate:
        wrong = 1 - other.value, 1 - other.high, 1 - other.low
        if right.value == wrong[0] == 0:
            return Estimate(np.nan)
        logs = (Estimate(*np.log(np.clip(one, 1e-12, 1))) for one in (right, wrong))
        return Estimate(*expit(logit(before) + np.array(square_and_add(*logs))).tolist())

    return (
        chance(sensitivity, specificity, prevalence),
        chance(specificity, sensitivity, 1 - prevalence),
    )


def _ratio(above: np.ndarray, below: np.ndarray) -> Statistic:
    both = np.array([above, below], dtype=float)
    return lambda weights: np.divide(*(both @ weights))


def _mean(values: np.ndarray) -> Statistic:
    return _ratio(values, np.ones(len(values)))


def _share(right: np.ndarray, among: np.ndarray | None = None) -> Measure:
    among = np.ones(len(right), dtype=bool) if among is None else among
    return Measure(_ratio(right & among, among), pool_shares, among)


def _average(shares: Sequence[Measure]) -> Measure:
    return Measure(lambda w: sum(one.statistic(w) for one in shares) / len(shares), pool_shares)


def _coefficient(value: float, scores: np.ndarray, information: float) -> Measure:
    """One Newton step from the fit stands for a refit on each resample.

    The variance is kept up to the model's own, which a few events can undercut by luck.
    """
    if not (np.isfinite(value) and information > 0):
        return Measure(_undefined, pool_coefficients)
    influence = (scores - scores.mean()) / information
    influence *= max(1, 1 / np.sqrt(information * max(influence @ influence, 1e-300)))
    return Measure(lambda weights: value + np.sum(influence * (weights - 1)), pool_coefficients)


def _undefined(weights: np.ndarray) -> float:
    return np.nan

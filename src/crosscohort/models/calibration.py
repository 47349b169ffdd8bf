"""Calibration and thresholds, fitted on predictions for rows that the model did not see."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import BaseEstimator

from crosscohort.errors import UserError
from crosscohort.models.survival import strata
from crosscohort.stats.cox import baseline_hazard, fit_cox
from crosscohort.stats.metrics import operating_points
from crosscohort.stats.survival import kaplan_meier

# Slopes stay positive, so calibration never reverses or flattens a ranking.
SLOPE_BOUNDS = (0.05, 20.0)
COHORT_INTERCEPT_VARIANCE = 2.0


def evidence(probability: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Log probabilities less the class shares that the model was trained on.

    Leaving a cohort out moves the training prevalence away from that cohort's, and weights move
    it too. Removing it puts every fold's scores on one scale. The 1% of the prior that is added
    tames a forest's exact zeros.
    """
    return np.log(probability / prior + 0.01)


class Calibrator(BaseEstimator):
    """`sigmoid` is Platt scaling, with one slope for all classes; `isotonic` is binary only.

    The slope is estimated within cohorts, so that differences in prevalence cannot pass for
    skill or for its absence. The intercepts then restore the overall class shares.
    """

    def __init__(self, *, method: str = "sigmoid") -> None:
        self.method = method

    def fit(self, scores: np.ndarray, y: np.ndarray, cohorts: np.ndarray | None = None) -> Self:
        """`scores` come from `evidence`, and `cohorts` are integer codes.

        Several models' scores, along a third axis, are stacked: each gets a slope of its own.
        """
        if self.method == "isotonic":
            from sklearn.isotonic import IsotonicRegression

            steps = IsotonicRegression().fit(scores[:, 1] - scores[:, 0], y)
            self.knots_, self.levels_ = steps.X_thresholds_, steps.y_thresholds_
            return self
        together = np.zeros(len(y), dtype=int)
        apart = together if cohorts is None else strata(cohorts)
        stacked = np.atleast_3d(scores)
        slopes, _ = _fit_softmax(stacked, y, apart, [SLOPE_BOUNDS] * stacked.shape[2])
        _, self.intercepts_ = _fit_softmax(stacked, y, together, [(s, s) for s in slopes])
        self.slope_ = slopes.reshape(scores.shape[2:])[()]
        return self

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        if self.method != "isotonic":
            return softmax(np.dot(scores, self.slope_) + self.intercepts_, axis=1)
        stepped = np.interp(scores[:, 1] - scores[:, 0], self.knots_, self.levels_)
        # A trace of the score breaks the ties within a step, and keeps clear of 0 and 1.
        positive = 0.995 * stepped + 0.005 * softmax(scores, axis=1)[:, 1]
        return np.column_stack([1 - positive, positive])


class HazardCalibrator(BaseEstimator):
    """Turns a score into a log hazard ratio or, given a horizon, the risk of the event by then.

    As for classes, the slope is estimated within cohorts, and the baseline over all of them.
    """

    def __init__(self, *, horizon: float | None = None) -> None:
        self.horizon = horizon

    def fit(self, scores: np.ndarray, y: np.ndarray, cohorts: np.ndarray | None = None) -> Self:
        """`scores` has one column."""
        # A score of any scale, such as a count of expected events, is first brought near a log's.
        scale = max(1.0, scores.std())
        slopes = fit_cox(scores / scale, y, strata=strata(cohorts), bounds=SLOPE_BOUNDS)
        self.slope_ = float(slopes[0] / scale)
        if self.horizon is not None:
            if not kaplan_meier(y, self.horizon) < 1:
                raise UserError(
                    f"In one training set, events run from {y['time'][y['event']].min():g} and "
                    f"follow-up ends at {y['time'].max():g}. Choose a horizon between the two."
                )
            self.baseline_ = baseline_hazard(y, self._log_hazard(scores)[:, 0], self.horizon)
        return self

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        if self.horizon is None:
            return self._log_hazard(scores)
        return -np.expm1(-self.baseline_ * np.exp(self._log_hazard(scores)))

    def _log_hazard(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(self.slope_ * scores, -100, 100)


def _fit_softmax(
    scores: np.ndarray, y: np.ndarray, strata: np.ndarray, slopes: list[tuple[float, float]]
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and mean intercepts, allowing each stratum shrunken intercepts of its own."""
    scores, classes, groups = np.ascontiguousarray(scores.T), scores.shape[1], strata.max() + 1
    first, by_model = len(slopes), scores.reshape(len(slopes), -1)
    # Platt's soft targets keep the slope finite when the classes separate.
    doubt = 1 / (np.bincount(y, minlength=classes)[y] + 2)
    targets = np.where(np.arange(classes)[:, None] == y, 1 - doubt, doubt / (classes - 1))

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        common = theta[first : first + classes, None]
        own = theta[first + classes :].reshape(classes, groups)
        logits = (theta[:first] @ by_model).reshape(classes, -1)
        logits += (common + own).take(strata, axis=1)
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        residual = odds / totals - targets
        by_stratum = np.array([np.bincount(strata, row, groups) for row in residual])
        shrinkage = own / COHORT_INTERCEPT_VARIANCE
        value = np.log(totals).sum() - np.vdot(targets, logits) + np.vdot(own, shrinkage) / 2
        parts = [by_model @ residual.ravel(), by_stratum.sum(axis=1), by_stratum + shrinkage]
        return value / len(y), np.concatenate([np.ravel(part) for part in parts]) / len(y)

    start = np.zeros(first + classes * (groups + 1))
    start[:first] = np.clip(1.0, *np.transpose(slopes))
    bounds = [*slopes, *[(None, None)] * (len(start) - first)]
    theta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    own = theta[first + classes :].reshape(classes, groups)
    return theta[:first], theta[first : first + classes] + own.mean(axis=1)


def best_threshold(positive: np.ndarray, probability: np.ndarray, rule: str) -> float:
    """The cut-off that maximises F1, or Youden's sensitivity plus specificity."""
    cutoffs, counts = operating_points(positive, probability)
    true, false = counts(np.ones(len(positive)))
    merit = (
        true / (true + false + true[-1]) if rule == "f1" else true / true[-1] - false / false[-1]
    )
    best = int(merit.argmax())
    return float(cutoffs[best : best + 2].mean())

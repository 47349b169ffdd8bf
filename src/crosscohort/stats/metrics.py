"""Measures of calls and of probabilities. Each takes row weights, for the bootstrap."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logit


def confusion(
    outcome: np.ndarray, called: np.ndarray, classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Observed classes in rows, called classes in columns."""
    return np.bincount(outcome * classes + called, weights, classes**2).reshape(classes, classes)


def recalls(matrix: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    with np.errstate(invalid="ignore"):
        shares = np.diag(matrix) / matrix.sum(axis=1)
    return {f"Recall of {name}": share for name, share in zip(classes, shares, strict=True)}


def call_metrics(matrix: np.ndarray) -> dict[str, float]:
    """Measures of a confusion matrix; NaN where a denominator is empty."""
    right, observed, called = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        recall, precision, f1 = right / observed, right / called, 2 * right / (observed + called)
        overall = {
            "Accuracy": right.sum() / matrix.sum(),
            "Accuracy of always calling the commonest class": observed.max() / matrix.sum(),
        }
    if len(matrix) > 2:
        return overall | {"Macro F1": f1.mean()}
    return overall | {
        "Sensitivity": recall[1],
        "Specificity": recall[0],
        "PPV": precision[1],
        "NPV": precision[0],
        "F1": f1[1],
    }


def operating_points(
    positive: np.ndarray, score: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]]:
    """Each distinct score from the top, and a function from weights to true and false positives."""
    negated, level = np.unique(-score, return_inverse=True)

    def counts(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        true = np.bincount(level, weights * positive).cumsum()
        return true, np.bincount(level, weights).cumsum() - true

    return -negated, counts


def average_precision(true: np.ndarray, false: np.ndarray) -> float:
    """PR AUC as a step sum, which the trapezoid rule would overstate."""
    return float(np.sum(np.diff(true, prepend=0) * true / np.maximum(true + false, 1e-12)) / true[-1])


def brier(outcome: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Squared error of the positive class's probability, or summed over three or more classes."""
    errors = (probability - np.eye(probability.shape[1])[outcome]) ** 2
    loss = errors[:, 1] if probability.shape[1] == 2 else errors.sum(axis=1)
    return float(np.average(loss, weights=weights))


def _logistic_fit(
    design: np.ndarray, positive: np.ndarray, offset: np.ndarray | float, weights: np.ndarray
) -> np.ndarray:
    """Newton's method; NaN if the likelihood has no maximum."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(40):
        fitted = expit(design @ coefficients + offset)
        curvature = (design.T * (weights * fitted * (1 - fitted))) @ design
        if np.linalg.cond(curvature) > 1e12:
            break
        step = np.linalg.solve(curvature, design.T @ (weights * (positive - fitted)))
        size = np.abs(step).max()
        coefficients += step / max(1, size / 2)
        if size < 1e-7:
            return coefficients
    return np.full(design.shape[1], np.nan)


def calibration_line(
    positive: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """Calibration slope (ideally 1) and intercept with the slope held at 1 (ideally 0)."""
    odds, ones = logit(np.clip(probability, 1e-6, 1 - 1e-6)), np.ones(len(probability))
    weights = ones if weights is None else weights
    slope = _logistic_fit(np.column_stack([ones, odds - odds.mean()]), positive, 0.0, weights)[1]
    return float(slope), float(_logistic_fit(ones[:, None], positive, odds, weights)[0])


def intercept_at(positive: np.ndarray, odds: np.ndarray) -> float:
    """What to add to log-odds so that they expect as many positives as there are."""
    ones = np.ones(len(odds))
    return float(_logistic_fit(ones[:, None], positive, odds, ones)[0])

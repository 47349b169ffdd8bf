"""Counts of calls, points of the ROC curve, and the calibration line."""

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
    return float(
        np.sum(np.diff(true, prepend=0) * true / np.maximum(true + false, 1e-12)) / true[-1]
    )


def brier(outcome: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Squared error of the positive class's probability, or summed over three or more classes."""
    errors = (probability - np.eye(probability.shape[1])[outcome]) ** 2
    loss = errors[:, 1] if probability.shape[1] == 2 else errors.sum(axis=1)
    return float(np.average(loss, weights=weights))


def _logistic_fit(
    design: np.ndarray, positive: np.ndarray, offset: np.ndarray | float
) -> np.ndarray:
    """Newton's method; NaN if the likelihood has no maximum."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(40):
        fitted = expit(design @ coefficients + offset)
        curvature = (design.T * (fitted * (1 - fitted))) @ design
        if np.linalg.cond(curvature) > 1e12:
            break
        step = np.linalg.solve(curvature, design.T @ (positive - fitted))
        size = np.abs(step).max()
        coefficients += step / max(1, size / 2)
        if size < 1e-7:
            return coefficients
    return np.full(design.shape[1], np.nan)


def calibration_line(positive: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
    """Calibration slope (ideally 1) and intercept with the slope held at 1 (ideally 0)."""
    odds = logit(np.clip(probability, 1e-6, 1 - 1e-6))
    design = np.column_stack([np.ones(len(odds)), odds - odds.mean()])
    return float(_logistic_fit(design, positive, 0.0)[1]), intercept_at(positive, odds)


def intercept_at(positive: np.ndarray, odds: np.ndarray) -> float:
    """What to add to log-odds so that they expect as many positives as there are."""
    return float(_logistic_fit(np.ones((len(odds), 1)), positive, odds)[0])

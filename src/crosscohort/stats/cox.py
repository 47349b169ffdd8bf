"""Cox's partial likelihood, with Breslow's handling of ties, row weights and strata."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize


class RiskSets:
    """Who was still followed at each row's time. `rows` puts a stratum's rows in time order."""

    def __init__(self, outcome: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
        self.rows = rows[np.argsort(outcome["time"][rows], kind="stable")]
        self.time, self.event = outcome["time"][self.rows], outcome["event"][self.rows]
        self.weights = weights[self.rows]
        self._first = np.searchsorted(self.time, self.time)
        self._last = np.searchsorted(self.time, self.time, "right") - 1

    @classmethod
    def each(
        cls,
        outcome: np.ndarray,
        strata: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Iterator["RiskSets"]:
        strata = np.zeros(len(outcome)) if strata is None else strata
        weights = np.ones(len(outcome)) if weights is None else weights
        for stratum in np.unique(strata):
            yield cls(outcome, np.flatnonzero(strata == stratum), weights)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum over each row's risk set."""
        sums = (self.weights * values)[::-1].cumsum()[::-1][self._first]
        return np.where(sums == 0, np.finfo(float).tiny, sums)

    def so_far(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum over the events up to each row's time."""
        return np.where(self.event, self.weights * values, 0).cumsum()[self._last]

    def cumulative_hazard(self, relative: np.ndarray) -> np.ndarray:
        """Breslow's baseline at each row's time, given each row's relative hazard."""
        return self.so_far(1 / self.total(relative))


def fit_cox(
    X: np.ndarray,
    outcome: np.ndarray,
    *,
    strata: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    alpha: float = 0.0,
    bounds: tuple[float, float] | None = None,
) -> np.ndarray:
    """The coefficients that maximise the log likelihood less `alpha` / 2 times their squares."""
    X, groups = np.asarray(X, dtype=float), list(RiskSets.each(outcome, strata, weights))

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        scores, residuals = X @ coefficients, np.zeros(len(X))
        value = alpha * coefficients @ coefficients / 2
        for group in groups:
            shifted = scores[group.rows] - scores[group.rows].max()
            relative = np.exp(shifted.clip(-300))
            value -= (group.weights * group.event) @ (shifted - np.log(group.total(relative)))
            expected = relative * group.cumulative_hazard(relative)
            residuals[group.rows] = group.weights * (group.event - expected)
        return value / len(X), (alpha * coefficients - residuals @ X) / len(X)

    start, limits = np.zeros(X.shape[1]), bounds and [bounds] * X.shape[1]
    tight = {"ftol": 1e-14, "gtol": 1e-8}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits, options=tight).x


def martingale_residuals(outcome: np.ndarray, strata: np.ndarray | None = None) -> np.ndarray:
    """Observed less expected events, where everyone in a stratum has the same hazard."""
    residuals = np.empty(len(outcome))
    for group in RiskSets.each(outcome, strata):
        residuals[group.rows] = group.event - group.cumulative_hazard(np.ones(len(group.rows)))
    return residuals


def baseline_hazard(outcome: np.ndarray, log_hazard: np.ndarray, horizon: float) -> float:
    """The cumulative hazard at the horizon of a row whose log relative hazard is 0."""
    (everyone,) = RiskSets.each(outcome)
    curve = everyone.cumulative_hazard(np.exp(log_hazard[everyone.rows]))
    return float(np.r_[0, curve][np.searchsorted(everyone.time, horizon, "right")])


def slope_scores(outcome: np.ndarray, x: np.ndarray, slope: float) -> tuple[np.ndarray, float]:
    """Each row's score residual, and the information, of a Cox model of one predictor."""
    (everyone,) = RiskSets.each(outcome)
    x = x[everyone.rows] - x.mean()
    relative = np.exp(slope * x)
    total = everyone.total(relative)
    mean = everyone.total(relative * x) / total
    expected = relative * (x * everyone.so_far(1 / total) - everyone.so_far(mean / total))
    residuals = np.empty(len(x))
    residuals[everyone.rows] = everyone.event * (x - mean) - expected
    return residuals, float(everyone.event @ (everyone.total(relative * x**2) / total - mean**2))

"""Putting scores to work: a threshold, and a limited number of visits."""

from collections.abc import Sequence

import numpy as np

from crosscohort.engine.held_out import HeldOut
from crosscohort.models.calibration import best_threshold
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap


def f1_at(result: HeldOut, threshold: float) -> float:
    called = result.score >= threshold
    return float(2 * (called & (result.outcome == 1)).sum() / (called.sum() + result.outcome.sum()))


def f1_in_hindsight(result: HeldOut) -> float:
    """At the threshold that suits the scored rows best, which is a leak."""
    return f1_at(result, best_threshold(result.outcome == 1, result.score, "f1"))


def brier_change(result: HeldOut, other: HeldOut) -> Estimate:
    """The paired difference in Brier score. Lower is better."""
    gaps = (result.score - result.outcome) ** 2 - (other.score - other.outcome) ** 2
    return bootstrap(lambda w: np.average(gaps, weights=w), result.clusters, seed=result.seed)[0]


def positivity(result: HeldOut, shares: Sequence[float]) -> list[Estimate]:
    """The share of positives among the riskiest rows. Tied rows count equally at the margin."""
    counts = metrics.operating_points(result.outcome == 1, result.score)[1]

    def statistic(weights: np.ndarray) -> np.ndarray:
        true, false = counts(weights)
        visits = np.array(shares) * weights.sum()
        return np.interp(visits, np.r_[0, true + false], np.r_[0, true]) / visits

    return bootstrap(statistic, result.clusters, seed=result.seed)

"""Pearson's correlation of predicted with observed numbers, in a cohort and pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscohort.stats.auc import Estimate
from crosscohort.stats.pooling import Pooled, random_effects

FEWEST_CLUSTERS = 5


@dataclass(frozen=True)
class Correlation:
    value: float
    influence: np.ndarray
    """Each cluster's contribution to the error. Subtract two models' to compare them."""
    size: float
    """The number of independent rows that would be as informative."""

    def on_fisher_scale(self) -> tuple[float, float]:
        """Fisher's z. Its usual variance is raised to the sandwich one, which heavy tails need."""
        value = np.clip(self.value, -1 + 1e-9, 1 - 1e-9)
        sandwich = self.influence @ self.influence / (1 - value**2) ** 2
        return float(np.arctanh(value)), max(float(sandwich), 1 / (self.size - 3))

    def estimate(self) -> Estimate:
        return pool_correlations([self]).estimate


def correlation(
    observed: np.ndarray, predicted: np.ndarray, clusters: np.ndarray | None = None
) -> Correlation | None:
    """None for under five clusters, or a constant outcome. Constant predictions score 0."""
    rows = np.arange(len(observed))
    codes = rows if clusters is None else np.unique(clusters, return_inverse=True)[1]
    if (count := codes.max(initial=0) + 1) < FEWEST_CLUSTERS or np.ptp(observed) == 0:
        return None
    if np.ptp(predicted) == 0:
        return Correlation(0.0, np.zeros(count), count)
    x, y = ((values - values.mean()) / values.std() for values in (observed, predicted))
    value = float(np.mean(x * y))
    by_row = (x * y - value * (x**2 + y**2) / 2) / len(x)
    influence = np.bincount(codes, by_row)
    design_effect = (influence @ influence + 1e-30) / (by_row @ by_row + 1e-30)
    return Correlation(value, influence, float(np.clip(len(x) / design_effect, count, len(x))))


def pool_correlations(cohorts: Sequence[Correlation]) -> Pooled:
    """Pool on Fisher's scale, where `tau2` stays."""
    effects, variances = np.reshape([one.on_fisher_scale() for one in cohorts], (-1, 2)).T
    return random_effects(effects, variances).mapped(np.tanh)


def pool_correlation_differences(
    first: Sequence[Correlation], second: Sequence[Correlation]
) -> Estimate:
    """Pool each cohort's paired difference, first minus second."""
    pairs = list(zip(first, second, strict=True))
    differences = np.array([one.value - other.value for one, other in pairs])
    variances = np.array([np.sum((one.influence - other.influence) ** 2) for one, other in pairs])
    # A tiny cohort in which two models agree by luck would otherwise take all the weight.
    floors = np.array([(0.5 / len(one.influence)) ** 2 for one in first])
    return random_effects(differences, np.maximum(variances, floors)).estimate

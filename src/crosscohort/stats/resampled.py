"""Any measure within a cohort, with its variance from the cluster bootstrap, and pooled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from crosscohort.stats.auc import Z95, Estimate
from crosscohort.stats.bootstrap import resamples
from crosscohort.stats.boundaries import wilson
from crosscohort.stats.pooling import Pooled, random_effects

# Large cohorts get fewer resamples: their intervals are too narrow for the difference to show.
FEWEST_RESAMPLES, MOST_RESAMPLES, ROWS_RESAMPLED = 60, 400, 500_000
_TINY = 1e-12

Pooling = Callable[[Sequence["Sampled"]], Pooled]


class Measure(NamedTuple):
    statistic: Callable[[np.ndarray], float]
    """Takes how often each row counts."""
    pooling: Pooling
    among: np.ndarray | None = None
    """The rows that it rests on, if not all."""


@dataclass(frozen=True)
class Sampled:
    """One measure in one cohort."""

    value: float
    draws: np.ndarray
    size: int
    """The clusters that it rests on."""
    pooling: Pooling

    @property
    def variance(self) -> float:
        usable = self.draws[np.isfinite(self.draws)]
        return float(usable.var(ddof=1)) if len(usable) > 1 else np.nan

    def minus(self, other: "Sampled") -> "Sampled":
        """The paired difference from the same measure on the same resamples."""
        return Sampled(self.value - other.value, self.draws - other.draws, self.size, pool_means)


def sample(measures: Mapping[str, Measure], clusters: np.ndarray, seed: int) -> dict[str, Sampled]:
    """Every measure on the same resamples of whole clusters."""
    count = int(np.clip(ROWS_RESAMPLED // len(clusters), FEWEST_RESAMPLES, MOST_RESAMPLES))
    drawn = (weights.astype(float) for weights in resamples(clusters, count, seed))
    with np.errstate(divide="ignore", invalid="ignore"):
        values = [
            [measure.statistic(weights) for measure in measures.values()]
            for weights in chain([np.ones(len(clusters))], drawn)
        ]
    sampled = {}
    for (name, measure), column in zip(measures.items(), np.transpose(values), strict=True):
        size = len(np.unique(clusters if measure.among is None else clusters[measure.among]))
        sampled[name] = Sampled(float(column[0]), column[1:], size, measure.pooling)
    return sampled


def pool(cohorts: Sequence[Sampled]) -> Pooled:
    """Pool one measure by random effects, over the cohorts in which it is defined."""
    defined = [one for one in cohorts if one.size and np.isfinite(one.value + one.variance)]
    return defined[0].pooling(defined) if defined else Pooled(Estimate(np.nan))


def pool_means(cohorts: Sequence[Sampled]) -> Pooled:
    values, variances, sizes = _columns(cohorts)
    return random_effects(values, _by_size(variances, sizes))


def pool_shares(cohorts: Sequence[Sampled]) -> Pooled:
    """Wilson's interval, for the size of sample that would be as precise as the pool."""
    pooled = pool_means(cohorts)
    share, margin = pooled.estimate.value, pooled.estimate.high - pooled.estimate.value
    size = float(sum(one.size for one in cohorts))
    if margin > 1e-5 and 0 < share < 1:
        size = Z95**2 * share * (1 - share) / margin**2
    return replace(pooled, estimate=wilson(share, size)).mapped(lambda ends: ends.clip(0, 1))


def pool_errors(cohorts: Sequence[Sampled]) -> Pooled:
    """On the log scale, which keeps an error above zero."""
    values, variances, sizes = _columns(cohorts)
    values = np.maximum(values, _TINY)
    return random_effects(np.log(values), _by_size(variances / values**2, sizes)).mapped(_exp)


def pool_explained(cohorts: Sequence[Sampled]) -> Pooled:
    """R², by the share that is left unexplained."""
    unexplained = [replace(one, value=1 - one.value) for one in cohorts]
    return pool_errors(unexplained).mapped(lambda share: 1 - share)


def pool_ratios(cohorts: Sequence[Sampled]) -> Pooled:
    """On the log scale. A cohort with no observed event has no logarithm, and is left out."""
    values, variances, _ = _columns([one for one in cohorts if one.value > 0])
    return random_effects(np.log(values), np.maximum(variances / values**2, _TINY)).mapped(_exp)


def pool_coefficients(cohorts: Sequence[Sampled]) -> Pooled:
    """By each cohort's own variance: a slope says little where predictions barely vary."""
    values, variances, _ = _columns(cohorts)
    return random_effects(values, np.maximum(variances, _TINY))


def _columns(cohorts: Sequence[Sampled]) -> np.ndarray:
    return np.reshape([(one.value, one.variance, one.size) for one in cohorts], (-1, 3)).T


def _by_size(variances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """With its own variance, a cohort that happened to do well would take the weight."""
    return np.maximum(variances @ sizes**2 / sizes.sum(), _TINY) / sizes


def _exp(logarithms: np.ndarray) -> np.ndarray:
    return np.exp(logarithms.clip(max=700))

"""What held-out predictions of a number add up to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.stats.pooling import Pooled, random_effects

FEWEST_CLUSTERS = 5


class Unexplained(NamedTuple):
    """Squared error over the outcome's variance, which is 1 − R²."""

    share: float
    influence: np.ndarray
    """Each cluster's influence on the share's logarithm; the squares sum to its variance."""


def unexplained(observed: np.ndarray, predicted: np.ndarray, clusters: np.ndarray) -> Unexplained:
    errors, spread = (observed - predicted) ** 2, (observed - observed.mean()) ** 2
    errors = np.maximum(errors, np.finfo(float).tiny)
    codes = np.unique(clusters, return_inverse=True)[1]
    influence = np.bincount(codes, errors / errors.sum() - spread / spread.sum())
    small_sample = np.sqrt(len(influence) / (len(influence) - 1))
    return Unexplained(float(errors.sum() / spread.sum()), influence * small_sample)


def explained(result: HeldOut) -> Pooled:
    """R² within each cohort, pooled by random effects on the scale of log(1 − R²).

    Measuring against the cohort's own mean gives no credit for differences between cohorts.
    """
    return _pool(list(_scored_groups(result).values()))


def gain(result: HeldOut, other: HeldOut) -> Estimate:
    """The paired gain in R² over another result on the same rows, pooled as R² itself is."""
    pairs = list(zip(_scored_groups(result).values(), _scored_groups(other).values(), strict=True))
    ratios = [Unexplained(a.share / b.share, a.influence - b.influence) for a, b in pairs]
    left_by_other = 1 - explained(other).estimate.value
    return Estimate(*(left_by_other * removed for removed in _pool(ratios).estimate))


def errors(result: HeldOut) -> dict[str, Estimate]:
    """Errors of all predictions together, in the outcome's unit, with bootstrap intervals."""
    residual = result.score - result.outcome
    terms = np.array([np.abs(residual), residual**2])

    def measure(weights: np.ndarray) -> np.ndarray:
        absolute, squared = terms @ weights / weights.sum()
        return np.array([absolute, np.sqrt(squared)])

    estimates = bootstrap(measure, result.clusters, count=300, seed=result.seed)
    return dict(zip(("MAE", "RMSE"), estimates, strict=True))


def by_cohort(result: HeldOut) -> pd.DataFrame:
    """R², RMSE and mean error (predicted minus observed) in each cohort that can be scored."""
    rows = []
    for name, group in _scored_groups(result).items():
        own = result.where(result.cohort == name) if _by_cohort(result) else result
        residual = own.score - own.outcome
        size, rmse = len(np.unique(own.rows)), np.sqrt(np.mean(residual**2))
        rows.append((name, size, _pool([group]).estimate, rmse, residual.mean()))
    return pd.DataFrame(rows, columns=["Held out", "Rows", "R²", "RMSE", "Mean error"])


def summary(result: HeldOut) -> dict[str, object]:
    """The performance that a saved model records."""
    measures = {"R²": explained(result).estimate} | errors(result)
    stated = {name: [*value] for name, value in measures.items() if np.isfinite(value).all()}
    return {"n": len(result.data), "split": result.plan.description} | stated


def _by_cohort(result: HeldOut) -> bool:
    return result.plan.headline == "within_cohort"


def _scored_groups(result: HeldOut) -> dict[str, Unexplained]:
    observed, predicted, clusters = result.outcome, result.score, result.clusters
    names = result.cohort if _by_cohort(result) else np.full(len(observed), "All")
    return {
        str(name): unexplained(observed[rows], predicted[rows], clusters[rows])
        for name, rows in pd.Series(observed).groupby(names).indices.items()
        if len(np.unique(clusters[rows])) >= FEWEST_CLUSTERS and np.ptp(observed[rows]) > 0
    }


def _variances(influences: list[np.ndarray]) -> np.ndarray:
    """By size alone. With its own variance, a cohort with a few wild errors would hardly count."""
    sizes = np.array([len(influence) for influence in influences])
    own = np.array([influence @ influence for influence in influences])
    return np.maximum(own @ sizes**2 / max(sizes.sum(), 1) / sizes, 1e-12)


def _pool(groups: list[Unexplained]) -> Pooled:
    variances = _variances([group.influence for group in groups])
    pooled = random_effects(np.log([group.share for group in groups]), variances)
    value, high, low = (-np.expm1(pooled.estimate)).tolist()
    span = pooled.new_cohort
    return Pooled(
        Estimate(value, low, high), span and (-float(np.expm1(span[1])), -float(np.expm1(span[0])))
    )

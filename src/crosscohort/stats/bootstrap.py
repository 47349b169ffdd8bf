"""The cluster bootstrap. A resample is a weight per row, so scores are sorted only once."""

from collections.abc import Callable, Iterator

import numpy as np

from crosscohort.stats.auc import Estimate, contrasts, delong
from crosscohort.stats.boundaries import covering, touches_boundary

Statistic = Callable[[np.ndarray], float | np.ndarray]


def resamples(clusters: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    """How often each row is drawn when whole clusters are drawn with replacement."""
    names, codes = np.unique(clusters, return_inverse=True)
    size, rng = len(names), np.random.default_rng(seed)
    for _ in range(count):
        drawn = np.bincount(rng.integers(size, size=size), minlength=size)
        yield drawn if size == len(codes) else drawn[codes]


def bootstrap(
    statistic: Statistic, clusters: np.ndarray, *, count: int = 1000, seed: int = 0
) -> list[Estimate]:
    """Percentile intervals for each value of `statistic(row weights)`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.atleast_1d(statistic(np.ones(len(clusters), dtype=np.int64)))
        draws = np.array([statistic(weights) for weights in resamples(clusters, count, seed)])
    estimates = []
    for value, column in zip(values, draws.reshape(count, -1).T, strict=True):
        usable = column[np.isfinite(column)]
        bounds = np.percentile(usable, [2.5, 97.5]).tolist() if len(usable) > count / 2 else []
        estimates.append(Estimate(float(value), *bounds))
    return estimates


def bootstrap_auc(
    outcome: np.ndarray, scores: np.ndarray, clusters: np.ndarray, *, seed: int = 0
) -> Estimate:
    """The AUC with its percentile interval, stretched to Newcombe's if that reaches 0 or 1."""
    estimate = bootstrap(weighted_auc(outcome, scores), clusters, seed=seed)[0]
    if touches_boundary(estimate) and (area := delong(outcome, scores, clusters)):
        return covering(estimate, area.score_interval())
    return estimate


def weighted_auc(outcome: np.ndarray, scores: np.ndarray) -> Callable[[np.ndarray], float]:
    """The AUC as a function of integer row weights."""
    layouts = []
    for positive, score in contrasts(outcome, scores):
        order = np.argsort(score, kind="stable")
        cases, controls = order[positive[order]], order[~positive[order]]
        below = np.searchsorted(score[controls], score[cases])
        up_to = np.searchsorted(score[controls], score[cases], "right")
        layouts.append((cases, controls, below, up_to, np.zeros(len(controls) + 1, np.int64)))

    def statistic(weights: np.ndarray) -> float:
        total = 0.0
        for cases, controls, below, up_to, running in layouts:
            weights.take(controls).cumsum(out=running[1:])
            drawn = weights.take(cases)
            wins = drawn @ (running.take(below) + running.take(up_to))
            total += wins / (2 * drawn.sum() * running[-1])
        return total / len(layouts) if layouts else np.nan

    return statistic

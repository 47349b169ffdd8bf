"""Times to an event: Harrell's C, Kaplan-Meier curves, and who counts at a horizon.

An outcome is a structured array with the fields `event` and `time`, as in scikit-survival.
"""

import numpy as np
from numpy.typing import ArrayLike

from crosscohort.stats.auc import DeLong

# R's `survival` takes times this close for ties, since they differ only by rounding.
TIME_TOLERANCE = np.sqrt(np.finfo(float).eps)


def follow_up(time: ArrayLike, event: ArrayLike) -> np.ndarray:
    """Each row's time, and whether it ended in the event or was censored."""
    outcome = np.empty(np.shape(time), [("event", bool), ("time", float)])
    outcome["event"], outcome["time"] = event, time
    return outcome


def concordance(
    outcome: np.ndarray, risk: np.ndarray, clusters: np.ndarray | None = None
) -> DeLong | None:
    """Harrell's C, with the variance of R's `concordance`. None if no pair can be compared.

    A pair counts if one had the event while the other was still followed: censoring comes after
    an event at the same time. Tied risks count half. A cluster's rows are not independent.
    """
    event = outcome["event"]
    stage = 2 * _time_ranks(outcome["time"]) + ~event
    order = np.argsort(stage)
    stage, had_event = stage[order], event[order]
    ranks = np.unique(risk, return_inverse=True)[1][order]
    # Each row against the events before it, and each event against the rows that outlast it.
    pairs = np.searchsorted(stage[had_event], stage)
    wins = pairs - _count_lower(ranks[had_event], pairs, ranks)
    outlasting = len(stage) - np.searchsorted(stage, stage[had_event], "right")
    wins[had_event] += _count_lower(ranks[::-1], outlasting, ranks[had_event])
    pairs[had_event] += outlasting
    if not pairs.any():
        return None
    value = wins.sum() / pairs.sum()
    codes = order if clusters is None else np.unique(clusters, return_inverse=True)[1][order]
    influence = np.bincount(codes, 2 * (wins - value * pairs) / pairs.sum())
    return DeLong(float(value), influence, (len(np.unique(codes[had_event])), len(influence)))


def _time_ranks(time: np.ndarray) -> np.ndarray:
    distinct, position = np.unique(time, return_inverse=True)
    apart = np.diff(distinct) > TIME_TOLERANCE * max(1, distinct.mean())
    return np.r_[0, apart.cumsum()][position]


def _count_lower(values: np.ndarray, ends: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """For each query, how many of `values[:end]` are lower, with ties counting half.

    All queries descend a wavelet matrix together, a bit at a time, which takes n log n steps.
    """
    starts, lower = np.zeros_like(ends), np.zeros_like(ends)
    for bit in reversed(range(int(np.r_[values, queries, 0].max()).bit_length())):
        is_zero, asks_one = values >> bit & 1 == 0, queries >> bit & 1 == 1
        zeros = np.r_[0, is_zero.cumsum()]
        before_start, before_end = zeros[starts], zeros[ends]
        lower += asks_one * (before_end - before_start)
        starts = np.where(asks_one, zeros[-1] + starts - before_start, before_start)
        ends = np.where(asks_one, zeros[-1] + ends - before_end, before_end)
        values = np.r_[values[is_zero], values[~is_zero]]
    return lower + (ends - starts) / 2


def kaplan_meier(outcome: np.ndarray, times: ArrayLike) -> np.ndarray:
    """The share still free of the event at each time; NaN where follow-up has ended."""
    distinct, at_risk, events, _ = _life_table(outcome)
    curve = np.r_[1, np.cumprod(1 - events / at_risk)][np.searchsorted(distinct, times, "right")]
    return np.where((np.asarray(times) > distinct[-1]) & (curve > 0), np.nan, curve)


def at_horizon(outcome: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Who had the event by the horizon, and weights that make up for those lost before it.

    A row's weight is the inverse of its chance of being followed for so long (Graf's method), so
    the weighted share of events is Kaplan and Meier's. Weights are NaN if follow-up ends earlier.
    """
    time = outcome["time"]
    happened = outcome["event"] & (time <= horizon)
    if np.isnan(kaplan_meier(outcome, horizon)):
        return happened, np.full(len(time), np.nan)
    distinct, at_risk, events, censored = _life_table(outcome)
    followed = np.r_[1, np.cumprod(1 - censored / np.maximum(at_risk - events, 1))]
    chance = followed[np.searchsorted(distinct, np.minimum(time, horizon))]
    return happened, (happened | (time >= horizon)) / chance


def _life_table(outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct time, with the numbers at risk, having the event and censored."""
    distinct, position, leaving = np.unique(
        outcome["time"], return_inverse=True, return_counts=True
    )
    events = np.bincount(position, outcome["event"])
    return distinct, leaving[::-1].cumsum()[::-1], events, leaving - events

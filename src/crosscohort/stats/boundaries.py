"""Intervals at 0 and 1, where every resample agrees and the bootstrap's has no width."""

import numpy as np

from crosscohort.stats.auc import Z95, Estimate


def touches_boundary(estimate: Estimate) -> bool:
    return bool(estimate.low < 1e-9 or estimate.high > 1 - 1e-9)


def covering(estimate: Estimate, other: Estimate) -> Estimate:
    """The first estimate, with an interval that covers both."""
    low, high = np.fmin(estimate.low, other.low), np.fmax(estimate.high, other.high)
    return Estimate(estimate.value, float(low), float(high))


def wilson(share: float, size: float) -> Estimate:
    """Wilson's score interval for a share of `size` independent people."""
    pull = Z95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(centre - margin, 0.0), min(centre + margin, 1.0))


def square_and_add(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval for first minus second, from their own intervals."""
    gap = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(gap, float(gap - below), float(gap + above))

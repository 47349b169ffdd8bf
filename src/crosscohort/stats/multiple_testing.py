"""Many p-values at once. A missing one is not a test."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats


def benjamini_hochberg(p: ArrayLike) -> np.ndarray:
    q = np.array(p, dtype=float)
    tested = ~np.isnan(q)
    q[tested] = stats.false_discovery_control(q[tested])
    return q


def inflation(p: ArrayLike) -> float:
    """The median test statistic, as a chi-square, over its median when nothing differs."""
    return float(np.nanmedian(special.ndtri(np.asarray(p, float) / 2) ** 2) / stats.chi2.median(1))

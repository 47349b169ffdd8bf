"""Many p-values at once. A missing one is not a test."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats


def benjamini_hochberg(p: ArrayLike) -> np.ndarray:
    """Turn p-values into q-values, which control the false discovery rate.

    Parameters
    ----------
    p : array-like
        A missing p-value is not counted as a test.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> benjamini_hochberg([0.01, 0.04, 0.5])
    """
    # With pandas 2.2, `np.array` hands back a Series' own values, which must not be overwritten.
    q = np.asarray(p, dtype=float).copy()
    tested = ~np.isnan(q)
    q[tested] = stats.false_discovery_control(q[tested])
    return q


def inflation(p: ArrayLike) -> float:
    """The median test statistic, as a chi-square, over its median when nothing differs.

    Parameters
    ----------
    p : array-like
        Two-sided p-values.

    Returns
    -------
    float
        The genomic inflation factor.

    Examples
    --------
    >>> inflation(test["p"])
    """
    return float(np.nanmedian(special.ndtri(np.asarray(p, float) / 2) ** 2) / stats.chi2.median(1))

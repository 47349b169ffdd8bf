"""Describing a table before any model: rank tests, and shares of variance."""

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.stats.cox import martingale_residuals
from crosscohort.stats.multiple_testing import benjamini_hochberg


def rank_tests(values: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> pd.DataFrame:
    """Kruskal-Wallis tests of each column, comparing only rows of one stratum (van Elteren).

    With two groups this is the Mann-Whitney test, and `auc` is the chance that a row of the second
    has the higher value. A column that allows no comparison has no `p`.
    """
    members = (groups[:, None] == np.unique(groups)).astype(float)
    columns, kinds = values.shape[1], members.shape[1]
    totals, pairs = np.zeros((columns, kinds)), np.zeros(columns)
    covariance = np.zeros((columns, kinds, kinds))
    for stratum in np.unique(strata):
        rows = strata == stratum
        ranks = stats.rankdata(values[rows], axis=0, nan_policy="omit")
        sizes = ~np.isnan(ranks).T @ members[rows]
        filled = sizes.sum(axis=1)
        scores = np.nan_to_num(ranks / (filled + 1) - 0.5)
        totals += scores.T @ members[rows]
        pairs += sizes[:, 0] * sizes[:, -1] / (filled + 1)
        variance = (scores**2).sum(axis=0) / np.maximum(filled - 1, 1)
        shares = sizes / np.maximum(filled, 1)[:, None]
        drawn = sizes[:, :, None] * (np.eye(kinds) - shares[:, None])
        covariance += variance[:, None, None] * drawn
    inverse = np.linalg.pinv(covariance, 1e-9, hermitian=True)
    statistic = np.einsum("ci,cij,cj->c", totals, inverse, totals)
    p = stats.chi2.sf(statistic, np.einsum("cij,cji->c", inverse, covariance).round())
    auc = 0.5 + totals[:, -1] / np.where(pairs > 0, pairs, np.nan)
    return pd.DataFrame({"auc": auc, "statistic": statistic, "p": p, "q": benjamini_hochberg(p)})


def trend_tests(values: np.ndarray, outcome: np.ndarray, strata: np.ndarray) -> pd.DataFrame:
    """Each column's rank correlation with a number or a time, comparing only rows of one stratum.

    For a number this is Spearman's. A time to an event is given log-rank scores, which allow for
    censoring, so that a positive `correlation` means sooner events.
    """
    total, variance, largest = np.zeros((3, values.shape[1]))
    for stratum in np.unique(strata):
        own = outcome[rows := strata == stratum]
        scores = (
            martingale_residuals(own) if own.dtype.names else stats.rankdata(own) / (len(own) + 1)
        )
        ranks = stats.rankdata(values[rows], axis=0, nan_policy="omit")
        filled = (known := ~np.isnan(ranks)).sum(axis=0)
        ranks = np.nan_to_num(ranks / (filled + 1) - 0.5)
        spread = scores**2 @ known - (scores @ known) ** 2 / np.maximum(filled, 1)
        both = (ranks**2).sum(axis=0) * np.where(spread > 1e-9, spread, 0)
        total += scores @ ranks
        variance += both / np.maximum(filled - 1, 1)
        largest += np.sqrt(both)
    total[variance == 0] = np.nan
    p = stats.chi2.sf(total**2 / variance, 1)
    return pd.DataFrame({"correlation": total / largest, "p": p, "q": benjamini_hochberg(p)})


def variance_share(standardised: np.ndarray, groups: np.ndarray) -> float:
    """The share of all variance that lies between groups, less what chance would put there.

    Parameters
    ----------
    standardised : ndarray
        Columns with mean 0 and SD 1.
    groups : array
        A label for each row.

    Returns
    -------
    float
        From 0 to 1; NaN if every row is a group of its own.

    Examples
    --------
    >>> variance_share(StandardScaler().fit_transform(X), data.cohort)
    """
    by_group = pd.DataFrame(standardised, copy=False).groupby(np.asarray(groups))
    between = by_group.size().to_numpy() @ (by_group.mean().to_numpy() ** 2).sum(axis=1)
    rows, left = len(groups), len(groups) - by_group.ngroups
    return max(0.0, 1 - (1 - between / standardised.size) * (rows - 1) / left) if left else np.nan

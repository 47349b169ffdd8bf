"""Describing a table before any model: rank tests, principal components and outliers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from crosscohort.stats.multiple_testing import benjamini_hochberg

COMPONENTS = 10
OUTLIER_LEVEL = 0.999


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


def variance_share(standardised: np.ndarray, groups: np.ndarray) -> float:
    """The share of all variance that lies between groups, less what chance would put there."""
    by_group = pd.DataFrame(standardised, copy=False).groupby(groups)
    between = by_group.size().to_numpy() @ (by_group.mean().to_numpy() ** 2).sum(axis=1)
    rows, left = len(groups), len(groups) - by_group.ngroups
    return max(0.0, 1 - (1 - between / standardised.size) * (rows - 1) / left) if left else np.nan


@dataclass(frozen=True)
class Components:
    scores: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, standardised: np.ndarray) -> "Components":
        """Up to ten leading principal components."""
        count = min(COMPONENTS, *standardised.shape)
        left, sizes, _ = randomized_svd(standardised, count, random_state=0)
        real = sizes > 1e-4 * sizes[0]
        return cls((left * sizes)[:, real], sizes[real] ** 2 / standardised.size)

    def outliers(self) -> np.ndarray:
        """Rows whose Mahalanobis distance passes `OUTLIER_LEVEL` for normal data."""
        distances = ((self.scores / self.scores.std(axis=0)) ** 2).sum(axis=1)
        return distances > stats.chi2.ppf(OUTLIER_LEVEL, self.scores.shape[1])

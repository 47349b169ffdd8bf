"""Describing a table before any model: group tests, principal components and outliers."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from crosscohort.stats.multiple_testing import benjamini_hochberg

COMPONENTS = 10
OUTLIER_LEVEL = 0.999


def group_tests(values: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """For each column: `rank_p` (Mann-Whitney, or Kruskal-Wallis), its `q`, and `welch_p`."""
    matrix = values.to_numpy(float)
    parts = [matrix[groups == group] for group in np.unique(groups)]
    options = {"axis": 0, "nan_policy": "omit"}
    welch = np.full(matrix.shape[1], np.nan)
    with warnings.catch_warnings():
        # Constant and empty columns have no test, and come back as NaN.
        warnings.simplefilter("ignore")
        if len(parts) == 2:
            rank = stats.mannwhitneyu(*parts, method="asymptotic", **options).pvalue
            welch = stats.ttest_ind(*parts, equal_var=False, **options).pvalue
        else:
            varies = np.nanmax(matrix, axis=0) > np.nanmin(matrix, axis=0)
            rank = welch.copy()
            rank[varies] = stats.kruskal(*(part[:, varies] for part in parts), **options).pvalue
    tests = {"rank_p": rank, "q": benjamini_hochberg(rank), "welch_p": welch}
    return pd.DataFrame(tests, index=values.columns)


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
        """Rows whose Mahalanobis distance exceeds the 99.9% point for normal data."""
        distances = ((self.scores / self.scores.std(axis=0)) ** 2).sum(axis=1)
        return distances > stats.chi2.ppf(OUTLIER_LEVEL, self.scores.shape[1])

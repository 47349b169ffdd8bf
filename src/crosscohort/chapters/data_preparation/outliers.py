"""Rows that lie far from the rest, and whether they have a cohort in common."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from crosscohort.chapters.descriptive_statistics.description import standardised
from crosscohort.models.recipe import Recipe
from crosscohort.report.inventory import FEWEST_DESCRIBED
from crosscohort.tables.dataset import Dataset

COMPONENTS = 10
SHARE_IF_NORMAL = 0.001


def outliers(data: Dataset, recipe: Recipe) -> pd.DataFrame:
    """A flag per row and block. A block that lies within another is left to that one."""
    blocks: dict[str, list[str]] = {}
    for name, columns in data.blocks.items():
        nested = any(set(columns) < set(other) for other in data.blocks.values())
        if not nested and set(columns) not in map(set, blocks.values()):
            blocks[name] = columns
    flags = {}
    for name, columns in (blocks or {"All predictors": list(data.features)}).items():
        numbers = data.features[columns].select_dtypes("number")
        if (numbers.max() > numbers.min()).any():
            flags[name] = _far_out(standardised(data.with_features(numbers), recipe))
    return pd.DataFrame(flags, index=data.features.index.rename("row"))


def _far_out(matrix: np.ndarray) -> np.ndarray:
    """By the Mahalanobis distance on the leading principal components."""
    scores, sizes, _ = randomized_svd(matrix, min(COMPONENTS, *matrix.shape), random_state=0)
    scores = scores[:, sizes > 1e-4 * sizes[0]]
    return len(matrix) * (scores**2).sum(axis=1) > stats.chi2.isf(SHARE_IF_NORMAL, scores.shape[1])


def odd_cohort(data: Dataset, flagged: np.ndarray) -> str | None:
    """The cohort with most of the flagged rows, if that is over twice its share of all rows."""
    shares = pd.Series(data.cohort[flagged]).value_counts(normalize=True)
    if flagged.sum() < FEWEST_DESCRIBED:
        return None
    name = shares.index[0]
    return name if shares[name] > max(0.5, 2 * (data.cohort == name).mean()) else None

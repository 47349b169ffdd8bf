"""Meyer and Pebesma's area of applicability, from a summary of the training rows.

They measure each row's distance to the nearest training row, in standardised predictors weighted
by importance, and set the limit from the distances that held-out rows had. A model must not keep
its rows, so the distance here is to the nearest of some cluster means, each of five people or more.
"""

from collections.abc import Sequence
from math import ceil
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from crosscohort.engine.nested import Predictor
from crosscohort.engine.splitters import Fold
from crosscohort.models.explain import MOST_CELLS, affordable_rows, explain
from crosscohort.models.shapley import CannotExplain
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.privacy import FEWEST_PEOPLE

MOST_COLUMNS, MOST_CLUSTERS, MOST_ROWS, MOST_FOLDS, EXPLAINED_ROWS = 50, 50, 5000, 10, 64


class Applicability(BaseModel):
    columns: list[int]
    """The most important columns of the matrix that the model's first estimator is given."""
    means: list[float]
    factors: list[float]
    """Each column's importance, divided by its standard deviation."""
    centres: list[list[float]] = []
    limit: float = 0.0

    @classmethod
    def of(cls, predictor: Predictor, data: Dataset, folds: Sequence[Fold]) -> Self | None:
        """`predictor` was fitted on `data`. None if there is too little to summarise."""
        count = np.clip(MOST_CELLS // data.features.shape[1], MOST_ROWS // 10, MOST_ROWS)
        kept = np.sort(np.random.RandomState(0).permutation(len(data))[:count])
        data = data.take(kept)
        matrix = _matrix(predictor, data.features)
        spread = matrix.std().to_numpy(float)
        weights = np.where(spread > 0, _importance(predictor, data, matrix.columns), 0)
        columns = np.argsort(-weights, kind="stable")[: min(MOST_COLUMNS, (weights > 0).sum())]
        if not len(columns):
            return None
        area = cls(
            columns=columns.tolist(),
            means=matrix.iloc[:, columns].mean().tolist(),
            factors=(weights[columns] / weights.max() / spread[columns]).tolist(),
        )
        points, held_out = area._points(matrix), []
        for fold in folds[:: ceil(len(folds) / MOST_FOLDS)]:
            train, test = np.isin(kept, fold.train), np.isin(kept, fold.test)
            if len(centres := _centres(points[train], data.subject[train])):
                held_out += cdist(points[test], centres).min(axis=1).tolist()
        if not held_out or not len(centres := _centres(points, data.subject)):
            return None
        lower, upper = np.percentile(held_out, [25, 75])
        # Rounded means are a little off even the rows that they equal.
        limit = max(upper + 1.5 * (upper - lower), 0.05)
        return area.model_copy(update={"centres": centres.tolist(), "limit": float(f"{limit:.3g}")})

    def dissimilarity(self, predictor: Predictor, X: pd.DataFrame) -> np.ndarray:
        """Each row's distance from the training data. Above 1, it is outside the area."""
        return cdist(self._points(_matrix(predictor, X)), self.centres).min(axis=1) / self.limit

    def _points(self, matrix: pd.DataFrame) -> np.ndarray:
        centred = matrix.iloc[:, self.columns].to_numpy(float) - self.means
        return np.nan_to_num(centred * self.factors)


def _matrix(predictor: Predictor, X: pd.DataFrame) -> pd.DataFrame:
    """The rows as the model sees them: imputed, transformed, and with categories as indicators."""
    features = predictor.learners_[0].features_
    matrix = features.transform(X)
    if isinstance(matrix, pd.DataFrame):
        return matrix.select_dtypes("number")
    return pd.DataFrame(matrix, columns=features.origins_, copy=False)


def _importance(predictor: Predictor, data: Dataset, origins: pd.Index) -> np.ndarray:
    """Mean absolute SHAP values, or equal weights if the model has none for these columns."""
    count = np.clip(affordable_rows(predictor) // 10, 8, EXPLAINED_ROWS)
    rows = np.random.RandomState(0).permutation(len(data))[:count]
    try:
        found = explain(predictor, data.features.iloc[rows])
    except CannotExplain:
        return np.ones(len(origins))
    weights = pd.Series(np.abs(found.values).mean(axis=(0, 2)), found.columns).reindex(origins)
    # The indicators of a category share its importance.
    shares = np.sqrt(origins.value_counts()[origins].to_numpy())
    return weights.fillna(1.0).to_numpy() / shares


def _centres(points: np.ndarray, people: np.ndarray) -> np.ndarray:
    wanted = max(len(np.unique(people)) // (2 * FEWEST_PEOPLE), 1)
    if not (count := min(MOST_CLUSTERS, wanted, len(np.unique(points.round(3), axis=0)))):
        return points
    clusters = KMeans(count, random_state=0).fit_predict(points)
    shared = pd.Series(people).groupby(clusters).nunique() >= FEWEST_PEOPLE
    return pd.DataFrame(points).groupby(clusters).mean()[shared].round(2).to_numpy()

"""The baseline that knows nothing but where a sample was taken."""

from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from crosscohort.errors import UserError
from crosscohort.stats.variogram import correlation, positions, variogram

ROWS_AT_ONCE = 256


class Kriging(ClassifierMixin, BaseEstimator):
    """Indicator kriging of each class from two columns: latitude and longitude, in degrees.

    The variogram is fitted to the training rows. A prediction weighs the nearest `neighbours`,
    and returns to the class's share of the training rows far from all of them.
    """

    def __init__(self, *, neighbours: int = 64) -> None:
        self.neighbours = neighbours

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        if X.shape[1] != 2:
            raise UserError(f"Kriging takes latitude and longitude, not {X.shape[1]} columns.")
        self.classes_ = np.unique(y)
        self.places_ = positions(X)
        self.indicators_ = (y == self.classes_[:, None]).astype(float)
        fits = [variogram(self.places_, row) for row in self.indicators_[1:]]
        self.variograms_ = np.array([(fit.nugget, fit.partial_sill, fit.range_km) for fit in fits])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        places = positions(validate_data(self, X, reset=False))
        tree = KDTree(self.places_)
        batches = np.split(places, range(ROWS_AT_ONCE, len(places), ROWS_AT_ONCE))
        others = np.vstack([self._interpolate(tree, batch) for batch in batches])
        # Kriging weights may be negative, so an estimate can stray outside 0 to 1.
        shares = np.column_stack([1 - others.sum(axis=1), others]).clip(1e-3, None)
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _interpolate(self, tree: KDTree, places: np.ndarray) -> np.ndarray:
        """Rows x every class but the first."""
        count = min(self.neighbours, tree.n)
        km, nearest = tree.query(places, k=range(1, count + 1))
        near = self.places_[nearest] - places[:, None]
        squared = km[:, :, None] ** 2 + km[:, None] ** 2 - 2 * near @ near.transpose(0, 2, 1)
        between = np.sqrt(squared.clip(0))
        estimates = []
        for indicator, fit in zip(self.indicators_[1:], self.variograms_, strict=True):
            nugget, sill, range_km = fit
            share = sill / (sill + max(nugget, 1e-4))  # two samples from one place may disagree
            among = share * correlation(between, range_km) + (1 - share) * np.eye(count)
            weights = np.linalg.solve(among, share * correlation(km, range_km)[..., None])
            mean = indicator.mean()
            estimates.append(mean + (weights[..., 0] * (indicator[nearest] - mean)).sum(axis=1))
        return np.column_stack(estimates)

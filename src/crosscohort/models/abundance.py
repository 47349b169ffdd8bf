"""Transforms of amounts: the numeric columns that are never negative in training."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator


class AbundanceTransform(BaseEstimator):
    """Works on a float matrix with no missing value, and may overwrite it."""

    def __init__(
        self,
        *,
        method: str = "raw",
        relative: bool = False,
        min_prevalence: float = 0.0,
        pseudocount: float | None = None,
    ) -> None:
        self.method = method
        self.relative = relative
        self.min_prevalence = min_prevalence
        self.pseudocount = pseudocount

    def fit(self, X: np.ndarray, amounts: np.ndarray | None = None) -> Self:
        """`amounts` marks the columns to transform, if not all that could be."""
        self.amounts_ = X.min(axis=0) >= 0 if amounts is None else amounts
        amounts = self._fractions(X)
        self.kept_ = np.ones(X.shape[1], dtype=bool)
        self.kept_[self.amounts_] = (amounts > 0).mean(axis=0) >= self.min_prevalence
        smallest = amounts.min(axis=0, where=amounts > 0, initial=np.inf)
        # Parts of one whole share a detection limit; unrelated measurements each have their own.
        if self.relative or self.method == "clr":
            smallest[:] = smallest.min(initial=np.inf)
        # To two digits, since a saved model must not keep one person's value.
        halves = [float(f"{half:.2g}") for half in smallest / 2]
        self.floor_ = np.where(np.isfinite(smallest), halves, 1).astype(X.dtype)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        amounts = self._fractions(X)
        if self.method == "presence":
            amounts = amounts > 0
        elif self.method == "sqrt":
            amounts = np.sqrt(amounts)
        elif self.method in ("log", "clr"):
            count = self.pseudocount
            amounts = np.log(amounts + count if count else np.maximum(amounts, self.floor_))
            if self.method == "clr" and (parts := self.kept_[self.amounts_]).any():
                amounts -= amounts[:, parts].mean(axis=1, keepdims=True)
        X[:, self.amounts_] = amounts
        return X[:, self.kept_]

    def _fractions(self, X: np.ndarray) -> np.ndarray:
        amounts = np.maximum(X[:, self.amounts_], 0)
        if self.relative:
            amounts /= np.maximum(amounts.sum(axis=1, keepdims=True), 1e-30)
        return amounts

"""From a table of predictors to the matrix that an estimator sees."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from crosscohort.errors import UserError, listing
from crosscohort.models.abundance import AbundanceTransform
from crosscohort.models.recipe import Recipe
from crosscohort.tables.abundance import taxon_columns
from crosscohort.tables.privacy import FEWEST_PEOPLE, RARE, common_levels

MOST_LEVELS = 50
NEIGHBOURS = 10


def learnable_levels(column: pd.Series, people: np.ndarray | None = None) -> list[str]:
    """The levels that a model may learn from these rows, commonest first.

    Which levels were merged into `RARE` depends on the held-out rows, so it is never one of them.
    """
    return [level for level in common_levels(column, people) if level != RARE]


class Preparation(BaseEstimator):
    """Impute, transform, encode categories, drop what is constant in training, and scale.

    A row's output depends on that row alone. A missing or unseen category sets no indicator,
    and neither does one in fewer than five training rows or outside a column's 50 commonest.
    `names_` names the output columns and `origins_` the input column behind each.
    """

    def __init__(
        self,
        *,
        impute: str = "median",
        method: str = "raw",
        relative: bool = False,
        min_prevalence: float = 0.0,
        pseudocount: float | None = None,
        scale: bool = True,
        dtype: str = "float32",
        keep_gaps: bool = False,
    ) -> None:
        self.impute = impute
        self.method = method
        self.relative = relative
        self.min_prevalence = min_prevalence
        self.pseudocount = pseudocount
        self.scale = scale
        self.dtype = dtype
        self.keep_gaps = keep_gaps

    @classmethod
    def of(cls, recipe: Recipe, *, scale: bool) -> Self:
        return cls(
            impute=recipe.impute,
            method=recipe.transform,
            relative=bool(recipe.relative),
            min_prevalence=recipe.min_prevalence,
            pseudocount=recipe.pseudocount,
            scale=scale,
            keep_gaps=recipe.input == "with_gaps",
        )

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> np.ndarray:
        is_number = np.array([dtype.kind in "fiub" for dtype in X.dtypes], dtype=bool)
        self.numeric_ = X.columns[is_number].tolist()
        self.levels_ = {
            name: sorted(learnable_levels(X[name])[:MOST_LEVELS]) for name in X.columns[~is_number]
        }
        numbers = self._numbers(X)
        # The median of a few values would be stored, and is somebody's own.
        if (scarce := len(X) - np.isnan(numbers).sum(axis=0) < min(FEWEST_PEOPLE, len(X))).any():
            numbers = np.array(numbers, order="F")
            numbers[:, scarce] = np.nan
        if not self.keep_gaps:
            self._fit_imputation(numbers)
        numbers = self._imputed(numbers)
        self.abundance_, names = None, self.numeric_
        if self.method != "raw" or self.relative or self.min_prevalence:
            self.abundance_ = AbundanceTransform(
                method=self.method,
                relative=self.relative,
                min_prevalence=self.min_prevalence,
                pseudocount=self.pseudocount,
            ).fit(numbers, X.columns[is_number].isin(taxon_columns(X)) if self.relative else None)
            names = [name for name, kept in zip(names, self.abundance_.kept_, strict=True) if kept]
        matrix = self._assembled(numbers, X)

        pairs = [(name, level) for name, levels in self.levels_.items() for level in levels]
        self.varies_ = np.fmax.reduce(matrix) > np.fmin.reduce(matrix)
        if not self.varies_.any():
            raise UserError("No predictor varies within a training fold.")
        labels = np.array(names + [f"{name} = {level}" for name, level in pairs], dtype=object)
        origins = np.array(names + [name for name, _ in pairs], dtype=object)
        self.names_, self.origins_ = labels[self.varies_].tolist(), origins[self.varies_].tolist()
        matrix = self._varying(matrix)
        if self.scale:
            self.mean_ = matrix.mean(axis=0, dtype=float).astype(np.float32)
            matrix -= self.mean_
            squares = np.einsum("ij,ij->j", matrix, matrix, dtype=float)
            self.deviation_ = np.sqrt(squares / len(matrix)).astype(np.float32)
            matrix /= self.deviation_
        return matrix

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        matrix = self._varying(self._assembled(self._imputed(self._numbers(X)), X))
        if self.scale:
            matrix -= self.mean_
            matrix /= self.deviation_
        return matrix

    @property
    def notes(self) -> list[str]:
        """Which columns the transform of amounts applied to."""
        if self.abundance_ is None:
            return []
        names, amounts = np.array(self.numeric_, dtype=object), self.abundance_.amounts_
        if not self.relative:
            note = f"Not transformed, as they have negative values: {listing(names[~amounts])}."
            return [] if amounts.all() else [note]
        note = f"{amounts.sum():,} columns were taken as taxa: {listing(names[amounts], 3)}."
        if not amounts.all():
            note += f" Not taxa, so predictors as they stand: {listing(names[~amounts], 20)}."
        return [note]

    def _numbers(self, X: pd.DataFrame) -> np.ndarray:
        numbers = X if X.columns.tolist() == self.numeric_ else X[self.numeric_]
        # Nothing is written to numbers that keep their gaps, so a large table needs no copy.
        copy = None if self.keep_gaps and not self.scale else True
        return np.array(numbers.to_numpy(), dtype=self.dtype, order="F", copy=copy)

    def _fit_imputation(self, numbers: np.ndarray) -> None:
        # Sorting puts NaN last, and is many times faster than nanmedian.
        ordered, columns = np.sort(numbers, axis=0), np.arange(numbers.shape[1])
        present = len(numbers) - np.isnan(numbers).sum(axis=0)
        middle = ordered[(present - 1) // 2, columns] / 2 + ordered[present // 2, columns] / 2
        self.medians_ = np.nan_to_num(middle)
        if self.impute == "knn":
            from sklearn.impute import KNNImputer

            spread = np.where(np.isnan(numbers), self.medians_, numbers).std(axis=0)
            self.spread_ = np.where(spread > 0, spread, 1)
            self.neighbours_ = KNNImputer(n_neighbors=NEIGHBOURS, keep_empty_features=True)
            self.neighbours_.fit((numbers - self.medians_) / self.spread_)

    def _imputed(self, numbers: np.ndarray) -> np.ndarray:
        if self.keep_gaps:
            return numbers
        missing, filling = np.isnan(numbers), self.medians_
        if self.impute == "knn" and missing.any():
            standard = self.neighbours_.transform((numbers - self.medians_) / self.spread_)
            filling = standard * self.spread_ + self.medians_
        np.copyto(numbers, filling, where=missing)
        return numbers

    def _assembled(self, numbers: np.ndarray, X: pd.DataFrame) -> np.ndarray:
        if self.abundance_ is not None:
            numbers = self.abundance_.transform(numbers)
        indicators = [
            pd.Index(levels).get_indexer(X[name].astype(object))[:, None] == np.arange(len(levels))
            for name, levels in self.levels_.items()
        ]
        return np.hstack([numbers, *indicators], dtype=self.dtype) if indicators else numbers

    def _varying(self, matrix: np.ndarray) -> np.ndarray:
        return matrix if self.varies_.all() else matrix[:, self.varies_]

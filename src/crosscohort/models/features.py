"""Every learned step between a recipe's predictors and its estimator."""

from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from crosscohort.errors import UserError, listing
from crosscohort.models import catalogue
from crosscohort.models.preparation import Preparation, learnable_levels
from crosscohort.models.recipe import Recipe
from crosscohort.tables.abundance import holds_read_counts
from crosscohort.tables.dataset import Dataset

PREPARING = ("impute", "relative", "min_prevalence", "transform", "pseudocount")
REDUCING = ("batch", "transductive", "select_l1", "top_k", "pca")


def offer(method: Any, **arguments: Any) -> dict[str, Any]:
    """The arguments that a method or constructor names."""
    named = signature(method).parameters
    return {name: value for name, value in arguments.items() if name in named}


class Features(BaseEstimator):
    """Represent, prepare, correct for cohort, select and rotate.

    `names_` names the output columns and `origins_` the input column behind each; after a
    representation or PCA, no single input is, and they are the same. `means_` is the mean
    training row of the output. `levels_` holds the categories that five training people share;
    any other is missing, in training and afterwards.
    """

    levels_: dict[str, list[str]] | None = None

    def __init__(self, recipe: Recipe, *, seed: int = 0, device: str = "cpu") -> None:
        self.recipe = recipe
        self.seed = seed
        self.device = device

    @staticmethod
    def key(recipe: Recipe) -> str:
        """Equal for recipes that differ only in their estimator."""
        steps = [getattr(recipe, name) for name in ("columns", "represent", *PREPARING, *REDUCING)]
        return repr((recipe.input, steps))

    def fit_transform(self, data: Dataset) -> Any:
        recipe, needs = self.recipe, self.recipe.input
        X = (data.select(recipe.columns) if recipe.columns else data).features
        if not recipe.columns and "reads" in data.blocks and X.shape[1] > 1:
            # Sequences go to a representation or a network, and the rest to any other model.
            sequences = recipe.represent or needs == "raw"
            X = X[["reads"]] if sequences else X.drop(columns="reads")
        self.inputs_ = X.columns.tolist()
        self.levels_ = {
            name: sorted(learnable_levels(column, data.subject))
            for name, column in X.select_dtypes("category").items()
        }
        X = self._with_known_levels(X)
        self.representation_ = self.preparation_ = self.batch_ = self.pca_ = None
        self.kept_: np.ndarray | None = None
        if recipe.represent:
            step = catalogue.build_representation(recipe.represent)
            step.set_params(**offer(type(step), random_state=self.seed, device=self.device))
            self.representation_, X = step, step.fit_transform(X)
        if needs == "raw":
            usual = Recipe()
            steps = (*PREPARING, *REDUCING)
            changed = [key for key in steps if getattr(recipe, key) != getattr(usual, key)]
            if unused := [key for key in changed if getattr(recipe, key) is not False]:
                raise UserError(f"{recipe.title} prepares its own input: remove {listing(unused)}.")
            self.names_ = self.origins_ = X.columns.tolist()
            return X

        if "reads" in data.blocks and "reads" in X:
            raise UserError(f"{recipe.title} cannot read sequences: add `represent`.")
        self.preparation_ = Preparation.of(recipe, scale=needs == "scaled" or bool(recipe.pca))
        # The blend and a user's pipeline take the numbers as they are.
        if recipe.relative is None and needs not in ("with_gaps", "unscaled"):
            self.preparation_.relative = holds_read_counts(X)
        matrix = self.preparation_.fit_transform(X)
        self.names_, self.origins_ = self.preparation_.names_, self.preparation_.origins_
        if recipe.batch:
            from crosscohort.models.batch import CohortCorrection

            self.batch_ = CohortCorrection(method=recipe.batch, transductive=recipe.transductive)
            matrix = self.batch_.fit(matrix, data.cohort).transform(matrix, data.cohort)
        self.means_ = matrix.mean(axis=0, dtype=float)
        gappy = np.isnan(self.means_)
        self.means_[gappy] = np.nanmean(matrix[:, gappy], axis=0, dtype=float)
        if recipe.select_l1:
            self.keep(chosen := l1_selection(matrix, data, recipe.select_l1, self.seed))
            matrix = matrix[:, chosen]
        if recipe.pca:
            from sklearn.decomposition import PCA

            if recipe.top_k:
                raise UserError("Choose `top_k` or `pca`, not both.")
            self.pca_ = PCA(recipe.pca if recipe.pca < 1 else None, svd_solver="full").fit(matrix)
            matrix = self.pca_.transform(matrix)
            self.means_ = np.zeros(matrix.shape[1])
            self.names_ = self.origins_ = [f"PC{at + 1}" for at in range(matrix.shape[1])]
        return matrix

    @property
    def notes(self) -> list[str]:
        return [] if self.preparation_ is None else self.preparation_.notes

    def _with_known_levels(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.levels_:
            return X
        known = X.copy(deep=False)
        for name, levels in self.levels_.items():
            known[name] = X[name].astype("category").cat.set_categories(levels)
        return known

    def keep(self, positions: np.ndarray) -> Self:
        """Narrow the output to these of its columns."""
        self.kept_ = positions if self.kept_ is None else self.kept_[positions]
        self.means_ = self.means_[positions]
        self.names_ = [self.names_[at] for at in positions]
        self.origins_ = [self.origins_[at] for at in positions]
        return self

    def transform(self, X: pd.DataFrame, cohorts: np.ndarray | None = None) -> Any:
        X = self._with_known_levels(X if X.columns.tolist() == self.inputs_ else X[self.inputs_])
        if self.representation_ is not None:
            X = self.representation_.transform(X)
        if self.preparation_ is None:
            return X
        matrix = self.preparation_.transform(X)
        if self.batch_ is not None:
            unseen = np.full(len(X), "", dtype=object)
            matrix = self.batch_.transform(matrix, unseen if cohorts is None else cohorts)
        if self.kept_ is not None:
            matrix = matrix[:, self.kept_]
        return matrix if self.pca_ is None else self.pca_.transform(matrix.astype(float))


def l1_selection(matrix: np.ndarray, data: Dataset, strength: float, seed: int) -> np.ndarray:
    """Columns with a non-zero coefficient for any class, or the likeliest one if none has."""
    from crosscohort.models.linear import SparseLogistic
    from crosscohort.models.weights import training_weights

    if not data.classes:
        raise UserError("`select_l1` needs a categorical outcome; use `top_k`.")
    standard = (matrix - matrix.mean(axis=0)) / np.maximum(matrix.std(axis=0), 1e-30)
    model = SparseLogistic(C=strength, random_state=seed)
    model.fit(standard, data.outcome, training_weights(data, ["classes"]))
    if (chosen := np.flatnonzero(model.coef_.any(axis=0))).size:
        return chosen
    return np.abs(standard.T @ np.eye(len(data.classes))[data.outcome]).max(axis=1).argsort()[-1:]

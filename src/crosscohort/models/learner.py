"""One fit of one recipe: its features and its estimator, with no tuning or calibration."""

import copy
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from crosscohort import device
from crosscohort.errors import UserError
from crosscohort.models import catalogue, custom, survival
from crosscohort.models.boosters import Library, library_of, predicts_classes
from crosscohort.models.catalogue import FEWEST_TREES, Splits, fewer_trees
from crosscohort.models.features import Features, offer
from crosscohort.models.recipe import Recipe
from crosscohort.models.weights import class_weights, training_weights
from crosscohort.tables.dataset import KIND_NAMES, Dataset, within

# XGBoost's warning about an argument that does not apply, such as a binary one for three classes.
_UNUSED = r"(?s).*Parameters: \{ (.*) \} are not used"


@dataclass(frozen=True)
class Runtime:
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    quick: bool = False
    """Grow a quarter of the trees."""
    portable: bool = False
    """The model will be saved or explained, so it cannot be one of cuML's."""
    offline: bool = field(default=False, repr=False)
    """Fetch no checkpoint. It changes no result, so it is left out of the cache's keys."""


class Learner(BaseEstimator):
    """`trees` is the share of a forest to grow."""

    centre_: float | None = None
    """For a time to an event: the training rows' mean log hazard, which predictions are less."""

    def __init__(self, recipe: Recipe, runtime: Runtime, *, trees: float = 1.0) -> None:
        self.recipe = recipe
        self.runtime = runtime
        self.trees = trees

    def fit(
        self,
        data: Dataset,
        *,
        splits: Callable[[], Splits] = list,
        watch: Dataset | None = None,
        rounds: int | None = None,
        prepared: dict[str, tuple[Features, Any]] | None = None,
    ) -> Self:
        """Boosters stop on `watch`, or after `rounds`. Fits on the same rows share `prepared`."""
        recipe, key = self.recipe, Features.key(self.recipe)
        prepared = {} if prepared is None else prepared
        if key not in prepared:
            features = Features(recipe, seed=self.runtime.seed, device=self.runtime.device)
            prepared[key] = features, features.fit_transform(data)
        self.features_, matrix = prepared[key]
        weights = training_weights(data, recipe.weights)
        self.prior_ = None
        if data.classes:
            totals = np.bincount(data.outcome, weights, len(data.classes))
            self.prior_ = totals / totals.sum()
        self.notes_: list[str] = list(self.features_.notes)
        self._fit_estimator(matrix, data, weights, splits, watch, rounds)
        if recipe.top_k and recipe.top_k < matrix.shape[1]:
            from crosscohort.models.explain import importance

            ranked = np.argsort(-importance(self.estimator_, matrix), kind="stable")
            best = np.sort(ranked[: recipe.top_k])
            self.features_ = copy.copy(self.features_).keep(best)
            self._fit_estimator(matrix[:, best], data, weights, splits, watch, rounds)
        return self

    def predict(self, X: pd.DataFrame, cohorts: np.ndarray | None = None) -> np.ndarray:
        return self.output(self.features_.transform(X, cohorts))

    def output(self, matrix: Any) -> np.ndarray:
        """A probability per class, or one column of numbers, for prepared rows."""
        estimator = self.estimator_
        if self.recipe.input == "scaled" and self.recipe.name != "custom":
            # In single precision, a product's rounding depends on how many rows are scored.
            matrix = matrix.astype(float)
        if self.centre_ is not None:
            return survival.log_hazard(estimator, matrix).reshape(-1, 1) - self.centre_
        if self.prior_ is None:
            return np.asarray(estimator.predict(matrix), dtype=float).reshape(-1, 1)
        if (library := library_of(estimator)) and predicts_classes(estimator):
            return library.probabilities(estimator, matrix)
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(matrix), dtype=float)
        if not hasattr(estimator, "decision_function"):
            raise UserError(f"{self.recipe.title} has no `predict_proba` or `decision_function`.")
        margin = np.asarray(estimator.decision_function(matrix), dtype=float)
        return softmax(margin, axis=1) if margin.ndim == 2 else expit(np.c_[-margin, margin])

    def expected_shares(self) -> np.ndarray:
        """The class shares that its probabilities lean to, with the estimator's own weights."""
        if self.prior_ is None:
            return np.ones(1)
        shares = self.prior_ * class_weights(self.estimator_, self.prior_)
        return shares / shares.sum()

    def _fit_estimator(
        self,
        matrix: Any,
        data: Dataset,
        weights: np.ndarray | None,
        splits: Callable[[], Splits],
        watch: Dataset | None,
        rounds: int | None,
    ) -> None:
        recipe, estimator = self.recipe, self._build(data, rounds)
        if not data.classes and is_classifier(estimator):
            raise UserError(f"{recipe.title} predicts classes, not {KIND_NAMES[data.kind]}.")
        arguments = offer(
            estimator.fit,
            cohorts=data.cohort,
            subjects=data.subject,
            feature_names=self.features_.names_,
        )
        if recipe.name == "custom":
            self.notes_ += custom.regroup(estimator, splits)
        if "splits" in signature(estimator.fit).parameters:
            arguments["splits"] = splits()
        if weights is not None:
            if (argument := custom.weight_argument(estimator)) is None:
                raise UserError(f"{recipe.title} cannot use `weights`.")
            arguments[argument] = weights
        library = library_of(estimator)
        if recipe.patience and not library:
            raise UserError(f"{recipe.title} cannot use `early_stopping`.")
        if library and recipe.patience and watch is not None:
            rows = self.features_.transform(watch.features, watch.cohort)
            watched = _target(estimator, watch)
            estimator, stopping = library.watching(estimator, rows, watched, recipe.patience)
            arguments |= stopping
        portable, y = self.runtime.portable or bool(recipe.top_k), _target(estimator, data)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.filterwarnings("always", _UNUSED)
            estimator, self.backend_, note = device.fit(
                estimator, self.runtime.device, matrix, y, portable=portable, **arguments
            )
        self.estimator_ = estimator
        self.rounds_ = library.rounds(estimator) if library else 0
        if hasattr(estimator, "estimators_") and hasattr(estimator, "n_jobs"):
            # Threads would add up the trees in any order, and so break ties at random.
            estimator.n_jobs = 1
        if data.kind == "time":
            self.centre_ = float(survival.log_hazard(estimator, matrix).mean())
        if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
            self.notes_.append(f"{recipe.title} stopped before it had converged.")
        for unused in filter(None, (re.match(_UNUSED, str(one.message)) for one in caught)):
            self.notes_.append(f"{recipe.title} had no use for {unused[1]}.")
        self.notes_ += getattr(estimator, "notes_", []) + ([note] if note else [])

    def _build(self, data: Dataset, rounds: int | None) -> Any:
        recipe, runtime = self.recipe, self.runtime
        if library := library_of(recipe.estimator):
            estimator = library.configured(recipe.estimator, recipe.params)
            return self._booster(library, estimator, data, rounds)
        if recipe.name == "custom":
            estimator = catalogue.configure(clone(recipe.estimator), recipe.params)
            for key, step in estimator.get_params().items():
                if library := library_of(step):
                    estimator.set_params(**{key: library.with_defaults(step)})
            unseeded = [
                key
                for key, value in estimator.get_params().items()
                if key.endswith("random_state") and value is None
            ]
            return estimator.set_params(**dict.fromkeys(unseeded, runtime.seed))
        estimator = catalogue.build(recipe.name, recipe.params, kind=data.kind, rows=len(data))
        if library := library_of(estimator):
            return self._booster(library, estimator, data, rounds)
        blocks = within(data.blocks, self.features_.inputs_)
        filled = offer(
            type(estimator), random_state=runtime.seed, blocks=blocks, offline=runtime.offline
        )
        if recipe.transform != "raw" or recipe.batch or recipe.pca:
            filled |= offer(type(estimator), abundances=False)
        if catalogue.entry(recipe.name).threaded:
            filled |= offer(type(estimator), n_jobs=runtime.threads)
        estimator.set_params(**{key: filled[key] for key in filled if key not in recipe.params})
        if grown := getattr(estimator, "n_estimators", None):
            share = self.trees / (4 if runtime.quick else 1)
            estimator.set_params(n_estimators=fewer_trees(grown, share))
        return estimator

    def _booster(self, library: Library, estimator: Any, data: Dataset, rounds: int | None) -> Any:
        # It may stop early only where it is given rows to watch.
        changes: dict[str, Any] = {"early_stopping_rounds": None}
        usual, rate = (library.get(estimator, key) for key in ("n_estimators", "learning_rate"))
        many = isinstance(usual, int) and usual > 4 * FEWEST_TREES
        if self.runtime.quick and many and isinstance(rate, int | float):
            changes |= {"n_estimators": usual // 4, "learning_rate": min(4 * rate, 0.3)}
        if len(data.classes) > 2:
            changes |= library.for_many_classes(estimator)
        if rounds:
            changes["n_estimators"] = rounds
        estimator = library.with_defaults(estimator, random_state=self.runtime.seed)
        if library.get(estimator, "n_jobs") is None:
            changes["n_jobs"] = self.runtime.threads
        return library.configured(estimator, changes)


def _target(estimator: Any, data: Dataset) -> np.ndarray:
    is_time = data.kind == "time"
    return survival.target(estimator, data.outcome, data.cohort) if is_time else data.outcome

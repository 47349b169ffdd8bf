"""A study's model as a scikit-learn estimator, to display, clone and edit."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crosscohort.engine.cv import bare_dataset
from crosscohort.engine.loop import Engine
from crosscohort.errors import UserError, listing
from crosscohort.models import catalogue
from crosscohort.models.presets import PRESETS
from crosscohort.models.recipe import Recipe
from crosscohort.stats.survival import follow_up
from crosscohort.tables.build import as_features
from crosscohort.tables.dataset import Kind

# scikit-learn takes anything with a `transform` for a transformer.
_RECIPE_KEYS = {"transformation": "transform"}


@dataclass(eq=False, repr=False)
class CohortModel(BaseEstimator):
    kind: ClassVar[Kind]

    estimator: Any = "logistic"
    label: str | None = None
    columns: Sequence[str] = ()
    represent: dict[str, Any] | None = None
    impute: str = "median"
    relative: bool | None = None
    min_prevalence: float = 0.0
    transformation: str = "raw"
    pseudocount: float | None = None
    batch: str | None = None
    transductive: bool = False
    select_l1: float | None = None
    top_k: int | None = None
    pca: float | None = None
    weights: Sequence[str] = ()
    early_stopping: int | None = None
    tune: dict[str, list[Any]] | None = None
    calibration: str = "sigmoid"
    threshold: float | str = "prevalence"

    def fit(self, X: Any, y: Any, groups: Any = None, subjects: Any = None) -> Self:
        """Learn every step. `groups` (cohorts) and `subjects` keep the inner folds whole."""
        y = self._outcome(y)
        features = self._features(X, reset=True)
        if len(y) == 1:
            raise UserError("A model cannot be fitted on one sample.")
        data = bare_dataset(features, y, groups, subjects)
        self.predictor_ = Engine.current().fit(data, as_recipe(self))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class at the model's threshold, its predicted number, or its risk."""
        check_is_fitted(self)
        called = self.predictor_.predict(self._features(X, reset=False))
        return self.classes_[called] if self.kind == "classes" else called

    def _outcome(self, y: Any) -> np.ndarray:
        return validate_data(self, y=y).astype(float)

    def _features(self, X: Any, *, reset: bool) -> pd.DataFrame:
        is_frame = isinstance(X, pd.DataFrame)
        X = validate_data(
            self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan"
        )
        return as_features(pd.DataFrame(X).rename(columns=str))[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class CohortClassifier(ClassifierMixin, CohortModel):
    """A classifier, with everything that must be learned inside a training fold.

    In order, it fills gaps, transforms and encodes the predictors, tunes `estimator` on inner
    folds of whole cohorts, fits it, and calibrates its probabilities on those inner folds. Seeds,
    cores and the device are the run's. Beyond 10,000 rows, a forest's trees each see 10,000.

    Parameters
    ----------
    estimator : scikit-learn classifier or str
        The model at the end, or its name in the catalogue. A soft `VotingClassifier` averages
        several, and each member takes the settings below unless it has its own.
    label : str, optional
        What figures and tables call it.
    columns : list of str
        Use only these predictors, blocks or patterns.
    transformation : {"raw", "log", "sqrt", "clr", "presence"}
        For numeric predictors that are never negative. A parameter file calls it `transform`.
    weights : list of {"subjects", "cohorts", "classes", "cohort_classes"}
        What counts equally in training.
    tune : dict, optional
        Values to choose among, for arguments of `estimator` or keys of a parameter file's model.
    calibration : {"sigmoid", "isotonic", "none"}
        Calibration leaves each cohort's AUC unchanged.
    threshold : float or {"prevalence", "youden", "f1"}
        The probability from which a row is called positive, or a rule for choosing it in training.
    represent, impute, relative, min_prevalence, pseudocount, batch, transductive
        How predictors are prepared, as under a parameter file's `model`.
    select_l1, top_k, pca, early_stopping
        How predictors are reduced and boosting is stopped, as there too.

    Examples
    --------
    >>> model = CohortClassifier(LogisticRegression(), transformation="log", tune={"C": [0.1, 1]})
    >>> held_out = cross_validate(model, data)
    """

    kind = "classes"

    def _outcome(self, y: Any) -> np.ndarray:
        check_classification_targets(y := validate_data(self, y=y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        return self.predictor_.predict_proba(self._features(X, reset=False))


class CohortRegressor(RegressorMixin, CohortModel):
    """`CohortClassifier`'s counterpart for a continuous outcome.

    Parameters
    ----------
    estimator : scikit-learn regressor or str
        The model at the end. The other parameters are `CohortClassifier`'s.

    Examples
    --------
    >>> held_out = cross_validate(CohortRegressor(Ridge(), transformation="log"), data)
    """

    kind = "number"


class CohortSurvival(CohortModel):
    """`CohortClassifier`'s counterpart for a time to an event. It predicts a log hazard ratio.

    `y` is a structured array of events and times, as in scikit-survival. In `cross_validate`, the
    prediction becomes the risk by the Dataset's horizon, if it has one.

    Parameters
    ----------
    estimator : estimator or str
        `Cox`, `XGBRegressor(objective="survival:cox")`, any other regressor, or a model that
        takes such a `y` and predicts a risk. The other parameters are `CohortClassifier`'s.

    Examples
    --------
    >>> held_out = cross_validate(CohortSurvival(Cox(), tune={"alpha": [1, 100]}), data)
    """

    kind = "time"

    def _outcome(self, y: Any) -> np.ndarray:
        if len(names := np.asarray(y).dtype.names or ()) != 2:
            raise UserError("`y` must be a structured array of two fields: the event and the time.")
        return follow_up(y[names[1]], y[names[0]])


_MODELS = {model.kind: model for model in (CohortClassifier, CohortRegressor, CohortSurvival)}


def as_estimator(recipe: Recipe, kind: Kind = "classes") -> CohortModel:
    """The estimator that a parameter file's model stands for."""
    settings = {
        field.name: _frozen(getattr(recipe, _RECIPE_KEYS.get(field.name, field.name)))
        for field in fields(CohortModel)
    }
    settings["tune"] = recipe.tune or None
    if recipe.name == "vote":
        settings["estimator"] = _vote(recipe, kind)
    elif recipe.name != "custom":
        choices = [choice for choice, _ in recipe.candidates()]
        tuned = {key: _distinct([choice[key] for choice in choices]) for key in choices[0]}
        settings["tune"] = tuned or None
        name = tuned.get("name", [recipe.name])[0]
        settings["estimator"] = _build(name, recipe.params, kind)
    elif recipe.params:
        settings["estimator"] = catalogue.configure(recipe.estimator, recipe.params)
    model = _MODELS[kind](**settings)
    # An unedited model gives back its very recipe, and so shares the cache with every interface.
    model._declared = _derived_recipe(model), recipe
    return model


def as_recipe(model: Any) -> Recipe:
    """From any way of naming a model: an estimator, a name, a preset or a mapping."""
    if not isinstance(model, CohortModel):
        return Recipe.parse(PRESETS.get(model, model) if isinstance(model, str) else model)
    derived = _derived_recipe(model)
    unedited, declared = getattr(model, "_declared", (None, None))
    return declared if declared and derived == unedited else derived


def without_calibration(model: Any, kind: Kind | None = None) -> CohortModel:
    """The same model with no calibration or chosen threshold, for when only ranking matters.

    Calibration costs inner fits and leaves each cohort's AUC unchanged.

    Parameters
    ----------
    model : estimator or str
        Any model that `cross_validate` takes.
    kind : {"classes", "number", "time"}, optional
        The outcome's, as in `data.kind`. By default, the model's own, or else classes.

    Returns
    -------
    CohortClassifier

    Examples
    --------
    >>> cross_validate(without_calibration(model), data).headline
    """
    return as_estimator(as_recipe(model).for_ranking(), kind or getattr(model, "kind", "classes"))


def _derived_recipe(model: CohortModel) -> Recipe:
    estimator, kind = model.estimator, model.kind
    values = {
        _RECIPE_KEYS.get(field.name, field.name): value
        for field in fields(CohortModel)
        if field.name != "estimator"
        and (value := _frozen(getattr(model, field.name))) != field.default
    }
    if isinstance(estimator, str):
        return as_recipe(estimator).replace(**values)
    if _is_soft_vote(estimator):
        members = [as_recipe(member) for _, member in estimator.estimators]
        return Recipe.parse(values | {"name": "vote", "members": members})
    if (name := _catalogue_name(estimator, kind)) is None:
        return Recipe.parse(values | {"name": "custom", "estimator": estimator})
    usual = _build(name, {}, kind).get_params(deep=False)
    own = estimator.get_params(deep=False)
    params = {key: value for key, value in own.items() if repr(value) != repr(usual.get(key))}
    if both := [key for key in model.tune or () if key in params]:
        raise UserError(f"{listing(both)} is set on the estimator and tuned too: change `tune`.")
    if catalogue.entry(name).grid:
        values.setdefault("tune", {})
    return Recipe.parse(values | {"name": name, "params": params})


def _vote(recipe: Recipe, kind: Kind) -> Any:
    from sklearn.ensemble import VotingClassifier, VotingRegressor

    members: dict[str, CohortModel] = {}
    for member in recipe.members or recipe.voters():
        name = f"{member.name}_{len(members) + 1}" if member.name in members else member.name
        members[name] = as_estimator(member, kind)
    named = list(members.items())
    return VotingClassifier(named, voting="soft") if kind == "classes" else VotingRegressor(named)


def _is_soft_vote(estimator: Any) -> bool:
    is_vote = type(estimator).__name__ in ("VotingClassifier", "VotingRegressor")
    return is_vote and getattr(estimator, "voting", "soft") == "soft" and not estimator.weights


def _catalogue_name(estimator: Any, kind: Kind) -> str | None:
    """By names, so that no other model's library has to be imported."""
    own = type(estimator)
    for name, entry in catalogue.CATALOGUE.items():
        module, _, class_name = (entry.path(kind) or "").partition(":")
        if class_name == own.__name__ and own.__module__.startswith(module):
            return name
    return None


def _build(name: str, params: dict[str, Any], kind: Kind) -> Any:
    return catalogue.build(name, params, kind=kind, rows=catalogue.MOST_ROWS_PER_TREE)


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _distinct(values: list[Any]) -> list[Any]:
    return [value for at, value in enumerate(values) if value not in values[:at]]

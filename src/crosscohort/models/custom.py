"""A user's own scikit-learn estimator: finding it by name, and what it needs from a fit."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import isabstract, signature
from typing import Any

import numpy as np

from crosscohort.errors import UserError, unknown
from crosscohort.models.boosters import library_of
from crosscohort.models.catalogue import Splits

# No part begins with two underscores: importing a package's `__main__` runs it.
_PART = r"(?!__)[^\W\d]\w*"


def import_estimator(path: str, params: Mapping[str, Any]) -> Any:
    """An instance of `module:Class`, made only once it is known to be an estimator's class."""
    from sklearn.base import BaseEstimator

    if not re.fullmatch(rf"{_PART}(\.{_PART})*:{_PART}", path):
        raise UserError(f"Write {path!r} as module:Class, such as sklearn.naive_bayes:GaussianNB.")
    module_name, name = path.split(":")
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise UserError(f"Cannot import {path!r}: {error}.") from None
    if (kind := getattr(module, name, None)) is None:
        raise unknown(f"{module_name} class", name, dir(module))
    if not (
        isinstance(kind, type)
        and (issubclass(kind, BaseEstimator) or library_of(kind))
        and not isabstract(kind)
        and hasattr(kind, "fit")
        and any(hasattr(kind, one) for one in ("predict", "predict_proba", "decision_function"))
    ):
        raise UserError(f"{path!r} is not the class of a scikit-learn classifier or regressor.")
    required = [
        key
        for key, one in signature(kind).parameters.items()
        if one.default is one.empty and one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    ]
    if missing := [key for key in required if key not in params]:
        raise UserError(f"{name} needs `{missing[0]}` under `params`.")
    return kind(**{key: params[key] for key in required})


def column_choices(estimator: Any) -> list[Any]:
    """The columns that any ColumnTransformer inside an estimator asks for."""
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    steps = [
        step for key, value in settings.items() if key.endswith("transformers") for step in value
    ]
    return [one for *_, chosen in steps for one in np.atleast_1d(chosen).tolist()]


def pipeline_in(estimator: Any) -> Any:
    """The Pipeline that an estimator is, or that it wraps as a search does; or None."""
    while estimator is not None and not hasattr(estimator, "steps"):
        estimator = getattr(estimator, "estimator", None)
    return estimator


def imputes(pipeline: Any) -> bool:
    return any(type(part).__name__.endswith("Imputer") for part in pipeline.get_params().values())


def weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that takes weights to the model, through pipelines and searches."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    if "sample_weight" in signature(estimator.fit).parameters:
        return "sample_weight"
    return weight_argument(estimator.estimator) if hasattr(estimator, "refit") else None


def regroup(estimator: Any, splits: Callable[[], Splits]) -> list[str]:
    """Hand the grouped inner folds to any step that would make its own, and say so."""
    if hasattr(estimator, "steps"):
        return [note for _, step in estimator.steps for note in regroup(step, splits)]
    if getattr(estimator, "cv", "prefit") == "prefit":
        return []
    if not (folds := splits()):
        raise UserError(f"A training fold is too small to split for {type(estimator).__name__}.")
    estimator.cv = folds
    return [f"The `cv` of {type(estimator).__name__} was replaced by the grouped inner folds."]

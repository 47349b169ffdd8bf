"""A fitted model to and from files that hold data and never code.

This package's steps are a JSON tree with their arrays beside it, boosters are in their library's
own format, and scikit-learn estimators are skops files. The names below are part of the format:
if a class moves or a fitted attribute changes, folders saved before must still load.
"""

import io
import json
from collections.abc import Mapping
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError
from sklearn.pipeline import Pipeline

from crosscohort import format_1
from crosscohort.errors import UserError, listing
from crosscohort.models.boosters import LIBRARIES, library_of, predicts_classes
from crosscohort.models.catalogue import CATALOGUE
from crosscohort.models.recipe import NO_IMPORTS
from crosscohort.settings import Settings

STEPS, ARRAYS = "steps.json", "arrays.npz"

_MODULES = {
    "engine.nested": "Predictor",
    "engine.outcomes": "Classes Binary Number TimeToEvent",
    "models.recipe": "Recipe",
    "models.learner": "Learner Runtime",
    "models.features": "Features",
    "models.preparation": "Preparation",
    "models.abundance": "AbundanceTransform",
    "models.batch": "CohortCorrection",
    "models.calibration": "Calibrator HazardCalibrator",
    "models.blend": "BlendClassifier BlendRegressor BlendSurvival",
    "models.blend_members": "Score",
    "models.standardise": "Standardiser",
    "models.linear": "SparseLogistic Quadratic",
    "models.survival": "Cox",
    "models.kriging": "Kriging",
    "stats.variogram": "Variogram",
    "models.fusion.blocks": "PreparedBlocks",
    "models.fusion.diablo": "Diablo",
    "models.fusion.sparse_pls": "Projection",
    "models.fusion.late": "LateFusion",
}
_OWN_TYPES = {
    name: f"crosscohort.{module}:{name}"
    for module, names in _MODULES.items()
    for name in names.split()
}
# Beyond scikit-learn's estimators and NumPy's arrays, which skops itself allows.
_SKOPS_TYPES = [
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
]


def to_files(model: Any) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    arrays: dict[str, Any] = {}

    def attach(content: bytes, suffix: str) -> str:
        files[name := f"estimator-{len(files) + 1}.{suffix}"] = content
        return name

    def encode(value: Any) -> Any:
        kind = type(value)
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": encode(value.tolist())}
        if isinstance(value, np.ndarray | np.generic):
            arrays[key := str(len(arrays))] = value
            return {"array" if isinstance(value, np.ndarray) else "scalar": key}
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [encode(item) for item in value]
        if kind is tuple:
            return {"tuple": encode(list(value))}
        if kind is dict:
            return {"dict": [encode(list(pair)) for pair in value.items()]}
        if kind is pd.DataFrame:
            return {"frame": encode(value.to_dict("list"))}
        if kind is Pipeline:
            return {"pipeline": encode(list(value.steps))}
        if library := library_of(value):
            for key, given in value.get_params().items():
                if isinstance(given, str) and ("/" in given or "\\" in given):
                    raise UserError(f"A saved model holds no path: leave out `{key}`.")
            fitted = library.is_fitted(value)
            return {
                "booster": library.name,
                "classes": predicts_classes(value),
                "params": encode(value.get_params()),
                "file": attach(library.to_bytes(value), library.suffix) if fitted else None,
            }
        if isinstance(value, Settings):
            _settings(kind, _state(value))  # What could not be loaded is not saved.
        if _OWN_TYPES.get(name := kind.__name__) == f"{kind.__module__}:{name}":
            return {"step": name, "state": {k: encode(v) for k, v in _state(value).items()}}
        if kind.__module__.startswith("sklearn."):
            return {"skops": attach(_to_skops(value), "skops")}
        raise _cannot_save([f"{kind.__module__}.{kind.__name__}"])

    steps = json.dumps(encode(model), separators=(",", ":")).encode()
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return {STEPS: steps, ARRAYS: stream.getvalue()} | files


def from_files(files: Mapping[str, bytes]) -> Any:
    arrays = np.load(io.BytesIO(files[ARRAYS]), allow_pickle=False)

    def decode(node: Any) -> Any:
        match node:
            case list():
                return [decode(item) for item in node]
            case {"objects": items}:
                return np.array(decode(items), dtype=object)
            case {"array": key}:
                return arrays[key]
            case {"scalar": key}:
                return arrays[key][()]
            case {"tuple": items}:
                return tuple(decode(items))
            case {"dict": pairs}:
                return dict(decode(pairs))
            case {"frame": columns}:
                return pd.DataFrame(decode(columns))
            case {"pipeline": steps}:
                return Pipeline(decode(steps))
            case {"booster": name, "classes": classes, "params": params, "file": file}:
                paths = CATALOGUE[LIBRARIES[name].name]
                kind = resolve_name(str(paths.classifier if classes else paths.regressor))
                booster = LIBRARIES[name].configured(kind(), decode(params))
                if file:
                    LIBRARIES[name].load(booster, files[file])
                return booster
            case {"skops": name}:
                return _from_skops(files[name])
            case {"step": name, "state": state}:
                if name not in _OWN_TYPES:
                    raise UserError(f"it holds a step, {name!r}, that is not allowed.")
                return _rebuild(
                    resolve_name(_OWN_TYPES[name]), {k: decode(state[k]) for k in state}
                )
        return node

    return decode(json.loads(files[STEPS], object_hook=format_1.saved_node))


def _state(step: Any) -> dict[str, Any]:
    if isinstance(step, Settings):
        return {name: getattr(step, name) for name in sorted(step.model_fields_set)}
    if isinstance(step, tuple):
        return dict(step._asdict())  # type: ignore[attr-defined]
    return {name: value for name, value in (step.__getstate__() or {}).items() if name[0] != "_"}


def _rebuild(kind: type[Any], state: dict[str, Any]) -> Any:
    if issubclass(kind, Settings):
        return _settings(kind, state)
    if issubclass(kind, tuple):
        return kind(**state)
    step = object.__new__(kind)
    vars(step).update(state)
    return _with_defaults(step)


def _settings(kind: type[Settings], state: dict[str, Any]) -> Settings:
    try:
        return kind.model_validate(state, context=NO_IMPORTS)
    except ValidationError as error:
        raise UserError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _with_defaults(step: Any) -> Any:
    """An argument that the class did not have when it was saved takes its default."""
    for name, parameter in signature(type(step)).parameters.items():
        if parameter.default is not parameter.empty:
            vars(step).setdefault(name, parameter.default)
    return step


def _to_skops(estimator: Any) -> bytes:
    from zipfile import ZIP_DEFLATED

    import skops.io
    from skops.io.exceptions import UnsupportedTypeException

    try:
        content: bytes = skops.io.dumps(estimator, compression=ZIP_DEFLATED, compresslevel=1)
    except UnsupportedTypeException:
        raise _cannot_save([type(estimator).__name__]) from None
    if refused := set(skops.io.get_untrusted_types(data=content)) - set(_SKOPS_TYPES):
        raise _cannot_save(sorted(refused))
    return content


def _from_skops(content: bytes) -> Any:
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    try:
        return _with_defaults(skops.io.loads(content, trusted=_SKOPS_TYPES))
    except UntrustedTypesFoundException:
        refused = set(skops.io.get_untrusted_types(data=content)) - set(_SKOPS_TYPES)
        raise UserError(f"it holds {listing(sorted(refused))}, which is not allowed.") from None


def _cannot_save(types: list[str]) -> UserError:
    return UserError(
        f"This model cannot be saved: {listing(types, 3)} is not among the types that a saved "
        "model may hold. Use a model from the catalogue."
    )

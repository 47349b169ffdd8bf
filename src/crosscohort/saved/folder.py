"""Write a model's folder atomically, and refuse to load one that has changed."""

import hashlib
import json
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError, listing
from crosscohort.files import read_json, write_json
from crosscohort.saved import parts
from crosscohort.saved.applicability import Applicability
from crosscohort.saved.manifest import FORMAT, FORMAT_VERSION, Manifest
from crosscohort.saved.model import SavedModel, library_versions
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

MANIFEST = "manifest.json"
TOLERANCE = 1e-5


def save_model(
    folder: Path | str,
    predictor: Predictor,
    held_out: HeldOut,
    *,
    table: Table | None = None,
    roles: Roles | None = None,
    simulated: bool = False,
) -> SavedModel:
    """Save a model fitted on all of `held_out.data`, with its held-out performance.

    `table` supplies units and the formulas of derived predictors, and `roles` the names of the
    outcome and id columns. Nothing is lost: whatever else the folder holds, it is moved aside
    whole, unless its model is this one.
    """
    model = SavedModel.of(predictor, held_out, table, roles or Roles(), simulated=simulated)
    model.manifest.check = model.made_up_predictions().tolist()
    with suppress(UserError):
        if same_model(existing := load_model(folder), model):
            return announced(existing, folder)
    model.manifest.applicability = Applicability.of(predictor, held_out.data, held_out.plan.folds)
    return announced(replace(model, earlier=_write(model, folder)), folder)


def same_model(saved: SavedModel, other: SavedModel) -> bool:
    """The same data, settings, performance and predictions. Boosters' files differ regardless."""
    first, second = (
        one.manifest.model_dump(
            mode="json", exclude={"applicability", "check", "files", "libraries"}
        )
        | {"recipe": repr(one.predictor.recipe)}
        for one in (saved, other)
    )
    return first == second and _agree(saved.manifest.check, other.made_up_predictions())


def announced(model: SavedModel, folder: Path | str) -> SavedModel:
    if model.notices:
        print(f"Saved the model as {Path(folder).name}.", *model.notices, file=sys.stderr)
    return model


def _write(model: SavedModel, folder: Path | str) -> Path | None:
    """Returns where the folder's earlier content went."""
    files = parts.to_files(model.predictor)
    model.manifest.files = {name: _sha256(content) for name, content in files.items()}
    stated = model.manifest.model_dump(mode="json")
    target = Path(folder).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}-", dir=target.parent))
        try:
            write_json(scratch / "new" / MANIFEST, stated | {"checksum": _checksum(stated)})
            for name, content in files.items():
                (scratch / "new" / name).write_bytes(content)
            return _swap(scratch / "new", target)
        finally:
            shutil.rmtree(scratch)
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror or error}.") from None


def check_destination(folder: Path | str) -> None:
    """A folder that a user names must be new or empty, or hold a saved model alone."""
    folder = Path(folder)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. A model is saved as a folder.")
    try:
        own = {MANIFEST, *_stated(folder)["files"]}
    except UserError:
        own = set()
    if others := sorted({path.name for path in folder.iterdir()} - own):
        raise UserError(
            f"{folder} holds {listing(others, 3)}, and a model needs a folder to itself. "
            "Choose a new or empty folder."
        )


def is_model_file(path: Path) -> bool:
    """Whether this is one of the files of a saved model."""
    try:
        return path.name in {MANIFEST, *read_json(path.with_name(MANIFEST))["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        return False


def load_model(folder: Path | str) -> SavedModel:
    """Open a saved model, after checking that it is whole and predicts as it did when saved.

    Parameters
    ----------
    folder : str or pathlib.Path
        A folder written by `Evaluation.save`, `saved_model` or `evaluate --save-model`.

    Returns
    -------
    SavedModel
        `score(frame)` predicts a table, and `manifest` describes the model.

    Raises
    ------
    UserError
        If a file is missing or has changed, or if the format is newer than this release.

    Examples
    --------
    >>> model = crosscohort.load_model("model")
    >>> [feature.name for feature in model.manifest.features]
    ['age', 'crp', 'sex']
    >>> model.score(frame).table
    """
    folder = Path(folder)
    stated = _stated(folder)
    files = {}
    for name, expected in stated["files"].items():
        if Path(name).name != name or not (folder / name).is_file():
            raise UserError(f"{folder} is incomplete: {name!r} is missing.")
        files[name] = (folder / name).read_bytes()
        if _sha256(files[name]) != expected:
            raise _changed(folder, name)
    try:
        # The check below settles what that warning leaves in doubt.
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            model = SavedModel(Manifest.model_validate(stated), parts.from_files(files))
        agrees = _agree(model.manifest.check, model.made_up_predictions())
    except UserError as error:
        raise UserError(f"{folder} cannot be loaded: {error}") from None
    # Each library raises its own errors for a file from another of its versions.
    except Exception as error:
        problem = f"{type(error).__name__}: {error!s:.200}"
        raise UserError(f"{folder} cannot be loaded ({problem}).{_drift(stated)}") from error
    if not agrees:
        raise UserError(f"{folder} no longer predicts as it did when saved.{_drift(stated)}")
    return model


def _stated(folder: Path) -> dict[str, Any]:
    """The manifest, once its format, version and checksum are known to be good."""
    if not folder.exists():
        raise UserError(f"{folder} does not exist.")
    try:
        stated = read_json(folder / MANIFEST)
    except (OSError, ValueError):
        stated = None
    if not isinstance(stated, dict) or stated.get("format") != FORMAT:
        raise UserError(
            f"{folder} is not a saved model: it has no readable {MANIFEST} of one. "
            "`crosscohort evaluate --save-model` makes one."
        )
    if isinstance(version := stated.get("format_version"), int) and version > FORMAT_VERSION:
        raise UserError(
            f"{folder} is in model format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade crosscohort."
        )
    if stated.pop("checksum", None) != _checksum(stated) or "files" not in stated:
        raise _changed(folder, MANIFEST)
    return stated


def _agree(stated: list[list[float]], found: np.ndarray) -> bool:
    return np.allclose(found, stated, rtol=TOLERANCE, atol=TOLERANCE)


def _swap(new: Path, target: Path) -> Path | None:
    aside = None
    if target.exists() and any(target.iterdir()):
        names = (target.with_name(f"{target.name}.earlier-{number}") for number in count(1))
        aside = target.rename(next(name for name in names if not name.exists()))
    elif target.exists():
        target.rmdir()
    try:
        new.rename(target)
    except BaseException:
        if aside:
            aside.rename(target)
        raise
    return aside


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(stated: dict[str, Any]) -> str:
    return _sha256(json.dumps(stated, sort_keys=True).encode())


def _changed(folder: Path, name: str) -> UserError:
    return UserError(
        f"{folder / name} has changed since the model was saved: its checksum does not match. "
        "Restore it, or save the model again."
    )


def _drift(stated: dict[str, Any]) -> str:
    saved, here = stated.get("libraries", {}), library_versions()
    differing = [
        f"{name} {saved[name]}" for name in here if saved.get(name, here[name]) != here[name]
    ]
    return f" It was saved with {', '.join(differing)}; install those." if differing else ""

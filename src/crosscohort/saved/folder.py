"""Write a model's folder atomically, and refuse to load one that has changed."""

import hashlib
import json
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError, listing
from crosscohort.files import read_json, write_json
from crosscohort.saved import parts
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
    outcome and id columns.
    """
    check_destination(folder)
    model = SavedModel.of(predictor, held_out, table, roles or Roles(), simulated=simulated)
    files = parts.to_files(predictor)
    model.manifest.check = model.made_up_predictions().tolist()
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
            _swap(scratch / "new", target, scratch / "old")
        finally:
            shutil.rmtree(scratch)
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror or error}.") from None
    return model


def check_destination(folder: Path | str) -> None:
    """Only a new folder, an empty one or one that holds a saved model alone may be written."""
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
            f"{folder} holds {listing(others, 3)}, which saving a model would replace. "
            "Choose a new or empty folder."
        )


def load_model(folder: Path | str) -> SavedModel:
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
        found = model.made_up_predictions()
        agrees = np.allclose(found, model.manifest.check, rtol=TOLERANCE, atol=TOLERANCE)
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


def _swap(new: Path, target: Path, aside: Path) -> None:
    if target.exists():
        target.rename(aside)
    try:
        new.rename(target)
    except BaseException:
        if aside.exists():
            aside.rename(target)
        raise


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

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.naive_bayes import GaussianNB

from crosscohort.errors import UserError
from crosscohort.saved import check_destination, load_model
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

BLOCKS = {"body": ["age", "body mass"], "assay": ["x1", "x2", "x3"]}
RECIPES = [
    "majority",
    "logistic",
    "logistic_l1",
    "random_forest",
    "extra_trees",
    "svm",
    "knn",
    "vote",
    {"name": "xgboost", "top_k": 3, "calibration": "isotonic", "threshold": "youden"},
    {"name": "logistic", "transform": "clr", "relative": True, "impute": "knn", "pca": 0.9},
    {"name": "logistic", "batch": "combat", "select_l1": 1.0},
    {"name": "kriging", "columns": ["x1", "x2"]},
    "diablo",
    {"name": "late_fusion", "calibration": "none"},
    GaussianNB(),
]


class Homemade(GaussianNB):
    pass


@pytest.fixture
def copy(folder, tmp_path):
    return Path(shutil.copytree(folder, tmp_path / "model"))


def edit_manifest(folder, *, reseal=False, **changes):
    stated = json.loads((folder / "manifest.json").read_text("utf-8")) | changes
    if reseal:
        del stated["checksum"]
        for name in stated["files"]:
            stated["files"][name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        stated["checksum"] = hashlib.sha256(json.dumps(stated, sort_keys=True).encode()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(stated))


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_a_reloaded_model_gives_the_same_predictions(save, frame, tmp_path, recipe):
    fused = "diablo" in str(recipe) or "late_fusion" in str(recipe)
    predictor, data = save(tmp_path, recipe, Table(frame, BLOCKS) if fused else None)
    scores = load_model(tmp_path).score(frame, reasons=0)
    expected = predictor.predict_proba(data.features)[:, 1]
    np.testing.assert_allclose(scores.table["probability"], expected, rtol=0, atol=1e-12)
    keeps_rows = any(name in str(recipe) for name in ("svm", "knn", "kriging"))
    assert load_model(tmp_path).manifest.holds_training_rows == keeps_rows


def test_numbers_and_three_classes_are_saved_too(save, frame, tmp_path):
    common = {"cohort": "cohort", "predictors": ["x*"]}
    roles = Roles(outcome="age", continuous=True, **common)
    predictor, data = save(tmp_path, "polynomial", roles=roles)
    table = load_model(tmp_path).score(frame, reasons=0).table
    np.testing.assert_allclose(table["prediction"], predictor.predict(data.features))

    roles = Roles(outcome="stage", classes=["1", "2", "x"], **common)
    predictor, data = save(tmp_path, "lightgbm", roles=roles)
    table = load_model(tmp_path).score(frame, reasons=1).table
    np.testing.assert_allclose(
        table.filter(like="probability_"), predictor.predict_proba(data.features)
    )


def test_the_booster_opens_in_its_own_library_and_nothing_names_a_person(folder):
    import xgboost

    assert xgboost.Booster(model_file=folder / "estimator-1.ubj").num_boosted_rounds() > 0
    assert not any(b"sample-1" in path.read_bytes() for path in folder.iterdir())
    manifest = load_model(folder).manifest
    assert manifest.features[0].unit == "years" and not manifest.holds_training_rows


@pytest.mark.parametrize("name", ["steps.json", "arrays.npz", "estimator-1.ubj"])
def test_a_changed_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-1])
    with pytest.raises(UserError, match=f"{name} has changed"):
        load_model(copy)
    (copy / name).unlink()
    with pytest.raises(UserError, match=f"'{name}' is missing"):
        load_model(copy)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threshold": 0.2}, "manifest.json has changed"),
        ({"format_version": 3}, "format 3.*Upgrade"),
        ({"format": "other"}, "not a saved model"),
        (
            {"check": [[0.5, 0.5]] * 8, "libraries": {"xgboost": "0.1"}, "reseal": True},
            "no longer predicts.*xgboost 0.1",
        ),
    ],
)
def test_an_edited_manifest_is_refused(copy, changes, message):
    edit_manifest(copy, **changes)
    with pytest.raises(UserError, match=message):
        load_model(copy)


def test_types_outside_the_allow_list_are_neither_saved_nor_loaded(save, tmp_path):
    with pytest.raises(UserError, match="cannot be saved.*Homemade"):
        save(tmp_path, Homemade())
    assert not any(tmp_path.iterdir())

    save(tmp_path, "majority")
    skops.io.dump(Homemade(), tmp_path / "estimator-1.skops")
    edit_manifest(tmp_path, reseal=True)
    with pytest.raises(UserError, match="Homemade', which is not allowed"):
        load_model(tmp_path)

    (tmp_path / "steps.json").write_text('{"step": "Homemade", "state": {}}')
    edit_manifest(tmp_path, reseal=True)
    with pytest.raises(UserError, match="'Homemade', that is not allowed"):
        load_model(tmp_path)


def test_another_model_never_replaces_the_earlier_one(save, copy, capsys):
    save(copy, "xgboost")
    assert [path.name for path in copy.parent.iterdir()] == ["model"]
    assert capsys.readouterr().err == ""
    save(copy, "majority")
    assert "kept as model.earlier-1" in capsys.readouterr().err
    (copy / "notes.txt").write_text("mine")
    save(copy, "logistic")
    kept = {path.name: load_model(path).manifest.model for path in copy.parent.iterdir()}
    assert kept == {
        "model": "Logistic regression",
        "model.earlier-1": "XGBoost",
        "model.earlier-2": "Majority",
    }
    assert (copy.with_name("model.earlier-2") / "notes.txt").read_text() == "mine"


def test_a_users_own_folder_is_refused(copy):
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="holds 'notes.txt'"):
        check_destination(copy)


def test_a_failed_write_leaves_the_old_model(save, copy, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(UserError, match="No space left"):
        save(copy, "majority")
    assert load_model(copy).manifest.model == "XGBoost"
    assert [path.name for path in copy.parent.iterdir()] == ["model"]


@pytest.mark.parametrize("calibration", ["sigmoid", "none"])
def test_a_model_that_calibrates_itself_is_not_called_uncalibrated(
    save, frame, tmp_path, calibration
):
    save(tmp_path / "model", {"name": "blend", "calibration": calibration})
    notes = load_model(tmp_path / "model").score(frame, reasons=0).notes
    assert any("not calibrated" in note for note in notes) == (calibration == "none")

"""A fitted model to files and back."""

import json
import sys

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError
from crosscohort.models.explain import explain
from crosscohort.models.learner import Runtime
from crosscohort.models.recipe import Recipe
from crosscohort.saved import parts
from tests.samples import cohort_frame, dataset

BINARY = dataset()
THREE = dataset(cohort_frame(classes=["a", "b", "c"]), classes=["a", "b", "c"])
NUMBER = dataset(
    cohort_frame().dropna(subset="x0"), outcome="x0", continuous=True, exclude=["label"]
)
BOOSTERS = {"ubj": XGBClassifier, "cbm": CatBoostClassifier, "txt": LGBMClassifier}


def fitted(model, data=BINARY):
    return Predictor(Recipe.parse(model).for_ranking(), Runtime()).fit(data)


def round_trip(model, data):
    files, rows = parts.to_files(model), data.features.head(5)
    loaded = parts.from_files(files)
    assert np.array_equal(loaded.predict_proba(data.features), model.predict_proba(data.features))
    assert explain(loaded, rows).values == pytest.approx(explain(model, rows).values)
    return {name.rpartition(".")[2] for name in files} - {"json", "npz"}


@pytest.mark.parametrize("data", [BINARY, THREE], ids=["binary", "three classes"])
@pytest.mark.parametrize("suffix", BOOSTERS)
def test_a_users_booster_is_saved_in_its_librarys_format(suffix, data):
    assert round_trip(fitted(BOOSTERS[suffix](n_estimators=5), data), data) == {suffix}


@pytest.mark.parametrize("name", ["xgboost", "catboost", "lightgbm"])
def test_a_booster_of_a_number_is_saved(name):
    assert (
        len(round_trip(fitted({"name": name, "params": {"n_estimators": 5}}, NUMBER), NUMBER)) == 1
    )


@pytest.mark.parametrize("suffix", BOOSTERS)
def test_a_pipeline_that_ends_in_a_booster_is_saved(suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline = make_pipeline(StandardScaler(), BOOSTERS[suffix](n_estimators=5))
    assert round_trip(fitted(pipeline), BINARY) == {suffix, "skops"}
    assert not list(tmp_path.iterdir())


def test_a_booster_file_holds_no_columns_extremes_and_no_path(tmp_path):
    text = parts.to_files(fitted(LGBMClassifier(n_estimators=2)))["estimator-1.txt"].decode()
    (ranges,) = (line for line in text.splitlines() if line.startswith("feature_infos="))
    assert set(ranges.partition("=")[2].split()) == {"none"}
    with pytest.raises(UserError, match="leave out `train_dir`"):
        parts.to_files(fitted(CatBoostClassifier(2, train_dir=str(tmp_path))))


def test_a_named_estimator_is_saved_without_its_name():
    model = fitted("sklearn.naive_bayes:GaussianNB")
    assert round_trip(model, BINARY) == {"skops"}
    assert b"naive_bayes" not in parts.to_files(model)[parts.STEPS]
    with pytest.raises(UserError, match="cannot name code"):
        parts.to_files(fitted({"tune": {"name": ["sklearn.naive_bayes:GaussianNB"]}}))


@pytest.mark.parametrize(
    "state",
    [
        {"name": "planted:Model"},
        {"name": "vote", "members": ["planted:Model"]},
        {"tune": {"dict": [["name", ["planted:Model"]]]}},
    ],
)
def test_loading_imports_no_name_from_the_files(state, tmp_path, monkeypatch):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    files = parts.to_files(fitted("majority"))
    steps = json.loads(files[parts.STEPS])
    steps["state"]["recipe"]["state"] = state
    with pytest.raises(UserError, match="cannot name code"):
        parts.from_files(files | {parts.STEPS: json.dumps(steps).encode()})
    assert "planted" not in sys.modules

"""What users stored with release 0.1.0 still opens, and means what it meant."""

import json
from pathlib import Path

import pandas as pd
import pytest

from crosscohort import Study, load_model
from crosscohort.book.opening import opening_page
from crosscohort.chapters.ablation.variants import vary
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.parameters import StudySpec

FROZEN = Path(__file__).with_name("format_1")
SUMMARY = json.loads((FROZEN / "summary.json").read_bytes())
PREDICTIONS = dict(list(pd.read_csv(FROZEN / "predictions.csv").groupby("model")))


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_saved_model_gives_its_predictions_and_reasons(name):
    expected = PREDICTIONS[name].drop(columns="model").dropna(axis=1, how="all")
    rows = pd.read_csv(FROZEN / "simulated.csv").head(len(expected))
    found = load_model(FROZEN / "models" / name).score(rows).table[expected.columns]
    pd.testing.assert_frame_equal(
        found, expected.reset_index(drop=True), check_dtype=False, atol=1e-5
    )


@pytest.mark.parametrize("name", SUMMARY["tasks"])
def test_a_parameter_file_gives_its_results(name, tmp_path):
    study = Study.load(FROZEN / "study.yml", output=tmp_path, jobs=1)
    found, expected = study.task(name).held_out().summary(), SUMMARY["tasks"][name]
    assert found["model"] == expected["model"]
    areas = [[cohort["auc"] for cohort in one["cohorts"]] for one in (found, expected)]
    # A small forest's scores tie, and a last bit that differs between processors can part a pair.
    assert areas[0] == pytest.approx(areas[1], abs=0.003 if name == "forest" else 1e-6)


def test_a_summary_makes_its_page():
    page = opening_page(Study.load(FROZEN / "study.yml").spec, SUMMARY)
    assert "0.67 (0.56 to 0.77)" in str(page)


STUDY = {"name": "s", "outcome": "y", "cohort": "c", "data": {"path": "t.csv"}}
OLD = {"rounds": 7, "depth": 2, "row_share": 0.5, "stop_on_auc": True}
NEW = {
    "catboost": {"iterations": 7, "depth": 2, "subsample": 0.5, "eval_metric": "AUC"}
    | {"bootstrap_type": "Bernoulli"},
    "xgboost": {"n_estimators": 7, "max_depth": 2, "subsample": 0.5, "eval_metric": "auc"},
    "lightgbm": {"n_estimators": 7, "max_depth": 2, "subsample": 0.5, "metric": "auc"},
}


def fitted_with(recipe):
    return {one.name: one.params for voter in recipe.voters() for _, one in voter.candidates()}


@pytest.mark.parametrize("stated", [{}, {"format": 1}])
@pytest.mark.parametrize(
    "model",
    [
        {"name": "vote", "params": OLD},
        {"name": "vote", "members": [{"name": name, "params": OLD} for name in NEW]},
        {"name": "vote", "tune": {key: [value] for key, value in OLD.items()}},
        {"name": "xgboost", "params": OLD, "tune": {"name": list(NEW)}},
        {"name": "vote", "members": [{"name": name, "params": NEW[name]} for name in NEW]},
    ],
)
def test_each_booster_gets_its_librarys_names(model, stated):
    spec = StudySpec.parse(STUDY | stated | {"model": model, "shap": {"model": model}})
    assert fitted_with(spec.model) == fitted_with(spec.shap.model) == NEW


def test_a_variant_takes_the_names_of_the_model_that_it_changes():
    assert vary(Recipe(name="catboost"), {"params": OLD}, None).params == NEW["catboost"]


def test_a_tuned_value_replaces_the_given_one_and_other_models_keep_their_names():
    recipe = Recipe(name="xgboost", params=OLD, tune={"rounds": [9], "stop_on_auc": [False]})
    assert fitted_with(recipe)["xgboost"] == NEW["xgboost"] | {
        "n_estimators": 9,
        "eval_metric": None,
    }
    assert Recipe(name="svm", params={"gamma": 1}).params == {"gamma": 1}


def test_format_2_names_the_new_argument():
    model = {"name": "lightgbm", "params": {"rate": 0.1}}
    with pytest.raises(UserError, match="lightgbm calls it `learning_rate`"):
        StudySpec.parse(STUDY | {"format": 2, "compare": [model]})

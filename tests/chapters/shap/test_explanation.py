import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscohort import resources
from crosscohort.chapters.shap import attribution
from crosscohort.chapters.shap.explanation import Explainer
from crosscohort.errors import UserError
from crosscohort.models.surrogate import fit_surrogate
from crosscohort.parameters import Parameters
from crosscohort.report import explanations
from crosscohort.study import Study
from tests.pages import command


@pytest.fixture
def explainer(tmp_path):
    """`real` raises the risk everywhere; `marker` only names the site, whose prevalence differs."""
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(6), 80)
    frame = pd.DataFrame(rng.normal(size=(480, 4)), columns=["real", "marker", "a", "b"])
    risk = 1.5 * frame["real"] + 0.7 * (site - 2.5) + rng.logistic(size=480)
    frame["marker"] = site + 0.2 * frame["marker"]
    frame = frame.assign(kind=rng.choice(["x", "y"], 480), site=site, ill=(risk > 0).astype(int))
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "table.csv", index=False)

    def make(**changes):
        study = {"name": "mine", "data": {"path": "table.csv"}, "cohort": "site", "outcome": "ill"}
        study |= {"positive": 1, "model": "lightgbm"} | changes
        run = {"study": study, "folder": tmp_path, "output": tmp_path, "jobs": 1, "quick": True}
        return Explainer(Study(Parameters.parse(run)).task())

    return make


def test_a_marker_of_the_site_is_used_but_not_borne_out(explainer):
    chapter = explainer(shap={"top_k": 2})
    found = chapter.attributions()
    assert set(found.top(2)) == {"real", "marker"}
    agreed = attribution.agreement(found, chapter.groups()[0], 5)
    assert agreed.summary.query("verdict == 'yes'").index.tolist() == ["real"]
    chosen = attribution.selection_frequency(chapter.full_and_small(found)[1])
    assert chosen.to_dict() == {"real": 6, "marker": 6}
    table = explanations.predictor_table(agreed).set_index("Predictor")
    assert table.loc["real", "Higher values"] == "raise"
    assert explanations.ranking(found, chosen)["Kept in folds"].tolist() == [6, 6, 0, 0, 0]


def test_a_direction_that_the_data_reverse_is_not_merely_unclear(explainer):
    chapter = explainer()
    found = chapter.attributions()
    agreed = attribution.agreement(replace(found, values=-found.values), chapter.groups()[0], 5)
    assert agreed.summary["verdict"][["real", "marker"]].tolist() == ["opposite", "unclear"]


def test_predictors_that_the_model_never_uses_do_not_lead(explainer):
    assert explainer(model={"name": "lightgbm", "top_k": 2}).attributions().top(5) in (
        ["real", "marker"],
        ["marker", "real"],
    )
    nothing = explainer(model="majority").attributions()
    assert nothing.share(3) == 0 and len(nothing.top(5)) == 1


def test_each_row_is_explained_by_the_fold_that_scored_it(explainer):
    found = explainer(model="random_forest", shap={"rows": 120}).attributions()
    result = found.result
    assert len(found.rows) == 120
    bases = pd.Series(result.score[found.rows] - found.values.sum(axis=(1, 2)))
    assert bases.groupby(result.fold[found.rows]).std().max() < 1e-6


def test_a_model_that_already_selects_is_compared_with_one_that_does_not(explainer):
    chapter = explainer(model={"name": "lightgbm", "top_k": 1})
    full, small = chapter.full_and_small(chapter.attributions())
    assert (full.noted("features"), small.noted("features")) == ([6], [1])


def test_leaving_out_a_predictor_removes_its_credit(explainer):
    fewer = explainer(shap={"without": ["real"]}).without()
    assert fewer.top(1) == ["marker"] and "real" not in fewer.top(5)
    with pytest.raises(UserError, match="leaves no predictor"):
        explainer(shap={"without": ["*"]}).without()


def test_a_model_without_shap_values_gives_way_only_if_nobody_asked_for_it(explainer):
    kriging = {"name": "kriging", "columns": ["a", "b"]}
    chapter = explainer(model=kriging)
    assert chapter.attributions().result.recipe.name == "logistic"
    assert "logistic baseline instead" in chapter.notes[0]
    with pytest.raises(UserError, match="no SHAP values"):
        explainer(shap={"model": kriging}).attributions()


def test_the_chapter_runs_when_one_cohort_is_held_out(explainer, tmp_path):
    study = explainer(split={"holdout": [3]}).study.parameters.study
    options = "-y", json.dumps({"study": study, "quick": True, "offline": True, "jobs": 1})
    notebook = resources.notebooks()["07_shap"]
    done = command(notebook, "out.ipynb", *options, module="papermill", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    answer = json.loads((tmp_path / "runs/mine/summary.json").read_bytes())["answers"]["07_shap"]
    assert "relies most on" in answer and "With only 2 predictors" in answer


def test_a_surrogate_recovers_a_rule_and_gets_no_credit_for_noise():
    rng = np.random.default_rng(0)
    features, rows = (
        pd.DataFrame(rng.integers(4, size=(400, 2)), columns=["p", "q"]),
        np.arange(400),
    )
    rule = fit_surrogate(features, (features["q"] > 1).to_numpy(float), rows % 5, rows)
    assert rule.fidelity.value == 1
    assert rule.nodes()["Condition"].tolist() == ["All rows", "q ≤ 1.5", "q > 1.5"]
    noise = fit_surrogate(features, rng.random(400), np.zeros(400, int), rows)
    assert noise.fidelity.value < 0.02
    assert noise.nodes()["Rows"].min() >= 10

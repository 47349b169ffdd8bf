import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.shap.agreement import agreement
from crosscohort.errors import UserError
from tests.notebook import run_notebook

GRADES = ["low", "middle", "high"]


@pytest.fixture
def run(tmp_path):
    """`real` raises the risk everywhere; `marker` only names the site, whose prevalence differs."""
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(6), 80)
    frame = pd.DataFrame(rng.normal(size=(480, 4)), columns=["real", "marker", "a", "b"])
    risk = 1.5 * frame["real"] + 0.7 * (site - 2.5) + rng.logistic(size=480)
    frame["marker"] = site + 0.2 * frame["marker"]
    frame = frame.assign(kind=rng.choice(["x", "y"], 480), site=site, ill=(risk > 0).astype(int))
    frame = frame.assign(level=risk, days=rng.exponential(np.exp(-risk / 2)))
    frame = frame.assign(died=rng.binomial(1, 0.8, 480), grade=pd.qcut(risk, 3, GRADES))
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "table.csv", index=False)

    def run(*edits, **changes):
        study = {"name": "mine", "data": {"path": "table.csv"}, "cohort": "site", "outcome": "ill"}
        study |= {
            "positive": 1,
            "model": "lightgbm",
            "predictors": ["real", "marker", "a", "b", "kind"],
        }
        study |= changes
        return run_notebook("07_shap", study, tmp_path, *edits)

    return run


def test_a_marker_of_the_site_is_used_but_not_confirmed(run):
    page = run(shap={"top_k": 2, "without": ["real"]})
    assert set(page.leading[:2]) == {"real", "marker"}
    assert page.agreed.summary.query("Confirmed == 'yes'").index.tolist() == ["real"]
    assert page.agreed.summary.loc["real", "Higher values"] == "raise"
    assert page.kept.to_dict() == {"real": 6, "marker": 6}
    assert page.facts["shap_without_difference_high"] < 0
    assert "With only 2 predictors" in page.answer

    page.explained.values[:] *= -1
    reversed_ = agreement(page.explained, page.groups, ["real", "marker"])
    assert reversed_.summary["Confirmed"].tolist() == ["opposite", "unclear"]


def test_a_readers_own_model_is_explained_by_the_fold_that_scored_each_row(run):
    own = "from sklearn.ensemble import ExtraTreesClassifier\nmodel = ExtraTreesClassifier(5)\n"
    page = run(("data, cv = task", f"{own}data, cv = task"), ("page.declared_model", "model"))
    explanation, scores = page.explanation, page.held_out.score[page.explained.rows]
    assert "trees" in page.held_out.title.lower()
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(1), scores, 0, 1e-5)


def test_a_model_that_already_selects_is_compared_with_one_that_does_not(run):
    page = run(model={"name": "lightgbm", "top_k": 1}, split={"holdout": [3]})
    assert (page.full.noted("features"), page.small.noted("features")) == ([6], [1])
    assert len(page.leading) == 1


def test_a_model_without_shap_values_gives_way_only_if_nobody_asked_for_it(run):
    kriging = {"name": "kriging", "columns": ["a", "b"]}
    assert run(model=kriging).held_out.recipe.name == "logistic"
    with pytest.raises(UserError, match="no SHAP values"):
        run(shap={"model": kriging})


def test_a_model_that_uses_nothing_is_said_to(run):
    assert "uses no predictor" in run(model="majority").answer


@pytest.mark.parametrize(
    ("roles", "measure"),
    [
        ({"outcome": "level", "continuous": True}, "correlation"),
        ({"outcome": None, "time": "days", "event": "died", "model": "cox"}, "c_index"),
        ({"outcome": "grade", "classes": GRADES}, "auc"),
    ],
)
def test_every_kind_of_outcome_is_explained(run, roles, measure):
    page = run(positive=None, **roles)
    assert page.agreed.summary.loc["real"].tolist()[:2] == ["raise", "yes"]
    assert page.facts[f"top_k_{measure}"] > page.held_out.kind.chance + 0.1

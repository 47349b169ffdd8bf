"""A study's model and splitters, used as scikit-learn's own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, ShuffleSplit, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

import crosscohort as cc
from crosscohort import resources
from crosscohort.engine.model import as_estimator, as_recipe
from crosscohort.models import catalogue
from tests.samples import cohort_frame, dataset


@parametrize_with_checks(
    [cc.CohortClassifier(LogisticRegression(), calibration="none"), cc.CohortRegressor(Ridge())]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", resources.bundled_studies())
def test_the_estimator_that_is_shown_is_the_one_that_runs(name):
    spec = cc.Study.load(name).spec
    for task in map(spec.task, spec.task_names):
        for recipe in (task.model, *task.compare):
            # A clone forgets the recipe that it came from, and has only what is displayed.
            shown = as_recipe(clone(as_estimator(recipe, task.kind)))
            assert settings(shown, task.kind) == settings(recipe, task.kind)


def settings(recipe, kind):
    return [
        (
            one.model_dump(exclude={"params", "label", "members", "calibration", "threshold"}),
            repr(catalogue.build(one.name, one.params, kind=kind, rows=99)),
        )
        for voter in recipe.voters()
        for _, one in voter.candidates()
    ] + [recipe.calibration, recipe.threshold]


def test_setting_a_parameter_changes_the_predictions():
    data, model = dataset(), as_estimator(as_recipe("random_forest").for_ranking())
    model.set_params(estimator__n_estimators=10)
    stumps = clone(model).set_params(estimator__max_depth=1)
    assert as_recipe(stumps).params == {"n_estimators": 10, "max_depth": 1}
    deep, shallow = (cc.cross_validate(one, data).score for one in (model, stumps))
    assert not np.allclose(deep, shallow)


def test_scikit_learn_can_run_our_model_with_our_splitter():
    data, model = dataset(), cc.CohortClassifier(LogisticRegression(C=0.5), calibration="none")
    folds = {"groups": data.cohort, "cv": cc.LeaveOneCohortOut(), "method": "predict_proba"}
    theirs = cross_val_predict(model, data.features, data.outcome, **folds)[:, 1]
    assert cc.cross_validate(model, data, LeaveOneGroupOut()).score == pytest.approx(theirs)


def test_a_split_that_mixes_people_is_called_a_mistake():
    data = dataset(cohort_frame(visits=3))
    mixed = cc.cross_validate("logistic", data, ShuffleSplit(1, random_state=0))
    assert any("same people on both sides" in note for note in mixed.summary()["notes"])


@pytest.mark.parametrize(("cases", "controls", "low"), [(12, 12, 0.83), (13, 19, 0.87)])
def test_a_perfect_auc_keeps_newcombes_interval(cases, controls, low):
    status = np.repeat([1, 0], [cases, controls])
    noise = np.random.default_rng(0).normal(size=(len(status), 6))
    frame = pd.DataFrame(noise + 2.2 * status[:, None]).add_prefix("x").assign(status=status)
    design = {"outcome": "status", "positive": 1, "single_cohort": True, "model": "logistic"}
    result = cc.evaluate(frame, jobs=1, allow=list(frame.columns[:6]), **design)
    assert result.headline == pytest.approx((1, low, 1), abs=0.01)
    gain = result.comparison.gain.iloc[-1]
    assert gain.low < gain.value - 0.1
    sensitivity = result.held_out.metrics["Sensitivity"]
    assert sensitivity.low < 0.8


def test_a_failing_rival_is_named_and_the_rest_are_kept(capsys):
    results = cc.cross_validate_each([LogisticRegression(C=-1), "majority"], dataset())
    assert [result.title for result in results] == ["Majority"]
    assert "LogisticRegression could not be tested" in capsys.readouterr().out

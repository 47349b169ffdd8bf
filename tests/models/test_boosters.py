"""The boosters, against their libraries used directly."""

import subprocess
import sys

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import clone
from xgboost import XGBClassifier, XGBRegressor

from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError
from crosscohort.models import catalogue
from crosscohort.models.explain import explain
from crosscohort.models.learner import Learner, Runtime
from crosscohort.models.recipe import Recipe
from tests.samples import cohort_frame, dataset

DATA = dataset()
CLASSES = {"xgboost": XGBClassifier, "catboost": CatBoostClassifier, "lightgbm": LGBMClassifier}
SILENT = {"catboost": {"verbose": 0, "allow_writing_files": False}, "lightgbm": {"verbose": -1}}
each_booster = pytest.mark.parametrize("name", CLASSES)


def build(name, **params):
    return catalogue.build(name, params, kind="classes", rows=10_000)


def fit(model, data=DATA, **runtime):
    return Learner(Recipe.parse(model), Runtime(**runtime)).fit(data)


def predictions(model):
    return fit(model).predict(DATA.features)


@each_booster
def test_a_booster_is_its_librarys_class_with_its_librarys_arguments(name):
    given = {"n_estimators": 10, "max_depth": 3, "learning_rate": 0.2, "max_bin": 64}
    given |= {"scale_pos_weight": 3, "reg_lambda": 2, "random_state": 5}
    learner = fit({"name": name, "params": given})
    matrix = learner.features_.transform(DATA.features)
    direct = CLASSES[name](**given, **SILENT.get(name, {})).fit(matrix, DATA.outcome)
    assert type(learner.estimator_) is CLASSES[name]
    assert learner.output(matrix) == pytest.approx(direct.predict_proba(matrix), abs=1e-6)


@each_booster
def test_a_built_booster_clones_and_is_rebuilt_from_its_arguments(name):
    built = build(name, eta=0.3, max_depth=6)
    assert built.get_params()["learning_rate"] == 0.3
    for copy in clone(built), build(name, **built.get_params()):
        np.testing.assert_equal(copy.get_params(), built.get_params())


@pytest.mark.parametrize(
    "own",
    [
        XGBClassifier(eta=0.5, n_estimators=5),
        CatBoostClassifier(n_estimators=5, class_weights=[1, 3], silent=True),
        LGBMClassifier(num_iterations=5, bagging_fraction=0.5, bagging_freq=2, verbose=-1),
    ],
    ids=CLASSES,
)
def test_a_users_booster_is_the_catalogues_with_the_arguments_that_differ(own):
    name = type(own).__module__.partition(".")[0]
    params = dict.fromkeys(build(name).get_params()) | own.get_params()
    named, passed = fit({"name": name, "params": params}), fit(own)
    np.testing.assert_equal(named.estimator_.get_params(), passed.estimator_.get_params())
    assert named.rounds_ == passed.rounds_ == 5


@each_booster
def test_a_misspelt_or_twice_given_argument_is_an_error(name):
    with pytest.raises(UserError, match="did you mean 'scale_pos_weight'"):
        build(name, scale_pos_wieght=2)
    with pytest.raises(UserError, match="`eta` and `learning_rate` are one"):
        build(name, eta=0.2, learning_rate=0.3)


def test_a_users_own_booster_is_checked_too():
    with pytest.raises(UserError, match="did you mean 'max_depth'"):
        fit(XGBClassifier(max_dept=2))
    with pytest.raises(UserError, match="no `predict_proba`"):
        predictions(XGBRegressor(n_estimators=2))


def test_an_argument_that_does_not_apply_is_noted():
    classes = ["a", "b", "c"]
    data = dataset(cohort_frame(classes=classes), classes=classes)
    learner = fit({"name": "xgboost", "params": {"n_estimators": 2, "scale_pos_weight": 2}}, data)
    assert 'XGBoost had no use for "scale_pos_weight".' in learner.notes_


def test_lightgbm_grows_as_deep_as_it_is_told():
    X = np.random.default_rng(0).normal(size=(4000, 3))

    def leaves(**params):
        model = catalogue.build("lightgbm", params | {"n_estimators": 1}, kind="number", rows=4000)
        return model.fit(X, X.sum(axis=1)).booster_.dump_model()["tree_info"][0]["num_leaves"]

    assert leaves() == 16
    assert 31 < leaves(max_depth=6) <= 64 < leaves(max_depth=8)
    assert leaves(max_depth=8, num_leaves=10) == 10


def test_lightgbm_does_not_ignore_subsample():
    whole, half = (
        predictions({"name": "lightgbm", "params": {"n_estimators": 5, "subsample": share}})
        for share in (1.0, 0.5)
    )
    assert not np.allclose(whole, half)


@each_booster
def test_the_librarys_own_early_stopping_uses_the_inner_folds(name):
    params = {"n_estimators": 500, "learning_rate": 0.3}
    ours, theirs = (
        Predictor(Recipe(name=name, **recipe), Runtime()).fit(DATA)
        for recipe in (
            {"params": params, "early_stopping": 3},
            {"params": params | {"early_stopping_rounds": 3}},
        )
    )
    assert 0 < ours.details_["rounds"] == theirs.details_["rounds"] < 100


def test_early_stopping_can_be_tuned():
    recipe = Recipe(name="xgboost", params={"eta": 0.3}, tune={"early_stopping": [2, 4]})
    assert Predictor(recipe, Runtime()).fit(DATA).details_["rounds"] < 100


@each_booster
def test_a_users_booster_stops_early_and_has_exact_shap_values(name):
    own = CLASSES[name](n_estimators=200, learning_rate=0.3, early_stopping_rounds=3)
    model = Predictor(Recipe.parse(own).for_ranking(), Runtime()).fit(
        DATA, watch=DATA.take([*range(30)])
    )
    found = explain(model, DATA.features)
    assert (found.scale, found.caveat) == ("log-odds", "")
    summed = expit(found.base + found.values.sum(axis=1))
    assert summed == pytest.approx(model.predict_proba(DATA.features)[:, 1:], abs=1e-5)


@each_booster
def test_a_quick_run_takes_fewer_and_longer_steps(name):
    learner = fit(name, quick=True)
    assert (learner.rounds_, learner.estimator_.get_params()["learning_rate"]) == (75, 0.2)


def test_naming_a_booster_imports_none():
    code = (
        "import sys; from crosscohort.models.recipe import Recipe\n"
        "Recipe(name='vote', params={'rounds': 5}).voters()\n"
        "sys.exit(bool({'xgboost', 'catboost', 'lightgbm'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

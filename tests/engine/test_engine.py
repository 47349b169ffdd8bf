from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from crosscohort.cache import Cache
from crosscohort.engine import loop as engine_module
from crosscohort.engine import workers
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator
from crosscohort.models.recipe import Recipe
from tests.samples import NAMES, cohort_frame, dataset


def held_out(model, data=None, split=None, **engine):
    data = dataset() if data is None else data
    plan = make_plan(data, split or Split(), 0)
    return Engine(**{"jobs": 1, "quick": True} | engine).cross_validate(
        data, Recipe.parse(model), plan
    )


def test_it_equals_a_plain_scikit_learn_pipeline():
    data = dataset()
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), NAMES), (OneHotEncoder(), ["sex"])
    )
    plain = make_pipeline(columns, StandardScaler(), LogisticRegression(C=0.5))
    options = {"groups": data.cohort, "cv": LeaveOneGroupOut(), "method": "predict_proba"}
    expected = cross_val_predict(plain, data.features, data.outcome, **options)
    found = held_out({"name": "logistic", "params": {"C": 0.5}, "calibration": "none"})
    assert found.probability == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", ["logistic", "random_forest", "lightgbm"])
def test_class_weights_do_not_inflate_probabilities(name):
    frame = cohort_frame(cohorts=5, subjects=300, signal=0.3)
    data = dataset(frame[(frame.label == "control") | (frame.index % 5 == 0)])
    recipe = {"name": name, "weights": ["classes"]}
    raw, calibrated = held_out(recipe | {"calibration": "none"}, data), held_out(recipe, data)
    assert raw.score.mean() > data.outcome.mean() + 0.03
    assert calibrated.score.mean() == pytest.approx(data.outcome.mean(), abs=0.02)
    assert calibrated.cohort_mean == pytest.approx(raw.cohort_mean, abs=2e-3)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_recovers_the_true_risk(method):
    rng = np.random.default_rng(0)
    odds = rng.normal(-2, 1.5, 20_000)
    y = (rng.random(len(odds)) < expit(odds)).astype(int)
    scores = np.c_[np.zeros(len(odds)), 3 * odds + 4]
    calibrator = Calibrator(method=method).fit(scores, y, np.arange(len(y)) % 5)
    risk = calibrator.predict_proba(scores)[:, 1]
    assert risk.mean() == pytest.approx(y.mean(), abs=0.003)
    assert np.abs(risk - expit(odds)).mean() < 0.012


@pytest.mark.parametrize("name", ["logistic_l1", "svm", "xgboost", "catboost", "lightgbm"])
def test_three_classes(name):
    data = dataset(cohort_frame(classes=("a", "b", "c"), subjects=40), classes=["a", "b", "c"])
    result = held_out(name, data)
    assert result.probability.sum(axis=1) == pytest.approx(1)
    assert result.headline.low > 0.5
    recalls = pd.Series(result.called == 1).groupby([result.outcome, result.cohort]).mean()[1]
    assert result.range_over_cohorts("Recall of b") == (recalls.min(), recalls.max())
    assert result.recalls["Recall of b"] == pytest.approx(recalls.mean(), abs=0.05)


def test_tuning_and_stopping_choose_on_inner_folds():
    tuned = held_out(
        {"name": "knn", "tune": {"n_neighbors": [1, 25]}}, dataset(cohort_frame(subjects=80))
    )
    assert [fold["chosen"] for fold in tuned.details] == [{"n_neighbors": 25}] * 4
    either = held_out({"tune": {"name": ["majority", "svm"]}})
    assert [fold["chosen"] for fold in either.details] == [{"name": "svm"}] * 4
    stopped = held_out({"name": "xgboost", "early_stopping": 5, "params": {"n_estimators": 4000}})
    assert max(stopped.noted("rounds")) < 100
    assert stopped.noted("inner_split") == ["cohort"]


def test_repeats_do_not_narrow_the_interval():
    data = dataset(cohort=None, single_cohort=True)
    recipe = {"name": "logistic", "params": {"C": 0.1}, "calibration": "none"}
    once, often = (held_out(recipe, data, Split(repeats=count)).headline for count in (1, 6))
    assert often.high - often.low > 0.85 * (once.high - once.low)


@pytest.fixture
def fits(monkeypatch):
    """The folds that get fitted. Setting `die_after` ends the run as a kill would."""

    class Log(list):
        die_after = None

    log, run_fold = Log(), engine_module._run_fold

    def logged(data, fold, *rest):
        if len(log) == log.die_after:
            raise KeyboardInterrupt
        log.append(fold.name)
        return run_fold(data, fold, *rest)

    monkeypatch.setattr(engine_module, "_run_fold", logged)
    return log


def test_a_killed_run_resumes_and_a_damaged_entry_is_refitted(tmp_path, fits):
    cache, fits.die_after = Cache(tmp_path), 2
    with pytest.raises(KeyboardInterrupt):
        held_out("knn", cache=cache)
    fits.die_after = None
    resumed = held_out("knn", cache=cache)
    assert fits == [f"Simulated {at}" for at in (1, 2, 3, 4)]
    next(tmp_path.iterdir()).write_bytes(b"PK cut short")
    assert np.array_equal(held_out("knn", cache=cache).probability, resumed.probability)
    assert len(fits) == 5


def test_the_cache_follows_content(tmp_path, fits):
    cache, data = Cache(tmp_path), dataset()
    held_out("knn", data, cache=cache)
    held_out({"name": "knn", "label": "Renamed"}, dataset(), cache=cache)
    assert len(fits) == 4
    features = data.features.copy()
    features.loc[0, "x0"] = 9.0
    held_out("knn", replace(data, features=features), cache=cache)
    held_out({"name": "knn", "params": {"n_neighbors": 3}}, data, cache=cache)
    held_out("knn", data, cache=cache, seed=1)
    assert len(fits) == 16


def test_worker_processes_give_the_same_numbers(monkeypatch):
    alone = held_out("random_forest")
    monkeypatch.setattr(workers, "START_UP_SECONDS", 0)
    assert np.array_equal(held_out("random_forest", jobs=2).probability, alone.probability)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("xgbost", "did you mean 'xgboost'"),
        ({"name": "xgboost", "params": {"max_dept": 3}}, "did you mean 'max_depth'"),
        ({"name": "catboost", "params": {"gamma": 3}}, "Unknown CatBoostClassifier argument"),
        ({"name": "logistic", "params": {"C": -1}}, "'C' parameter"),
        ({"name": "xgboost", "params": {"learning_rate": -1}}, "XGBoost"),
        ({"name": "knn", "weights": ["classes"]}, "cannot use `weights`"),
        ({"name": "svm", "early_stopping": 5}, "cannot use `early_stopping`"),
        ({"tune": {"threshold": [0.2]}}, "cannot be tuned"),
        ({"pseudocount": 1}, "needs a `transform`"),
        ({"name": "vote", "members": [{"threshold": 0.2}]}, "on the vote"),
        ("linear", "cannot predict"),
    ],
)
def test_no_option_is_ignored(model, message):
    with pytest.raises(UserError, match=message):
        held_out(model)


def test_a_constant_scores_one_half_with_no_doubt():
    data = dataset()
    result = Engine(jobs=1).cross_validate(
        data, Recipe(name="majority"), make_plan(data, Split(), 0)
    )
    assert result.headline == (0.5, 0.5, 0.5) and result.pooled.new_cohort == (0.5, 0.5)


@pytest.mark.parametrize("name", ["catboost", "xgboost", "lightgbm"])
def test_a_booster_on_many_rows_does_not_depend_on_the_cores(name):
    data = dataset(cohort_frame(cohorts=3, subjects=4500))
    recipe = Recipe(name=name, params={"n_estimators": 200}).for_ranking()
    one, two = (Engine(jobs=jobs).fit(data, recipe).predict_proba(data.features) for jobs in (1, 2))
    assert np.array_equal(one, two)

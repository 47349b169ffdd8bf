"""A user's own estimator, named in a file or passed from Python."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError
from crosscohort.models.learner import Runtime
from crosscohort.models.recipe import Recipe
from crosscohort.models.weights import training_weights
from crosscohort.parameters import StudySpec
from tests.samples import NAMES, dataset

DATA = dataset()
NUMBERS = DATA.features[NAMES]


class Witness(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.weights_, self.classes_ = X, sample_weight, np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


class LooksLikeOne:
    def __init__(self):
        raise AssertionError("It was constructed.")

    fit = predict = get_params = print


def fit(model, **more):
    recipe = Recipe.parse(model).replace(**more).for_ranking()
    return Predictor(recipe, Runtime()).fit(DATA).learners_[0].estimator_


def test_an_estimator_can_be_named():
    fitted = fit({"name": "sklearn.naive_bayes:GaussianNB", "params": {"var_smoothing": "1e-3"}})
    assert type(fitted) is GaussianNB and fitted.var_smoothing == 1e-3
    assert Recipe.parse("catboost:CatBoostClassifier").title == "CatBoostClassifier"


def test_a_named_estimator_can_vote_or_be_chosen():
    names = ["majority", "sklearn.naive_bayes:GaussianNB"]
    assert type(fit({"name": "vote", "members": names[::-1]})) is GaussianNB
    assert type(fit({"name": names[1], "tune": {"name": names}})) is GaussianNB
    assert Recipe(tune={"name": names}).title == "Best of Majority and GaussianNB"


def test_the_name_is_part_of_a_studys_identity():
    study = {"name": "s", "outcome": "y", "cohort": "c", "data": {"path": "t.csv"}}
    specs = [
        StudySpec.parse(study | {"model": f"sklearn.naive_bayes:{name}"})
        for name in ("GaussianNB", "BernoulliNB")
    ]
    assert specs[0].model_dump_json() != specs[1].model_dump_json()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("os:system", "not the class"),
        ("subprocess:Popen", "not the class"),
        (f"{__name__}:LooksLikeOne", "not the class"),
        ("sklearn.pipeline:make_pipeline", "not the class"),
        ("sklearn.preprocessing:StandardScaler", "not the class"),
        ("sklearn.svm._base:BaseSVC", "not the class"),
        ("sklearn:svm.SVC", "as module:Class"),
        ("sklearn.svm:SVC:fit", "as module:Class"),
        ("crosscohort.__main__:Model", "as module:Class"),
        (".svm:SVC", "as module:Class"),
        ("no_such_package:Model", "Cannot import"),
        ("sklearn.naive_bayes:GausianNB", "did you mean 'GaussianNB'"),
        ("sklearn.pipeline:Pipeline", "needs `steps`"),
    ],
)
def test_anything_but_an_estimators_class_is_refused(name, message):
    with pytest.raises(UserError, match=message):
        Recipe.parse(name)


def test_a_bare_estimator_gets_a_full_standardised_matrix():
    matrix = fit(Witness()).X_
    assert np.allclose(matrix.mean(axis=0), 0, atol=1e-5) and np.allclose(matrix.std(axis=0), 1)


@pytest.mark.parametrize("searched", [False, True])
def test_a_pipeline_gets_the_numbers_themselves_and_its_last_step_the_weights(searched):
    pipeline = make_pipeline("passthrough", Witness())
    model = GridSearchCV(pipeline, {}) if searched else pipeline
    fitted = fit(model, weights=["classes", "cohorts"])
    witness = getattr(fitted, "best_estimator_", fitted)[-1]
    assert np.allclose(witness.X_[:, : len(NAMES)], NUMBERS.fillna(NUMBERS.median()), atol=1e-6)
    assert np.array_equal(witness.X_[:, len(NAMES)], DATA.features["sex"] == "F")
    assert np.array_equal(witness.weights_, training_weights(DATA, ["classes", "cohorts"]))


def test_a_pipeline_with_an_imputer_is_left_the_gaps():
    pipeline = make_pipeline(SimpleImputer(strategy="constant", fill_value=-7), Witness())
    assert NUMBERS.isna().any(axis=None)
    assert np.allclose(fit(pipeline)[-1].X_[:, : len(NAMES)], NUMBERS.fillna(-7), atol=1e-6)
    assert (fit(pipeline, batch="centre")[-1].X_ != -7).all()


def test_a_pipeline_predicts_as_it_would_alone():
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    recipe = Recipe.parse(pipeline).replace(columns=NAMES).for_ranking()
    ours = Predictor(recipe, Runtime()).fit(DATA).predict_proba(DATA.features)
    assert ours == pytest.approx(
        pipeline.fit(NUMBERS, DATA.outcome).predict_proba(NUMBERS), abs=1e-3
    )

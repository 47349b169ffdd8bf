from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, softmax

from crosscohort.engine.nested import Predictor
from crosscohort.models import shapley
from crosscohort.models.explain import affordable_rows, explain
from crosscohort.models.learner import Runtime
from crosscohort.models.recipe import Recipe
from crosscohort.tables.dataset import Dataset

MEMBERS = ["extra_trees", "logistic_l1", "xgboost"]
MODELS = ["random_forest", "xgboost", "catboost", "lightgbm", "knn", "svm"]


def problem(classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 4)), columns=["signal", "a", "b", "c"])
    X["kind"] = pd.Categorical(rng.choice(["x", "y", "z"], 150))
    amount = (3 * X["signal"] + (X["kind"] == "x") + rng.normal(size=150)).to_numpy()
    X.loc[::7, "a"] = np.nan
    outcome = pd.qcut(amount, classes, labels=False) if classes else amount
    cohort = np.repeat(["p", "q", "r"], 50).astype(object)
    return Dataset(X, outcome, tuple("ABC"[:classes]), cohort, np.arange(150))


def fitted(data, **recipe):
    return Predictor(Recipe.parse(recipe).for_ranking(), Runtime(quick=True)).fit(data)


@pytest.mark.parametrize(
    ("recipe", "classes"),
    [
        *(({"name": name}, classes) for name in MODELS for classes in (0, 2, 3)),
        *(({"name": "vote", "members": MEMBERS}, classes) for classes in (2, 3)),
        *(({"name": "logistic", "params": {"C": 1}}, classes) for classes in (2, 3)),
        ({"name": "linear"}, 0),
        ({"name": "logistic_l1", "pca": 0.9}, 2),
    ],
)
def test_values_add_up_to_the_prediction_and_find_the_signal(recipe, classes):
    data = problem(classes)
    model, rows = fitted(data.take(np.arange(20, 150)), **recipe), data.features[:20]
    found = explain(model, rows)
    total = found.base + found.values.sum(axis=1)
    if found.scale == "log-odds":
        total = expit(total) if classes == 2 else softmax(total, axis=1)
    predicted = model.predict_proba(rows)
    np.testing.assert_allclose(total, predicted[:, -total.shape[1] :], atol=1e-4)
    assert sorted(found.columns) == sorted(rows.columns)
    assert found.frame().abs().mean().idxmax() == "signal"
    np.testing.assert_allclose(explain(model, rows[3:4]).values[0], found.values[3], atol=1e-6)


def test_sampling_is_exact_when_only_pairs_interact():
    def output(rows):
        return rows[:, 0] * rows[:, 1] + log_expit(rows[:, 2]) * rows[:, 3] + rows[:, 0] ** 2

    row, reference = np.random.default_rng(0).normal(size=(2, 4))
    expected = np.zeros(4)
    for order in permutations(range(4)):
        point = reference.copy()
        for column in order:
            before = output(point[None])[0]
            point[column] = row[column]
            expected[column] += (output(point[None])[0] - before) / 24
    np.testing.assert_allclose(shapley.sampled(output, row[None], reference).values.flat, expected)


@pytest.mark.parametrize("name", ["catboost", "svm"])
def test_top_k_keeps_the_signal(name):
    data = problem(2)
    assert explain(fitted(data, name=name, top_k=1), data.features[:2]).columns == ["signal"]


def test_sampled_models_are_flagged_and_rationed():
    data = problem(2)
    forest, knn = fitted(data, name="extra_trees"), fitted(data, name="knn")
    assert not explain(forest, data.features[:1]).caveat
    assert "estimated" in explain(knn, data.features[:1]).caveat
    assert affordable_rows(knn) < 1000 < affordable_rows(forest)


def test_what_cannot_be_explained_is_refused():
    data = problem(2)
    data = replace(data, features=data.features[["b", "c"]])
    with pytest.raises(shapley.CannotExplain, match="Kriging"):
        explain(fitted(data, name="kriging"), data.features)
    with pytest.raises(shapley.CannotExplain, match="2,000 columns"):
        shapley.sampled(np.sum, np.zeros((1, 2001)), np.zeros(2001))

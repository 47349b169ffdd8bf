import numpy as np
from sklearn.ensemble import RandomForestClassifier

from crosscohort.models.fusion.boruta import Boruta

FOREST = RandomForestClassifier(20, max_depth=4)


def test_confirms_every_relevant_feature_even_a_redundant_one(planted):
    X, y, _ = planted(400)
    X["copy"] = X["a0"] + 0.01 * X["c0"]
    selector = Boruta(FOREST).fit(X, y)
    assert set(selector.get_feature_names_out()) == {"a0", "a1", "b0", "b1", "copy"}
    assert (selector.decisions_ == "rejected").sum() >= 18


def test_confirms_nothing_when_labels_are_shuffled(planted):
    X, y, _ = planted(200)
    assert not Boruta(FOREST).fit(X, np.random.default_rng(0).permutation(y)).get_support().any()


def test_a_feature_that_only_marks_a_cohort_is_not_confirmed():
    rng, cohorts = np.random.default_rng(0), np.arange(300) % 2
    y = rng.random(300) < np.where(cohorts, 0.85, 0.15)
    X = rng.normal(size=(300, 6)) + np.outer(cohorts, [4, 0, 0, 0, 0, 0])
    assert Boruta(FOREST, rounds=15).fit(X, y).get_support()[0]
    assert not Boruta(FOREST, rounds=15).fit(X, y, cohorts).get_support()[0]

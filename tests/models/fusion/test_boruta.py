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

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import crosscohort as cc
from crosscohort.engine.cv import bare_dataset
from crosscohort.report.surrogate import fit_surrogate, tree_plot


def surrogate_of(features, score, people=None):
    rows = np.arange(len(features))
    data = bare_dataset(features, rows // 4 % 2, None, people)
    held_out = cc.cross_validate("majority", data, cc.SubjectKFold())
    tree = DecisionTreeRegressor(max_depth=4, min_samples_leaf=10, random_state=0)
    return fit_surrogate(tree, features, score, held_out)


def test_a_surrogate_recovers_a_rule_and_gets_no_credit_for_noise():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.integers(4, size=(400, 2)), columns=["p", "q"], dtype=float)
    rule = surrogate_of(features, (features["q"] > 1).to_numpy(float))
    assert rule.fidelity.value == 1
    assert rule.nodes["Condition"].tolist() == ["All rows", "q ≤ 1.5", "q > 1.5"]
    assert surrogate_of(features, rng.random(400)).fidelity.value < 0.02


@pytest.mark.parametrize(("start", "step"), [(2000, 1), (0, 1e-6), (1e6, 10), (-5, 0.01)])
def test_a_printed_cut_off_splits_the_rows_as_the_tree_does_and_is_nobodys_value(start, step):
    name, values = "a very long name " * 6, start + step * np.arange(400.0)
    surrogate = surrogate_of(pd.DataFrame({name: values}), (np.arange(400) > 136).astype(float))
    drawn = tree_plot(surrogate)
    cut = float(drawn.texts[0].get_text().rpartition("≤ ")[2])
    assert values[136] < cut < values[137]


def test_a_leaf_never_describes_fewer_than_five_people():
    people = np.arange(400) // 20
    surrogate = surrogate_of(pd.DataFrame({"x": people * 1.0}), people**2.0, people)
    assert surrogate.nodes["Rows"].min() >= 100


@pytest.mark.parametrize("classes", [2, 3])
def test_shap_values_add_up_to_the_prediction(classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=90), "kind": rng.choice(["a", "b", "c"], 90)})
    model = cc.CohortClassifier("random_forest", calibration="none")
    explanation = cc.shap_values(model.fit(frame, np.arange(90) % classes), frame)
    expected = model.predict_proba(frame)[:, 1 if classes == 2 else slice(None)]
    np.testing.assert_allclose(
        explanation.base_values + explanation.values.sum(1), expected, 0, 1e-5
    )
    assert explanation.feature_names == ["x", "kind"]

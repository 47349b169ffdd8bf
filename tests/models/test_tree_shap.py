import numpy as np
import pytest
import shap
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from crosscohort.models.tree_shap import forest_shap


@pytest.mark.parametrize(
    "forest",
    [
        RandomForestClassifier(5, class_weight="balanced"),
        RandomForestClassifier(5, max_leaf_nodes=20),
        RandomForestClassifier(2, min_samples_leaf=1000),
        ExtraTreesClassifier(5),
    ],
)
@pytest.mark.parametrize("columns", [2, 30])
def test_values_are_those_of_tree_explainer(forest, columns):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, columns))
    labels = np.digitize(matrix[:, 0] * matrix[:, 1] + rng.normal(size=400), [-0.5, 0.5])
    matrix[rng.random(matrix.shape) < 0.05] = np.nan
    forest.set_params(random_state=0).fit(matrix[:330], labels[:330])
    ours = forest_shap([tree.tree_ for tree in forest.estimators_], matrix[330:], 2)
    theirs = shap.TreeExplainer(forest).shap_values(matrix[330:])[..., 2]
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_values_add_up_in_a_tree_a_hundred_levels_deep():
    matrix, labels = np.eye(240), np.arange(240) % 2
    forest = ExtraTreesClassifier(1, random_state=0).fit(matrix, labels)
    tree = forest.estimators_[0].tree_
    assert tree.max_depth > 100
    np.testing.assert_allclose(forest_shap([tree], matrix, 1).sum(axis=1), labels - 0.5, atol=1e-9)

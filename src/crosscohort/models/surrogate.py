"""A small tree that imitates a model, and how well it does."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from crosscohort.models.preparation import Preparation
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap

# A leaf is published, so it must not describe a handful of people.
FEWEST_IN_LEAF = 10
MOST_ROWS = 20_000
DEPTH = 4


@dataclass(frozen=True)
class Surrogate:
    tree: DecisionTreeRegressor
    names: list[str]
    fidelity: Estimate
    """The share of the scores' variance that it reproduces within folds it was not grown on."""

    def nodes(self) -> pd.DataFrame:
        """Parents before children: each node's condition, rows and mean score."""
        tree = self.tree.tree_
        parents, conditions = np.full(tree.node_count, -1), ["All rows"] * tree.node_count
        for node in np.flatnonzero(tree.children_left >= 0):
            name, cut = self.names[tree.feature[node]], float(f"{tree.threshold[node]:.3g}")
            for child, sign in (tree.children_left[node], "≤"), (tree.children_right[node], ">"):
                parents[child], conditions[child] = node, f"{name} {sign} {cut:g}"
        return pd.DataFrame(
            {
                "Node": range(tree.node_count),
                "Parent": parents,
                "Depth": tree.compute_node_depths() - 1,
                "Condition": conditions,
                "Rows": tree.n_node_samples,
                "Mean score": tree.value[:, 0, 0],
                "Leaf": tree.children_left < 0,
            }
        )


def fit_surrogate(
    features: pd.DataFrame, score: np.ndarray, folds: np.ndarray, clusters: np.ndarray
) -> Surrogate:
    """Imitate held-out scores. `folds` numbers each row's fold; `clusters` are resampled."""
    rows = np.sort(np.random.RandomState(0).permutation(len(score))[:MOST_ROWS])
    features, score, folds, clusters = features.iloc[rows], score[rows], folds[rows], clusters[rows]
    if len(np.unique(folds)) == 1:
        folds = np.unique(clusters, return_inverse=True)[1] % 5
    preparation = Preparation(scale=False)
    matrix = preparation.fit_transform(features)
    smallest = max(FEWEST_IN_LEAF, len(score) // 100)
    tree = DecisionTreeRegressor(max_depth=DEPTH, min_samples_leaf=smallest, random_state=0)
    imitation = cross_val_predict(tree, matrix, score, cv=PredefinedSplit(folds))
    # Cohorts differ in level, so both the error and the variance are taken within folds.
    parts = pd.DataFrame({"error": score - imitation, "score": score})
    errors, spread = (parts - parts.groupby(folds).transform("mean")).to_numpy().T ** 2

    def reproduced(weights: np.ndarray) -> float:
        return 1 - weights @ errors / (weights @ spread)

    fidelity = bootstrap(reproduced, clusters)[0]
    return Surrogate(tree.fit(matrix, score), preparation.names_, fidelity)

"""A small tree that imitates a model, how well it does, and its drawing."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from crosscohort.engine.held_out import HeldOut
from crosscohort.models.preparation import Preparation
from crosscohort.report.plots import new_axes
from crosscohort.report.style import GREY, short
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.tables.privacy import FEWEST_PEOPLE, shareable_columns

MOST_ROWS = 20_000


@dataclass(frozen=True)
class Surrogate:
    nodes: pd.DataFrame
    """Parents before children: each node's condition, rows and mean score."""
    fidelity: Estimate
    """The share of the scores' variance that it reproduces within folds it was not grown on."""


def fit_surrogate(
    tree: DecisionTreeRegressor, features: pd.DataFrame, scores: ArrayLike, held_out: HeldOut
) -> Surrogate:
    """Grow a tree on a model's held-out scores, and test it on folds that it was not grown on.

    Parameters
    ----------
    tree : DecisionTreeRegressor
        Its leaves are enlarged until each holds five people, since they are published.
    features, scores : DataFrame and array
        A row for each of `held_out`'s predictions. Up to 20,000 are used.
    held_out : HeldOut
        Gives each row's fold and person.

    Returns
    -------
    Surrogate
        `nodes` is the tree as a table, and `fidelity` its R² within folds.

    Examples
    --------
    >>> features = data.features.iloc[held_out.rows]
    >>> fit_surrogate(DecisionTreeRegressor(max_depth=3), features, held_out.score, held_out)
    """
    once = np.unique(held_out.rows, return_index=True)[1]
    rows = np.sort(np.random.RandomState(0).permutation(once)[:MOST_ROWS])
    score, people = np.asarray(scores)[rows], held_out.subject[rows]
    folds, clusters = held_out.fold[rows], held_out.clusters[rows]
    if len(np.unique(folds)) == 1:
        folds = np.unique(clusters, return_inverse=True)[1] % 5
    preparation = Preparation(scale=False)
    matrix = preparation.fit_transform(shareable_columns(features.iloc[rows], people))
    tree = clone(tree).fit(matrix, score)
    while tree.get_depth() and _fewest_people(tree.apply(matrix), people) < FEWEST_PEOPLE:
        tree.set_params(min_samples_leaf=2 * tree.min_samples_leaf).fit(matrix, score)
    imitation = cross_val_predict(tree, matrix, score, cv=PredefinedSplit(folds))
    # Cohorts differ in level, so both the error and the variance are taken within folds.
    parts = pd.DataFrame({"error": score - imitation, "score": score})
    errors, spread = (parts - parts.groupby(folds).transform("mean")).to_numpy().T ** 2
    fidelity = bootstrap(lambda weights: 1 - weights @ errors / (weights @ spread), clusters)[0]
    return Surrogate(_nodes(tree, matrix.astype(np.float32), preparation.names_), fidelity)


def _fewest_people(leaves: np.ndarray, people: np.ndarray) -> int:
    return int(pd.Series(people).groupby(leaves).nunique().min())


def _nodes(fitted: DecisionTreeRegressor, matrix: np.ndarray, names: list[str]) -> pd.DataFrame:
    tree, members = fitted.tree_, fitted.decision_path(matrix).tocsc()
    parents, conditions = np.full(tree.node_count, -1), ["All rows"] * tree.node_count
    for node in np.flatnonzero(tree.children_left >= 0):
        left, right = tree.children_left[node], tree.children_right[node]
        name, values = short(names[tree.feature[node]], 44), matrix[:, tree.feature[node]]
        below, above = (values[members[:, [child]].indices] for child in (left, right))
        cut = _cut_between(below.max(), above.min(), values)
        parents[[left, right]] = node
        conditions[left], conditions[right] = f"{name} ≤ {cut}", f"{name} > {cut}"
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


def _cut_between(below: float, above: float, values: np.ndarray) -> str:
    """The midpoint, to the fewest digits that split the rows alike and are nobody's own value."""
    for digits in range(1, 10):
        cut = float(f"{(float(below) + float(above)) / 2:.{digits}g}")
        if below < np.float32(cut) < above and np.float32(cut) not in values:
            break
    return f"{cut:.15g}"


def tree_plot(surrogate: Surrogate, ax: Axes | None = None) -> Axes:
    """Draw a surrogate tree from left to right, with each leaf's mean score and rows.

    Parameters
    ----------
    surrogate : Surrogate
        From `fit_surrogate`.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> tree_plot(surrogate).set_ylabel("Mean probability")
    """
    nodes, fidelity = surrogate.nodes, surrogate.fidelity.value
    depth, leaves = nodes["Depth"].max(), nodes[nodes["Leaf"]]
    ax = new_axes(ax, 1.3 + 0.42 * len(leaves))
    heights = dict(zip(leaves["Node"], map(float, range(len(leaves))), strict=True))
    for node in nodes.index[~nodes["Leaf"]][::-1]:
        heights[node] = sum(heights[child] for child in nodes.index[nodes["Parent"] == node]) / 2
    for row in nodes[1:].itertuples():
        start, fork, y = row.Depth - 1, heights[row.Parent], heights[row.Node]
        x = [start, start, depth if row.Leaf else row.Depth]
        ax.plot(x, [fork, y, y], color=GREY, linewidth=0.7)
        if y < fork:
            name, _, cut = row.Condition.rpartition(" ≤ ")
            lines = [*textwrap.wrap(name, 22), f"≤ {cut}"]
            ax.text(start + 0.04, fork, "\n".join(lines), size=7.5, va="center")
        if row.Parent == 0:
            ax.text(0.04, y - 0.1, "yes" if y < fork else "no", size=7.5, style="italic")
    ends = leaves[["Mean score", "Rows"]].itertuples(index=False)
    ax.set_yticks(range(len(leaves)), [f"{score:.3g} ({rows:,})" for score, rows in ends])
    ax.tick_params(left=False, labelleft=False, labelright=True)
    ax.yaxis.set_label_position("right")
    ax.spines[:].set_visible(False)
    ax.set(xlim=(-0.02, max(depth, 1)), ylim=(len(leaves) - 0.4, -0.6), xticks=[])
    share = f"{fidelity:.0%}" if fidelity > 0 else "none"
    title = f"A tree of depth {depth} reproduces {share} of the variance in the model's scores"
    ax.set(title=title, ylabel="Mean score (rows)")
    return ax

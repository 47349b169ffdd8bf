"""Exact path-dependent SHAP values of scikit-learn trees, by quadrature.

Let `share` be the fraction of training weight that passes a leaf's splits on one feature, and
`on` whether the row passes them. That leaf gives the feature

    value * (on - share) * integral over t in [0, 1] of the product, over the path's other
    features, of (share * (1 - t) + on * t).

The integrand is a polynomial, so Gauss-Legendre points integrate it exactly. Products go down the
tree and sums come back up, which costs nodes x depth where Lundberg's recursion costs nodes x
depth squared.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import njit

ROWS_AT_ONCE = 64  # keeps a path's products in the processor's cache


def forest_shap(trees: Sequence[Any], matrix: np.ndarray, output: int) -> np.ndarray:
    """Rows x features: contributions to the trees' mean prediction of one class."""
    # Trees compare in single precision.
    columns = np.ascontiguousarray(matrix.T, dtype=np.float32)
    total = np.zeros(columns.shape)
    for tree in trees:
        _add_tree(
            np.column_stack([tree.children_left, tree.children_right]),
            tree.feature.copy(),
            tree.threshold.copy(),
            tree.missing_go_to_left.astype(bool),
            tree.weighted_n_node_samples.copy(),
            tree.value[:, 0, output].copy(),
            tree.max_depth,
            *unit_quadrature(min(tree.max_depth, len(columns)) // 2 + 1),
            columns,
            total,
        )
    return total.T / len(trees)


@cache
def unit_quadrature(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points and weights on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


# No "nnan" or "ninf" among the flags: a missing value must still compare as one.
@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp"})
def _add_tree(
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    cover: np.ndarray,
    value: np.ndarray,
    depth: int,
    points: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    total: np.ndarray,
) -> None:
    # One entry for each level of the current path. Level 0 stands for "not split on yet".
    levels = depth + 1
    node = np.zeros(levels, np.int64)
    visited = np.zeros(levels, np.int64)
    earlier = np.zeros(levels, np.int64)
    share = np.ones(levels)
    on = np.ones((levels, ROWS_AT_ONCE))
    product = np.ones((levels, len(points), ROWS_AT_ONCE))
    below = np.zeros((levels, len(points), ROWS_AT_ONCE))
    latest = np.zeros(len(columns), np.int64)

    for start in range(0, columns.shape[1], ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, columns.shape[1] - start)
        level = visited[0] = 0
        while True:
            here = node[level]
            if children[here, 0] >= 0 and visited[level] < 2:
                side, split = visited[level], feature[here]
                visited[level] += 1
                level += 1
                child, before = children[here, side], latest[split]
                node[level], visited[level], earlier[level] = child, 0, before
                latest[split] = level
                share[level] = share[before] * cover[child] / cover[here]
                for row in range(rows):
                    x = columns[split, start + row]
                    left = missing_left[here] if np.isnan(x) else x <= threshold[here]
                    on[level, row] = on[before, row] * (left != side)
                leaf_value = value[child] if children[child, 0] < 0 else 0.0
                for point, t in enumerate(points):
                    # This split's factor replaces that of the last one on the same feature.
                    was_off = share[level] / share[before]
                    gain = t / (share[before] * (1 - t) + t)
                    for row in range(rows):
                        factor = was_off + gain * (on[level, row] - was_off * on[before, row])
                        product[level, point, row] = product[level - 1, point, row] * factor
                        below[level, point, row] = product[level, point, row] * leaf_value
            elif level == 0:
                break
            else:
                split, before = feature[node[level - 1]], earlier[level]
                credit = total[split, start : start + rows]
                for point, t in enumerate(points):
                    now = weights[point] / ((share[level] * (1 - t) + t) * (1 - t))
                    then = weights[point] / ((share[before] * (1 - t) + t) * (1 - t))
                    for row in range(rows):
                        leaves = below[level, point, row]
                        credit[row] += leaves * (now * on[level, row] - then * on[before, row])
                        below[level - 1, point, row] += leaves
                latest[split] = before
                level -= 1

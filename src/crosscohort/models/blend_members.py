"""The members of the default blend: three ridge regressions and boosted trees, on one target."""

from typing import Any, NamedTuple

import numpy as np
from lightgbm import LGBMRegressor
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from crosscohort.models.standardise import sample

MEMBERS = ("shrunk ridge", "light ridge", "sparse ridge", "trees")
# How many of the columns that follow the target most closely each member is given.
RIDGE_COLUMNS, SPARSE_COLUMNS, TREE_COLUMNS = 4000, 30, 60
MOST_TREE_ROWS, ROWS_FOR_SCALE = 40_000, 2000
TREES = {"num_leaves": 16, "min_child_samples": 5, "reg_lambda": 10, "max_bin": 31}
QUICK_AND_SILENT = {"subsample_for_bin": 2000, "force_col_wise": True, "n_jobs": 1, "verbosity": -1}


class Rows(NamedTuple):
    """Standardised training rows. `strata` are their cohorts, with the small ones taken as one."""

    Z: np.ndarray
    weights: np.ndarray
    strata: np.ndarray
    cohorts: np.ndarray
    subjects: np.ndarray
    balanced: bool
    """Whether the weights already give every stratum the same mean target."""

    def contrasts(self, values: np.ndarray, at: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Some rows' values less their group's mean, weighted for least squares."""
        weights = self.weights[at]
        return (values - _means(values, weights, groups)) * np.sqrt(weights)[:, None]


class Score(NamedTuple):
    """A linear part plus a multiple of the trees, for each member or for their blend."""

    slopes: np.ndarray
    trees: Any
    tree_columns: np.ndarray
    tree_weights: np.ndarray
    offsets: np.ndarray

    def __call__(self, Z: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        grown = self.trees.booster_.predict(Z[:, self.tree_columns][rows], num_threads=1)
        linear = (Z @ self.slopes.astype(Z.dtype))[rows]
        return linear + np.outer(grown, self.tree_weights) + self.offsets

    def times(self, factor: float | np.ndarray) -> "Score":
        scaled = ("slopes", "tree_weights", "offsets")
        return self._replace(**{name: np.dot(getattr(self, name), factor) for name in scaled})

    def plus(self, offset: float | np.ndarray) -> "Score":
        return self._replace(offsets=self.offsets + offset)

    def contributions(self, Z: np.ndarray) -> tuple[np.ndarray, float]:
        """A blend's SHAP values, and their base."""
        grown = self.trees.booster_.predict(
            Z[:, self.tree_columns], pred_contrib=True, num_threads=1
        )
        values, grown = Z * self.slopes.T, grown * self.tree_weights
        values[:, self.tree_columns] += grown[:, :-1]
        return values, self.offsets[0] + grown[0, -1]


def fit_members(
    rows: Rows, target: np.ndarray, train: np.ndarray, shrinkage: float, **trees: Any
) -> Score:
    """Each of `MEMBERS`, scaled to a mean of 0 and a deviation of 1 in the `train` rows."""
    weights = rows.weights[train]
    groups = np.zeros_like(train) if rows.balanced else rows.strata[train]
    target = target[train] - _means(target[train], weights, groups)
    ranked = _ranked(rows.Z, np.bincount(train, weights * target, len(rows.Z)))[:RIDGE_COLUMNS]
    block = rows.Z.T[ranked].take(train, axis=1).T
    some, few = sample(len(train), MOST_TREE_ROWS), sample(len(train), ROWS_FOR_SCALE)
    for_trees, for_scale = block[:, :TREE_COLUMNS][some].copy(), block[few].copy()

    means = _means(block, weights, groups)
    block -= means
    block *= (root := np.sqrt(weights, dtype=block.dtype))[:, None]
    slopes = np.zeros((len(ranked), len(MEMBERS)))
    slopes[:, :2] = _ridges(block, target * root, [shrinkage, 1])
    slopes[:SPARSE_COLUMNS, 2:3] = _ridges(block[:, :SPARSE_COLUMNS], target * root, [1])

    # Trees see the columns uncentred, so their target gets back what these explain of each mean.
    target = target[some] + np.broadcast_to(means @ slopes[:, 1], len(train))[some]
    width = for_trees.shape[1]
    booster = LGBMRegressor(
        colsample_bytree=np.clip(10 / width, 0.3, 1), **TREES, **QUICK_AND_SILENT, **trees
    ).fit(for_trees, target, sample_weight=weights[some])

    members = Score(slopes, booster, np.arange(width), np.eye(len(MEMBERS))[-1], np.zeros(1))
    fitted = members(for_scale)
    every_slope = np.zeros((rows.Z.shape[1], len(MEMBERS)))
    every_slope[ranked] = slopes
    members = members._replace(slopes=every_slope, tree_columns=ranked[:width])
    spread = fitted.std(axis=0)
    scales = np.diag(1 / np.where(spread > 1e-9, spread, np.inf))
    return members.plus(-np.average(fitted, axis=0, weights=weights[few])).times(scales)


def _ranked(Z: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The columns that vary, most relevant first. Squares find one whose extremes act alike."""
    signal = signal.astype(Z.dtype)
    relevance = np.maximum(abs(signal @ Z), abs(np.einsum("i,ij,ij->j", signal, Z, Z)) / 2)
    return np.argsort(-relevance, kind="stable")[: max(np.count_nonzero(relevance), 1)]


def _means(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The weighted mean of each row's group; one row, if there is one group."""
    shares = weights / np.maximum(np.bincount(groups, weights), 1e-300)[groups]
    if not groups.any():
        return (shares.astype(values.dtype) @ values)[None]
    members = csr_array((shares.astype(values.dtype), (groups, np.arange(len(groups)))))
    return (members @ values)[groups]


def _ridges(X: np.ndarray, y: np.ndarray, penalties: list[float]) -> np.ndarray:
    """Coefficients for each penalty per column, from one product of the matrix's shorter sides."""
    wide = X.shape[1] > len(X)
    gram, right = (X @ X.T, y) if wide else (X.T @ X, y.astype(X.dtype) @ X)
    ridge = X.shape[1] * np.eye(len(gram))
    found = np.column_stack([cho_solve(cho_factor(gram + one * ridge), right) for one in penalties])
    return X.T @ found.astype(X.dtype) if wide else found

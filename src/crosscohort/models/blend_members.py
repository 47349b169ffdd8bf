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
MOST_TREE_ROWS, ROWS_FOR_SCALE = 20_000, 1000
CELLS_AT_ONCE = 1_000_000
TREES: dict[str, Any] = {"num_leaves": 16, "min_child_samples": 5, "reg_lambda": 10, "max_bin": 31}
QUICK_AND_SILENT: dict[str, Any] = {
    "subsample_for_bin": 2000,
    "force_col_wise": True,
    "n_jobs": 1,
    "verbosity": -1,
}


class Rows(NamedTuple):
    """Standardised training rows. `strata` are their cohorts, with the small ones taken as one."""

    Z: np.ndarray
    weights: np.ndarray
    strata: np.ndarray
    cohorts: np.ndarray
    subjects: np.ndarray
    balanced: bool
    """Whether the weights already give every stratum the same mean target."""

    def centred(self, values: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Subtract in place each row's stratum's mean; if they are balanced, the one mean."""
        groups = np.zeros_like(at) if self.balanced else self.strata[at]
        values -= _means(values, self.weights[at], groups)
        return values

    def contrasts(self, values: np.ndarray, at: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Some rows' values less their group's mean, weighted for least squares."""
        weights = self.weights[at]
        return (values - _means(values, weights, groups)) * np.sqrt(weights)[:, None]


class Score(NamedTuple):
    """A linear part plus a multiple of the trees, for each member or for their blend."""

    columns: np.ndarray
    """Most relevant first. The trees use the first of them."""
    slopes: np.ndarray
    trees: Any
    tree_weights: np.ndarray
    offsets: np.ndarray

    def __call__(self, Z: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        # In single precision, a product's rounding would depend on how many rows are scored.
        block = _block(Z, rows, self.columns).astype(float)
        return block @ self.slopes + np.outer(self._grown(block), self.tree_weights) + self.offsets

    def times(self, factor: float | np.ndarray) -> "Score":
        scaled = ("slopes", "tree_weights", "offsets")
        return self._replace(**{name: np.dot(getattr(self, name), factor) for name in scaled})

    def plus(self, offset: float | np.ndarray) -> "Score":
        return self._replace(offsets=self.offsets + offset)

    def contributions(self, Z: np.ndarray) -> tuple[np.ndarray, float]:
        """A blend's SHAP values, and their base."""
        block, values = Z[:, self.columns], np.zeros(Z.shape)
        grown = self._grown(block, pred_contrib=True) * self.tree_weights
        values[:, self.columns] = block * self.slopes.T
        values[:, self.columns[: grown.shape[1] - 1]] += grown[:, :-1]
        return values, self.offsets[0] + grown[0, -1]

    def _grown(self, block: np.ndarray, **options: Any) -> np.ndarray:
        booster = self.trees.booster_
        return booster.predict(block[:, : booster.num_feature()], num_threads=1, **options)


def rank_columns(rows: Rows, target: np.ndarray, trains: list[np.ndarray]) -> list[np.ndarray]:
    """For each set of rows, the columns that follow the target, the closest first."""
    signals = np.zeros((len(trains), len(target)), dtype=rows.Z.dtype)
    for signal, train in zip(signals, trains, strict=True):
        signal[train] = rows.weights[train] * rows.centred(target[train], train)
    # The squares find a column whose two extremes act alike.
    blocks = np.array_split(rows.Z, rows.Z.size // CELLS_AT_ONCE + 1, axis=1)
    squares = np.hstack([signals @ block**2 for block in blocks])
    relevance = np.maximum(abs(signals @ rows.Z), abs(squares) / 2)
    counts = np.count_nonzero(relevance, axis=1).clip(1, RIDGE_COLUMNS)
    return [order[:n] for order, n in zip(np.argsort(-relevance, stable=True), counts, strict=True)]


def fit_members(
    rows: Rows,
    target: np.ndarray,
    train: np.ndarray,
    columns: np.ndarray,
    shrinkage: float,
    **trees: Any,
) -> Score:
    """Each of `MEMBERS`, scaled to a mean of 0 and a deviation of 1 in the `train` rows."""
    weights, target = rows.weights[train], rows.centred(target[train], train)
    block = _block(rows.Z, train, columns)
    some, few = sample(len(train), MOST_TREE_ROWS), sample(len(train), ROWS_FOR_SCALE)
    for_trees, for_scale = block[some, :TREE_COLUMNS].copy(), block[few].copy()

    block = rows.centred(block, train)
    slopes, root = np.zeros((len(columns), len(MEMBERS))), np.sqrt(weights, dtype=block.dtype)
    block *= root[:, None]
    slopes[:, :2] = _ridges(block, target * root, [shrinkage, 1])
    slopes[:SPARSE_COLUMNS, 2:3] = _ridges(block[:, :SPARSE_COLUMNS], target * root, [1])

    if not rows.balanced:
        # Trees see the columns uncentred, so their target regains what these explain of each mean.
        linear = rows.Z @ np.bincount(columns, slopes[:, 1], rows.Z.shape[1]).astype(rows.Z.dtype)
        target = target + _means(linear[train], weights, rows.strata[train])
    booster = LGBMRegressor(
        colsample_bytree=np.clip(10 / for_trees.shape[1], 0.3, 1),
        **TREES,
        **QUICK_AND_SILENT,
        **trees,
    ).fit(for_trees, target[some], sample_weight=weights[some])

    members = Score(columns, slopes, booster, np.eye(len(MEMBERS))[-1], np.zeros(1))
    fitted = members._replace(columns=np.arange(len(columns)))(for_scale)
    spread = fitted.std(axis=0)
    scales = np.diag(1 / np.where(spread > 1e-9, spread, np.inf))
    return members.plus(-np.average(fitted, axis=0, weights=weights[few])).times(scales)


def _block(Z: np.ndarray, rows: np.ndarray | None, columns: np.ndarray) -> np.ndarray:
    """A copy of some rows and columns, cut first along the side that leaves less to copy."""
    if rows is None or len(rows) == len(Z):
        return Z[:, columns]
    return (
        Z[rows][:, columns]
        if len(rows) / len(Z) < len(columns) / Z.shape[1]
        else Z[:, columns][rows]
    )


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
    # A smaller penalty than this would be lost in the product's rounding.
    least, identity = 1e-6 * gram.trace(), np.eye(len(gram))
    ridged = (gram + max(one * X.shape[1], least) * identity for one in penalties)
    found = np.column_stack(
        [cho_solve(cho_factor(one.T, overwrite_a=True), right) for one in ridged]
    )
    return X.T @ found.astype(X.dtype) if wide else found

"""Regularised canonical correlation analysis of two blocks."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crosscohort.errors import UserError


class RegularisedCCA(TransformerMixin, BaseEstimator):
    """Pairs of weighted sums, one of `X` and one of `y`, that are as correlated as possible.

    Blocks are centred but not scaled. No features-by-features matrix is formed.

    `correlations_` belongs to the regularised problem on the training rows, and is high even for
    unrelated wide blocks. `score` on other rows is the one to believe.

    Parameters
    ----------
    components : int
        How many pairs to find.
    ridge : (float, float), optional
        The amounts added to the diagonals of the two covariance matrices. By default, correlations
        and variances are shrunk by amounts estimated from the data, as in R's corpcor.

    Examples
    --------
    >>> RegularisedCCA().fit(nmr, diet).score(new_nmr, new_diet)
    """

    def __init__(self, components: int = 2, *, ridge: tuple[float, float] | None = None) -> None:
        self.components = components
        self.ridge = ridge

    def fit(self, X: Any, y: Any) -> Self:
        blocks = validate_data(self, X, y, dtype=float, multi_output=True, ensure_min_samples=3)
        blocks = [np.asarray(block, dtype=float).reshape(len(block), -1) for block in blocks]
        if self.ridge is not None and (np.shape(self.ridge) != (2,) or min(self.ridge) < 0):
            raise UserError(f"ridge must be two numbers, neither negative, not {self.ridge!r}.")
        self.means_ = [block.mean(axis=0) for block in blocks]
        (left, to_left, first), (right, to_right, second) = (
            _whiten(block, ridge)
            for block, ridge in zip(blocks, self.ridge or (None, None), strict=True)
        )
        u, correlations, vt = np.linalg.svd(left.T @ right, full_matrices=False)
        if not 1 <= self.components <= len(correlations):
            raise UserError(
                f"These blocks allow 1 to {len(correlations)} components, not {self.components}."
            )
        loadings = to_left @ u[:, : self.components], to_right @ vt[: self.components].T
        signs = np.sign(loadings[0][np.abs(loadings[0]).argmax(axis=0), range(self.components)])
        self.loadings_ = [loading * signs for loading in loadings]
        self.correlations_ = correlations[: self.components]
        self.regularisation_ = (first, second)
        return self

    def transform(self, X: Any, y: Any = None) -> Any:
        """The variates of `X`, or those of both blocks when `y` is given."""
        check_is_fitted(self)
        left = (validate_data(self, X, reset=False) - self.means_[0]) @ self.loadings_[0]
        if y is None:
            return left
        right = check_array(y, ensure_2d=False).reshape(len(left), -1)
        return left, (right - self.means_[1]) @ self.loadings_[1]

    def score(self, X: Any, y: Any) -> float:
        """The Pearson correlation of the first pair of variates in these rows."""
        left, right = self.transform(X, y)
        return float(np.corrcoef(left[:, 0], right[:, 0])[0, 1])


def _whiten(block: np.ndarray, ridge: float | None) -> tuple[np.ndarray, np.ndarray, float]:
    """The block in whitened coordinates, the map from those to loadings, and the ridge used."""
    varies = np.ptp(block, axis=0) > 0
    if not varies.any():
        raise UserError("Canonical correlation needs a column that varies in each block.")
    values = block[:, varies] - block[:, varies].mean(axis=0)
    scales = np.ones(values.shape[1])
    if ridge is None:
        scales = np.sqrt(_shrunk_variances(values))
        values /= values.std(axis=0, ddof=1)
    u, sizes, vt = np.linalg.svd(values / np.sqrt(len(values) - 1), full_matrices=False)
    rank = int((sizes > sizes[0] * max(values.shape) * np.finfo(float).eps).sum())
    u, sizes, vt = u[:, :rank], sizes[:rank], vt[:rank]
    if ridge is None:
        ridge = _correlation_shrinkage(values, sizes)
        sizes = sizes * np.sqrt(1 - ridge)
    elif ridge == 0 and rank >= len(values) - 1:
        raise UserError("A block with as many columns as rows needs a ridge above zero.")
    stretch = 1 / np.sqrt(sizes**2 + ridge)
    to_loadings = np.zeros((block.shape[1], rank))
    to_loadings[varies] = vt.T * stretch / scales[:, None]
    return u * sizes * stretch, to_loadings, ridge


def _intensity(noise: float, signal: float, rows: int) -> float:
    return float(np.clip(noise / signal / (rows - 1), 0, 1)) if signal > 1e-12 * noise else 1.0


def _shrunk_variances(centred: np.ndarray) -> np.ndarray:
    """Variances drawn towards their median."""
    rows, squares = len(centred), centred**2
    variances = squares.mean(axis=0)
    gaps = np.median(variances) - variances
    intensity = _intensity(squares.var(axis=0).sum(), gaps @ gaps, rows)
    return (variances + intensity * gaps) * rows / (rows - 1)


def _correlation_shrinkage(standard: np.ndarray, sizes: np.ndarray) -> float:
    """The correlations' sampling variance as a share of their sum of squares."""
    rows, columns = standard.shape
    if columns == 1:
        return 0.0
    squares = standard**2
    signal = ((sizes**4).sum() - columns) * ((rows - 1) / rows) ** 2
    noise = (squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)).mean() - signal
    # Stopping short of 1 keeps the directions defined when a block's columns are uncorrelated.
    return min(_intensity(noise, signal, rows), 1 - 1e-6)

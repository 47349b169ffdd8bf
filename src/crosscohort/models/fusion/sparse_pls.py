"""The arithmetic of DIABLO: sparse partial least squares between blocks and a class outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import eigh

# A sum of squares this small, per row of standardised data, is rounding error.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Projection:
    """One block's fitted components. Every array but the first two has a column for each."""

    mean: np.ndarray
    scale: np.ndarray
    loadings: np.ndarray
    """Sparse unit vectors, each applied to what the earlier components left of the block."""
    rotations: np.ndarray
    """The same components, applied to the standardised block itself."""
    patterns: np.ndarray
    """The regression of the block's columns on each variate."""
    slopes: np.ndarray
    """The regression of the class indicators on each variate."""
    variances: np.ndarray
    agreement: np.ndarray
    """The size of the correlation between each variate and the outcome's."""

    def variates(self, values: np.ndarray) -> np.ndarray:
        rotations = self.rotations / self.scale[:, None]
        return values @ rotations - self.mean @ rotations

    def distances(self, variates: np.ndarray, shares: np.ndarray, distance: str) -> np.ndarray:
        """How far each row is from each class, given the classes' shares in training."""
        if distance == "max":
            return -(shares + variates @ self.slopes.T)
        centroids = self.slopes * self.variances / shares[:, None]
        offsets = variates[:, None, :] - centroids
        if distance == "centroid":
            return (offsets**2).sum(axis=2)
        within = np.diag(self.variances) - centroids.T @ (shares[:, None] * centroids)
        # The ridge keeps a variate that separates the classes perfectly, or is empty, invertible.
        precision = np.linalg.inv(within + NEGLIGIBLE * np.eye(len(within)))
        return (offsets @ precision * offsets).sum(axis=2)


@dataclass(frozen=True)
class Path:
    """A fit in progress: the components so far, and what they leave unexplained."""

    projections: list[Projection]
    residuals: list[np.ndarray]
    """The blocks and then the outcome, scaled so that cross-products are covariances."""
    indicators: np.ndarray
    shares: np.ndarray
    design: np.ndarray

    @classmethod
    def start(
        cls,
        blocks: Sequence[np.ndarray],
        indicators: np.ndarray,
        weights: np.ndarray,
        design: np.ndarray,
    ) -> Self:
        rows, weights = len(indicators), weights / weights.sum()
        unbiased = np.sqrt(rows / (rows - 1))
        means, scales, parts = [], [], []
        for values in (*blocks, indicators):
            mean = weights @ values
            centred = np.sqrt(weights)[:, None] * (values - mean)
            spread = np.linalg.norm(centred, axis=0)
            spread[spread <= NEGLIGIBLE * np.abs(mean)] = np.inf  # A constant column becomes zero.
            means.append(mean)
            scales.append(spread * unbiased)
            parts.append(centred / scales[-1])
        edges = np.cumsum([part.shape[1] for part in parts])
        if rows > 2 * edges[-1]:
            # Only cross-products matter, and a square triangle has the same ones.
            parts = np.hsplit(np.linalg.qr(np.hstack(parts), mode="r"), edges[:-1])
        shares = means[-1]
        projections = []
        for mean, scale in zip(means[:-1], scales[:-1], strict=True):
            empty, no_slopes = np.empty((len(mean), 0)), np.empty((len(shares), 0))
            projections.append(
                Projection(mean, scale, empty, empty, empty, no_slopes, np.empty(0), np.empty(0))
            )
        unscaled = parts[-1] * np.where(np.isfinite(scales[-1]), scales[-1], 0)
        return cls(projections, parts, unscaled, shares, design)

    def solve(self, keeps: np.ndarray, tol: float, max_iter: int) -> tuple[list[np.ndarray], bool]:
        """The next component's loadings, with a column for each row of `keeps`, all at once.

        Also says whether every one of them converged.
        """
        starts = self._starts()
        tries = starts[0].shape[1]
        loadings = [np.tile(start, len(keeps)) for start in starts]
        settled = self._iterate(loadings, keeps.repeat(tries, axis=0), tol, max_iter)
        scores = self._scores(loadings)
        covariance = (scores * np.tensordot(self.design, scores, axes=1)).sum(axis=(0, 1))
        best = covariance.reshape(-1, tries).argmax(axis=1) + tries * np.arange(len(keeps))
        facing_last_class = np.copysign(1, loadings[-1][-1, best])
        return [loading[:, best] * facing_last_class for loading in loadings], settled[best].all()

    def _starts(self) -> list[np.ndarray]:
        """Each block's first singular vector, under several choices of sign.

        The signs are arbitrary, yet decide which local maximum is reached. The first choice makes
        the blocks agree, and each other one reverses a block. The first block's never matters.
        """
        directions = [_leading_direction(residual)[:, None] for residual in self.residuals]
        scores = self._scores(directions)[:, :, 0]
        agreeing = np.copysign(1, eigh(self.design * (scores @ scores.T))[1][:, -1])
        signs = agreeing[:, None] * (1 - 2 * np.eye(len(scores)))
        return [direction * own for direction, own in zip(directions, signs, strict=True)]

    def _scores(self, loadings: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack([x @ w for x, w in zip(self.residuals, loadings, strict=True)])

    def _iterate(
        self, loadings: list[np.ndarray], keeps: np.ndarray, tol: float, max_iter: int
    ) -> np.ndarray:
        """Update the loadings in place, block by block, and say which columns settled."""
        scores, moving = self._scores(loadings), np.arange(len(keeps))
        for _ in range(max_iter):
            change = np.zeros(len(moving))
            for block, residual in enumerate(self.residuals):
                update = residual.T @ np.tensordot(self.design[block], scores, axes=1)
                if block < keeps.shape[1]:
                    update = _soft_threshold(update, keeps[moving, block])
                update = _unit(update)
                change = np.maximum(change, ((update - loadings[block][:, moving]) ** 2).sum(0))
                loadings[block][:, moving] = update
                scores[block] = residual @ update
            moving, scores = moving[change >= tol], scores[:, :, change >= tol]
            if not len(moving):
                break
        return ~np.isin(np.arange(len(keeps)), moving)

    def extended(self, loadings: Sequence[np.ndarray], column: int) -> list[Projection]:
        """The projections with one more component: that column of what `solve` returned."""
        outcome = _unit(self.residuals[-1] @ loadings[-1][:, column])
        projections = []
        for block, old in enumerate(self.projections):
            residual, loading = self.residuals[block], loadings[block][:, column]
            score = residual @ loading
            if score @ score < NEGLIGIBLE:  # The block has fewer dimensions than components.
                loading, score = np.zeros_like(loading), np.zeros_like(score)
            regressor = score / max(score @ score, NEGLIGIBLE)
            rotation = loading - old.rotations @ (loading @ old.patterns)
            projections.append(
                replace(
                    old,
                    loadings=np.column_stack([old.loadings, loading]),
                    rotations=np.column_stack([old.rotations, rotation]),
                    patterns=np.column_stack([old.patterns, regressor @ residual]),
                    slopes=np.column_stack([old.slopes, regressor @ self.indicators]),
                    variances=np.append(old.variances, score @ score),
                    agreement=np.append(old.agreement, abs(_unit(score) @ outcome)),
                )
            )
        return projections

    def advanced(self, loadings: Sequence[np.ndarray], column: int) -> Self:
        """Take that component: deflate each block on its own score, the outcome on all of them."""
        projections = self.extended(loadings, column)
        *blocks, outcome = self.residuals
        residuals, explained = [], np.zeros_like(outcome)
        for residual, projection in zip(blocks, projections, strict=True):
            score = residual @ projection.loadings[:, -1]
            residuals.append(residual - np.outer(score, projection.patterns[:, -1]))
            explained += np.outer(_unit(score), _unit(score) @ outcome)
        residuals.append(outcome - explained / len(blocks))
        return replace(self, projections=projections, residuals=residuals)


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=0)
    return vectors / np.where(lengths > 0, lengths, 1)


def _leading_direction(matrix: np.ndarray) -> np.ndarray:
    """The first right singular vector, from the smaller of the two cross-products."""
    rows, columns = matrix.shape
    product = matrix.T @ matrix if columns <= rows else matrix @ matrix.T
    vector = eigh(product, subset_by_index=[len(product) - 1] * 2)[1][:, 0]
    return vector if columns <= rows else _unit(vector @ matrix)


def _soft_threshold(values: np.ndarray, keeps: np.ndarray) -> np.ndarray:
    """Shrink each column until `keeps` entries remain, along with any that tie with the last."""
    sizes = np.abs(values)
    last_kept = np.sort(sizes, axis=0)[-np.minimum(keeps, len(sizes)), np.arange(len(keeps))]
    largest_dropped = np.where(sizes < last_kept * (1 - NEGLIGIBLE), sizes, 0).max(axis=0)
    return np.sign(values) * np.maximum(sizes - largest_dropped, 0)

"""Intermediate fusion: DIABLO, also known as block sparse PLS discriminant analysis."""

import warnings
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterSampler
from sklearn.utils.validation import check_is_fitted

from crosscohort.errors import UserError, unknown
from crosscohort.models.catalogue import Splits
from crosscohort.models.fusion.blocks import (
    Blocks,
    PreparedBlocks,
    Steps,
    concordant_pairs,
    encode_outcome,
    inner_splits,
)
from crosscohort.models.fusion.sparse_pls import Path, Projection

DISTANCES = ("max", "centroid", "mahalanobis")
VOTES = ("weighted", "majority")
# The grid grows exponentially with the blocks, so a larger one is sampled.
MOST_CANDIDATES = 125


class Diablo(ClassifierMixin, BaseEstimator):
    """A few features from each block, weighted to covary with the class and with each other.

    `keep` is the number of features per block and component. A list holds candidates: they, and
    the number of components up to `components`, are chosen by AUC on `fit`'s `splits`. A mapping
    from block to one number per component fixes both. `link` weighs agreement between blocks
    against agreement with the class, which is 1; it may be a blocks-by-blocks matrix.

    `predict` is the blocks' `vote`, each by `distance`. `predict_proba` comes from their weighted
    mean score, so the two can differ near the boundary. A block that a row lacks abstains.
    """

    def __init__(
        self,
        blocks: Blocks | None = None,
        *,
        preparation: Steps | None = None,
        components: int = 2,
        keep: Sequence[int] | Mapping[str, Sequence[int]] = (5, 10, 25),
        link: Any = 0.1,
        distance: str = "centroid",
        vote: str = "weighted",
        tol: float = 1e-6,
        max_iter: int = 100,
        random_state: int | None = 0,
    ) -> None:
        self.blocks = blocks
        self.preparation = preparation
        self.components = components
        self.keep = keep
        self.link = link
        self.distance = distance
        self.vote = vote
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, splits: Splits | None = None) -> Self:
        X = pd.DataFrame(X)
        self.n_features_in_ = X.shape[1]
        self.classes_, codes, weights = encode_outcome(y, sample_weight)
        self.prepared_, path = self._start(X, codes, weights)
        if isinstance(self.keep, Mapping):
            keeps = np.column_stack([self.keep[name] for name in self.prepared_.columns])
        else:
            keeps = self._tune(X, codes, weights, inner_splits(splits, codes, self.random_state))
        for keep in keeps:
            loadings, converged = path.solve(keep[None], self.tol, self.max_iter)
            if not converged:
                message = f"A DIABLO component had not settled after {self.max_iter} iterations."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            path = path.advanced(loadings, 0)
        self.keep_ = dict(zip(self.prepared_.columns, keeps.T.tolist(), strict=True))
        self.projections_ = dict(zip(self.prepared_.columns, path.projections, strict=True))
        self.shares_ = path.shares
        return self

    def transform(self, X: Any) -> dict[str, np.ndarray]:
        """Each block's variates, rows by components; missing where a row lacks the block."""
        check_is_fitted(self)
        blocks = _measured_values(self.prepared_, pd.DataFrame(X))
        return {name: self.projections_[name].variates(values) for name, values in blocks.items()}

    def class_scores(self, X: Any) -> np.ndarray:
        """Predicted class indicators, as a weighted mean over the blocks that a row has."""
        variates = list(self.transform(X).values())
        return self.shares_ + _mean_effect(list(self.projections_.values()), variates)

    def predict_proba(self, X: Any) -> np.ndarray:
        # Scores can leave [0, 1]. This softmax equals them to first order at the class shares.
        return softmax(self.class_scores(X) / self.shares_ + np.log(self.shares_), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        codes = self._vote(self.transform(X), self.distance, self.vote)
        return self.classes_[codes]

    def loadings(self) -> pd.DataFrame:
        """The selected features: `block`, `feature`, `component` and `loading`."""
        check_is_fitted(self)
        rows = [
            (name, features[row], component + 1, projection.loadings[row, component])
            for name, projection in self.projections_.items()
            for features in [self.prepared_.features(name)]
            for component, row in np.argwhere(projection.loadings.T)
        ]
        return pd.DataFrame(rows, columns=["block", "feature", "component", "loading"])

    def details(self, X: Any) -> dict[str, np.ndarray]:
        """What a held-out fold records: class codes under each rule, and the features selected."""
        variates, selected = self.transform(X), self.loadings()
        return {
            f"{vote} {distance}": self._vote(variates, distance, vote)
            for vote in VOTES
            for distance in DISTANCES
        } | {"selected": np.array(selected[["block", "feature"]].drop_duplicates(), dtype=str)}

    def _vote(self, variates: dict[str, np.ndarray], distance: str, vote: str) -> np.ndarray:
        # A sliver of each block's weight settles a tied majority, and the class shares settle
        # a row without any block.
        tally = np.tile(1e-9 * self.shares_, (len(next(iter(variates.values()))), 1))
        for name, projection in self.projections_.items():
            rows = np.flatnonzero(~np.isnan(variates[name][:, 0]))
            calls = projection.distances(variates[name][rows], self.shares_, distance).argmin(1)
            weight = projection.agreement.mean()
            tally[rows, calls] += weight if vote == "weighted" else (weight > 0) + 1e-3 * weight
        return tally.argmax(axis=1)

    def _start(
        self, X: pd.DataFrame, codes: np.ndarray, weights: np.ndarray
    ) -> tuple[PreparedBlocks, Path]:
        prepared = PreparedBlocks.fit(self.blocks, self.preparation, X, scale=False)
        self._check(list(prepared.columns))
        design = np.ones((len(prepared.columns) + 1,) * 2)
        design[:-1, :-1] = self.link
        np.fill_diagonal(design, 0)
        blocks, indicators = prepared.transform(X).values(), np.eye(len(self.classes_))[codes]
        return prepared, Path.start(list(blocks), indicators, weights, design)

    def _check(self, blocks: list[str]) -> None:
        if self.distance not in DISTANCES:
            raise unknown("distance", self.distance, DISTANCES)
        if self.vote not in VOTES:
            raise unknown("vote", self.vote, VOTES)
        if self.components < 1:
            raise UserError(f"components must be at least 1, not {self.components}.")
        link = np.asarray(self.link, dtype=float)
        fits = link.shape in ((), (len(blocks),) * 2) and np.array_equal(link, link.T)
        if not fits or link.min() < 0 or link.max() > 1:
            raise UserError(
                "link must be from 0 to 1: one number, or a symmetric matrix of blocks."
            )
        numbers: Any = self.keep
        if isinstance(self.keep, Mapping):
            shapes = {name: np.shape(keep) for name, keep in self.keep.items()}
            if shapes != dict.fromkeys(blocks, (self.components,)):
                raise UserError(
                    f"keep must give each of {blocks} a list with one number for each of "
                    f"{self.components} components, not {dict(self.keep)}."
                )
            numbers = np.concatenate(list(self.keep.values()))
        numbers = np.asarray(numbers)
        if numbers.ndim != 1 or numbers.dtype.kind != "i" or numbers.min() < 1:
            raise UserError(f"keep must list whole numbers, each at least 1, not {self.keep}.")

    def _candidates(self) -> np.ndarray:
        """Combinations of `keep`, a column per block, the sparsest first so that it wins a tie."""
        grid = {
            name: np.unique(np.minimum(np.array(self.keep), len(self.prepared_.features(name))))
            for name in self.prepared_.columns
        }
        count = min(prod(map(len, grid.values())), MOST_CANDIDATES)
        drawn = ParameterSampler(grid, count, random_state=self.random_state)
        rows = [[keep[name] for name in grid] for keep in drawn]
        return np.array(sorted(rows, key=lambda row: (sum(row), row)))

    def _tune(
        self, X: pd.DataFrame, codes: np.ndarray, weights: np.ndarray, splits: Splits
    ) -> np.ndarray:
        """Add the best component, one at a time, for as long as the inner AUC rises."""
        candidates, paths, held_out = self._candidates(), [], []
        for train, test in splits:
            prepared, path = self._start(X.iloc[train], codes[train], weights[train])
            paths.append(path)
            held_out.append((_measured_values(prepared, X.iloc[test]).values(), codes[test]))
        chosen: list[np.ndarray] = []
        best = -1.0
        for _ in range(self.components):
            solved = [path.solve(candidates, self.tol, self.max_iter)[0] for path in paths]
            merit = np.zeros(len(candidates))
            for path, loadings, (blocks, truth) in zip(paths, solved, held_out, strict=True):
                effects = []
                for column in range(len(candidates)):
                    fitted = path.extended(loadings, column)
                    variates = [p.variates(v) for p, v in zip(fitted, blocks, strict=True)]
                    effects.append(_mean_effect(fitted, variates))
                merit += concordant_pairs(np.array(effects), truth)
            winner = int(merit.argmax())
            if merit[winner] <= best:
                break
            best = merit[winner]
            chosen.append(candidates[winner])
            paths = [path.advanced(step, winner) for path, step in zip(paths, solved, strict=True)]
        return np.array(chosen)


def _mean_effect(projections: list[Projection], variates: list[np.ndarray]) -> np.ndarray:
    """The shift from the class shares, averaged over the blocks that each row has."""
    effects = np.array([v @ p.slopes.T for p, v in zip(projections, variates, strict=True)])
    weights = np.array([p.agreement.mean() for p in projections])[:, None, None]
    total = (weights * ~np.isnan(effects)).sum(axis=0)
    return np.nansum(weights * effects, axis=0) / np.where(total > 0, total, 1)


def _measured_values(prepared: PreparedBlocks, X: pd.DataFrame) -> dict[str, np.ndarray]:
    measured = prepared.measured(X)
    return {
        name: np.where(measured[name][:, None], values, np.nan)
        for name, values in prepared.transform(X).items()
    }

"""Late fusion: a forest for each block, and a logistic regression that weighs their opinions."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator, evidence
from crosscohort.models.catalogue import INNER_TREES, Splits, build, fewer_trees
from crosscohort.models.fusion.blocks import (
    Blocks,
    PreparedBlocks,
    Steps,
    concordant_pairs,
    encode_outcome,
    inner_splits,
)

MOST_BLOCKS_FOR_EVERY_SUBSET = 8


def subsets(count: int) -> list[tuple[int, ...]]:
    """Positions of blocks, ending with all of them. Of many: each alone, and each left out."""
    every = count <= MOST_BLOCKS_FOR_EVERY_SUBSET
    sizes = range(1, count + 1) if every else (1, count - 1, count)
    return [subset for size in sizes for subset in combinations(range(count), size)]


class LateFusion(ClassifierMixin, BaseEstimator):
    """The stacker learns from predictions for the held-out rows of `fit`'s `splits`.

    It gives each block a positive weight on the log-odds scale, estimated within `cohorts`, and
    ignores `sample_weight`, so its probabilities are calibrated. If `min_samples_leaf` is a list,
    each block takes the value with the best inner AUC. A block that a row lacks abstains.

    `stackers_` has one stacker for each of `subsets`, all on the same `forests_`.
    """

    def __init__(
        self,
        blocks: Blocks | None = None,
        *,
        preparation: Steps | None = None,
        n_estimators: int = 200,
        min_samples_leaf: int | Sequence[int] = 2,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.blocks = blocks
        self.preparation = preparation
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        splits: Splits | None = None,
        cohorts: Any = None,
    ) -> Self:
        X = pd.DataFrame(X)
        self.n_features_in_ = X.shape[1]
        self.classes_, codes, weights = encode_outcome(y, sample_weight)
        self.prepared_ = PreparedBlocks.fit(self.blocks, self.preparation, X, scale=False)
        leaves = np.atleast_1d(self.min_samples_leaf).tolist()
        inner_trees = fewer_trees(self.n_estimators, INNER_TREES)
        tested, opinions, merit = [], [], np.zeros((len(self.prepared_.columns), len(leaves)))
        for train, test in inner_splits(splits, codes, self.random_state):
            prepared = PreparedBlocks.fit(self.blocks, self.preparation, X.iloc[train], scale=False)
            training = _training_sets(prepared, X.iloc[train], codes[train], weights[train])
            values, measured = prepared.transform(X.iloc[test]), prepared.measured(X.iloc[test])
            found = [
                [
                    _evidence(*self._grow(rows, inner_trees, leaf), values[name], measured[name])
                    for leaf in leaves
                ]
                for name, rows in training.items()
            ]
            merit += [concordant_pairs(np.array(block), codes[test]) for block in found]
            opinions.append(found)
            tested.append(test)

        best, rows = merit.argmax(axis=1), np.concatenate(tested)
        self.forests_, self.priors_ = {}, {}
        training = _training_sets(self.prepared_, X, codes, weights)
        for name, choice in zip(training, best, strict=True):
            grown = self._grow(training[name], self.n_estimators, leaves[choice])
            self.forests_[name], self.priors_[name] = grown
        by_block = np.concatenate(opinions, axis=2)[np.arange(len(best)), best]
        scores = np.moveaxis(by_block, 0, 2)
        strata = None if cohorts is None else pd.factorize(np.asarray(cohorts))[0][rows]
        self.stackers_ = [
            Calibrator().fit(scores[:, :, subset], codes[rows], strata)
            for subset in subsets(len(best))
        ]
        self.mean_scores_ = scores.mean(axis=0)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return self.stackers_[-1].predict_proba(scores)

    def predict(self, X: Any) -> np.ndarray:
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def details(self, X: Any) -> dict[str, np.ndarray]:
        """What a held-out fold records.

        `subsets` is rows by subsets by classes. `shap` is rows by blocks: the linear stacker's
        exact SHAP values for the log odds of the last class against the first.
        """
        scores = self._scores(X)
        stackers = zip(self.stackers_, subsets(len(self.forests_)), strict=True)
        shares = (scores - self.mean_scores_) * self.stackers_[-1].slope_
        return {
            "subsets": np.stack([s.predict_proba(scores[:, :, at]) for s, at in stackers], axis=1),
            "shap": shares[:, -1] - shares[:, 0],
            "blocks": np.array(list(self.forests_)),
        }

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = pd.DataFrame(X)
        measured = self.prepared_.measured(X)
        return np.dstack(
            [
                _evidence(self.forests_[name], self.priors_[name], values, measured[name])
                for name, values in self.prepared_.transform(X).items()
            ]
        )

    def _grow(self, rows: tuple[np.ndarray, ...], trees: int, leaf: int) -> tuple[Any, np.ndarray]:
        """A forest, and the class shares that it was trained on."""
        values, codes, weights = rows
        params = {"n_estimators": trees, "min_samples_leaf": leaf, "n_jobs": self.n_jobs}
        forest = build("random_forest", params, kind="classes", rows=len(codes))
        forest.set_params(random_state=self.random_state).fit(values, codes, weights)
        # Threads would add up the trees in any order, and so break ties at random.
        return forest.set_params(n_jobs=1), np.bincount(codes, weights) / weights.sum()


def _training_sets(
    prepared: PreparedBlocks, X: pd.DataFrame, codes: np.ndarray, weights: np.ndarray
) -> dict[str, tuple[np.ndarray, ...]]:
    """Each block's values, classes and weights, in the rows that have the block."""
    sets: dict[str, tuple[np.ndarray, ...]] = {}
    measured = prepared.measured(X)
    for name, values in prepared.transform(X).items():
        rows = measured[name]
        if len(np.unique(codes[rows])) <= codes.max():
            raise UserError(f"In a training fold, the block {name!r} is empty for a whole class.")
        sets[name] = values[rows], codes[rows], weights[rows]
    return sets


def _evidence(
    forest: Any, prior: np.ndarray, values: np.ndarray, measured: np.ndarray
) -> np.ndarray:
    return evidence(np.where(measured[:, None], forest.predict_proba(values), prior), prior)

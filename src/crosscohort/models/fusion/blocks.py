"""What the fusion estimators share: each block prepared on its own, and inner splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold

from crosscohort.errors import UserError, listing, unknown
from crosscohort.models.catalogue import Splits
from crosscohort.models.features import PREPARING
from crosscohort.models.preparation import Preparation
from crosscohort.models.recipe import Recipe

Blocks = Mapping[str, Sequence[str]]
Steps = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class PreparedBlocks:
    """A fitted Preparation for each block. Columns in no block form one called `other`."""

    columns: dict[str, list[str]]
    steps: dict[str, Preparation]

    @classmethod
    def fit(
        cls, blocks: Blocks | None, preparation: Steps | None, X: pd.DataFrame, *, scale: bool
    ) -> Self:
        """`preparation` maps a block to a recipe's keys, such as `{"transform": "log"}`."""
        columns = {name: list(names) for name, names in (blocks or {}).items()}
        claimed = [column for names in columns.values() for column in names]
        if strays := X.columns.difference(claimed, sort=False).tolist():
            columns.setdefault("other", []).extend(strays)
        preparation = preparation or {}
        # If every block has its entry, a spare one is for a block that was left out, not a slip.
        if columns.keys() - preparation.keys():
            for name in preparation.keys() - columns.keys():
                raise unknown("block under `preparation`", name, columns)
        steps = {
            name: _preparation(name, preparation.get(name, {}), scale).fit(_block(X, name, names))
            for name, names in columns.items()
        }
        return cls(columns, steps)

    def features(self, block: str) -> list[str]:
        return self.steps[block].names_

    def transform(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """The prepared values. A block with none of its columns in `X` is all zeros."""
        return {
            name: self.steps[name].transform(_block(X, name, names))
            if X.columns.isin(names).any()
            else np.zeros((len(X), len(self.features(name))))
            for name, names in self.columns.items()
        }

    def measured(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """Whether each row has any value in each block."""
        parts = {name: X.loc[:, X.columns.isin(names)] for name, names in self.columns.items()}
        if not any(part.shape[1] for part in parts.values()):
            raise UserError(f"The table has no column of the blocks {listing(self.columns)}.")
        return {name: part.notna().to_numpy(bool).any(axis=1) for name, part in parts.items()}


def _block(X: pd.DataFrame, name: str, columns: list[str]) -> pd.DataFrame:
    if len(lacking := pd.Index(columns).difference(X.columns)) or not columns:
        raise UserError(f"The block {name!r} lacks {listing(lacking) or 'columns'}.")
    return X[columns]


def _preparation(block: str, settings: Mapping[str, Any], scale: bool) -> Preparation:
    if not isinstance(settings, Mapping):
        raise UserError(f"preparation.{block}: give a mapping, such as {{transform: log}}.")
    for key in settings.keys() - set(PREPARING):
        raise unknown(f"key under preparation.{block}", key, PREPARING)
    recipe = Recipe.parse(dict(settings), f"preparation.{block}")
    return Preparation.of(recipe, scale=scale).set_params(dtype="float64", keep_gaps=False)


def encode_outcome(y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes, each row's position among them, and each row's weight."""
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise UserError("The outcome has one class; at least two are needed.")
    weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, float)
    return classes, codes, weights


def inner_splits(splits: Splits | None, y: np.ndarray, seed: int | None) -> Splits:
    """The caller's splits, which may be grouped; otherwise rows are taken as independent."""
    if splits is None and np.bincount(y).min() >= 3:
        splits = list(StratifiedKFold(3, shuffle=True, random_state=seed).split(y, y))
    if not splits or any(len(np.unique(y[train])) <= y.max() for train, _ in splits):
        raise UserError("A class has too few subjects for every inner split to train on it.")
    return splits


def concordant_pairs(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The numerator of the one-against-rest AUC, for each candidate's rows-by-classes scores.

    Summed over splits, it compares rows only within a split, where prevalence cannot mislead.
    """
    members = truth[:, None] == np.arange(scores.shape[2])
    sizes = members.sum(axis=0)
    return (rankdata(scores, axis=1) * members).sum(axis=(1, 2)) - sizes @ (sizes + 1) / 2

"""Folds that keep groups whole, and are the same on every library version."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscohort.tables.dataset import Dataset

INNER_FOLDS = 3
# Above this many groups, dealing them out like cards balances as well as a greedy search.
MANY_GROUPS = 1000


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: np.ndarray
    test: np.ndarray


def hold_out(data: Dataset, name: str, test: np.ndarray) -> Fold:
    """Test on the masked rows, and train on the rows of every other person."""
    train = ~np.isin(data.subject, data.subject[test])
    return Fold(name, np.flatnonzero(train), np.flatnonzero(test))


def leave_one_cohort_out(data: Dataset) -> list[Fold]:
    return [hold_out(data, name, data.cohort_codes == at) for at, name in enumerate(data.cohorts)]


def grouped_kfold(
    data: Dataset, groups: np.ndarray, folds: int, *, seed: int, repeats: int = 1
) -> list[Fold]:
    """Folds of whole groups with similar class counts. `groups` are integers."""
    strata = data.strata
    codes = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((codes.max() + 1, strata.max() + 1))
    np.add.at(counts, (codes, strata), 1)
    # RandomState's stream is frozen; Generator's may change with NumPy.
    rng = np.random.RandomState(seed)
    folds, made = min(folds, len(counts)), []
    for repeat in range(repeats):
        assigned = _best_assignment(counts, folds, rng)[codes]
        prefix = f"Repeat {repeat + 1}, fold" if repeats > 1 else "Fold"
        made += [hold_out(data, f"{prefix} {at + 1}", assigned == at) for at in range(folds)]
    return made


def _best_assignment(counts: np.ndarray, folds: int, rng: np.random.RandomState) -> np.ndarray:
    """The first random assignment with every class on both sides, or else the nearest to it."""
    attempts = []
    for _ in range(20):
        assigned = (_deal if len(counts) > MANY_GROUPS else _fill)(counts, folds, rng)
        tested = np.zeros((folds, counts.shape[1]))
        np.add.at(tested, assigned, counts)
        faults = (int((tested == counts.sum(axis=0)).sum()), int((tested == 0).sum()))
        if faults == (0, 0):
            return assigned
        attempts.append((faults, assigned))
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _deal(counts: np.ndarray, folds: int, rng: np.random.RandomState) -> np.ndarray:
    order = np.lexsort((rng.permutation(len(counts)), counts.sum(axis=1), counts.argmax(axis=1)))
    return np.argsort(order) % folds


def _fill(counts: np.ndarray, folds: int, rng: np.random.RandomState) -> np.ndarray:
    """Give each group, roughly largest first, to the fold that most lacks its classes."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = np.argsort(-counts.sum(axis=1) * rng.uniform(0.25, 1, len(counts)), kind="stable")
    filled, assigned = np.zeros((folds, counts.shape[1])), np.empty(len(counts), dtype=int)
    for position, group in enumerate(order):
        # Rounded, so that a last bit that differs between processors cannot break a tie.
        crowding = (filled * shares[group]).sum(axis=1).round(12)
        assigned[group] = position if position < folds else crowding.argmin()
        filled[assigned[group]] += shares[group]
    return assigned


def lacking(data: Dataset, rows: np.ndarray) -> list[str]:
    """What a model could not be fitted without, and these rows do not hold."""
    seen = set(np.unique(data.strata[rows]).tolist())
    absent = [name for code, name in data.needed_strata.items() if code not in seen]
    return absent or ([] if len(np.unique(data.values[rows])) > 1 else ["differing outcomes"])


def trains_on_every_class(data: Dataset, folds: Sequence[Fold]) -> bool:
    return not any(lacking(data, fold.train) for fold in folds)


def inner_folds(data: Dataset, seed: int) -> tuple[list[Fold], str]:
    """Folds within a training set, and what they keep whole. Empty if it is too small to split."""
    if len(data.cohorts) >= INNER_FOLDS:
        folds = grouped_kfold(data, data.cohort_codes, INNER_FOLDS, seed=seed)
        if trains_on_every_class(data, folds):
            return folds, "cohort"
    folds = grouped_kfold(data, data.subject, INNER_FOLDS, seed=seed)
    return (folds, "subject") if trains_on_every_class(data, folds) else ([], "none")

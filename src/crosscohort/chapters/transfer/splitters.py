"""Splitters that move a model between named cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscohort.engine.cv import Splitter, SubjectKFold
from crosscohort.engine.folds import Plan
from crosscohort.engine.splitters import Fold, hold_out
from crosscohort.tables.dataset import Dataset


@dataclass
class TrainOn(Splitter):
    """One fold: train on some cohorts, and test on everyone else.

    Parameters
    ----------
    cohorts : list of str
        The cohorts to train on. Their people are not tested in any other cohort.

    Examples
    --------
    >>> cross_validate(model, data, cv=TrainOn(["north"])).cohorts
    """

    cohorts: Sequence[str]

    def plan(self, data: Dataset) -> Plan:
        names = ", ".join(self.cohorts)
        rest = hold_out(data, names, np.isin(data.cohort, self.cohorts))
        return Plan([Fold(names, train=rest.test, test=rest.train)], f"training on {names}")


@dataclass
class LeaveEachOut(Splitter):
    """`LeaveOneCohortOut`, for these cohorts only. The others are always trained on."""

    cohorts: Sequence[str]

    def plan(self, data: Dataset) -> Plan:
        folds = [hold_out(data, name, data.cohort == name) for name in self.cohorts]
        return Plan(folds, "leaving one cohort out at a time")


@dataclass
class LocalKFold(Splitter):
    """Test on one fold of each named cohort at a time, and train on everyone else.

    Each cohort gets the folds that `SubjectKFold` would give it alone. A tested cohort is on both
    sides, so this is internal validation.

    Parameters
    ----------
    cohorts : list of str
        The cohorts to test.
    n_splits, random_state : int
        As for `SubjectKFold`.

    Examples
    --------
    >>> cross_validate(model, data, cv=LocalKFold(["north", "west"], random_state=seed)).cohorts
    """

    cohorts: Sequence[str]
    n_splits: int = 5
    random_state: int = 0

    def plan(self, data: Dataset) -> Plan:
        fold_of = np.full(len(data), -1)
        local = SubjectKFold(self.n_splits, random_state=self.random_state)
        for name in self.cohorts:
            rows = np.flatnonzero(data.cohort == name)
            for at, fold in enumerate(local.plan(data.take(rows)).folds):
                fold_of[rows[fold.test]] = at
        folds = [hold_out(data, f"Fold {at + 1}", fold_of == at) for at in range(fold_of.max() + 1)]
        return Plan(folds, f"{len(folds)} folds within each cohort", internal=True)

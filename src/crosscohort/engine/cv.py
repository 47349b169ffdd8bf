"""Splitters with scikit-learn's interface, and the folds that any splitter gives a Dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, check_cv

from crosscohort.engine.folds import Plan, plan_for
from crosscohort.engine.splitters import Fold, grouped_kfold, hold_out, leave_one_cohort_out
from crosscohort.errors import UserError, unknown
from crosscohort.tables.dataset import Dataset


class Splitter(BaseCrossValidator):
    """A subclass makes a Dataset's folds, and `split` offers the same ones to scikit-learn."""

    def plan(self, data: Dataset) -> Plan:
        raise NotImplementedError

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield training and test positions. `groups` names what a fold keeps whole."""
        if groups is None and not isinstance(self, RandomRowKFold):
            raise UserError(f"{type(self).__name__} needs `groups`.")
        for fold in self.plan(bare_dataset(X, y, groups, groups)).folds:
            yield fold.train, fold.test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y, groups)))


class LeaveOneCohortOut(Splitter):
    """Test on each cohort in turn, and train on the people of all the others.

    Examples
    --------
    >>> held_out = cross_validate(model, data, cv=LeaveOneCohortOut())
    """

    def plan(self, data: Dataset) -> Plan:
        if len(data.cohorts) < 2:
            raise UserError("There is one cohort, so none can be left out.")
        return plan_for(data, leave_one_cohort_out(data), "leaving one cohort out at a time")


@dataclass(repr=False)
class _KFold(Splitter):
    n_splits: int = 5
    n_repeats: int = 1
    random_state: int = 0

    def _plan(self, data: Dataset, groups: np.ndarray, kind: str, end: str = "") -> Plan:
        if min(self.n_splits, len(np.unique(groups))) < 2:
            raise UserError(f"{self!r} cannot make two folds of these rows.")
        folds = grouped_kfold(
            data, groups, self.n_splits, seed=self.random_state, repeats=self.n_repeats
        )
        repeated = f", repeated {self.n_repeats} times" if self.n_repeats > 1 else ""
        return plan_for(data, folds, f"{len(folds) // self.n_repeats} {kind}{repeated}{end}")


class CohortKFold(_KFold):
    """Folds of whole cohorts with similar class counts, the same on every library version.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    n_repeats : int
        How many different partitions to use. Repeats narrow no interval.
    random_state : int
        Seeds the partition.

    Examples
    --------
    >>> held_out = cross_validate(model, data, cv=CohortKFold(5, random_state=seed))
    """

    def plan(self, data: Dataset) -> Plan:
        return self._plan(data, data.cohort_codes, "folds of whole cohorts")


class SubjectKFold(_KFold):
    """Folds of whole people. Cohorts sit on both sides, so this is internal validation.

    Parameters
    ----------
    n_splits, n_repeats, random_state : int
        As for `CohortKFold`.

    Examples
    --------
    >>> internal = cross_validate(model, data, cv=SubjectKFold(5, random_state=seed))
    """

    def plan(self, data: Dataset) -> Plan:
        mixed = ", with cohorts mixed" if len(data.cohorts) > 1 else ""
        return self._plan(data, data.subject, "folds of whole subjects", mixed)


class RandomRowKFold(_KFold):
    """The usual mistake: stratified folds of rows, which mix cohorts and people alike.

    It does what scikit-learn's shuffled `StratifiedKFold` does, with folds that are the same on
    every library version.

    Parameters
    ----------
    n_splits, n_repeats, random_state : int
        As for `CohortKFold`.

    Examples
    --------
    >>> mixed = cross_validate(model, data, cv=RandomRowKFold(5, random_state=seed))
    """

    def plan(self, data: Dataset) -> Plan:
        rows = np.arange(len(data))
        unlinked = Dataset(data.features, data.outcome, data.classes, data.cohort, rows)
        plan = self._plan(unlinked, rows, "random folds of rows")
        return plan_for(data, plan.folds, plan.description)


@dataclass
class HoldOut(Splitter):
    """One fixed test set. Everyone else trains the model.

    Parameters
    ----------
    test : list of str
        The cohorts, or values of `partition`, that are only ever tested.
    partition : Series, optional
        A label for each row, with the index of `data.features`. By default, the cohort.

    Examples
    --------
    >>> held_out = cross_validate(model, data, cv=HoldOut(["north", "west"]))
    """

    test: Sequence[str]
    partition: pd.Series | None = None

    def __repr__(self) -> str:
        column = "" if self.partition is None else f", partition=<{self.partition.name}>"
        return f"HoldOut({self.test!r}{column})"

    def plan(self, data: Dataset) -> Plan:
        rows = data.features.index
        values = pd.Series(data.cohort) if self.partition is None else self.partition.loc[rows]
        for name in self.test:
            if not values.eq(name).any():
                raise unknown("holdout value", name, values.dropna().unique())
        fold = hold_out(data, "Holdout", values.isin(self.test).to_numpy())
        return plan_for(data, [fold], "a fixed holdout")


def as_plan(cv: Any, data: Dataset) -> Plan:
    """The folds of one of our splitters, of scikit-learn's, or of (train, test) positions."""
    if isinstance(cv, Plan):
        return cv
    if isinstance(cv, Splitter):
        return cv.plan(data)
    if isinstance(cv, int):
        raise UserError(f"Say what the folds keep whole, as in `cv=CohortKFold({cv})`.")
    splitter = check_cv(cv)
    groups: Any = data.cohort if len(data.cohorts) > 1 else data.subject
    # scikit-learn warns of groups that a splitter has no use for.
    if hasattr(splitter, "get_metadata_routing"):
        groups = groups if splitter.get_metadata_routing().consumes("split", ["groups"]) else None
    folds, rows = [], np.arange(len(data))
    y = data.strata if data.kind == "time" else data.outcome
    for at, (train, test) in enumerate(splitter.split(data.features, y, groups), 1):
        train, test = rows[train], rows[test]
        if not np.isin(data.cohort_codes[test], data.cohort_codes[train]).any():
            train = train[~np.isin(data.subject[train], data.subject[test])]
        folds.append(Fold(f"Fold {at}", train, test))
    source = type(cv).__name__ if hasattr(cv, "split") else "given rows"
    return plan_for(data, folds, f"{len(folds)} folds from {source}")


def bare_dataset(X: Any, y: Any, cohorts: Any, subjects: Any) -> Dataset:
    """From scikit-learn's arguments. Any outcome but floats or times is taken for classes."""
    features = pd.DataFrame(X)
    outcome, classes = np.zeros(len(features)) if y is None else np.asarray(y), np.array([])
    if outcome.dtype.kind not in "fV":
        classes, outcome = np.unique(outcome, return_inverse=True)
    cohort = np.full(len(features), "All") if cohorts is None else np.asarray(cohorts)
    people = pd.Series(range(len(features)) if subjects is None else subjects).factorize()[0]
    return Dataset(
        features, outcome, tuple(map(str, classes)), cohort.astype(str).astype(object), people
    )

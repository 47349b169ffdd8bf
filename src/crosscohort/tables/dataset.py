"""One prediction problem: predictors, an outcome, and who belongs with whom."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from crosscohort.cache import digest
from crosscohort.errors import unknown

Kind = Literal["classes", "number", "time"]
KIND_NAMES = {"classes": "classes", "number": "a number", "time": "a time to an event"}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Predictors, an outcome, and each row's cohort and person. Get one as `task.data`.

    Parameters
    ----------
    features : DataFrame
        The predictors: floats, categoricals, or a column of reads. The index holds positions in
        the table that was read.
    outcome : ndarray
        Positions in `classes`, where 1 is the positive class; or numbers; or, for a time to an
        event, a structured array with the fields `event` and `time`, as in scikit-survival.
    classes : tuple of str
        The classes' names. Empty for a number or a time.
    cohort : ndarray of str
        Each row's cohort.
    subject : ndarray of int
        A number for each person. Ids themselves never enter a Dataset.
    blocks : dict
        Named sets of predictors.
    flow, notes : tuple
        The rows left after each exclusion, and whatever was dropped, merged or assumed.
    outcome_name, title, cohort_word : str
        What pages call the outcome, the task and a cohort.
    time_name : str
        What they call the time to an event.
    horizon : float, optional
        The time by which the risk of the event is predicted.
    specificity : float
        Where on the ROC curve the sensitivity is reported.

    Examples
    --------
    >>> data = chapter.task.data
    >>> data.counts()
    >>> fewer = data.take(data.cohort != "north")
    """

    features: pd.DataFrame
    outcome: np.ndarray
    classes: tuple[str, ...]
    cohort: np.ndarray
    subject: np.ndarray
    blocks: Mapping[str, list[str]] = field(default_factory=dict)
    flow: tuple[tuple[str, int], ...] = ()
    notes: tuple[str, ...] = ()
    outcome_name: str = "outcome"
    title: str = "The outcome"
    cohort_word: str = "cohort"
    time_name: str = "time"
    horizon: float | None = None
    specificity: float = 0.9

    def __repr__(self) -> str:
        rows, predictors = self.features.shape
        return f"Dataset({rows} rows, {predictors} predictors, {len(self.cohorts)} cohorts)"

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def frame(self) -> pd.DataFrame:
        """The predictors and the outcome in one table. It holds individuals: do not publish it."""
        if self.kind == "time":
            return self.features.assign(
                **{self.time_name: self.outcome["time"], self.outcome_name: self.events}
            )
        return self.features.assign(**{self.outcome_name: self.outcome})

    @property
    def kind(self) -> Kind:
        """The kind of outcome: `classes`, `number` or `time`."""
        return "classes" if self.classes else "time" if self.outcome.dtype.names else "number"

    @property
    def events(self) -> np.ndarray | None:
        """Whether each row is positive, or had the event. None for a number or many classes."""
        if self.kind == "time":
            return self.outcome["event"]
        return self.outcome == 1 if self.binary else None

    @property
    def values(self) -> np.ndarray:
        """The outcome as one number a row: of a time to an event, the time."""
        return self.outcome["time"] if self.kind == "time" else self.outcome

    @property
    def strata(self) -> np.ndarray:
        """What folds balance: each row's class, whether it had the event, or 0 for a number."""
        if self.kind == "time":
            return self.outcome["event"].astype(int)
        return self.outcome if self.classes else np.zeros(len(self), dtype=int)

    @property
    def needed_strata(self) -> dict[int, str]:
        """The strata without which no model can be fitted, with their names."""
        return {1: "events"} if self.kind == "time" else dict(enumerate(self.classes))

    @property
    def labels(self) -> pd.Series:
        """Each row's class by name, as a categorical with the index of `features`."""
        named = pd.Categorical.from_codes(self.outcome, list(self.classes))
        return pd.Series(named, self.features.index, name=self.outcome_name)

    @property
    def binary(self) -> bool:
        """Whether there are exactly two classes."""
        return len(self.classes) == 2

    @property
    def subjects_repeat(self) -> bool:
        """Whether anyone has several rows."""
        return len(np.unique(self.subject)) < len(self)

    @cached_property
    def cohorts(self) -> list[str]:
        """The cohorts' names, sorted."""
        return sorted(map(str, pd.unique(self.cohort)))

    @cached_property
    def cohort_codes(self) -> np.ndarray:
        """Each row's position in `cohorts`."""
        return pd.Index(self.cohorts).get_indexer(pd.Index(self.cohort))

    @property
    def numeric(self) -> pd.DataFrame:
        """The predictors that are numbers."""
        return self.features.select_dtypes("number")

    @property
    def tabular(self) -> pd.DataFrame:
        """Numbers and categories, without any column of reads."""
        return self.features.select_dtypes(["number", "category"])

    def take(self, rows: np.ndarray | pd.Series) -> Self:
        """Some rows, by position or by mask."""
        rows = np.asarray(rows)
        return replace(
            self,
            features=self.features.iloc[rows],
            outcome=self.outcome[rows],
            cohort=self.cohort[rows],
            subject=self.subject[rows],
        )

    def select(self, names: Iterable[str]) -> Self:
        """Some predictors, by block, name or pattern."""
        return self.with_features(self.features[expand(names, self.features.columns, self.blocks)])

    def with_features(self, features: pd.DataFrame) -> Self:
        """The same rows with other predictors."""
        return replace(self, features=features, blocks=within(self.blocks, features.columns))

    def counts(self) -> pd.DataFrame:
        """Rows, subjects and rows per class or with the event, in each cohort."""
        people = pd.Series(self.subject).groupby(self.cohort)
        table = pd.DataFrame({"Rows": people.size(), "Subjects": people.nunique()})
        for code, name in self.needed_strata.items():
            rows = pd.Series(self.strata == code).groupby(self.cohort).sum()
            table.insert(len(table.columns), name, rows, allow_duplicates=True)
        return table.rename_axis(self.cohort_word.capitalize())

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(np.ascontiguousarray(self.numeric.to_numpy().T).data)
        for _, column in self.features.select_dtypes(exclude="number").items():
            content.update(repr([getattr(value, "digest", value) for value in column]).encode())
        return digest(
            content.hexdigest(),
            repr((list(self.features.columns), self.classes, self.cohorts, dict(self.blocks))),
            self.outcome,
            self.horizon,
            self.cohort_codes,
            self.subject,
        )


def expand(
    names: Iterable[str], columns: Sequence[str], blocks: Mapping[str, list[str]]
) -> list[str]:
    """Resolve block names, column names and patterns such as `gene_*` to columns."""
    known, found = set(columns), []
    for name in names:
        if name in blocks:
            found += blocks[name]
        elif name in known:
            found.append(name)
        elif matches := [column for column in columns if fnmatchcase(column, name)]:
            found += matches
        else:
            raise unknown("column", name, [*blocks, *columns])
    return list(dict.fromkeys(found))


def within(blocks: Mapping[str, list[str]], columns: Iterable[str]) -> dict[str, list[str]]:
    """The blocks, cut down to these columns."""
    kept = set(columns)
    cut = {name: [column for column in block if column in kept] for name, block in blocks.items()}
    return {name: block for name, block in cut.items() if block}

"""One prediction problem: predictors, an outcome, and who belongs with whom."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from crosscohort.cache import digest
from crosscohort.errors import unknown


@dataclass(frozen=True, eq=False)
class Dataset:
    features: pd.DataFrame
    """Floats, categoricals, or objects with a `digest`. The index holds rows of the source."""
    outcome: np.ndarray
    """Positions in `classes` (1 is the positive class), or the values of a continuous outcome."""
    classes: tuple[str, ...]
    cohort: np.ndarray
    subject: np.ndarray
    """An integer per person. Ids themselves never enter a Dataset."""
    blocks: Mapping[str, list[str]] = field(default_factory=dict)
    flow: tuple[tuple[str, int], ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def subjects_repeat(self) -> bool:
        return len(np.unique(self.subject)) < len(self)

    @cached_property
    def cohorts(self) -> list[str]:
        return sorted(map(str, pd.unique(self.cohort)))

    @cached_property
    def cohort_codes(self) -> np.ndarray:
        """Each row's position in `cohorts`."""
        return pd.Index(self.cohorts).get_indexer(pd.Index(self.cohort))

    @property
    def numeric(self) -> pd.DataFrame:
        return self.features.select_dtypes("number")

    @property
    def tabular(self) -> pd.DataFrame:
        """Numbers and categories, without any column of reads."""
        return self.features.select_dtypes(["number", "category"])

    def take(self, rows: np.ndarray) -> Self:
        """Some rows, by position or by mask."""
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
        return replace(self, features=features, blocks=within(self.blocks, features.columns))

    def counts(self) -> pd.DataFrame:
        """Rows, subjects and rows per class in each cohort."""
        people = pd.Series(self.subject).groupby(self.cohort)
        table = pd.DataFrame({"Rows": people.size(), "Subjects": people.nunique()})
        for code, name in enumerate(self.classes):
            rows = pd.Series(self.outcome == code).groupby(self.cohort).sum()
            table.insert(len(table.columns), name, rows, allow_duplicates=True)
        return table.rename_axis("Cohort")

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(np.ascontiguousarray(self.numeric.to_numpy().T).data)
        for _, column in self.features.select_dtypes(exclude="number").items():
            content.update(repr([getattr(value, "digest", value) for value in column]).encode())
        return digest(
            content.hexdigest(),
            repr((list(self.features.columns), self.classes, self.cohorts, dict(self.blocks))),
            self.outcome,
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

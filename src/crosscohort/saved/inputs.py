"""Match a new table to a model's features, and record where it departs from training."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing
from crosscohort.saved.features import Feature
from crosscohort.saved.manifest import Manifest
from crosscohort.saved.reading import as_in_training, outside_range
from crosscohort.saved.recoding import FEWEST_ROWS, Evidence, filled_by, recoding
from crosscohort.tables.abundance import abundance_columns
from crosscohort.tables.conversion import as_number
from crosscohort.tables.dataset import expand
from crosscohort.tables.labels import match_columns

Absent = Literal["refuse", "missing", "zero"]
MOST_FAULTS, MOST_NOTES, MOST_NAMES = 30, 10, 3


class Fault(NamedTuple):
    message: str
    fixes: dict[str, dict[str, list[str]]]
    """Ways to go on, by what they do: the values to give to options of `score`."""


class UnfitTable(UserError):
    """Everything that keeps a table from being scored, a line to each fault."""

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = faults


@dataclass(frozen=True)
class Inputs:
    """`values` and the three masks have a row per row given and a column per feature."""

    features: Sequence[Feature]
    columns: dict[str, str]
    """The table's column for each feature that has one."""
    absent: Absent
    values: pd.DataFrame
    missing: pd.DataFrame
    outside: pd.DataFrame
    unseen: pd.DataFrame
    cohort: pd.Series | None
    assumed: list[str]
    unreadable: list[Fault]

    @property
    def empty(self) -> pd.Series:
        """The rows in which the table gives no value at all."""
        return self.values[list(self.columns)].isna().all(axis=1)

    @cached_property
    def _lacking(self) -> list[Feature]:
        return [one for one in self.features if one.name not in self.columns]

    @cached_property
    def _zeroed(self) -> list[str]:
        return [one.name for one in self._lacking if self.absent == "zero" and one.kind == "number"]

    @cached_property
    def recoded(self) -> dict[str, Evidence]:
        """The features that seem to have another coding or unit than in training."""
        found = {one.name: recoding(self.values[one.name], one) for one in self._checked}
        return {name: evidence for name, evidence in found.items() if evidence}

    @cached_property
    def _checked(self) -> list[Feature]:
        """Abundances vary by orders of magnitude, and are mostly zero, so they are exempt."""
        taxa = {one.name for one in self.features if one.abundance}
        if all(one.abundance is None for one in self.features):  # format 1 does not say
            taxa = set(abundance_columns(self.values))
        return [one for one in self.features if one.name in self.columns and one.name not in taxa]

    def refuse_faults(self, allow: Collection[str]) -> None:
        """Stop at a missing column, a word among numbers, or another coding or unit."""
        faults = list(self.unreadable)
        if self._lacking and self.absent == "refuse":
            faults.insert(0, _missing_columns(self._lacking, len(self.features)))
        names = [one.name for one in self.features]
        spelt = match_columns(allow, names)
        allowed = set(expand([spelt.get(name, name) for name in allow], names, {}))
        # A few rows are too little evidence of a coding, so they are only flagged.
        if len(self.values) >= FEWEST_ROWS:
            faults += [self._recoding(name) for name in self.recoded if name not in allowed]
        if faults:
            lines = [fault.message for fault in faults[:MOST_FAULTS]]
            if len(faults) > MOST_FAULTS:
                lines.append(f"{len(faults) - MOST_FAULTS:,} more columns have such faults.")
            raise UnfitTable("\n".join(lines), faults)

    def _recoding(self, name: str) -> Fault:
        evidence, fixes = self.recoded[name], {"Score it as it stands": {"allow": [name]}}
        advice = "Convert it with `recode` (--recode) or `derive` (--derive)"
        if evidence.code is not None:
            advice = "List the code under `sentinels` (--sentinel)"
            fixes = _blanking([f"{evidence.code:.10g}"]) | fixes
        return Fault(
            f"{self.columns[name]!r} {evidence.reason}. {advice}; if it is right as it stands, "
            "list the column under `allow` (--allow).",
            fixes,
        )

    def notes(self) -> list[str]:
        notes, rows = [*self._recodings(list(self.recoded)), *self.assumed], len(self.values)
        lacking = pd.Index([one.name for one in self._lacking])
        if self._zeroed:
            notes.append(
                f"Missing features {listing(self._zeroed)} were taken as zero in every row "
                f"({len(self._zeroed):,} of the model's {len(self.features):,})."
            )
        if len(imputed := lacking.difference(self._zeroed, sort=False)):
            notes.append(f"Missing features {listing(imputed)} were imputed in every row.")
        if respelt := {a: b for a, b in self.columns.items() if a != b}:
            notes.append(f"Columns {listing(respelt.values())} were read as {listing(respelt)}.")
        if gaps := [
            name for name in self.missing.columns[self.missing.any()] if name not in lacking
        ]:
            affected = self.missing[gaps].any(axis=1).sum()
            notes.append(
                f"Missing values in {listing(gaps)} were imputed ({affected:,} of {rows:,} rows)."
            )
        if empty := self.empty.sum():
            notes.append(f"No prediction for rows without any usable value: {empty:,} of {rows:,}.")
        by_name = {feature.name: feature for feature in self.features}
        for mask, describe in ((self.unseen, self._unseen), (self.outside, self._outside)):
            counts = mask.sum().sort_values(ascending=False, kind="stable").loc[lambda n: n > 0]
            notes += [describe(by_name[name], n) for name, n in counts.iloc[:MOST_NOTES].items()]
            if len(counts) > MOST_NOTES:
                notes.append(f"The same holds for {listing(counts.index[MOST_NOTES:])}.")
        return notes + self._filled()

    def warnings(self) -> list[str]:
        """For each row, the features that are absent, missing, out of range, unseen or recoded."""
        masks = {"missing": self.missing, "out of range": self.outside, "unseen": self.unseen}
        recoded = {name: evidence.rows for name, evidence in self.recoded.items()}
        masks["another coding or unit"] = pd.DataFrame(recoded, self.values.index, dtype=bool)
        zeroed = [f"taken as zero: {listing(self._zeroed, MOST_NAMES)}"] if self._zeroed else []
        found = [list(zeroed) for _ in range(len(self.values))]
        for label, mask in masks.items():
            flags, names = mask.to_numpy(), mask.columns.to_numpy()
            for row in np.flatnonzero(flags.any(axis=1)):
                found[row].append(f"{label}: {listing(names[flags[row]], MOST_NAMES)}")
        return ["; ".join(parts) for parts in found]

    def _recodings(self, names: list[str]) -> list[str]:
        told = [f"{self.columns[one]!r} {self.recoded[one].reason}." for one in names[:MOST_NOTES]]
        if rest := names[MOST_NOTES:]:
            told.append(f"Another coding or unit also shows in {listing(rest)}.")
        return told

    def _filled(self) -> list[str]:
        """Where one value fills most of a measured column, as a default or a code does."""
        parts = {"": self.values}
        if self.cohort is not None and self.cohort.nunique() > 1:
            parts = {f" in {name}": rows for name, rows in self.values.groupby(self.cohort)}
        notes = [
            f"One value, {value:g}, fills most of {feature.name!r}{where}. If it stands for "
            "'not measured', list it under `sentinels` (--sentinel)."
            for where, rows in parts.items()
            if len(rows) >= FEWEST_ROWS
            for feature in self._checked
            if (value := filled_by(rows[feature.name], feature)) is not None
        ]
        return notes[:MOST_NOTES]

    def _unseen(self, feature: Feature, count: int) -> str:
        labels = self.values[feature.name][self.unseen[feature.name]].unique()
        return (
            f"Unseen categories in {feature.name!r}: {listing(labels, MOST_NAMES)} ({count:,} of "
            f"{len(self.values):,} rows) count as none of {listing(feature.categories)}."
        )

    def _outside(self, feature: Feature, count: int) -> str:
        advice = " Check its unit." if count > len(self.values) / 2 else ""
        return (
            f"{feature.name!r} is out of range in {count:,} of {len(self.values):,} rows "
            f"(expected: {feature.expected}).{advice}"
        )


def match_inputs(
    frame: pd.DataFrame,
    manifest: Manifest,
    absent: Absent = "refuse",
    sentinels: Collection[str] = (),
) -> Inputs:
    features = manifest.features
    names = [feature.name for feature in features]
    columns = match_columns(names, frame.columns)
    if not columns:
        message = (
            f"The table has none of the model's features: {_described(features)}. If they have "
            "other names, use `rename` (--rename); if they are its rows, `transpose` (--transpose)."
        )
        raise UnfitTable(
            message, [Fault(message, {"Read rows as features": {"transpose": ["true"]}})]
        )
    given = frame[list(columns.values())].set_axis(list(columns), axis=1)
    typed, assumed, problems = as_in_training(given, manifest, sentinels)
    numbers = typed.reindex(
        columns=manifest.names("number"), fill_value=0.0 if absent == "zero" else np.nan
    )
    labels = typed.reindex(columns=manifest.names("category")).astype(object)
    values = pd.concat([numbers, labels], axis=1)[names]
    unseen = {
        one.name: labels[one.name].notna() & ~labels[one.name].isin(one.categories)
        for one in features
        if one.categories or one.mostly_numbers
    }
    for one in features:
        if one.mostly_numbers:
            unseen[one.name] &= labels[one.name].map(as_number).isna()
    outside = outside_range(numbers, [one for one in features if one.kind == "number"])
    cohort = match_columns(filter(None, [manifest.cohort_column]), frame.columns)
    return Inputs(
        features,
        columns,
        absent,
        values,
        missing=values.isna(),
        outside=outside.reindex(columns=names, fill_value=False),
        unseen=pd.DataFrame(unseen, frame.index).reindex(columns=names, fill_value=False),
        cohort=next((frame[name] for name in cohort.values()), None),
        assumed=assumed,
        unreadable=[
            _unreadable(frame.attrs.get("problems", {}).get(columns[name], why), given[name])
            for name, why in problems.items()
        ],
    )


def _missing_columns(lacking: Sequence[Feature], among: int) -> Fault:
    return Fault(
        f"Missing features ({len(lacking):,} of {among:,}): the table has no column for "
        f"{_described(lacking)}. Add them, or name yours with `rename` (--rename); or set `absent` "
        "(--absent) to `missing` to impute them, or to `zero` if they were not detected.",
        {"Impute them": {"absent": ["missing"]}, "Take them as zero": {"absent": ["zero"]}},
    )


def _described(features: Sequence[Feature]) -> str:
    """Names, with the units and codes that another laboratory needs to match them."""
    if len(features) > MOST_FAULTS:
        return listing(one.name for one in features)
    return ", ".join(f"{one.name!r} ({one.expected or 'any value'})" for one in features)


def _unreadable(message: str, column: pd.Series) -> Fault:
    words = [str(cell) for cell in column.dropna().unique() if np.isnan(as_number(cell))]
    return Fault(message, _blanking(words) if 0 < len(words) <= MOST_NAMES else {})


def _blanking(codes: list[str]) -> dict[str, dict[str, list[str]]]:
    return {f"Take {listing(codes)} as missing": {"sentinels": codes}}

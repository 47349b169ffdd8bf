"""Match a new table to a model's features, and record where it departs from training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing
from crosscohort.saved.manifest import Feature
from crosscohort.tables.build import as_features
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import label_key, match_columns

Absent = Literal["refuse", "missing", "zero"]
MOST_NOTES, MOST_NAMES = 10, 3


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

    def notes(self) -> list[str]:
        notes, rows = [], len(self.values)
        if lacking := [one.name for one in self.features if one.name not in self.columns]:
            filled = "zero" if self.absent == "zero" else "missing values, and imputed"
            notes.append(f"Missing features {listing(lacking)} were taken as {filled}.")
        if respelt := {a: b for a, b in self.columns.items() if a != b}:
            notes.append(f"Columns {listing(respelt.values())} were read as {listing(respelt)}.")
        if gaps := [
            name for name in self.missing.columns[self.missing.any()] if name not in lacking
        ]:
            affected = self.missing[gaps].any(axis=1).sum()
            notes.append(
                f"Missing values in {listing(gaps)} were imputed ({affected:,} of {rows:,} rows)."
            )
        if empty := self.values.isna().all(axis=1).sum():
            notes.append(f"No prediction for rows without any usable value: {empty:,} of {rows:,}.")
        by_name = {feature.name: feature for feature in self.features}
        for mask, describe in ((self.unseen, self._unseen), (self.outside, self._outside)):
            counts = mask.sum().sort_values(ascending=False, kind="stable").loc[lambda n: n > 0]
            notes += [describe(by_name[name], n) for name, n in counts.iloc[:MOST_NOTES].items()]
            if len(counts) > MOST_NOTES:
                notes.append(f"The same holds for {listing(counts.index[MOST_NOTES:])}.")
        return notes

    def warnings(self) -> list[str]:
        """For each row, the features that are missing, out of range or unseen."""
        masks = {"missing": self.missing, "out of range": self.outside, "unseen": self.unseen}
        found: list[list[str]] = [[] for _ in range(len(self.values))]
        names = self.values.columns.to_numpy()
        for label, mask in masks.items():
            flags = mask.to_numpy()
            for row in np.flatnonzero(flags.any(axis=1)):
                found[row].append(f"{label}: {listing(names[flags[row]], MOST_NAMES)}")
        return ["; ".join(parts) for parts in found]

    def _unseen(self, feature: Feature, count: int) -> str:
        labels = self.values[feature.name][self.unseen[feature.name]].unique()
        return (
            f"Unseen categories in {feature.name!r}: {listing(labels, MOST_NAMES)} ({count:,} of "
            f"{len(self.values):,} rows) count as none of {listing(feature.categories)}."
        )

    def _outside(self, feature: Feature, count: int) -> str:
        span = f"{feature.minimum:.4g} to {feature.maximum:.4g} {feature.unit or ''}".strip()
        return (
            f"{feature.name!r} is out of range in {count:,} of {len(self.values):,} rows "
            f"(training: {span})." + " Check its unit." * bool(count > len(self.values) / 2)
        )


def match_inputs(frame: pd.DataFrame, features: Sequence[Feature], absent: Absent) -> Inputs:
    names = [feature.name for feature in features]
    columns = match_columns(names, frame.columns)
    lacking = [name for name in names if name not in columns]
    if not columns:
        raise UserError(
            f"The table has none of the model's features ({listing(names)}). If they are its "
            "rows, use --transpose."
        )
    if lacking and absent == "refuse":
        raise UserError(
            f"Missing features: the table has no column for {listing(lacking)} ({len(lacking):,} "
            f"of {len(names):,}). Add them; or use --absent missing to impute them, or "
            "--absent zero if they are amounts that were not detected."
        )
    given = frame[list(columns.values())].set_axis(list(columns), axis=1)
    measured = [feature for feature in features if feature.kind == "number"]
    numbers = _numbers(given[[one.name for one in measured if one.name in columns]])
    numbers = numbers.reindex(
        columns=[one.name for one in measured], fill_value=0.0 if absent == "zero" else np.nan
    )
    labels, unseen = {}, {}
    for feature in features:
        if feature.kind == "category":
            column = given.get(feature.name, pd.Series(None, frame.index, object))
            labels[feature.name] = known = _as_trained(column, feature.categories)
            unseen[feature.name] = known.notna() & ~known.isin(feature.categories)

    # Models see single precision, and a large table's ranges were measured in it.
    low, high = (
        np.array([getattr(one, end) for one in measured], dtype=np.float32)
        for end in ("minimum", "maximum")
    )
    seen = numbers.astype(np.float32)
    values = pd.concat([numbers, pd.DataFrame(labels, frame.index)], axis=1)[names]
    outside, unseen_mask = (
        mask.reindex(columns=names, fill_value=False)
        for mask in ((seen < low) | (seen > high), pd.DataFrame(unseen, frame.index))
    )
    return Inputs(features, columns, absent, values, values.isna(), outside, unseen_mask)


def _numbers(frame: pd.DataFrame) -> pd.DataFrame:
    if any(dtype.kind not in "fiub" for dtype in frame.dtypes):
        frame = tidy_frame(frame, numeric=list(frame.columns)).set_axis(frame.columns, axis=1)
    return as_features(frame)[0]


def _as_trained(column: pd.Series, categories: list[str]) -> pd.Series:
    """Spell each label as training did: `Male ` is `male`, and `1.0` is `1`."""
    spelling = {_key(category): category for category in categories}
    codes, labels = pd.factorize(column)
    known = [
        label if label in categories else spelling.get(_key(label), str(label).strip() or None)
        for label in labels.tolist()
    ]
    return pd.Series(np.array([*known, None], dtype=object)[codes], column.index, object)


def _key(label: object) -> str:
    try:
        return label_key(float(str(label)))
    except ValueError:
        return label_key(label)

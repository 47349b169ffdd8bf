"""Read a new table as the training table was read: its codes, decimal mark and spellings."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing
from crosscohort.saved.features import Feature
from crosscohort.saved.manifest import Manifest
from crosscohort.tables.abundance import taxon_columns
from crosscohort.tables.build import as_features
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.expressions import value_key
from crosscohort.tables.formats.grid import ROW_NAMES, Form
from crosscohort.tables.frames import read_frame, tidy_frame
from crosscohort.tables.joining import join_features, open_features
from crosscohort.tables.labels import match_columns
from crosscohort.tables.lineages import fractions, other_ranks
from crosscohort.tables.row_ids import id_columns


def read_file(
    path: Path,
    manifest: Manifest,
    form: Form,
    id_column: str | None,
    own: Conversion,
    **limits: int,
) -> pd.DataFrame:
    """A column with codes that the others lack may come back as text, for `as_in_training`."""
    shared = manifest.shared_sentinels
    changing = match_columns(manifest.names("number"), [*own.rename, *own.recode])
    numeric = [
        one.name
        for one in manifest.features
        if one.kind == "number" and {*one.sentinels} <= {*shared} and one.name not in changing
    ]
    text = {name for name in (id_column, manifest.cohort_column) if name}
    text |= own.old_names(text) | manifest.conversion.old_names(text)
    read = partial(
        read_frame, path, categorical=manifest.names("category"), numeric=numeric, refuse=False
    )
    form = form.replace(sentinels=[*form.sentinels, *shared])
    frame = _by_best_mark(partial(read, text=text, **limits), form, manifest)
    names = [*(one.name for one in manifest.features), *manifest.conversion.rename, *own.rename]
    others = match_columns([*names, *manifest.outcome_columns], frame.columns).values()
    # An id that nobody named has lost its leading zeros by now.
    if numbered := set(frame[id_columns(frame, [id_column], others)].select_dtypes("number")):
        frame = _by_best_mark(partial(read, text=text | numbered, **limits), form, manifest)
    if id_column and not match_columns([id_column], frame.columns):
        frame = frame.rename(columns={ROW_NAMES: id_column})
    return frame


def with_features(
    sheet: pd.DataFrame, path: Path, form: Form, manifest: Manifest, id_column: str | None
) -> pd.DataFrame:
    """The rows of a table that a second file has features for, with those features."""
    column = next(iter(id_columns(sheet, [id_column], sheet.columns)), None)
    form = form.replace(sentinels=[*form.sentinels, *manifest.shared_sentinels])
    grid, known = open_features(path, sheet, column, form), manifest.names("number")
    features = join_features(grid, path.name, sheet, form, column=column, known=known).frame
    notes = [*sheet.attrs["notes"], *features.attrs["notes"]]
    if lost := len(sheet) - len(features):
        notes.append(f"Rows left out because {path.name} lacks them: {lost:,}.")
    frame = sheet.join(
        features[features.columns.difference(sheet.columns, sort=False)], how="inner"
    )
    frame.attrs = {"notes": notes}
    return frame


def in_trained_scale(frame: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """A reader gave the model fractions, where a tool's own file has counts or percentages."""
    trained = [one for one in manifest.features if one.abundance and one.name in frame.columns]
    # Rare taxa may be below 1 in any unit, so their medians must add up to a fraction too.
    is_fraction = all((one.maximum or 0) <= 1.5 for one in manifest.features if one.abundance)
    if not (trained and is_fraction and sum(one.median or 0 for one in trained) <= 1.1):
        return frame
    own = frame[[one.name for one in trained]].select_dtypes("number")
    if not own.sum(axis=1).median() > 1.5:
        return frame
    others = {one.name for one in manifest.features if not one.abundance}
    taxa = frame[list({*own.columns, *taxon_columns(frame)} - others)].sort_index(axis=1)
    taxa = taxa.drop(columns=list(set(other_ranks(taxa, taxa.columns)[0]) - set(own.columns)))
    scaled = pd.concat([frame.drop(columns=taxa.columns), fractions(taxa)], axis=1)
    note = "Taxa were scaled to sum to 1, as they did in training."
    scaled.attrs = frame.attrs | {"notes": [*frame.attrs.get("notes", ()), note]}
    return scaled


def as_in_training(
    given: pd.DataFrame, manifest: Manifest, sentinels: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """Floats and labels, from columns that bear the features' names; and what was assumed.

    The last result says why a column is not numbers. Such a column comes back empty.
    """
    groups: dict[tuple[str, bool, tuple[str, ...]], list[Feature]] = defaultdict(list)
    dtypes = given.dtypes.to_dict()
    numbers = given[[name for name, dtype in dtypes.items() if dtype.kind in "fiub"]]
    finite = set(numbers.columns[~np.isinf(numbers.to_numpy(float, na_value=0)).any(axis=0)])
    for feature in manifest.features:
        if feature.name in dtypes:
            is_typed = feature.kind == "number" and feature.name in finite
            groups[feature.kind, is_typed, tuple(feature.sentinels)].append(feature)
    parts, notes = [], []
    problems: dict[str, str] = {}
    for (kind, is_typed, trained), features in groups.items():
        names, codes = [one.name for one in features], (*trained, *sentinels)
        part = given[names]
        if not is_typed:
            role: dict[str, Any] = {"numeric" if kind == "number" else "categorical": names}
            tidy = partial(tidy_frame, part, refuse=False, **role)
            part = _by_best_mark(tidy, Form(sentinels=codes), manifest)
            notes += part.attrs["notes"]
            unread = part.attrs["problems"]
            problems |= unread
            part = part.assign(**dict.fromkeys(unread, np.nan)).set_axis(names, axis=1)
        elif (coded := part.isin(_as_numbers(codes))).any(axis=None):
            notes.append(
                f"Sentinel codes became missing values in {listing(part.columns[coded.any()])}."
            )
            part = part.mask(coded)
        part.attrs = {}
        if kind == "number":
            parts.append(as_features(part)[0])
        else:
            parts += [spelt_as_trained(part[one.name], one.categories) for one in features]
    return pd.concat(parts, axis=1), notes, problems


def without_codes(column: pd.Series, sentinels: Iterable[str]) -> pd.Series:
    codes = set(map(value_key, sentinels))
    return column.mask(column.map(value_key).isin(codes)) if codes else column


def outside_range(numbers: pd.DataFrame, features: Sequence[Feature]) -> pd.DataFrame:
    """`numbers` has a column for each of `features`, in their order."""
    # Models see single precision, and a large table's ranges were measured in it.
    low = np.array([one.minimum for one in features], dtype=np.float32)
    high = np.array([one.maximum for one in features], dtype=np.float32)
    seen = numbers.astype(np.float32)
    return (seen < low) | (seen > high)


def _by_best_mark(
    read: Callable[..., pd.DataFrame], form: Form, manifest: Manifest
) -> pd.DataFrame:
    """Use training's decimal mark, unless another reads more columns or fits the ranges better."""
    if form.decimal or not manifest.decimal:
        return read(form=form)

    def merit(frame: pd.DataFrame) -> tuple[int, int]:
        numbers = frame.select_dtypes("number")
        columns = match_columns(manifest.names("number"), numbers.columns)
        features = [one for one in manifest.features if one.name in columns]
        outside = outside_range(numbers[list(columns.values())], features)
        return numbers.shape[1], -outside.to_numpy().sum()

    readings, errors = [], []
    for mark in dict.fromkeys([manifest.decimal, ".", ",", None]):
        try:
            readings.append(read(form=form.replace(decimal=mark)))
        except UserError as error:
            errors.append(error)
        readings = sorted(readings, key=merit, reverse=True)[:1]
    if not readings:
        raise errors[-1]
    return readings[0]


def _as_numbers(codes: Sequence[str]) -> list[float]:
    return pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce").dropna().tolist()


def spelt_as_trained(column: pd.Series, categories: list[str]) -> pd.Series:
    """`Male ` is `male`, and `1.0` is `1`, unless that could be either of two levels."""
    alike = defaultdict(list)
    for category in categories:
        alike[value_key(category)].append(category)
    spelling = {key: levels[0] for key, levels in alike.items() if len(levels) == 1}
    codes, labels = pd.factorize(column)
    known = [
        label if label in categories else spelling.get(value_key(label), str(label).strip() or None)
        for label in labels.tolist()
    ]
    values = np.array([*known, None], dtype=object)[codes]
    return pd.Series(values, column.index, object, column.name)

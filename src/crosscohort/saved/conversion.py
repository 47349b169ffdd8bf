"""A new table's way to a model's predictors: the user's conversion, and then training's own."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from crosscohort.saved.manifest import Manifest
from crosscohort.saved.reading import spelt_as_trained
from crosscohort.tables import privacy
from crosscohort.tables.conversion import Conversion, as_number, recoded
from crosscohort.tables.expressions import Expression, value_key, value_keys
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.labels import match_columns
from crosscohort.tables.table import Table


def like_training(
    frame: pd.DataFrame, manifest: Manifest, own: Conversion, sentinels: Collection[str]
) -> pd.DataFrame:
    """The table after the user's conversion, with the names that training gave its columns."""
    notes, problems = frame.attrs.get("notes", ()), frame.attrs.get("problems", {})
    table = Conversion(rename=own.rename).apply(Table(frame))
    used = [name for text in own.derive.values() for name in Expression(text).columns]
    if used := list(match_columns(used, table.frame.columns).values()):
        # A missing-value code would not be recognised once it had been multiplied.
        form = Form(sentinels=(*sentinels, *manifest.shared_sentinels))
        typed = tidy_frame(table.frame[used], numeric=(), form=form)
        columns = dict(zip(used, (column for _, column in typed.items()), strict=True))
        table = Table(table.frame.assign(**columns)).note(*table.notes, *typed.attrs["notes"])
    table = own.replace(rename={}).apply(table)
    made = match_columns(manifest.conversion.rename.values(), [*own.rename.values(), *own.derive])
    names = {
        column: new
        for old, column in match_columns(manifest.conversion.rename, table.frame.columns).items()
        if (new := manifest.conversion.rename[old]) not in made
    }
    frame = table.frame
    displaced = set(match_columns(names.values(), frame.columns).values()) - set(names)
    frame = frame.drop(columns=list(displaced)).rename(columns=names)
    frame = frame.loc[:, ~frame.columns.duplicated()] if names else frame
    # The reader's messages give a line of the file, but only while a column is as it was read.
    changed = match_columns(problems, [*own.rename, *own.recode, *own.derive])
    problems = {names.get(name, name): why for name, why in problems.items() if name not in changed}
    frame.attrs = {"notes": [*notes, *table.notes], "problems": problems}
    return frame


def replayed(values: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """The features after training's `recode` and `derive`."""
    if not manifest.converted:
        return values
    columns = dict(values.items())
    measured = {one.name for one in manifest.features if one.mostly_numbers}
    for name, codes in manifest.conversion.recode.items():
        columns[name] = recoded(columns[name], codes)
        if name in measured:
            marks = ",." if manifest.decimal == "," else ".,"
            columns[name] = columns[name].map(partial(as_number, marks=marks))
    for name, text in manifest.conversion.derive.items():
        formula = Expression(text)
        found = match_columns(formula.columns, columns)
        inputs = {one: columns[found[one]] for one in formula.columns}
        columns[name] = pd.Series(formula.evaluate(inputs, len(values)), values.index)
    typed = {
        one.name: spelt_as_trained(columns[one.name], one.categories)
        if one.kind == "category"
        else pd.to_numeric(columns[one.name], errors="coerce").astype(float)
        for one in manifest.converted
    }
    return values.assign(**typed)


def names_rare_values(steps: Conversion, frame: pd.DataFrame, people: np.ndarray) -> bool:
    """Whether a step spells out a value that some people hold, but fewer than five."""
    for name, levels in steps.levels():
        column = value_keys(frame[match_columns([name], frame.columns)[name]])
        held = privacy.people_per_level(column, people)
        if (held[held.index.isin(list(map(value_key, levels)))] < privacy.FEWEST_PEOPLE).any():
            return True
    return False

"""A file of features beside a sheet of samples. Where the ids are decides its orientation."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from crosscohort.errors import UserError, unknown
from crosscohort.tables.formats.grid import Form, Grid, Wanted, is_row_number, texts
from crosscohort.tables.formats.orientation import is_wordy, transposed
from crosscohort.tables.frames import about_file, read_grid, tidy_frame, typed
from crosscohort.tables.labels import label_text, match_columns
from crosscohort.tables.matching import Match, find_samples

HEADER = "header"
_ID_COLUMNS = 4


class Features(NamedTuple):
    frame: pd.DataFrame
    """A row for each of the sheet's that has a match, with the sheet's index. Ids are not in it."""
    match: Match
    unmatched: int
    """The file's samples that the sheet lacks."""
    lineages: dict[str, str]


def open_features(
    path: Path, sheet: pd.DataFrame, column: str | None, form: Form, skip: Path | None = None
) -> Grid:
    """Among several sheets or objects, the one with the samples' ids, and not the sheet again."""
    ids = sheet[column or sheet.columns[0]].head(100).dropna()
    names = [*map(label_text, ids), *filter(None, [column])]
    return read_grid(path, form, Wanted(names, sheet.columns[1:50]), skip=skip)


def join_features(
    grid: Grid,
    source: str,
    sheet: pd.DataFrame,
    form: Form,
    *,
    column: str | None = None,
    own_column: str | None = None,
    text: Collection[str] = (),
    known: Collection[str] = (),
    option: str = "`id` (--id)",
) -> Features:
    """`column` and `own_column` hold the ids, in the sheet and in the file, if the user said so."""
    with about_file(source):
        # If the first column is a sample's, the features' names stand further right.
        if grid.names[0] in set(sheet[column or sheet.columns[0]]):
            grid.put_first(next((at for at, one in enumerate(grid.columns) if is_wordy(one)), 0))
        match = find_samples(sheet, _places(grid, form, column, own_column), column, option)
        if isinstance(match.place, int):
            grid.put_first(match.place)
            if counters := [
                at
                for at in range(1, min(_ID_COLUMNS, len(grid.names)))
                if is_row_number(grid.names[at], texts(grid.columns[at]))
            ]:
                grid.drop_columns(counters, "saved row numbers")
            rows = match.rows[match.rows >= 0]
        else:
            matched = match.rows[match.rows >= 0] + 1
            grid = transposed(replace(grid, about={}), set(matched.tolist()))
            rows = (grid.positions - 1).searchsorted(matched)
    unmatched, lineages = len(grid.positions) - len(rows), grid.lineages
    grid.keep_rows(rows)
    frame = typed(grid, source, form, text=text, numeric=(), ids=True, known=known)
    frame = frame.iloc[:, 1:].set_axis(sheet.index[match.rows >= 0])
    frame.attrs["notes"] += match.notes
    return Features(frame, match, unmatched, lineages)


def _places(
    grid: Grid, form: Form, column: str | None, own_column: str | None
) -> dict[Hashable, list[str]]:
    """Where the ids may be: the header, or a column by its position."""
    header: dict[Hashable, list[str]] = {HEADER: [name.strip() for name in grid.names[1:]]}
    if form.transpose:
        return header
    wanted = own_column or column
    if wanted and (name := match_columns([wanted], grid.names).get(wanted)):
        at = grid.names.index(name)
        return {at: texts(grid.columns[at])} | header
    if own_column:
        raise unknown("`id` column", own_column, grid.names)
    if len(grid.names) < 2:
        raise UserError("it needs a column of names, and then the values.")
    words = (at for at, cells in enumerate(grid.columns) if is_wordy(cells))
    places = [0, *islice(words, _ID_COLUMNS)]
    # Saved row numbers match any other file's, so they are ids only where nothing else can be.
    if is_row_number(grid.names[0], texts(grid.columns[0])):
        distinct = [
            at for at in (1, *places[1:]) if len(grid.columns[at].unique()) == len(grid.positions)
        ]
        places = distinct if set(distinct) & set(places) else [0, *distinct]
    columns = {at: texts(grid.columns[at]) for at in places}
    return {places[0]: columns[places[0]]} | header | columns


def with_first_typed(
    sheet: pd.DataFrame, match: Match, form: Form, text: Collection[str]
) -> pd.DataFrame:
    """The first column was kept as text in case it held the ids. Type it, if it did not."""
    if (first := sheet.columns[0]) in match.by.split(" + "):
        return sheet
    cells = Form(sentinels=form.sentinels, decimal=form.decimal)
    column = tidy_frame(sheet[[first]], text=[*text, *form.categorical], numeric=(), form=cells)
    return sheet.assign(**{first: column[first].array}) if first in column else sheet

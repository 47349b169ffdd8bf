"""A file of features beside a sheet of samples. Where the ids are decides its orientation."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from crosscohort.errors import UserError, unknown
from crosscohort.tables.formats.grid import Form, Grid, Wanted, is_number, is_row_number, texts
from crosscohort.tables.formats.orientation import transposed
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
        match = find_samples(sheet, _places(grid, form, column, own_column), column, option)
        if isinstance(match.place, int):
            order = [match.place, *(at for at in range(len(grid.names)) if at != match.place)]
            grid.names = [grid.names[at] for at in order]
            grid.columns = [grid.columns[at] for at in order]
            if counters := [
                at
                for at in range(1, min(_ID_COLUMNS, len(order)))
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
    columns = {at: texts(cells) for at, cells in enumerate(grid.columns[:_ID_COLUMNS])}
    # Saved row numbers match any other file's, so they are ids only where nothing else can be.
    is_numbered = is_row_number(grid.names[0], columns[0])
    first = 1 if is_numbered and len(set(columns[1])) == len(columns[1]) > 0 else 0
    if first and is_number(grid.columns[1]) and not all(map(str.isdecimal, columns[1])):
        first = 0
    words = {at: ids for at, ids in columns.items() if at and not is_number(grid.columns[at])}
    last = {0: columns[0]} if is_number(grid.columns[1]) else {}
    return {first: columns[first]} | header | words | last


def with_first_typed(
    sheet: pd.DataFrame, match: Match, form: Form, text: Collection[str]
) -> pd.DataFrame:
    """The first column was kept as text in case it held the ids. Type it, if it did not."""
    if (first := sheet.columns[0]) in match.by.split(" + "):
        return sheet
    cells = Form(sentinels=form.sentinels, decimal=form.decimal)
    column = tidy_frame(sheet[[first]], text=[*text, *form.categorical], numeric=(), form=cells)
    return sheet.assign(**{first: column[first].array}) if first in column else sheet

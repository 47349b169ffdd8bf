"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from crosscohort.errors import unknown
from crosscohort.tables.formats.grid import (
    Form,
    Grid,
    Wanted,
    check_bytes,
    check_size,
    choose_table,
    find_header,
    header_notes,
    unreadable,
)
from crosscohort.tables.labels import label_text

MOST_CELLS = 50_000_000
_HEAD_ROWS = 200
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def read(path: Path, form: Form, wanted: Wanted, most_cells: int) -> Grid:
    most_cells = min(most_cells, MOST_CELLS)
    with unreadable("it is not a readable workbook; if it is text, name it .csv or .tsv"):
        _check_archive(path, most_cells)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet = _choose_sheet(book, form.sheet, wanted, path.suffix.lower() != ".ods")
            notes = [f"Read the sheet {sheet.name!r}."] if len(book.sheet_names) > 1 else []
        check_size(sheet.height, sheet.width, most_cells)
        rows = sheet.to_python(skip_empty_area=False)
    head = _as_words(rows[:_HEAD_ROWS])
    header = find_header(head)
    notes += header_notes(head, header, "row")
    # A cell merged down a column, such as a cohort's name, belongs to each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            if top < header <= bottom:
                head[header][left] = head[top][left]
            elif top > header:
                for row in islice(rows, top + 1, bottom + 1):
                    row[left] = rows[top][left]
    columns = [_column(cells) for cells in zip(*rows[header + 1 :], strict=True)]
    return Grid(head[header], columns, np.arange(header + 1, len(rows)) + 1, "row", notes)


def _check_archive(path: Path, most_cells: int) -> None:
    """Refuse a workbook from its index, since opening a sheet allocates its whole extent."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()) // 4, most_cells)
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = name.startswith("xl/worksheets/") and _EXTENT.search(member.read(4096))
            if extent:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(extent[1][::-1]))
                check_size(int(extent[2]), width, most_cells)


def _choose_sheet(
    book: CalamineWorkbook, name: str | None, wanted: Wanted, merges: bool
) -> CalamineSheet:
    """The named sheet, or the one table that has the most of the wanted columns."""
    if name is not None:
        if name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names)
        return book.get_sheet_by_name(name, load_merged_cells=merges)
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [
        book.get_sheet_by_name(name, load_merged_cells=merges)
        for name in visible or book.sheet_names
    ]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets[:1]
    names = {sheet.name: _names(sheet) for sheet in tables}
    chosen = choose_table(names, None, wanted, "sheets")
    return next(sheet for sheet in tables if sheet.name == chosen)


def _names(sheet: CalamineSheet) -> Iterator[str]:
    """Those in the header and in the first column."""
    head = _as_words(sheet.to_python(nrows=_HEAD_ROWS))
    yield from head[find_header(head)]
    yield from (row[0] for row in head)


def _as_words(rows: list[list[Any]]) -> list[list[str]]:
    return [list(map(label_text, row)) for row in rows]


def _column(cells: Sequence[Any]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    if set(map(type, values)) <= {float, int, type(None)}:
        return pa.array(values, pa.float64())
    return pa.array(map(label_text, cells), pa.string())

"""A table's cells before they have types, and the repairs that every format shares."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.errors import UserError, listing
from crosscohort.settings import Settings

MOST_CELLS = 500_000_000
MOST_COLUMNS = 1_000_000
BYTES_PER_CELL = 16
ROW_NAMES = "row_names"
"""The name given to a first column that has none, as R and pandas write it."""

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+<>]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)

Cells: TypeAlias = pa.Array | pa.ChunkedArray


class SheetForm(Settings):
    """How to read a table or a sample sheet, where the file itself leaves doubt."""

    sheet: str | None = None
    """The sheet of a workbook. By default, the one that holds the table."""
    encoding: str | None = None
    """The encoding of a file that is not UTF-8, such as `cp1252` or `utf-16`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default, the one that the numbers show."""
    sentinels: tuple[str, ...] = ()
    """Numbers or words that stand for a missing value, such as `[-1, -3, unknown]`."""
    categorical: tuple[str, ...] = ()
    """Columns that hold categories, even where these are written as numbers."""

    @property
    def form(self) -> "Form":
        return Form.parse(self.model_dump(include=set(SheetForm.model_fields)))


class Form(SheetForm):
    transpose: bool = False
    """The file has a row per feature and a column per sample."""


@dataclass
class Grid:
    names: list[str]
    columns: list[Cells]
    positions: np.ndarray
    """Where each row sits in the file, counted from 1."""
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    semicolons: bool = False
    """The fields were parted by semicolons, so a point may not be the decimal mark."""

    def place(self, row: int) -> str:
        return f"{self.unit} {self.positions[row]}"

    def drop_rows(self, rows: np.ndarray, what: str) -> None:
        if not len(rows):
            return
        self.notes.append(f"Skipped {what}: {len(rows):,}, from {self.place(rows[0])}.")
        kept = np.delete(np.arange(len(self.positions)), rows)
        self.positions, indices = self.positions[kept], pa.array(kept)
        for number, cells in enumerate(self.columns):
            self.columns[number] = (
                cells[: len(kept)] if rows[0] == len(kept) else cells.take(indices)
            )


def check_size(rows: int, columns: int, most_cells: int) -> None:
    if columns > MOST_COLUMNS:
        raise UserError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if rows * columns > most_cells:
        raise UserError(
            f"it has {rows:,} rows or more of {columns:,} columns, "
            f"and the limit is {most_cells:,} cells."
        )


def check_bytes(size: int, most_cells: int) -> None:
    if size > (limit := most_cells * BYTES_PER_CELL):
        raise UserError(f"it is larger than the limit of {limit / 1e6:,.0f} MB, once unpacked.")


def clean_text(text: str) -> str:
    """One form for accents and spaces, without the mark that `write_frame` puts on a formula."""
    text = " ".join(unicodedata.normalize("NFC", text).strip("\0\ufeff\u200b").split())
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The index of the row of column names, below any titles, comments and group headings."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise UserError("it is empty.")
    fullest = max(filled)
    header, *below = (number for number, count in enumerate(filled) if count > fullest / 2)
    for at, following in enumerate(below):
        first, *rest = rows[header]
        has_gaps = sum(bool(cell.strip()) for cell in rest) + 1 < filled[following]
        later = [rows[number] for number in below[at + 1 : at + 20]]
        doubtful = has_gaps or first.startswith("#") or filled[header] <= 2 < filled[following]
        if not (doubtful and _are_names(rows[following], later)):
            break
        header = following
    return header


def _are_names(row: Sequence[str], later: Sequence[Sequence[str]]) -> bool:
    """Names are words that do not come again in their column."""
    return (
        bool(later)
        and not any(_NUMBER.fullmatch(cell.strip()) for cell in row)
        and not any(a == b != "" for other in later for a, b in zip(row, other, strict=False))
    )


def header_notes(rows: Sequence[Sequence[str]], header: int, unit: str) -> list[str]:
    above = any(cell.strip() for row in rows[:header] for cell in row)
    return (
        [f"Column names are from {unit} {header + 1}; what is above was skipped."] if above else []
    )


def from_frame(frame: pd.DataFrame) -> Grid:
    columns = []
    for _, values in frame.items():
        held = getattr(values.dtype, "categories", values).dtype
        if isinstance(held, pd.IntervalDtype | pd.PeriodDtype):
            values = values.astype("string")
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, TypeError, OverflowError):  # numbers among words
            columns.append(pa.array(values.astype("string"), from_pandas=True))
    return Grid(list(map(str, frame.columns)), columns, np.arange(1, len(frame) + 1))


def is_number(cells: Cells) -> bool:
    return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))


def as_text(cells: Cells) -> Cells:
    """Any column as trimmed text; the number 7.0 becomes `7`."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_floating(cells.type):
        cells = whole(pc.if_else(pc.is_nan(cells), None, cells))
    if pa.types.is_nested(cells.type):
        cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()])
    return pc.utf8_trim_whitespace(cells.cast(pa.string()))


def whole(numbers: Cells) -> Cells:
    """Integers, if that loses nothing."""
    try:
        return numbers.cast(pa.int64())
    except pa.ArrowInvalid:
        return numbers


def flags(mask: Cells) -> np.ndarray:
    return np.asarray(mask.fill_null(False), dtype=bool)


def _blank(cells: Cells, also: Sequence[str] = ()) -> np.ndarray:
    if is_number(cells):
        return flags(pc.is_null(cells, nan_is_null=True))
    return flags(pc.is_in(as_text(cells), pa.array([None, "", *also], pa.string())))


def drop_other_rows(grid: Grid) -> None:
    """Drop the rows that are not samples: empty ones, a repeated header, a last row of totals."""
    empty = np.ones(len(grid.positions), dtype=bool)
    for cells in grid.columns:
        if not (empty := empty & _blank(cells, ["-"])).any():
            break
    grid.drop_rows(np.flatnonzero(empty), "empty rows")
    if not len(grid.positions):
        raise UserError("it has column names but no rows.")

    repeated = np.full(len(grid.positions), not any(map(is_number, grid.columns)))
    for name, cells in zip(grid.names, grid.columns, strict=True):
        if repeated.any():
            repeated &= flags(pc.equal(as_text(cells), name.strip()))
    grid.drop_rows(np.flatnonzero(repeated), "repeats of the header")

    # Only a row's first entry marks it as totals: further in, "Total" may be a category.
    first = next((cells for cells in grid.columns if not _blank(cells[-1:]).all()), None)
    if first is not None and len(first) > 1 and _SUMMARY.fullmatch(str(first[-1]).strip()):
        is_label = flags(pc.equal(as_text(first), str(first[-1]).strip()))
        if is_label.sum() == 1:
            grid.drop_rows(np.flatnonzero(is_label), "rows of totals")


def name_columns(grid: Grid) -> None:
    """Give every column a name of its own, dropping only empty nameless ones and exact copies."""
    kept: dict[str, Cells] = {}
    names, copies = [clean_text(name) for name in grid.names], []
    for number, (name, cells) in enumerate(zip(names, grid.columns, strict=True), 1):
        if not name:
            if _blank(cells).all():
                continue
            name = f"unnamed_{number}" if kept or ROW_NAMES in names else ROW_NAMES
            grid.notes.append(f"Column {number} has no name, and is called {name!r} here.")
        if name not in kept:
            kept[name] = cells
        elif kept[name].equals(cells):
            copies.append(name)
        else:
            twice = [name for name, count in Counter(names).items() if name and count > 1]
            raise UserError(
                f"different columns share a name: {listing(twice)}. Give each a name of its own."
            )
    if copies:
        grid.notes.append(f"Dropped exact copies of columns of the same name: {listing(copies)}.")
    grid.names, grid.columns = list(kept), list(kept.values())


def transposed(grid: Grid) -> Grid:
    """Turn features in rows into features in columns; the old header becomes `row_names`."""
    labels, *samples = grid.columns
    if not samples:
        raise UserError("`transpose` needs a column of feature names, then a column per sample.")
    rows, columns = len(samples), len(labels)
    check_size(rows, columns, MOST_CELLS)
    if all(map(is_number, samples)):
        matrix = np.empty((columns, rows))
        for number, cells in enumerate(samples):
            matrix[:, number] = np.asarray(cells)
        flat = pa.array(matrix.ravel(), from_pandas=True)
    else:
        stacked = pa.concat_arrays([combined(as_text(c).cast(pa.large_string())) for c in samples])
        flat = stacked.take(np.arange(rows * columns).reshape(rows, columns).T.ravel())
    return Grid(
        [ROW_NAMES, *as_text(labels).fill_null("").to_pylist()],
        [
            pa.array(grid.names[1:]),
            *(flat.slice(start, rows) for start in range(0, len(flat), rows)),
        ],
        np.arange(2, rows + 2),
        "column",
        grid.notes,
        grid.semicolons,
    )


def combined(cells: Cells) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells

"""A table's cells before they have types, and the repairs that every format shares."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.errors import UserError, listing, unknown
from crosscohort.settings import Settings
from crosscohort.tables.labels import match_columns
from crosscohort.tables.lineages import Rank

MOST_CELLS = 500_000_000
MOST_COLUMNS = 1_000_000
BYTES_PER_CELL = 16
ROW_NAMES = "row_names"
"""The name given to a first column that has none, as R and pandas write it."""

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_ROW_NUMBER_NAME = re.compile(rf"|{ROW_NAMES}|Unnamed: 0|X|\.\.\.1|index")
NUMBER = re.compile(r"[-+<>]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
QIIME_ID = re.compile(r"(?i:(sample|feature)[- ]?id|id)|#(Sample|OTU) ?ID|sample_name")

Cells: TypeAlias = pa.Array | pa.ChunkedArray


class SheetForm(Settings):
    """How to read a file's cells, where the file itself leaves doubt."""

    sheet: str | None = None
    """The sheet of a workbook, or the object in an R file. By default, the one with the table."""
    encoding: str | None = None
    """The encoding of text that is not UTF-8, UTF-16 or Windows-1252, such as `cp1250`."""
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
    """How to read a file, where the file itself leaves doubt."""

    transpose: bool = False
    """The file has a column per sample. By default, this follows from where the names are."""
    rank: Rank | None = None
    """Sum the taxa to this rank, as fractions of each sample."""


class Wanted(NamedTuple):
    """Names by which a file's table is told from its other sheets or objects."""

    names: Collection[str] = ()
    unwanted: Collection[str] = ()


@dataclass
class Grid:
    names: list[str]
    columns: list[Cells]
    positions: np.ndarray
    """Where each row sits in the file, counted from 1."""
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    skipped: list[str] = field(default_factory=list)
    """Columns that held a tool's bookkeeping."""
    about: dict[str, pa.Array] = field(default_factory=dict)
    """What the file says of each column after the first, if these are samples."""
    lineages: dict[str, str] = field(default_factory=dict)
    """The lineage of each column that is a taxon, if its name is not one."""
    database: str = ""

    def place(self, row: int) -> str:
        return f"{self.unit} {self.positions[row]}"

    def drop_rows(self, rows: np.ndarray, what: str) -> None:
        if not len(rows):
            return
        self.notes.append(f"Skipped {what}: {len(rows):,}, from {self.place(rows[0])}.")
        self.keep_rows(np.delete(np.arange(len(self.positions)), rows))

    def keep_rows(self, rows: np.ndarray) -> None:
        is_start, indices = np.array_equal(rows, np.arange(len(rows))), pa.array(rows)
        self.positions = self.positions[rows]
        for number, cells in enumerate(self.columns):
            self.columns[number] = cells[: len(rows)] if is_start else cells.take(indices)

    def put_first(self, column: int) -> None:
        self.names.insert(0, self.names.pop(column))
        self.columns.insert(0, self.columns.pop(column))

    def drop_columns(self, columns: list[int], what: str) -> None:
        names = [self.names[at] or ROW_NAMES for at in columns]
        self.notes.append(f"Skipped {what}: {listing(names)}.")
        self.skipped += names
        for at in sorted(columns, reverse=True):
            del self.names[at], self.columns[at]


@contextmanager
def unreadable(problem: str) -> Iterator[None]:
    """Around a library's parser, which may meet a damaged file with any exception at all."""
    try:
        yield
    except UserError:
        raise
    except BaseException as error:
        # A panic in Rust is not an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise UserError(f"{problem} ({error!s:.200}).") from None


def choose_table(
    tables: Mapping[str, Iterable[str]], name: str | None, wanted: Wanted, kind: str
) -> str:
    """The one that is named, or else the one whose names hold the most of those wanted."""
    if name is not None:
        if name not in tables:
            raise unknown("sheet", name, tables)
        return name
    if len(tables) == 1:
        return next(iter(tables))
    scores = {}
    for table, held in tables.items():
        held = set(held)
        is_other = len(wanted.unwanted) > 0 and held.issuperset(wanted.unwanted)
        scores[table] = -1 if is_other else len(match_columns(wanted.names, held))
    best = [table for table, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise UserError(
            f"several {kind} hold a table: {listing(best)}. Set `sheet` to one of them "
            "(--sheet, or --features-sheet for a file of features)."
        )
    return best[0]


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
        if first.startswith("#") and QIIME_ID.fullmatch(first):
            break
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
        and not row[0].startswith("#q2:")
        and not any(NUMBER.fullmatch(cell.strip()) for cell in row)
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


def texts(cells: Cells) -> list[str]:
    return as_text(cells).fill_null("").to_pylist()


def is_row_number(name: str, values: Sequence[str]) -> bool:
    """As R and pandas save them, perhaps after some rows were dropped."""
    if not (_ROW_NUMBER_NAME.fullmatch(name) and all(map(str.isdecimal, values))):
        return False
    return all(len(one) <= len(str(10 * len(values))) and one == str(int(one)) for one in values)


def whole(numbers: Cells) -> Cells:
    """Integers, if that loses nothing."""
    if len(numbers) and (numbers[0].as_py() or 0) % 1:
        return numbers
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


def numbered(names: Sequence[str]) -> list[str]:
    """The second `Date` becomes `Date (2)`."""
    taken, counts, unique = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name} ({counts[name]})" in taken:
            counts[name] += 1
        unique.append(f"{name} ({counts[name]})" if counts[name] > 1 and name else name)
    return unique


def name_columns(grid: Grid) -> list[str]:
    """Give every column a name of its own, and return the names that several columns had."""
    first: dict[str, Cells] = {}
    names: list[str] = []
    columns, copies, repeated = [], [], []
    cleaned = [clean_text(name) for name in grid.names]
    for number, (name, cells) in enumerate(zip(cleaned, grid.columns, strict=True), 1):
        if not name:
            if _blank(cells).all():
                continue
            name = f"unnamed_{number}" if names or ROW_NAMES in cleaned else ROW_NAMES
            grid.notes.append(f"Column {number} has no name, and is called {name!r} here.")
        if name in first and combined(first[name]).equals(combined(cells)):
            copies.append(name)
            continue
        repeated += [name] if name in first else []
        first.setdefault(name, cells)
        names.append(name)
        columns.append(cells)
    if copies:
        grid.notes.append(f"Dropped exact copies of columns of the same name: {listing(copies)}.")
    if repeated := list(dict.fromkeys(repeated)):
        grid.notes.append(f"Different columns with one name were numbered: {listing(repeated)}.")
    grid.names, grid.columns = numbered(names), columns
    return repeated


def combined(cells: Cells) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells

"""Text tables: CSV, TSV and their kin, plain or compressed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import (
    Form,
    Grid,
    check_bytes,
    check_size,
    clean_text,
    find_header,
    flags,
    header_notes,
)
from crosscohort.tables.labels import match_columns

_HEAD_LINES, _HEAD_CHARACTERS = 500, 500_000
_SEPARATORS = "\t;|,"  # a tie goes to the one least likely to be inside a cell
_MISSING = ["", "NA", "NaN", "nan"]
# No leading zero and at most 15 digits: anything else may be a code.
_PLAIN = r"(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d+)?|NA|NaN|nan|)"
_PLAIN_COLUMN = re.compile(rf"(?:{_PLAIN}\n)*+")
_COMMA_NUMBER = re.compile(r"\s*-?[\d.]+,\d+\s*")
_NOT_A_ROW = re.compile(r"[\s,;|\x1a]*|#.*|```")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    lines_above: int
    """Lines before the first row of data."""
    sample: list[list[str]]
    notes: list[str]


def read(path: Path, form: Form, text: Collection[str], most_cells: int) -> Grid:
    encoding = form.encoding or "utf-8-sig"
    line_count = _count_lines(path, most_cells)
    try:
        head = _head(path, encoding)
        layout = _layout(head)
        check_size(line_count - layout.lines_above, len(layout.names), most_cells)
        grid = _read_body(path, layout, form, text, max(map(len, head)))
    except LookupError:
        raise UserError(f"{encoding!r} is not an encoding; try cp1252 or utf-16.") from None
    except (UnicodeError, pa.ArrowInvalid) as error:
        if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
            raise
        raise UserError(
            f"it is not {form.encoding or 'UTF-8'} text. Save it as 'CSV UTF-8', or set `encoding` "
            "(cp1252 for Excel's plain CSV in western Europe, utf-16 for its Unicode text)."
        ) from None
    _mend_quotes(grid, layout.separator, padded=f'{layout.separator} "' in "".join(head))
    return grid


def layout_of(path: Path, encoding: str = "utf-8-sig") -> Layout:
    """The separator and header of a file, for a caller that streams its body."""
    return _layout(_head(path, encoding))


def _count_lines(path: Path, most_cells: int) -> int:
    """Count lines without holding the file, stopping as soon as it is too large."""
    lines = size = 0
    with pa.input_stream(path) as stream:
        while block := stream.read_buffer(1 << 20):
            check_bytes(size := size + len(block), most_cells)
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    return lines


def _head(path: Path, encoding: str) -> list[str]:
    lines, size = [], 0
    with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as stream:
        for line in islice(stream, _HEAD_LINES):
            lines.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(lines) > 5:
                break
    if lines and "\0" in lines[0]:
        raise UnicodeError
    return lines


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Each record's fields, and the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # one enormous field, so the wrong separator
        return [], []
    return rows, ends


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _separator(lines: list[str]) -> str:
    """The separator that gives the most lines, header included, about the same width."""
    if lines and (hint := re.fullmatch(r'"?sep=([\t -~])"?\s*', lines[0])):
        return hint[1]

    def fit(separator: str) -> int:
        rows, _ = _split(lines, separator)
        width = _usual_width(rows)
        return sum(len(row) > 1 and abs(len(row) - width) <= 1 for row in rows)

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    filled = sum(bool(line.strip()) for line in lines)
    if not fits[best] and lines and re.match(r'[^"]*\S {2,}\S', lines[0]):
        raise UserError("its columns are lined up with spaces. Part them with tabs or commas.")
    # R's write.table parts fields by spaces.
    return " " if fits[best] < filled == fit(" ") and fits[best] <= filled / 2 else best


def _layout(lines: list[str]) -> Layout:
    separator = _separator(lines)
    rows, ends = _split(lines, separator)
    if lines and not rows:
        raise UserError("a quote is never closed, or it is not a table.")
    header = find_header(rows)
    notes = header_notes(rows, header, "line")
    names = rows[header]
    body = [row for row in rows[header + 1 :] if any(cell.strip() for cell in row)]
    if not body:
        raise UserError("it has column names but no rows.")
    width = _usual_width(body)
    sample = [row for row in body if len(row) == width]
    while len(names) > width and not names[-1].strip():
        names = names[:-1]
    if width == len(names) + 1 and _has_row_names(sample):
        names = ["", *names]
        notes.append("The header is one name short, so the first column was read as row names.")
    elif not any(cell.strip() for row in sample for cell in row[len(names) :]):
        names = names + [""] * (width - len(names))
    return Layout(separator, names, ends[header], sample, notes)


def _has_row_names(sample: list[list[str]]) -> bool:
    """R's row names are all different, and a stray separator at the line's end adds no value."""
    return len({row[0] for row in sample}) == len(sample) and any(row[-1] for row in sample)


def _read_body(path: Path, layout: Layout, form: Form, text: Collection[str], longest: int) -> Grid:
    width = len(layout.names)
    skipped: list[arrow_csv.InvalidRow] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def skip_or_stop(row: arrow_csv.InvalidRow) -> str:
        harmless = _NOT_A_ROW.fullmatch(row.text.strip())
        (skipped if harmless else ragged).append(row)
        return "skip" if harmless else "error"

    def parse(numeric: Collection[int], carefully: bool) -> pa.Table:
        types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(width)}
        return arrow_csv.read_csv(
            path,
            arrow_csv.ReadOptions(
                use_threads=not carefully,  # one thread knows the line numbers
                # Each block costs time and memory per column, so a wide table needs large ones.
                block_size=max(1 << 20, min(width << 10, 1 << 26), 8 * longest),
                skip_rows=layout.lines_above,
                column_names=list(types),
                encoding=form.encoding or "utf8",
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_or_stop if carefully else None,
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=_MISSING),
        )

    try:
        table = parse(_plain_columns(layout, form, text), carefully=False)
    except pa.ArrowInvalid:
        try:
            table = parse((), carefully=True)
        except pa.ArrowInvalid:
            if not ragged:
                raise
            raise UserError(
                f"line {ragged[0].number} has {ragged[0].actual_columns} fields, but there are "
                f"{width} columns. Look there for a footnote, a cut-off row, an unclosed quote, "
                f"or a {layout.separator!r} inside a value that is not in quotes."
            ) from None
    lines = np.arange(len(table) + len(skipped)) + layout.lines_above + 1
    lines = lines[~np.isin(lines, [row.number for row in skipped])]
    notes = list(layout.notes)
    if skipped:
        notes.append(f"Skipped blank or comment lines: {len(skipped):,}.")
    return Grid(layout.names, table.columns, lines, "line", notes, layout.separator == ";")


def _plain_columns(layout: Layout, form: Form, text: Collection[str]) -> set[int]:
    """The columns that can be parsed straight to numbers, which is faster and leaner."""
    if form.decimal == "," or (layout.separator == ";" and form.decimal is None):
        return set()
    names = [clean_text(name) for name in layout.names]
    verbatim = {"", *match_columns(text, names).values()}
    plain = set()
    columns = zip(names, zip(*layout.sample, strict=True), strict=False)
    for number, (name, cells) in enumerate(columns):
        if not _PLAIN_COLUMN.fullmatch("\n".join(cells) + "\n"):
            if any(map(_COMMA_NUMBER.fullmatch, cells)):
                return set()  # a point may then part thousands
        elif name not in verbatim and not (form.transpose and number == 0):
            plain.add(number)
    return plain


def _mend_quotes(grid: Grid, separator: str, padded: bool) -> None:
    """Unquote `a, "b"`, and refuse a quote that swallows the lines below it."""
    if padded:
        for number, cells in enumerate(grid.columns):
            if pa.types.is_string(cells.type):
                grid.columns[number] = pc.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1")
    for cells in grid.columns:
        if pa.types.is_string(cells.type) and pc.any(pc.match_substring(cells, "\n")).as_py():
            swallowed = flags(pc.match_substring(cells, "\n")) & flags(
                pc.greater_equal(pc.count_substring(cells, separator), len(grid.names) - 1)
            )
            if swallowed.any():
                place = grid.place(int(swallowed.argmax()))
                raise UserError(f"a quote on {place} is not closed on that line. Close it.")

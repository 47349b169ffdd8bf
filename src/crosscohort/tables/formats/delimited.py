"""Text tables: CSV, TSV and their kin, plain or compressed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from crosscohort.errors import UserError
from crosscohort.tables.formats import tools
from crosscohort.tables.formats.grid import (
    Form,
    Grid,
    check_size,
    clean_text,
    find_header,
    flags,
    header_notes,
    unreadable,
)
from crosscohort.tables.formats.packed import as_utf8, contents, count_lines, opened
from crosscohort.tables.formats.sections import GEO_BEGIN, GEO_START, Section, find_section
from crosscohort.tables.labels import match_columns

BLOCK_BYTES = 1 << 24
# The compiled scan repays its start only in a large file.
SCANNED_BYTES = 1 << 26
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
    section: Section
    padded: bool
    """A space follows each separator."""
    longest: int


def read(path: Path, form: Form, text: Collection[str], most_cells: int) -> Grid:
    data, notes = as_utf8(contents(path, most_cells), form.encoding)
    section = find_section(data)
    lines = _head_lines(data, section.start)
    if columns := tools.profile_columns(lines):
        grid = tools.read_profile(data.decode(), columns, tools.sample_name(path))
    else:
        layout = _layout(lines, section, count_lines(data, 0, section.start))
        line_count = count_lines(data) + (data.count(b"\r") if lines[0].endswith("\r") else 0)
        check_size(line_count - layout.lines_above, len(layout.names), most_cells)
        grid = _read_body(_until(section, data, section.start), layout, form, text)
    grid.notes += notes
    grid.database = lines[0][1:].strip() if lines[0].startswith("#mpa_") else ""
    return grid


def blocks(path: Path, form: Form, size: int = BLOCK_BYTES) -> Iterator[Grid]:
    """Consecutive runs of rows under the rules of `read`, from a file of any size."""
    layout, lines_read = None, 0
    for piece in _pieces(path, size):
        data, notes = as_utf8(piece, form.encoding)
        if layout is None:
            section = find_section(data)
            above = count_lines(data, 0, section.start)
            layout = _layout(_head_lines(data, section.start), section, above)
            body = _until(section, data, section.start)
        else:
            # A section's end is sought after a line break, so one is put back, and skipped.
            layout, data = replace(layout, lines_above=1, notes=[]), b"\n" + data
            body = _until(section, data, 0)
        grid = _read_body(body, layout, form, (), max(lines_read - 1, 0))
        grid.notes += notes
        yield grid
        if len(body) < len(data):
            return
        lines_read += count_lines(piece)
    if layout is None:
        raise UserError("it is empty.")


def _pieces(path: Path, size: int) -> Iterator[bytes]:
    """Runs of whole lines. The first holds the header and some rows."""
    with opened(path) as stream:
        piece = stream.read(max(size, _HEAD_CHARACTERS))
        if b"\0" in piece[:4]:
            piece += stream.read()  # UTF-16 cannot be cut at the byte of a line break
        while piece.startswith(GEO_START) and GEO_BEGIN not in piece:
            if not (more := stream.read(len(piece))):
                break
            piece += more
        piece += b"".join(islice(stream, 8))
        while piece:
            yield piece
            piece = stream.read(size) + stream.readline()


def _until(section: Section, data: bytes, start: int) -> bytes:
    end = section.end.search(data, start) if section.end else None
    return data[: end.start() + 1] if end else data


def _head_lines(data: bytes, start: int) -> list[str]:
    lines, size, stream = [], 0, io.BytesIO(data)
    stream.seek(start)
    for line in islice(io.TextIOWrapper(stream, "utf-8", newline=""), _HEAD_LINES):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) > 5:
            break
    if lines and "\0" in lines[0]:
        raise UserError(
            "it is not text. If it is UTF-16, set `encoding` (--encoding) to utf-16-le."
        )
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
    if lines and re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', lines[0]):
        return " "  # R's write.table, whatever its cells hold

    def fit(separator: str) -> int:
        rows, _ = _split(lines, separator)
        width = _usual_width(rows)
        return sum(len(row) > 1 and abs(len(row) - width) <= 1 for row in rows)

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    filled = sum(bool(line.strip()) for line in lines)
    if not fits[best] and lines and re.match(r'[^"]*\S {2,}\S', lines[0]):
        raise UserError("its columns are lined up with spaces. Separate them with tabs or commas.")
    # R's write.table separates fields with spaces.
    return " " if fits[best] < filled == fit(" ") and fits[best] <= filled / 2 else best


def _layout(lines: list[str], section: Section, lines_above: int) -> Layout:
    separator = _separator(lines)
    rows, ends = _split(lines, separator)
    if lines and not rows:
        raise UserError("a quote is never closed, or it is not a table.")
    header = find_header(rows)
    notes = header_notes(rows, header, "line")
    if lines_above:
        notes = [f"The table starts on line {lines_above + header + 1}; the rest was skipped."]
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
    padded, longest = f'{separator} "' in "".join(lines), max(map(len, lines))
    above = lines_above + ends[header]
    return Layout(separator, names, above, sample, notes, section, padded, longest)


def _has_row_names(sample: list[list[str]]) -> bool:
    """R's row names are all different, and a stray separator at the line's end adds no value."""
    return len({row[0] for row in sample}) == len(sample) and any(row[-1] for row in sample)


def _read_body(
    data: bytes, layout: Layout, form: Form, text: Collection[str], lines_before: int = 0
) -> Grid:
    width, has_quotes = len(layout.names), b'"' in data
    if has_quotes and layout.separator == " ":
        data = data.replace(b'\\"', b'""')  # as write.table escapes a quote
    skipped: list[arrow_csv.InvalidRow] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def skip_or_stop(row: arrow_csv.InvalidRow) -> str:
        harmless = _NOT_A_ROW.fullmatch(row.text.strip())
        (skipped if harmless else ragged).append(row)
        return "skip" if harmless else "error"

    def parse(numeric: Collection[int], carefully: bool) -> pa.Table:
        if len(data) >= SCANNED_BYTES and len(numeric) > 0:
            from crosscohort.tables.formats.plain import scan

            kinds = [at in numeric for at in range(width)]
            if columns := scan(data, layout.lines_above, layout.separator, kinds):
                return pa.table(columns, names=layout.names)
        types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(width)}
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                use_threads=not carefully,  # one thread knows the line numbers
                # Each block costs time and memory per column, so a wide table needs large ones.
                block_size=max(1 << 20, min(width << 10, 1 << 26), 8 * layout.longest),
                skip_rows=layout.lines_above,
                column_names=list(types),
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=skip_or_stop if carefully else None,
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=_MISSING),
        )

    with unreadable("it is not a table"):
        try:
            table = parse(_plain_columns(layout, form, text), carefully=False)
        except pa.ArrowInvalid:
            try:
                table = parse((), carefully=True)
            except pa.ArrowInvalid:
                if not ragged:
                    raise
                raise UserError(
                    f"line {ragged[0].number + lines_before} has {ragged[0].actual_columns} "
                    f"fields, but there are {width} columns. Look there for a footnote, a cut-off "
                    f"row, an unclosed quote, or a {layout.separator!r} inside a value that is "
                    "not in quotes."
                ) from None
    lines = np.arange(len(table) + len(skipped)) + layout.lines_above + 1
    lines = lines[~np.isin(lines, [row.number for row in skipped])] + lines_before
    grid = Grid(list(layout.names), table.columns, lines, "line", [*layout.notes], layout.separator)
    if skipped:
        grid.notes.append(f"Skipped blank or comment lines: {len(skipped):,}.")
    for name, cells in (layout.section.about or {}).items():
        if len(cells) == width - 1:
            grid.about[name] = pa.array(cells, pa.string())
    if has_quotes:
        _mend_quotes(grid, layout.separator, layout.padded)
    return grid


def _plain_columns(layout: Layout, form: Form, text: Collection[str]) -> set[int]:
    """The columns that can be parsed straight to numbers, which is faster and leaner."""
    if form.decimal == "," or (layout.separator == ";" and form.decimal is None):
        return set()
    names = [clean_text(name) for name in layout.names]
    verbatim = {"", "Group", *match_columns(text, names).values()}
    plain = set()
    columns = zip(names, zip(*layout.sample, strict=True), strict=False)
    for number, (name, cells) in enumerate(columns):
        if not _PLAIN_COLUMN.fullmatch("\n".join(cells) + "\n"):
            if any(map(_COMMA_NUMBER.fullmatch, cells)):
                return set()  # a point may then part thousands
        elif number and name not in verbatim:  # the first column may hold names
            plain.add(number)
    return plain


def _mend_quotes(grid: Grid, separator: str, padded: bool) -> None:
    """Unquote `a, "b"`, and refuse a quote that swallows the lines below it."""
    if padded:
        for number, cells in enumerate(grid.columns):
            if pa.types.is_string(cells.type):
                grid.columns[number] = pc.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1")
    for number, cells in enumerate(grid.columns):
        if not pa.types.is_string(cells.type):
            continue
        for row in np.flatnonzero(flags(pc.match_substring(cells, "\n"))):
            # Swallowed lines have a row's separators. The last may end at a second stray quote.
            first, *whole, last = cells[row].as_py().split("\n")
            rest = len(grid.names) - 1 - number
            counts = [line.count(separator) for line in (*whole, last) if line.strip()]
            expected = [len(grid.names) - 1] * (len(counts) - 1) + [number]
            if counts and counts == expected and first.count(separator) >= rest:
                raise UserError(
                    f"a quote on {grid.place(int(row))} is not closed on that line. Close it."
                )

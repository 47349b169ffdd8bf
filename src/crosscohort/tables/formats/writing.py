"""Writing tables so that a spreadsheet shows text as text."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import Cells, from_frame, is_number

_FORMULA = r"^\s*[-=+@]."
_HARMLESS = r"^[-+]+$|^[-+][\d.]+([eE][-+]?\d+)?$"
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


def write_delimited(frame: pd.DataFrame, path: Path, separator: str) -> None:
    grid = from_frame(frame)
    header = io.StringIO()
    names = _defused(pa.array(grid.names, pa.string())).to_pylist()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    columns = [cells if is_number(cells) else _defused(cells) for cells in grid.columns]
    needs_quotes = any(
        pc.any(pc.match_substring_regex(cells, f'["\r\n{separator}]')).as_py()
        for cells in columns
        if not is_number(cells)
    )
    options = arrow_csv.WriteOptions(
        include_header=False,
        delimiter=separator,
        quoting_style="needed" if needs_quotes else "none",
    )
    with pa.output_stream(path) as stream:
        stream.write(header.getvalue().encode())
        arrow_csv.write_csv(pa.table(columns, names=names), stream, options)


def _defused(cells: Cells) -> Cells:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    words = cells.cast(pa.string())
    formula = pc.and_not(
        pc.match_substring_regex(words, _FORMULA), pc.match_substring_regex(words, _HARMLESS)
    )
    return pc.if_else(formula, pc.binary_join_element_wise("'", words, ""), words)


def write_sheets(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    if any(len(f) >= _SHEET_ROWS or f.shape[1] > _SHEET_COLUMNS for f in sheets.values()):
        raise UserError("The table is too large for an Excel sheet; write .csv or .parquet.")
    book = Workbook(write_only=True)
    for title, frame in sheets.items():
        sheet = book.create_sheet(re.sub(r"[][\\/*?:]", " ", title)[:31])
        sheet.freeze_panes = "A2"
        grid = from_frame(frame)
        columns = [
            [name, *cells.to_pylist()] for name, cells in zip(grid.names, grid.columns, strict=True)
        ]
        for number, values in enumerate(columns, 1):
            longest = max(len(value) if isinstance(value, str) else 8 for value in values[:200])
            sheet.column_dimensions[get_column_letter(number)].width = min(longest, 60) + 2
            for row, value in enumerate(values):
                if isinstance(value, str):
                    values[row] = cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
                    cell.data_type = "s"  # openpyxl takes a leading = for a formula
        for cells in zip(*columns, strict=True):
            sheet.append(cells)
    book.save(path)

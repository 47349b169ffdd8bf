"""The one reader and writer of users' tables."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from crosscohort.errors import UserError, unknown
from crosscohort.files import atomic
from crosscohort.tables.formats import delimited, stored, writing
from crosscohort.tables.formats.columns import Typist
from crosscohort.tables.formats.grid import (
    MOST_CELLS,
    Form,
    Grid,
    check_bytes,
    drop_other_rows,
    from_frame,
    name_columns,
    transposed,
)
from crosscohort.tables.labels import match_columns

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_NOT_TABLES = (".zip", ".xz", ".7z", ".tar", ".rds", ".rda", ".rdata", ".pkl", ".json", ".numbers")
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def read_frame(
    path: Path,
    *,
    text: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] | None = None,
    form: Form | None = None,
    most_cells: int = MOST_CELLS,
    refuse: bool = True,
) -> pd.DataFrame:
    """Read a table as its owner saved it. Every column comes back as numbers or as text.

    `text` columns are kept as written (`007`, `NA`). `categorical` ones are never numbers, but
    `NA` is missing there. A column that is only partly numbers is an error; if `numeric` is given,
    only those columns must be numbers, and any other such column stays text, with its message in
    `attrs["problems"]`; without `refuse`, all do. Whatever was skipped or assumed is in
    `attrs["notes"]`.
    """
    if form is None:
        roles = {"text": text, "categorical": categorical}
        try:
            return read_frame(
                path, **roles, numeric=numeric, form=Form(), most_cells=most_cells, refuse=refuse
            )
        except UserError as error:
            raise UserError(_without_options(str(error))) from None
    path = Path(path)
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    try:
        check_bytes(path.stat().st_size, most_cells)
        grid = _read_grid(path, form, [*text, *categorical, *form.categorical], numeric, most_cells)
        drop_other_rows(grid)
        name_columns(grid)
        if form.transpose:
            grid = transposed(grid)
            name_columns(grid)
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None
    except (OSError, pa.ArrowException) as error:
        raise UserError(f"{path.name} cannot be read: {error!s:.200}") from None
    return _typed(grid, path.name, form, text, categorical, numeric, refuse)


def _without_options(message: str) -> str:
    """Where a file is read without a `Form`, its keys are no advice."""
    sentences = message.split(". ")
    kept = [one for one in sentences if not any(f"`{key}`" in one for key in Form.model_fields)]
    if kept in ([], sentences):
        return message
    return ". ".join([*kept, "Save the table alone, as 'CSV UTF-8' with plain numbers."])


def tidy_frame(
    frame: pd.DataFrame,
    *,
    text: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] | None = None,
    form: Form | None = None,
    refuse: bool = True,
) -> pd.DataFrame:
    """Type a table in memory as `read_frame` would. Every row is kept, and numbered from 0."""
    grid = from_frame(frame)
    try:
        name_columns(grid)
    except UserError as error:
        raise UserError(f"The table: {error}") from None
    return _typed(grid, "The table", form or Form(), text, categorical, numeric, refuse)


def _read_grid(
    path: Path, form: Form, words: list[str], numeric: Collection[str] | None, most_cells: int
) -> Grid:
    suffix = path.suffix.lower()
    if suffix in _NOT_TABLES:
        raise UserError(f"{suffix} files are not read. Save the table as CSV, Excel or Parquet.")
    if form.sheet is not None and suffix not in _WORKBOOKS:
        raise UserError("`sheet` is set, but this is not a workbook.")
    if form.encoding is not None and suffix in _WORKBOOKS + _PARQUET:
        raise UserError("`encoding` is set, but this format states its own.")
    if suffix in _WORKBOOKS:
        from crosscohort.tables.formats import workbook

        return workbook.read(path, form, [*words, *(numeric or ())], most_cells)
    if suffix in _PARQUET:
        return stored.read_parquet(path, most_cells)
    if suffix in stored.STATISTICAL:
        return stored.read_statistical(path, form, most_cells)
    return delimited.read(path, form, words, most_cells)


def _typed(
    grid: Grid,
    source: str,
    form: Form,
    text: Collection[str],
    categorical: Collection[str],
    numeric: Collection[str] | None,
    refuse: bool,
) -> pd.DataFrame:
    found = match_columns([*text, *categorical, *form.categorical, *(numeric or ())], grid.names)
    for name in form.categorical:
        if name not in found:
            raise unknown("`categorical` column", name, grid.names)
    kept, labels, numbers = (
        {found[name] for name in names if name in found}
        for names in (text, [*categorical, *form.categorical], numeric or ())
    )
    typist = Typist(grid, form)
    frame = typist.frame(kept, labels, numbers)
    problems = {name: f"{source}, {problem}" for name, problem in typist.problems.items()}
    for name, problem in problems.items():
        if refuse and (numeric is None or name in numbers):
            raise UserError(problem)
    frame.attrs = {"notes": grid.notes + typist.notes, "problems": problems}
    return frame


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a table atomically, without its index, in the format that the suffix names."""
    suffix = output_format(path := Path(path))
    with _writing(path) as scratch:
        if suffix == ".xlsx":
            writing.write_sheets({"Table": frame}, scratch)
        elif suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        else:
            writing.write_delimited(frame, scratch, _SEPARATORS[suffix])


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    with _writing(path) as scratch:
        writing.write_sheets(sheets, scratch)


def output_format(path: Path) -> str:
    """The suffix that `write_frame` goes by. Call it before long work, to fail early."""
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower() or ".csv"
    if suffix not in _SEPARATORS and path.suffix.lower() not in (".xlsx", ".parquet"):
        raise UserError(
            f"Cannot write {path.name}: name it .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )
    return suffix


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    try:
        with atomic(path) as scratch:
            yield scratch
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None

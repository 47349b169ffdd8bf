"""The one reader and writer of users' tables.

A file becomes a `Grid` of cells by its format, loses what a tool wrote beside the data, is turned
round if its samples are columns, and is then `typed`.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from crosscohort.errors import UserError, unknown
from crosscohort.files import atomic
from crosscohort.tables.formats import delimited, packed, stored, tools, writing
from crosscohort.tables.formats.columns import Typist
from crosscohort.tables.formats.grid import (
    MOST_CELLS,
    Form,
    Grid,
    Wanted,
    check_bytes,
    drop_other_rows,
    from_frame,
    name_columns,
)
from crosscohort.tables.formats.orientation import (
    is_sideways,
    samples_of,
    side_by_side,
    transposed,
)
from crosscohort.tables.labels import match_columns
from crosscohort.tables.lineages import at_rank, lineages_among, ranks_named

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_R_FILES = (".rds", ".rda", ".rdata")
_BINARY = (*_WORKBOOKS, *_PARQUET, *_R_FILES, *stored.STATISTICAL, ".biom")
_PROFILES = (".txt", ".tsv", ".report", ".kreport", ".kreport2", ".bracken", ".mpa", ".profile")
_NOT_TABLES = (".7z", ".tar", ".tgz", ".pkl", ".json", ".numbers", ".qzv")
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def read_frame(
    path: Path,
    *,
    text: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] | None = None,
    form: Form | None = None,
    ids: bool = False,
    known: Collection[str] = (),
    most_cells: int = MOST_CELLS,
    refuse: bool = True,
) -> pd.DataFrame:
    """Read a table as its owner saved it. Every column comes back as numbers or as text.

    `text` columns are kept as written (`007`, `NA`), and so is the first if it holds `ids`.
    `categorical` ones are never numbers, but `NA` is missing there. A column that is only partly
    numbers is an error; if `numeric` is given, only those columns must be numbers, and any other
    such column stays text, with its message in `attrs["problems"]`; without `refuse`, all do. If
    these or other `known` names are its rows, it is transposed. Whatever was skipped or assumed
    is in `attrs["notes"]`.
    """
    with nullcontext() if form else _without_options():
        path, form = Path(path), form or Form()
        words = [*text, *categorical, *form.categorical]
        known = [*known, *(numeric or ())]
        wanted = [*words, *known]
        grid = read_grid(path, form, Wanted(wanted), text=words, most_cells=most_cells)
        with about_file(path.name):
            if form.transpose or path.is_dir() or is_sideways(grid, wanted):
                grid = transposed(grid, wanted=text)
                if not form.transpose:
                    grid.notes.append("The file has a column per sample, so it was transposed.")
        roles: Any = {"text": text, "categorical": categorical, "numeric": numeric}
        return typed(grid, path.name, form, **roles, ids=ids, known=known, refuse=refuse)


@contextmanager
def _without_options() -> Iterator[None]:
    """Where a file is read without a `Form`, its keys are no advice."""
    try:
        yield
    except UserError as error:
        sentences = str(error).split(". ")
        kept = [one for one in sentences if not any(f"`{key}`" in one for key in Form.model_fields)]
        if kept in ([], sentences):
            raise
        advice = "Save the table alone, as 'CSV UTF-8' with plain numbers."
        raise UserError(". ".join([*kept, advice])) from None


def read_samples(path: Path, *, text: Collection[str] = ()) -> pd.DataFrame:
    """A sheet of samples with ids as text, or what a GEO series matrix says of its samples."""
    grid = next(read_blocks(path := Path(path)), None)
    if not (grid and grid.about):
        return read_frame(path, text=text, numeric=(), ids=True)
    return typed(samples_of(grid), path.name, text=text, numeric=(), ids=True)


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
    roles: Any = {"text": text, "categorical": categorical, "numeric": numeric}
    return typed(from_frame(frame), "The table", form, **roles, refuse=refuse)


def read_grid(
    path: Path,
    form: Form,
    wanted: Wanted | None = None,
    *,
    text: Collection[str] = (),
    most_cells: int = MOST_CELLS,
    skip: Path | None = None,
) -> Grid:
    """The cells of a file, or of a folder of profiles other than `skip`, as they are laid out."""
    if path.is_dir():
        files = [
            file
            for file in sorted(path.glob("[!.]*"))
            if _suffix(file) in _PROFILES and file.is_file() and not (skip and file.samefile(skip))
        ]
        if not files:
            raise UserError(f"{path} is a folder that holds no profile, such as S1.txt or S1.tsv.")
        return side_by_side({file: read_grid(file, form, most_cells=most_cells) for file in files})
    _must_exist(path)
    with about_file(path.name):
        grid = _cells(path, form, wanted or Wanted(), text, most_cells)
        _tidy(grid, path)
        if not len(grid.positions):
            raise UserError("it has column names but no rows.")
    return grid


def read_blocks(path: Path, form: Form | None = None) -> Iterator[Grid]:
    """As `read_grid`, but text comes a run of rows at a time, and may be of any size."""
    form = form or Form()
    if form.sheet or _suffix(path) in (*_BINARY, *_NOT_TABLES, *packed.ARCHIVES):
        yield read_grid(path, form)
        return
    _must_exist(path)
    with about_file(path.name):
        for grid in delimited.blocks(path, form):
            _tidy(grid, path)
            if len(grid.positions):
                yield grid


def has_sheets(path: Path) -> bool:
    return _suffix(path) in (*_WORKBOOKS, *_R_FILES)


@contextmanager
def about_file(name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except (pa.ArrowException, UnicodeError) as error:  # such as bytes where text is expected
        raise UserError(f"{name} has a column that cannot be read: {error!s:.200}") from None


def _must_exist(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")


def _suffix(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).suffix.lower()


def _cells(path: Path, form: Form, wanted: Wanted, text: Collection[str], most_cells: int) -> Grid:
    suffix = _suffix(path)
    check_bytes(path.stat().st_size, most_cells)
    if suffix in _NOT_TABLES:
        raise UserError(f"{suffix} files are not read. Save the table as CSV, Excel or Parquet.")
    if suffix in packed.ARCHIVES:
        with packed.only_member(path, (*_BINARY, *_SEPARATORS, ".shared"), most_cells) as member:
            return _cells(member, form, wanted, text, most_cells)
    if form.sheet is not None and not has_sheets(path):
        raise UserError("`sheet` is set, but this is neither a workbook nor an R file.")
    if suffix in stored.STATISTICAL:
        return stored.read_statistical(path, form, most_cells)
    if suffix not in _BINARY:
        return delimited.read(path, form, text, most_cells)
    if suffix in _PARQUET:
        grid = stored.read_parquet(path, most_cells)
    elif suffix in _WORKBOOKS:
        from crosscohort.tables.formats import workbook

        grid = workbook.read(path, form, wanted, most_cells)
    elif suffix in _R_FILES:
        from crosscohort.tables.formats import r_data

        return r_data.read(path, form, wanted, most_cells)
    else:
        from crosscohort.tables.formats import biom

        grid = biom.read(path, form, most_cells)
    if form.encoding:
        grid.notes.append(f"`encoding` does not apply to a {suffix} file, which states its own.")
    return grid


def _tidy(grid: Grid, path: Path) -> None:
    tools.tidy_rows(grid)
    drop_other_rows(grid)
    tools.tidy_columns(grid, tools.sample_name(path))


def typed(
    grid: Grid,
    source: str,
    form: Form | None = None,
    *,
    text: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] | None = None,
    ids: bool = False,
    known: Collection[str] = (),
    refuse: bool = True,
) -> pd.DataFrame:
    """Name and type a grid's columns, using it up. Taxa are summed to `known` names, if any fit."""
    with about_file(source):
        form, repeated = form or Form(), name_columns(grid)
    found = match_columns([*text, *categorical, *form.categorical, *(numeric or ())], grid.names)
    for name in form.categorical:
        if name not in found:
            raise unknown("`categorical` column", name, grid.names)
    for name in repeated:
        if name in found.values() and f"{name} (2)" not in found.values():
            raise UserError(f"{source}: different columns are named {name!r}. Rename one.")
    kept, labels, numbers = (
        {found[name] for name in names if name in found}
        for names in (text, [*categorical, *form.categorical], numeric or ())
    )
    with about_file(source):
        typist = Typist(grid, form)
        frame = typist.frame(kept.union(grid.names[:1] if ids else ()), labels, numbers)
    problems = {name: f"{source}, {problem}" for name, problem in typist.problems.items()}
    for name, problem in problems.items():
        if refuse and (numeric is None or name in numbers):
            raise UserError(problem)
    notes = grid.notes + typist.notes
    if form.rank or (lacking := set(known).difference(frame.columns)):
        lineages = grid.lineages or lineages_among(frame.columns)
        if ranks := [form.rank] if form.rank else ranks_named(lineages.values(), lacking):
            with about_file(source):
                taxa = pd.concat([at_rank(frame, lineages, at, known) for at in ranks], axis=1)
            others = frame.columns.difference([*lineages, *taxa.columns], sort=False)
            frame = pd.concat([frame[others], taxa], axis=1)
            notes.append(f"Taxa were summed to {' and '.join(ranks)}, and scaled to sum to 1.")
    frame.attrs = {"notes": notes, "problems": problems}
    frame.attrs |= {"skipped": grid.skipped, "repeated": repeated}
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
    suffix = _suffix(path) or ".csv"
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

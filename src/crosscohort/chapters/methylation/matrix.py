"""A table with a row per probe, read a block of probes at a time whatever its size."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from crosscohort.cache import digest, file_digest
from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.columns import Typist
from crosscohort.tables.formats.grid import Cells, Form, Grid, as_text, clean_text, from_frame
from crosscohort.tables.frames import read_blocks

BLOCK_CELLS = 1 << 22
PARQUET_COLUMNS = 8
PROBE = r"(?:cg|rs|nv)[-\d][-\w]*|ch\.[\w.]+"
_AVERAGE_BETA = re.compile(r"[ ._:]AVG[ ._]Beta$", re.IGNORECASE)
# R numbers the repeats of a column's name: Detection.Pval.1.
_DETECTION = re.compile(
    r"(^|[ ._:]+)(detection[ ._]*p?|detp|p(?=[ ._-]?val))([ ._-]?val(ue)?s?)?([._]+\d+)?$",
    re.IGNORECASE,
)


class Matrix:
    """`values` and `detection` pair each sample with the number of its column."""

    def __init__(self, source: Path | pd.DataFrame, sheet: str | None = None) -> None:
        self.source, self._form = source, Form(sheet=sheet)
        self.name = source.name if isinstance(source, Path) else "The matrix"
        self._is_parquet = isinstance(source, Path) and source.suffix.lower() in (".parquet", ".pq")
        if self._is_parquet and sheet:
            raise UserError(f"`sheet` is set, but {self.name} is neither a workbook nor an R file.")
        with self._reading():
            head = _parquet_head(source) if self._is_parquet else next(self._grids(), None)
            if head is None:
                raise UserError("it holds no probes.")
            # R and GenomeStudio may write row numbers before the probes' names.
            leading = (as_text(cells[:100]).to_pandas() for cells in head.columns[:3])
            self._probe = int(np.argmax([c.str.fullmatch(PROBE, na=False).any() for c in leading]))
        self._names, self.notes = head.names, head.notes
        self.values, self.detection = _sample_columns(head.names, self._probe + 1)

    def digest(self) -> str:
        if isinstance(self.source, Path):
            return digest(file_digest(self.source), self._form.sheet)
        return digest(self._names, pd.util.hash_pandas_object(self.source).to_numpy())

    def columns(self, held: list[tuple[str, int]], samples: list[str], kind: str) -> list[int]:
        found = dict(held)
        if absent := [sample for sample in samples if sample not in found]:
            raise UserError(
                f"{self.name} has {kind} for {listing(found, 4)}, but not for {listing(absent, 4)}."
            )
        return [found[sample] for sample in samples]

    def blocks(self, columns: list[int], rows: int, scratch: Path | None) -> Iterator[pd.DataFrame]:
        """These columns as floats, in blocks of one size so that two files can be read in step."""
        held, count = [], 0
        with self._reading():
            for piece in self._pieces(columns, scratch):
                held.append(piece)
                count += len(piece)
                if count >= rows:
                    joined, whole = pd.concat(held), count - count % rows
                    yield from (joined.iloc[at : at + rows] for at in range(0, whole, rows))
                    held, count = [joined.iloc[whole:]], count - whole
        if count:
            yield pd.concat(held)

    def _pieces(self, columns: list[int], scratch: Path | None) -> Iterator[pd.DataFrame]:
        if not self._is_parquet:
            for grid in self._grids():
                probes = probe_ids(as_text(grid.columns[self._probe]).to_pandas())
                yield pd.DataFrame(np.array(list(as_floats(grid, columns))).T, probes, copy=False)
            return
        with parquet.ParquetFile(self.source) as file:
            for group in range(file.num_row_groups):
                names = file.read_row_group(group, [self._names[self._probe]])[0]
                probes = probe_ids(names.to_pandas())
                values = _parquet_columns(file, group, [self._names[at] for at in columns])
                if len(probes) * len(columns) <= 4 * BLOCK_CELLS:
                    yield pd.DataFrame(np.array(list(values)).T, probes, copy=False)
                else:
                    # Reading across a large row group keeps megabytes of pages for every column.
                    yield from transposed(values, probes, len(columns), scratch)

    def _grids(self) -> Iterator[Grid]:
        if isinstance(self.source, pd.DataFrame):
            yield from_frame(self.source.reset_index(allow_duplicates=True))
        else:
            yield from read_blocks(self.source, self._form)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, ValueError) as error:
            cause = str(error).removeprefix(f"{self.name}: ")
            raise UserError(f"{self.name} cannot be read: {cause:.400}") from error


def _sample_columns(names: list[str], first: int) -> tuple[list, list]:
    """A detection column belongs to the sample that it names, or else to the one before it."""
    named = [(clean_text(name), at) for at, name in enumerate(names) if at >= first]
    # Beside each AVG_Beta, GenomeStudio writes intensities and the manifest's columns.
    values = [(_AVERAGE_BETA.sub("", n), at) for n, at in named if _AVERAGE_BETA.search(n)]
    values = values or [(name, at) for name, at in named if name and not _DETECTION.search(name)]
    samples, by_column = dict(values), {at: sample for sample, at in values}
    detection, before = [], ""
    for name, at in named:
        before = by_column.get(at, before)
        if _DETECTION.search(name):
            stem = _DETECTION.sub("", name)
            is_named = stem in samples or not before.startswith(stem)
            detection.append((stem if is_named else before, at))
    return values, detection


def as_floats(grid: Grid, columns: Iterable[int]) -> Iterator[np.ndarray]:
    """Columns as floats. Anything but plain numbers is read by the rules of every other table."""
    for at in columns:
        name, cells = grid.names[at], grid.columns[at]
        with suppress(pa.ArrowException):
            cells = _without_gaps(cells).cast(pa.float64())
        if pa.types.is_floating(cells.type):
            yield cells.to_numpy(zero_copy_only=False)
            continue
        typist = Typist(Grid([name], [cells], grid.positions, grid.unit), Form())
        values = typist.frame((), (), [name])[name]
        if problem := typist.problems.get(name):
            found = problem.partition(", which")[0]
            raise UserError(f"{found}. Write a number, or leave a missing reading empty.")
        yield values.to_numpy(float, na_value=np.nan)


def _without_gaps(cells: Cells) -> Cells:
    """The commonest marks of a missing reading, for speed: the Typist knows them too."""
    if not pa.types.is_string(cells.type):
        return cells
    return pc.if_else(pc.is_in(cells, pa.array(["", "NA", "null", "."])), None, cells)


def _parquet_head(path: Path) -> Grid:
    """Every column's name, and the leading columns' first rows. pandas stores its index last."""
    with parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        stored = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted(schema.names, key=lambda name: name not in stored)
        for rows in file.iter_batches(100, columns=names[:3]):
            return Grid(names, [rows[name] for name in names[:3]], np.arange(len(rows)))
    raise UserError("it holds no probes.")


def _parquet_columns(file: parquet.ParquetFile, group: int, names: list[str]) -> Iterator:
    first = 1 + sum(file.metadata.row_group(earlier).num_rows for earlier in range(group))
    for start in range(0, len(names), PARQUET_COLUMNS):
        table = file.read_row_group(group, names[start : start + PARQUET_COLUMNS])
        grid = Grid(table.column_names, table.columns, np.arange(len(table)) + first)
        yield from as_floats(grid, range(table.num_columns))


def transposed(
    columns: Iterable[np.ndarray], probes: pd.Index, count: int, scratch: Path | None
) -> Iterator[pd.DataFrame]:
    """Turn `count` whole columns into blocks of probes, through a file that has no name."""
    folder, needed = scratch or Path(tempfile.gettempdir()), 8 * len(probes) * count
    folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(folder).free < needed:
        raise UserError(f"Reading these betas needs {needed / 1e9:.1f} GB free in {folder}.")
    step = block_rows(count)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as stream:
        for column in columns:
            column.astype(np.float64, copy=False).tofile(stream)
        for start in range(0, len(probes), step):
            block = np.empty((count, min(step, len(probes) - start)))
            for place, column in enumerate(block):
                stream.seek(8 * (place * len(probes) + start))
                stream.readinto(column.data)
            yield pd.DataFrame(block.T, probes[start : start + step], copy=False)


def block_rows(columns: int) -> int:
    return max(1, BLOCK_CELLS // columns)


def probe_ids(values: Iterable) -> pd.Index:
    return pd.Index(values).astype(object).fillna("").astype(str).str.strip().rename("probe")

"""Probes x samples matrices, read a block of probes at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from crosscohort.cache import digest, file_digest
from crosscohort.chapters.methylation.spool import BLOCK_CELLS, block_rows, transposed
from crosscohort.errors import UserError
from crosscohort.tables.formats import delimited
from crosscohort.tables.frames import read_frame

WHOLE_BYTES = 8_000_000
TEXT_BLOCK_BYTES = 1 << 23
PARQUET_COLUMNS = 8


class Matrix(Protocol):
    samples: list[str]
    notes: Sequence[str]

    def digest(self) -> str: ...

    def pieces(self, samples: list[str], scratch: Path | None) -> Iterator[pd.DataFrame]:
        """Consecutive runs of probes, as floats, for these samples in this order."""


def open_matrix(path: Path) -> Matrix:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return ParquetMatrix(path)
    if {".csv", ".tsv", ".txt"} & {*path.suffixes} and path.stat().st_size > WHOLE_BYTES:
        return TextMatrix(path)
    frame = read_frame(path, numeric=())
    return FrameMatrix(frame.set_index(frame.columns[0]), frame.attrs["notes"])


def blocks(matrix: Matrix, samples: list[str], scratch: Path | None) -> Iterator[pd.DataFrame]:
    """Pieces recut to one size, so that two matrices can be read side by side."""
    rows, held, count = block_rows(len(samples)), [], 0
    try:
        for piece in matrix.pieces(samples, scratch):
            held.append(piece)
            count += len(piece)
            if count >= rows:
                joined, whole = pd.concat(held), count - count % rows
                yield from (joined.iloc[start : start + rows] for start in range(0, whole, rows))
                held, count = [joined.iloc[whole:]], count - whole
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"Cannot read the matrix: {str(error):.200}") from error
    if count:
        yield pd.concat(held)


class FrameMatrix:
    """A matrix small enough to hold whole."""

    def __init__(self, frame: pd.DataFrame, notes: Sequence[str] = ()) -> None:
        self.samples, self.notes = [str(name) for name in frame.columns], notes
        self.frame = frame.set_axis(self.samples, axis=1).set_axis(probe_ids(frame.index))

    def digest(self) -> str:
        return digest(self.samples, pd.util.hash_pandas_object(self.frame).to_numpy())

    def pieces(self, samples: list[str], scratch: Path | None) -> Iterator[pd.DataFrame]:
        frame = self.frame[samples]
        for sample, column in frame.select_dtypes(exclude="number").items():
            words = column[column.notna() & pd.to_numeric(column, errors="coerce").isna()]
            if len(words):
                raise UserError(
                    f"Sample {sample!r} has {words.iloc[0]!r} at probe {words.index[0]}, "
                    "which is not a number. Leave a missing reading empty, or write NA."
                )
        yield pd.DataFrame(frame.to_numpy(float, na_value=np.nan), frame.index, samples)


class TextMatrix:
    """A large CSV or TSV file, compressed or not."""

    notes: Sequence[str]

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.layout = delimited.layout_of(path)
        except (ValueError, OSError) as error:
            raise UserError(f"{path.name} cannot be read: {error!s:.200}") from error
        self.samples = [name.strip() for name in self.layout.names[1:]]
        self.notes = self.layout.notes

    def digest(self) -> str:
        return file_digest(self.path)

    def pieces(self, samples: list[str], scratch: Path | None) -> Iterator[pd.DataFrame]:
        names, layout = ["probe id", *self.samples], self.layout
        commas = any("," in cell for row in layout.sample for cell in row[1:])
        types = {names[0]: pa.string()} | dict.fromkeys(samples, pa.float64())
        with arrow_csv.open_csv(
            self.path,
            arrow_csv.ReadOptions(
                column_names=names, skip_rows=layout.lines_above, block_size=TEXT_BLOCK_BYTES
            ),
            arrow_csv.ParseOptions(delimiter=layout.separator),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point="," if commas else ".",
            ),
        ) as batches:
            for batch in batches:
                values = batch.remove_column(0).to_tensor(null_to_nan=True).to_numpy()
                yield pd.DataFrame(values, probe_ids(batch[0].to_pandas()), samples, copy=False)


class ParquetMatrix:
    """Probe ids are the stored pandas index, or else the first column."""

    notes: Sequence[str] = ()

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            schema = parquet.read_schema(path)
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{path} is not a readable Parquet file.") from error
        stored = (schema.pandas_metadata or {}).get("index_columns", [])
        named = [name for name in stored if isinstance(name, str)]
        text = [name for name in named if not pa.types.is_integer(schema.field(name).type)]
        self.probe = (text or schema.names)[0]
        self.samples = [name for name in schema.names if name not in (self.probe, *named)]

    def digest(self) -> str:
        return file_digest(self.path)

    def pieces(self, samples: list[str], scratch: Path | None) -> Iterator[pd.DataFrame]:
        with parquet.ParquetFile(self.path) as file:
            for group in range(file.num_row_groups):
                probes = probe_ids(file.read_row_group(group, [self.probe])[0].to_pandas())
                columns = (
                    column.cast(pa.float64()).to_numpy()
                    for start in range(0, len(samples), PARQUET_COLUMNS)
                    for column in file.read_row_group(
                        group, samples[start : start + PARQUET_COLUMNS]
                    ).columns
                )
                if len(probes) * len(samples) <= 4 * BLOCK_CELLS:
                    yield pd.DataFrame(np.array(list(columns)).T, probes, samples, copy=False)
                else:
                    # Reading across a large row group keeps megabytes of pages for every column.
                    yield from transposed(columns, probes, samples, scratch)


def probe_ids(values: Iterable) -> pd.Index:
    return pd.Index(values).astype(object).fillna("").astype(str).str.strip().rename("probe")

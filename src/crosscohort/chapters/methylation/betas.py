"""Beta values, from one matrix or from an export for each participant."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from crosscohort.cache import digest, file_digest
from crosscohort.chapters.methylation.matrix import Matrix, block_rows, probe_ids, transposed
from crosscohort.chapters.methylation.settings import PATTERN
from crosscohort.errors import UserError, listing

FAILED = -1.0
"""Stands for a reading that failed detection. NaN is one that is missing."""
PROBE, BETA, DETECTION = "TargetID", "AVG_Beta", "Detection Pval"
LARGEST_EXPORT = 500_000_000


class BetaMatrix:
    """Betas in a file or a DataFrame, with any detection p-values among them or in another."""

    def __init__(
        self, betas: Path | pd.DataFrame, detection: Path | pd.DataFrame | None = None
    ) -> None:
        self._betas = Matrix(betas)
        self._detection = None if detection is None else Matrix(detection)
        self.samples, self.notes = [name for name, _ in self._betas.values], self._betas.notes
        self.files = [file for file in (betas, detection) if isinstance(file, Path)]
        self.has_detection = bool(self._detection or self._betas.detection)
        if not self.samples:
            raise UserError(f"{self._betas.name} needs probe ids, then a column for each sample.")
        if self._detection and self._betas.detection:
            raise UserError("The betas hold their own detection p-values: remove `detection`.")

    def digest(self) -> str:
        return self._betas.digest() + (self._detection.digest() if self._detection else "")

    def readings(
        self, samples: list[str], detection_p: float, scratch: Path | None = None
    ) -> Iterator[pd.DataFrame]:
        """Blocks of probes x `samples`, holding betas, `FAILED` and NaN."""
        own, count, rows = self._betas, len(samples), block_rows(len(samples))
        columns = own.columns(own.values, samples, "betas")
        if own.detection:
            columns += own.columns(own.detection, samples, "detection p-values")
        p_blocks: Iterable[pd.DataFrame] = ()
        if other := self._detection:
            p_columns = other.columns(other.detection or other.values, samples, "p-values")
            p_blocks = other.blocks(p_columns, rows, scratch)
        for block, p in zip_longest(own.blocks(columns, rows, scratch), p_blocks):
            if other and (block is None or p is None or not block.index.equals(p.index)):
                raise UserError("Betas and detection p-values must list the same probes in order.")
            p = block.iloc[:, count:] if own.detection else p
            yield _screened(block.iloc[:, :count], p, samples, detection_p)


class Exports:
    """GenomeStudio's export for each participant, in a folder or a zip archive."""

    has_detection, notes = True, ()

    def __init__(self, path: Path, pattern: str) -> None:
        self.path = path
        before, star, after = pattern.partition("*")
        if not star or "*" in after:
            raise UserError(f"The pattern {pattern!r} needs one *, to stand for the sample id.")
        self.samples, self.members = [], {}
        for member, size in sorted(self._sizes().items()):
            name = PurePosixPath(member).name
            if name.startswith(before) and name.endswith(after) and not name.startswith("."):
                if size > LARGEST_EXPORT:
                    raise UserError(f"{member} is over 500 MB: too large to be one sample.")
                self.samples.append(name.removeprefix(before).removesuffix(after))
                self.members[self.samples[-1]] = member
        if not self.samples:
            raise UserError(f"{path} holds no export named like {pattern}.")
        self.files = [path / name for name in self.members.values()] if path.is_dir() else [path]

    def _sizes(self) -> dict[str, int]:
        if self.path.is_dir():
            files = filter(Path.is_file, self.path.rglob("*"))
            return {file.relative_to(self.path).as_posix(): file.stat().st_size for file in files}
        try:
            with zipfile.ZipFile(self.path) as archive:
                return {entry.filename: entry.file_size for entry in archive.infolist()}
        except (zipfile.BadZipFile, OSError) as error:
            raise UserError(f"{self.path} is not a readable zip archive.") from error

    def digest(self) -> str:
        if self.path.is_dir():
            return digest(
                {key: file_digest(self.path / name) for key, name in self.members.items()}
            )
        return digest(self.members, file_digest(self.path))

    def readings(
        self, samples: list[str], detection_p: float, scratch: Path | None = None
    ) -> Iterator[pd.DataFrame]:
        """The first export names the probes. Others may reorder them, or lack some."""
        (first,) = self._tables(samples[:1])
        probes = probe_ids(first[PROBE].to_pandas())

        def column(sample: str, table: pa.Table) -> np.ndarray:
            index = probes
            if not table[PROBE].equals(first[PROBE]):
                index = probe_ids(table[PROBE].to_pandas())
                if len(odd := index[index.duplicated() | ~index.isin(probes)]):
                    raise UserError(
                        f"{self.members[sample]} repeats probes, or has some that "
                        f"{self.members[samples[0]]} lacks: {listing(odd, 3)}. "
                        "All exports must come from one array design."
                    )
            betas, p = (pd.DataFrame({sample: table[name]}, index) for name in (BETA, DETECTION))
            return _screened(betas, p, [sample], detection_p)[0].reindex(probes).to_numpy()

        columns = map(column, samples, self._tables(samples))
        return transposed(columns, probes, len(samples), scratch)

    def _tables(self, samples: list[str]) -> Iterator[pa.Table]:
        with ExitStack() as stack:
            archive = (
                None if self.path.is_dir() else stack.enter_context(zipfile.ZipFile(self.path))
            )
            for member in map(self.members.__getitem__, samples):
                try:
                    yield _parse(
                        archive.read(member) if archive else (self.path / member).read_bytes()
                    )
                except (ValueError, zipfile.BadZipFile, zlib.error, RuntimeError, OSError) as error:
                    raise UserError(f"Cannot read {member}: {str(error):.200}") from error


Betas = BetaMatrix | Exports


def open_betas(path: Path, detection: Path | None = None, pattern: str = PATTERN) -> Betas:
    if path.is_dir() or path.suffix.lower() == ".zip":
        if detection:
            raise UserError("Exports hold their own detection p-values: remove `detection`.")
        return Exports(path, pattern)
    if pattern != PATTERN:
        raise UserError(f"`exports` applies to a folder or a zip archive, and {path} is neither.")
    return BetaMatrix(path, detection)


def _parse(content: bytes) -> pa.Table:
    """GenomeStudio may put a preamble above the header, and the sample before each name."""
    start = content.find(PROBE.encode(), 0, 10_000)
    stream = io.BytesIO(content)
    stream.seek(content.rfind(b"\n", 0, max(start, 0)) + 1)
    header = stream.readline().decode("utf-8-sig", "replace")
    delimiter = max("\t,;", key=header.count)
    names = [name.strip('" \r\n').rpartition(".")[2] for name in header.split(delimiter)]
    types = {PROBE: pa.string(), BETA: pa.float64(), DETECTION: pa.float64()}
    if any(names.count(name) != 1 for name in types):
        raise UserError(f"it needs one each of the columns {listing(types)}.")
    return arrow_csv.read_csv(
        pa.py_buffer(content)[stream.tell() :],
        arrow_csv.ReadOptions(column_names=names),
        arrow_csv.ParseOptions(delimiter=delimiter),
        arrow_csv.ConvertOptions(column_types=types, include_columns=list(types)),
    )


def _screened(
    betas: pd.DataFrame, p: pd.DataFrame | None, samples: list[str], detection_p: float
) -> pd.DataFrame:
    """Check the ranges, and mark each reading whose p-value is not below `detection_p`."""
    _check_range(betas, samples, "Beta values", " Convert M-values or percentages to betas first.")
    values = betas.to_numpy()
    if p is not None:
        _check_range(p, samples, "Detection p-values")
        values = np.where(p.to_numpy() < detection_p, values, FAILED)
    return pd.DataFrame(values, betas.index, copy=False)


def _check_range(block: pd.DataFrame, samples: list[str], kind: str, advice: str = "") -> None:
    values = block.to_numpy()
    if (outside := (values < 0) | (values > 1)).any():
        row, column = np.argwhere(outside)[0]
        raise UserError(
            f"{kind} must lie in the range [0, 1], but probe {block.index[row]} has "
            f"{values[row, column]:g} in sample {samples[column]!r}.{advice}"
        )

"""One export for each participant, in a folder or a zip archive."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from crosscohort.cache import digest, file_digest
from crosscohort.chapters.methylation.betas import screened
from crosscohort.chapters.methylation.matrices import probe_ids
from crosscohort.chapters.methylation.spool import transposed
from crosscohort.errors import UserError, listing

PROBE, BETA, DETECTION = "TargetID", "AVG_Beta", "Detection Pval"
LARGEST_EXPORT = 500_000_000


class Exports:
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
            return screened(betas, p, detection_p)[sample].reindex(probes).to_numpy()

        return transposed(map(column, samples, self._tables(samples)), probes, samples, scratch)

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

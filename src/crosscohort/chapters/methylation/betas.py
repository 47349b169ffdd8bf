"""Beta values, from one matrix or from an export for each participant."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.cache import digest, file_digest
from crosscohort.chapters.methylation.matrix import (
    Matrix,
    as_floats,
    block_rows,
    probe_ids,
    transposed,
)
from crosscohort.chapters.methylation.settings import PATTERN
from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import Cells, Form, as_text, unreadable
from crosscohort.tables.frames import about_file, read_grid

FAILED = -1.0
"""Stands for a reading that failed detection. NaN is one that is missing."""
EXPORTED = ("TargetID", "AVG_Beta", "Detection Pval")
LARGEST_EXPORT = 500_000_000


class BetaMatrix:
    """Betas in a file or a DataFrame, with any detection p-values among them or in another."""

    def __init__(
        self,
        betas: Path | pd.DataFrame,
        detection: Path | pd.DataFrame | None = None,
        sheet: str | None = None,
    ) -> None:
        self._betas = Matrix(betas, sheet)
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
            betas, beside = np.hsplit(block.to_numpy(), [count])
            p_values = p.to_numpy() if other else beside if own.detection else None
            values = _screened(betas, p_values, block.index, samples, detection_p)
            yield pd.DataFrame(values, block.index, copy=False)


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
        ((first, _),) = self._exports(samples[:1], detection_p)
        probes = probe_ids(first.to_pandas())

        def columns() -> Iterator[np.ndarray]:
            exports = self._exports(samples, detection_p)
            for sample, (names, values) in zip(samples, exports, strict=True):
                if not names.equals(first):
                    index = probe_ids(names.to_pandas())
                    if len(odd := index[index.duplicated() | ~index.isin(probes)]):
                        raise UserError(
                            f"{self.members[sample]} repeats probes, or has some that "
                            f"{self.members[samples[0]]} lacks: {listing(odd, 3)}. "
                            "All exports must come from one array design."
                        )
                    values = pd.Series(values, index).reindex(probes).to_numpy()
                yield values

        return transposed(columns(), probes, len(samples), scratch)

    def _exports(
        self, samples: list[str], detection_p: float
    ) -> Iterator[tuple[Cells, np.ndarray]]:
        """Each sample's probes and its readings."""
        with ExitStack() as stack:
            if not self.path.is_dir():
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                folder = stack.enter_context(TemporaryDirectory())
            for sample in samples:
                path = self.path / (member := self.members[sample])
                if not self.path.is_dir():
                    with unreadable(f"{member} cannot be unpacked"):
                        (path := Path(folder, path.name)).write_bytes(archive.read(member))
                grid = read_grid(path, Form())
                if not self.path.is_dir():
                    path.unlink()
                # GenomeStudio may put the sample before each column's name.
                names = [name.strip().rpartition(".")[2] for name in grid.names]
                with about_file(member):
                    if any(names.count(name) != 1 for name in EXPORTED):
                        raise UserError(f"it needs one each of the columns {listing(EXPORTED)}.")
                    probe, *readings = map(names.index, EXPORTED)
                    probes = as_text(grid.columns[probe])
                    betas, p = (values[:, None] for values in as_floats(grid, readings))
                    yield probes, _screened(betas, p, probes, [sample], detection_p)[:, 0]


Betas = BetaMatrix | Exports


def open_betas(
    path: Path, detection: Path | None = None, pattern: str = PATTERN, sheet: str | None = None
) -> Betas:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.is_dir() or path.suffix.lower() == ".zip":
        if detection or sheet:
            raise UserError("`detection` and `sheet` do not apply to a folder or zip of exports.")
        return Exports(path, pattern)
    if pattern != PATTERN:
        raise UserError(f"`exports` applies to a folder or a zip archive, and {path} is neither.")
    return BetaMatrix(path, detection, sheet)


def _screened(
    betas: np.ndarray, p: np.ndarray | None, probes: Any, samples: list[str], detection_p: float
) -> np.ndarray:
    """Check the ranges, and mark each reading whose p-value is not below `detection_p`."""
    for kind, values in ("Beta values", betas), ("Detection p-values", p):
        if values is not None and (outside := (values < 0) | (values > 1)).any():
            row, column = np.argwhere(outside)[0]
            advice = " Convert M-values or percentages to betas first." if values is betas else ""
            raise UserError(
                f"{kind} must lie in the range [0, 1], but probe {probes[row]} has "
                f"{values[row, column]:g} in sample {samples[column]!r}.{advice}"
            )
    return betas if p is None else np.where(p < detection_p, betas, FAILED)

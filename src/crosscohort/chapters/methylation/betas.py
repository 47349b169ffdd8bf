"""A source of beta values, and the checks that every source passes through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from crosscohort.chapters.methylation.matrices import Matrix, blocks
from crosscohort.errors import UserError, listing

FAILED = -1.0
"""Stands for a reading that failed detection. NaN is one that is missing."""


class Betas(Protocol):
    @property
    def samples(self) -> list[str]: ...

    @property
    def notes(self) -> Sequence[str]: ...

    @property
    def has_detection(self) -> bool: ...

    def digest(self) -> str: ...

    def readings(
        self, samples: list[str], detection_p: float, scratch: Path | None = None
    ) -> Iterator[pd.DataFrame]:
        """Blocks of probes x `samples`, holding betas, `FAILED` and NaN."""


@dataclass(frozen=True)
class BetaMatrix:
    betas: Matrix
    detection: Matrix | None = None

    @property
    def samples(self) -> list[str]:
        return self.betas.samples

    @property
    def notes(self) -> Sequence[str]:
        return self.betas.notes

    @property
    def has_detection(self) -> bool:
        return self.detection is not None

    def digest(self) -> str:
        return self.betas.digest() + (self.detection.digest() if self.detection else "")

    def readings(
        self, samples: list[str], detection_p: float, scratch: Path | None = None
    ) -> Iterator[pd.DataFrame]:
        p_blocks: Iterator[pd.DataFrame] = iter(())
        if self.detection:
            match_samples(samples, self.detection.samples, "detection p-values")
            p_blocks = blocks(self.detection, samples, scratch)
        for betas, p in zip_longest(blocks(self.betas, samples, scratch), p_blocks):
            if self.detection and (betas is None or p is None or not betas.index.equals(p.index)):
                raise UserError("Betas and detection p-values must list the same probes in order.")
            yield screened(betas, p, detection_p)


def screened(betas: pd.DataFrame, p: pd.DataFrame | None, detection_p: float) -> pd.DataFrame:
    """Check the ranges, and mark each reading whose p-value is not below `detection_p`."""
    _check_range(betas, "Beta values", " Convert M-values or percentages to betas first.")
    if p is None:
        return betas
    _check_range(p, "Detection p-values", "")
    values = np.where(p.to_numpy() < detection_p, betas.to_numpy(), FAILED)
    return pd.DataFrame(values, betas.index, betas.columns, copy=False)


def _check_range(block: pd.DataFrame, kind: str, advice: str) -> None:
    values = block.to_numpy()
    if (outside := (values < 0) | (values > 1)).any():
        row, column = np.argwhere(outside)[0]
        raise UserError(
            f"{kind} must lie in the range [0, 1], but probe {block.index[row]} has "
            f"{values[row, column]:g} in sample {block.columns[column]!r}.{advice}"
        )


def match_samples(wanted: list[str], held: list[str], kind: str = "betas") -> None:
    """Every wanted sample must be there, once."""
    for place, names in ("sample table", pd.Index(wanted)), (kind, pd.Index(held)):
        if len(repeated := names[names.duplicated() & names.isin(wanted)].unique()):
            raise UserError(f"Sample ids are repeated in the {place}: {listing(repeated)}.")
    if not len(absent := pd.Index(wanted).difference(held, sort=False)):
        return
    spare = pd.Index(held).difference(wanted, sort=False)
    if len(spare) and spare.str.fullmatch(r"cg\d{8}.*").mean() > 0.5:
        hint = "The columns look like probes: transpose the matrix to probes x samples."
    elif spare.isin("X" + absent).any():
        hint = "R has put an X before the matrix's ids: read it with check.names = FALSE."
    elif len(spare):
        hint = f"Unmatched ids in the {kind}: {listing(spare, 4)}."
    else:
        hint = "Remove them from the sample table."
    raise UserError(
        f"Sample ids do not match: {len(absent):,} of {len(wanted):,} in the sample table are "
        f"not in the {kind} ({listing(absent, 4)}). {hint}"
    )

"""One run's reads, small enough to keep thousands of runs in memory and to send to a worker."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from crosscohort.cache import Arrays
from crosscohort.errors import UserError


@dataclass(frozen=True, slots=True)
class Reads:
    """Distinct sequences with the number of reads of each: sampled reads, or weighted ASVs."""

    digest: str
    """Of the content alone. It also seeds `subsample`, so no other run affects a draw."""
    counts: np.ndarray = field(compare=False, repr=False)
    packed: bytes = field(compare=False, repr=False)
    """The sequences, a line each. Sorted amplicons compress more than tenfold."""

    @classmethod
    def of(cls, sequences: Iterable[bytes], weights: Iterable[int] | None = None) -> Self:
        """Upper-case the sequences and merge equal ones. Each weighs 1 unless told otherwise."""
        tally: Counter[bytes] = Counter()
        if weights is None:
            tally.update(map(bytes.upper, sequences))
        else:
            for sequence, weight in zip(sequences, weights, strict=True):
                tally[sequence.upper()] += int(weight)
        distinct = sorted(+tally)
        counts = np.array([tally[sequence] for sequence in distinct], dtype="<u4")
        text = b"\n".join(distinct)
        digest = hashlib.sha256(text + counts.tobytes()).hexdigest()
        return cls(digest, counts, zlib.compress(text, 1))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def sequences(self) -> list[bytes]:
        """The distinct sequences, in the order of `counts`."""
        return zlib.decompress(self.packed).split(b"\n") if len(self.counts) else []

    def mean_length(self) -> float:
        return float(np.average(list(map(len, self.sequences())), weights=self.counts))

    def subsample(self, size: int | None, seed: int = 0) -> tuple[list[bytes], np.ndarray]:
        """Distinct sequences and their counts among `size` reads drawn without replacement."""
        counts = self.counts.astype(np.int64)
        if size is not None and size < self.total:
            drawn = self._generator(seed).choice(self.total, size, replace=False, shuffle=False)
            owners = counts.cumsum().searchsorted(drawn, side="right")
            counts = np.bincount(owners, minlength=len(counts))
        sequences, kept = self.sequences(), np.flatnonzero(counts)
        return [sequences[index] for index in kept.tolist()], counts[kept]

    def draw(self, size: int, seed: int = 0) -> list[bytes]:
        """Up to `size` single reads, drawn without replacement, in random order."""
        sequences, counts = self.subsample(size, seed)
        order = self._generator(seed).permutation(np.repeat(np.arange(len(counts)), counts))
        return [sequences[index] for index in order.tolist()]

    def to_arrays(self) -> Arrays:
        packed = np.frombuffer(self.packed, dtype=np.uint8)
        return {"digest": np.array(self.digest), "counts": self.counts, "packed": packed}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(str(arrays["digest"]), arrays["counts"], arrays["packed"].tobytes())

    def _generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([int(self.digest[:16], 16), seed])


def runs_from_counts(counts: np.ndarray, sequences: Sequence[str]) -> list[Reads]:
    """A run for each row of a runs-by-ASVs matrix. The counts stay weights."""
    encoded = np.array([sequence.encode() for sequence in sequences], dtype=object)
    return [Reads.of(encoded[row > 0], row[row > 0].tolist()) for row in counts]


def runs_of(predictors: pd.DataFrame) -> list[Reads]:
    """Each row's reads, for an estimator that works on sequences."""
    if list(predictors.columns) != ["reads"] or predictors["reads"].isna().any():
        raise UserError("This model works on sequences: give it the block 'reads' and no other.")
    return list(predictors["reads"])

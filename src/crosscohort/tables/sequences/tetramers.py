"""Counts of overlapping 4-mers, in the order AAAA, AAAC, ... TTTT."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosscohort.errors import UserError
from crosscohort.tables.sequences.reads import Reads

TETRAMERS = ["".join(bases) for bases in product("ACGT", repeat=4)]
LONGEST_READ = np.iinfo(np.uint16).max

_OTHER, _SPACE = 4, 5
_CODES = np.full(256, _OTHER, dtype=np.uint8)
_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
_CODES[list(b" \t\r\n")] = _SPACE
_OPPOSITE = np.array(
    [TETRAMERS.index(word[::-1].translate(str.maketrans("ACGT", "TGCA"))) for word in TETRAMERS]
)
_CANONICAL = np.flatnonzero(np.arange(256) <= _OPPOSITE)


def names(canonical: bool = False) -> list[str]:
    return [TETRAMERS[index] for index in _CANONICAL] if canonical else TETRAMERS


def merge_strands(counts: np.ndarray) -> np.ndarray:
    """Add each tetramer to its reverse complement, which leaves 136 columns."""
    opposite = _OPPOSITE[_CANONICAL]
    return counts[..., _CANONICAL] + counts[..., opposite] * (opposite != _CANONICAL)


def count_spans(text: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The counts summed over every `text[start:end]`."""
    total = np.zeros((1, 256), dtype=np.int64)
    spans = np.column_stack([starts, ends, np.zeros_like(starts)]).astype(np.uint64)
    _kernel()(np.frombuffer(text, dtype=np.uint8), spans, _CODES, total)
    return total[0]


def count_each(
    sequences: Sequence[bytes], *, canonical: bool = False, length: int | None = None
) -> np.ndarray:
    """A row of counts per sequence, from its first `length` bases."""
    lengths = np.fromiter(map(len, sequences), dtype=np.int64, count=len(sequences))
    starts = lengths.cumsum() - lengths
    lengths = lengths.clip(max=length) if length else lengths
    if lengths.max(initial=0) > LONGEST_READ:
        raise UserError(f"A read has {lengths.max():,} bases; the limit is {LONGEST_READ:,}.")
    counts = np.zeros((len(sequences), 256), dtype=np.uint16)
    spans = np.column_stack([starts, starts + lengths, np.arange(len(starts))]).astype(np.uint64)
    _kernel()(np.frombuffer(b"".join(sequences), dtype=np.uint8), spans, _CODES, counts)
    return merge_strands(counts) if canonical else counts


def count_run(run: Reads, *, canonical: bool = False, length: int | None = None) -> np.ndarray:
    """The counts over all of a run's reads. A repeated sequence is scanned once."""
    each = count_each(run.sequences(), length=length)
    total = (run.counts.astype(float) @ each).astype(np.int64)
    return merge_strands(total) if canonical else total


def fractions(counts: ArrayLike, index: pd.Index, columns: list[str]) -> pd.DataFrame:
    """Scale each row to sum to 1. A row of zeros stays as it is."""
    table = np.array(counts, dtype=float).reshape(len(index), len(columns))
    return pd.DataFrame(table / table.sum(axis=1, keepdims=True).clip(min=1), index, columns)


def _count(text: np.ndarray, spans: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """Add the windows of each (start, end, row) to that row of `out`."""
    for span in range(len(spans)):
        counts = out[spans[span, 2]]
        word = bases = 0
        for position in range(spans[span, 0], spans[span, 1]):
            code = codes[text[position]]
            if code < _OTHER:
                word = word * 4 + code
                bases += 1
                if bases >= 4:
                    counts[word & 255] += 1
            elif code == _OTHER:
                bases = 0


@cache
def _kernel() -> Callable[..., None]:
    import numba

    return numba.njit(_count, nogil=True, cache=True)

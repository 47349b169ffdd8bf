"""Reads as token ids, in the vocabularies of the published checkpoints."""

import zlib
from collections import Counter
from collections.abc import Iterable

import numpy as np

BASE_SEPARATOR, BASE_PAD, FIRST_BASE = 1, 4, 7
KMER_PAD, KMER_UNKNOWN, KMER_CLASS, FIRST_KMER = 0, 1, 2, 5

_LETTERS = b"ACGTNacgtn"
_BASE_IDS = bytes.maketrans(_LETTERS, bytes(range(FIRST_BASE, FIRST_BASE + 5)) * 2)
_OTHER_LETTERS = bytes(set(range(256)) - set(_LETTERS))

_AMBIGUOUS, _ABSENT = 4, 5
_DIGITS = np.full(256, _AMBIGUOUS, dtype=np.int32)
_DIGITS[list(b"ACGTacgt\0")] = [0, 1, 2, 3, 0, 1, 2, 3, _ABSENT]


def pack_bases(reads: Iterable[bytes], rows: int, context: int) -> np.ndarray:
    """Fill at most `rows` rows with reads and separators; a row's last read is cut to fit.

    Letters other than ACGTN are dropped. If the reads run out, the last row is padded.
    """
    packed: list[bytes] = []
    row = b""
    for read in reads:
        row += read.translate(_BASE_IDS, _OTHER_LETTERS) + bytes([BASE_SEPARATOR])
        if len(row) >= context:
            packed.append(row[:context])
            row = b""
            if len(packed) == rows:
                break
    if row:
        packed.append(row.ljust(context, bytes([BASE_PAD])))
    return np.frombuffer(b"".join(packed), dtype=np.uint8).reshape(-1, context)


def window_kmers(
    reads: Iterable[bytes], window: int, kmer: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The overlapping k-mers in a window of each distinct read, and each one's count.

    A window's place is a hash of the read, so copies share it and are encoded once.
    """
    windows: Counter[bytes] = Counter()
    for read, copies in Counter(reads).items():
        start = zlib.crc32(read, seed) % max(1, len(read) - window + 1)
        windows[read[start : start + window].ljust(window, b"\0")] += copies
    digits = _DIGITS[np.frombuffer(b"".join(windows), dtype=np.uint8)].reshape(-1, window)
    positions = window - kmer + 1
    ids, worst = np.zeros((2, len(digits), positions), dtype=np.int32)
    for offset in range(kmer):
        letters = digits[:, offset : offset + positions]
        ids, worst = 4 * ids + letters, np.maximum(worst, letters)
    ids += FIRST_KMER
    ids[worst == _AMBIGUOUS] = KMER_UNKNOWN
    ids[worst == _ABSENT] = KMER_PAD
    return ids, np.array(list(windows.values()), dtype=np.float32)

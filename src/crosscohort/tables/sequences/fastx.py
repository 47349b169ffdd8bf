"""FASTA and FASTQ, scanned a block at a time with no Python object made per read."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from xopen import xopen

from crosscohort.errors import UserError

BLOCK_BYTES = 1 << 18  # With its working copies, a block stays in the processor's cache.
LONGEST_RECORD_BYTES = 1 << 26
Source = Path | bytes
"""A file, or its bytes for a worker that cannot see the disk."""


class Batch(NamedTuple):
    """Whole records, as offsets into a piece of the file. A sequence may span several lines."""

    text: bytes
    headers: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def sequences(self, chosen: np.ndarray | slice = slice(None)) -> list[bytes]:
        spans = zip(self.starts[chosen].tolist(), self.ends[chosen].tolist(), strict=True)
        return [self.text[start:end].translate(None, b" \t\r\n") for start, end in spans]

    def names(self) -> list[str]:
        spans = zip(self.headers.tolist(), self.starts.tolist(), strict=True)
        words = [self.text[header + 1 : start].split()[:1] for header, start in spans]
        return [b"".join(word).decode(errors="replace") for word in words]


def batches(source: Source) -> Iterator[Batch]:
    """Every record of a plain or compressed file. The caller names the file in a UserError."""
    with xopen(
        io.BytesIO(source) if isinstance(source, bytes) else source, "rb", threads=0
    ) as file:
        yield from _scan(file)


def _scan(stream: BinaryIO) -> Iterator[Batch]:
    text = _read(stream, BLOCK_BYTES).removeprefix(BOM_UTF8).lstrip()
    if not text:
        raise UserError("it is empty.")
    if text[:1] not in b">@":
        raise UserError("it starts with neither '>' (FASTA) nor '@' (FASTQ).")
    if b"\n" not in text and b"\r" in text.rstrip():
        raise UserError("its lines end in a carriage return alone. Save it with Unix line ends.")
    split = _fasta if text.startswith(b">") else _fastq
    records, any_sequence = 0, False
    while text:
        block = _read(stream, max(BLOCK_BYTES, len(text) // 2))
        batch, used = split(text.rstrip(), not block, records)
        if len(text) - used > LONGEST_RECORD_BYTES:
            raise UserError(
                f"a record is over {LONGEST_RECORD_BYTES >> 20} MB, too long for a read."
            )
        records += len(batch.starts)
        any_sequence = any_sequence or bool((batch.ends > batch.starts).any())
        yield batch
        text = block and text[used:] + block
    if not any_sequence:
        raise UserError("it has headers but no sequence.")


def _read(stream: BinaryIO, size: int) -> bytes:
    try:
        return stream.read(size)
    except EOFError:
        raise UserError("it is truncated: the compressed stream ends early.") from None
    except MemoryError:
        raise
    except Exception as error:  # Each decompression library has an error class of its own.
        raise UserError(f"it is damaged ({error}).") from None


def _lines(text: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bytes as an array, and where each finished line starts and has its newline."""
    array = np.frombuffer(text, dtype=np.uint8)
    newlines = np.flatnonzero(array == ord("\n"))
    return array, np.append(0, newlines + 1)[:-1], newlines


def _fasta(text: bytes, final: bool, records_before: int) -> tuple[Batch, int]:
    """The whole records, and where the rest begins."""
    text += b"\n>\n" if final else b""
    array, starts, newlines = _lines(text)
    is_header = array[starts] == ord(">")
    headers, header_ends = starts[is_header], newlines[is_header]
    batch = Batch(text, headers[:-1], header_ends[:-1] + 1, headers[1:])
    return batch, int(headers.max(initial=0))


def _fastq(text: bytes, final: bool, records_before: int) -> tuple[Batch, int]:
    # At the end, padding completes a record that was cut short, which then fails a check.
    text += b"\n" * 4 if final else b""
    array, starts, newlines = _lines(text)
    whole = len(starts) // 4 * 4
    starts, ends = starts[:whole].reshape(-1, 4), newlines[:whole].reshape(-1, 4)
    uneven = ends[:, 1] - starts[:, 1] != ends[:, 3] - starts[:, 3]
    for row in np.flatnonzero(uneven):  # Trailing spaces do not count.
        sequence, quality = (text[starts[row, at] : ends[row, at]].rstrip() for at in (1, 3))
        uneven[row] = len(sequence) != len(quality)
    faults = {
        "does not start with '@'": array[starts[:, 0]] != ord("@"),
        "has no '+' on its third line": array[starts[:, 2]] != ord("+"),
        "has a sequence and a quality of different lengths": uneven,
    }
    if len(bad := np.argwhere(np.column_stack(list(faults.values())))):
        record, fault = bad[0]
        raise UserError(
            f"it is truncated or malformed: the record at line {4 * (records_before + record) + 1} "
            f"{list(faults)[fault]}. A FASTQ record is four lines."
        )
    used = int(newlines[whole - 1]) + 1 if whole else 0
    return Batch(text, starts[:, 0], starts[:, 1], ends[:, 1]), used

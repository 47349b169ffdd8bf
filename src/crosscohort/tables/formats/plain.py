"""A faster scan of a large file whose rows hold nothing unusual.

It gives exactly the columns that Arrow's parser would, or else gives up and leaves the file to it.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from typing import Any

import numba
import numpy as np
import pyarrow as pa

from crosscohort.tables.formats.packed import count_lines

_LF, _CR, _QUOTE, _PLUS, _MINUS, _POINT, _ZERO, _UPPER_E, _LOWER_E, _N, _A = b'\n\r"+-.0EeNA'
# Up to 15 digits and these powers are exact in a double, so one division rounds correctly.
_MOST_DIGITS, _POWERS = 15, np.array([float(10**power) for power in range(23)])


def scan(data: bytes, lines_above: int, separator: str, is_number: list[bool]) -> list | None:
    start = 0
    for _ in range(lines_above):
        start = data.find(b"\n", start) + 1
    if not start or data.count(b"\r", 0, start) != data.count(b"\r\n", 0, start):
        return None
    data = data if data.endswith(b"\n") else data + b"\n"
    threads = pa.cpu_count()
    middles = np.linspace(start, len(data) - 1, 4 * threads + 1).astype(int)[1:]
    parts = list(pairwise([start, *(data.index(b"\n", at) + 1 for at in middles)]))
    text, kinds = np.frombuffer(data, np.uint8), np.array(is_number)
    with ThreadPoolExecutor(threads) as pool:
        firsts = [0, *accumulate(pool.map(lambda part: count_lines(data, *part), parts))]
        numbers = np.empty((kinds.sum(), firsts[-1]))
        spans = np.empty(((~kinds).sum(), 2 * firsts[-1]), np.int64)
        arguments = ord(separator), kinds, numbers, spans
        scan: Any = _scan  # Numba's stubs know nothing of its arguments.
        done = pool.map(lambda part, row: scan(text, *part, row, *arguments), parts, firsts)
        if not firsts[-1] or not all(done):
            return None
    # A minimum is NaN if any value is, and only such a column needs a mask.
    gaps = np.isnan(numbers.min(axis=1)).tolist()
    values = (pa.array(row, from_pandas=gap) for row, gap in zip(numbers, gaps, strict=True))
    words = (_cut(data, row) for row in spans)
    return [next(values if kind else words) for kind in is_number]


def _cut(data: bytes, bounds: np.ndarray) -> pa.Array:
    """Cells and the text between them alternate, so every other piece is a cell."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    pieces = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)
    return pieces.take(np.arange(0, len(bounds), 2)).cast(pa.string())


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _scan(text, at, end, row, separator, is_number, numbers, spans):  # type: ignore[no-untyped-def]
    """Every loop stops at a line feed, and the text ends in one."""
    while at < end:
        number = word = 0
        for column in range(len(is_number)):
            if is_number[column]:
                at, value = _number(text, at)
                if at < 0:
                    return False
                numbers[number, row] = value
                number += 1
            else:
                is_quoted = text[at] == _QUOTE
                at += is_quoted
                spans[word, 2 * row], last = at, _QUOTE if is_quoted else separator
                while text[at] != last and text[at] != _LF and text[at] != _CR:
                    at += 1
                if is_quoted and text[at] != _QUOTE:
                    return False
                spans[word, 2 * row + 1] = at
                at += is_quoted
                word += 1
            is_last = column == len(is_number) - 1
            at += is_last and text[at] == _CR
            if text[at] != (_LF if is_last else separator):
                return False
            at += 1
        row += 1
    return True


@numba.njit(inline="always")
def _number(text, at):  # type: ignore[no-untyped-def]
    """Where a number ends, or -1; and its value. An empty cell and NA are missing."""
    if text[at] == _N and text[at + 1] == _A:
        return at + 2, np.nan
    first, is_negative = at, text[at] == _MINUS
    start = at + is_negative
    at, digits = _digits(text, start, 0)
    if at == start:
        return (at if at == first else -1), np.nan
    count, power = at - start, 0
    if text[at] == _POINT:
        start = at + 1
        at, digits = _digits(text, start, digits)
        count, power = count + at - start, start - at
    if text[at] == _LOWER_E or text[at] == _UPPER_E:
        sign = text[at + 1]
        start = at + 1 + (sign in (_MINUS, _PLUS))
        at, exponent = _digits(text, start, 0)
        if not 0 < at - start < 4:
            return -1, np.nan
        power += -exponent if sign == _MINUS else exponent
    if count > 18 or digits >= 10**_MOST_DIGITS or abs(power) >= len(_POWERS):
        return -1, np.nan
    value = digits / _POWERS[-power] if power < 0 else digits * _POWERS[power]
    return at, value * (1 - 2 * is_negative)


@numba.njit(inline="always")
def _digits(text, at, value):  # type: ignore[no-untyped-def]
    digit = np.uint8(text[np.uint64(at)] - _ZERO)  # anything below 0 wraps round to above 9
    while digit <= 9:
        value = 10 * value + digit
        at += 1
        digit = np.uint8(text[np.uint64(at)] - _ZERO)
    return at, value

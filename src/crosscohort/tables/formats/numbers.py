"""Numbers as people type them: 12,5 and 1,234.5 and <0.5."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.tables.formats.grid import flags

_FEW_VALUES = 10
_BOUND = re.compile(r"([<>]=?|[≤≥])\s*(.+)")
# Such as $5, 59.4 kg, 12% or (0.7), but not a date with points.
_NEARLY = re.compile(r"[$€£¥(]?\s*-?\d+([.,]\d{3})*([.,]\d+)?\s*([-%)]|°?[^\W\d_][^\s\d]{0,9}\d?)?")


def _plain(mark: str) -> str:
    return rf"[-+]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"


_NUMBER = {
    mark: re.compile(
        rf"{_plain(mark)}|[-+]?[1-9]\d{{0,2}}(?:[{grouping} '\u2019]\d{{3}})+(?:[{mark}]\d+)?",
        re.ASCII,
    )
    for mark, grouping in (".,", ",.")
}


def parse_number(text: str, mark: str) -> tuple[float, str]:
    """A cell's value, NaN if it has none, and its bound: `<`, `>` or nothing.

    A result below a detection limit becomes half the limit, and one above a limit becomes the
    limit. The rule reads no other row, so it cannot leak and is the same at prediction.
    """
    text, bound = unicodedata.normalize("NFKC", text).replace("\u2212", "-"), ""
    if match := _BOUND.fullmatch(text):
        bound, text = "<" if match[1][0] in "<≤" else ">", match[2]
    if not _NUMBER[mark].fullmatch(text):
        return np.nan, ""
    value = float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    return value / 2 if bound == "<" and value > 0 else value, bound


@dataclass
class Reading:
    """A column of text read as numbers with one decimal mark."""

    cells: pa.Array
    mark: str
    values: np.ndarray
    bounds: np.ndarray

    @cached_property
    def strays(self) -> np.ndarray:
        """The rows that hold something other than a number."""
        return np.flatnonzero(np.isnan(self.values) & flags(self.cells.is_valid()))

    def is_meant_as_numbers(self) -> bool:
        """Tell measurements with a few stray words from categories such as 1, 2, 3a, 3b."""
        exact = np.unique(self.values[~np.isnan(self.values) & (self.bounds == "")])
        words = self.cells.take(self.strays).unique()
        are_measured = len(words) > _FEW_VALUES or (exact != exact.round()).any()
        if are_measured and all(_NEARLY.fullmatch(w.as_py()) for w in words):
            return True
        if len(exact) > _FEW_VALUES:
            return len(exact) > len(words)
        if np.isin(self.values[self.bounds == ">"], exact).any():
            return False  # 0, 1, 2, >2
        return len(exact) > len(words) and len(self.strays) <= max(1, len(self.cells) / 20)


def read_numbers(cells: pa.Array, mark: str) -> Reading:
    """Arrow converts the plain cells; only the others' distinct values pass through Python."""
    bounds = np.full(len(cells), "")
    pointed = cells
    if mark == ",":
        pointed = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    try:
        return Reading(cells, mark, _floats(pointed), bounds)
    except pa.ArrowInvalid:
        plain = pc.match_substring_regex(pointed, f"^{_plain('.')}$")
    values = _floats(pc.if_else(plain, pointed, None))
    rows = np.flatnonzero(flags(pc.invert(plain)))
    others = cells.take(rows).dictionary_encode()
    parsed = [parse_number(text, mark) for text in others.dictionary.to_pylist()]
    values[rows] = np.array([value for value, _ in parsed])[others.indices]
    bounds[rows] = np.array([bound for _, bound in parsed])[others.indices]
    return Reading(cells, mark, values, bounds)


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def best_readings(cells: pa.Array, decimal: str | None) -> list[Reading]:
    """The reading that leaves the fewest strays, or both if they tie and disagree (`1,234`)."""
    if decimal:
        return [read_numbers(cells, decimal)]
    marks = [mark for mark in ".," if pc.any(pc.match_substring(cells, mark)).as_py()]
    if not marks:
        return [read_numbers(cells, ".")]
    first = read_numbers(cells, marks[0])
    # One number that cannot be a group of thousands settles it, which spares a second reading.
    other = "," if first.mark == "." else "."
    if not len(first.strays) and any(
        np.isnan(parse_number(text, other)[0]) for text in cells[:200].drop_null().to_pylist()
    ):
        return [first]
    second = read_numbers(cells, other)
    if len(first.strays) != len(second.strays):
        return [min(first, second, key=lambda reading: len(reading.strays))]
    return [first] if np.array_equal(first.values, second.values, True) else [first, second]

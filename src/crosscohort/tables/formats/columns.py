"""Decide what each column holds: numbers, categories, or something that its owner must settle."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.errors import listing
from crosscohort.tables.formats.grid import (
    ROW_NAMES,
    Cells,
    Form,
    Grid,
    as_text,
    clean_text,
    combined,
    flags,
    is_number,
    whole,
)
from crosscohort.tables.formats.numbers import Reading, best_readings, parse_number

_MISSING = ["na", "n/a", "n.a.", "nan", "<na>", "null", ".", "#n/a", "#null!", "#div/0!"]
_MISSING += ["#value!", "#ref!", "#name?", "#num!"]
# Among categories these may be answers, such as the - of a test that is + or -.
_MISSING_NUMBER = ["-", "--", "\u2013", "\u2014", "?", "missing"]
_STARTS_AS_NUMBER = r"^[^\pL]{0,4}\pN"


class Typist:
    """Types a grid's columns, and gathers what it assumed (`notes`) or could not (`problems`)."""

    def __init__(self, grid: Grid, form: Form) -> None:
        self.grid, self.form = grid, form
        self.problems: dict[str, str] = {}
        self._assumed: dict[str, list[str]] = defaultdict(list)
        self._heads = [pa.concat_arrays([combined(cells[:500])]) for cells in grid.columns[:1000]]
        self._missing = pa.array(_MISSING)
        self._missing_number = pa.array(_MISSING_NUMBER)
        codes = [code for code in map(_as_float, form.sentinels) if code is not None]
        self._codes = pa.array(codes, pa.float64())
        # A program may have written the code -9 as -9.0.
        words = [*(word.strip().lower() for word in form.sentinels), *map(str, codes)]
        self._sentinels = pa.array(words, pa.string())

    def frame(
        self, text: Collection[str], categorical: Collection[str], numeric: Collection[str]
    ) -> pd.DataFrame:
        """Build the frame. The grid is used up, so that a large table is not held twice over."""
        columns = self.grid.columns
        for number, name in enumerate(self.grid.names):
            cells = columns[number]
            is_coded = pa.types.is_dictionary(cells.type) and name not in numeric
            if name in text or (name == ROW_NAMES and name not in numeric):
                columns[number] = self._verbatim(name, cells)
            elif name in categorical or is_coded:
                columns[number] = _tidy(self._without_missing(name, cells))
            elif pa.types.is_duration(cells.type):
                self._assumed["Durations were read as days in"].append(name)
                columns[number] = pa.array(cells.to_pandas() / pd.Timedelta(days=1))
            elif is_number(cells):
                columns[number] = self._numbers(name, cells)
            else:
                columns[number] = self._numbers_or_words(name, cells, name in numeric)
            if columns[number].null_count == len(cells):
                self._assumed["There are no values in"].append(name)
        table = pa.table(columns, names=self.grid.names)
        columns.clear()
        pa.default_memory_pool().release_unused()
        frame = table.to_pandas(self_destruct=True)
        pa.default_memory_pool().release_unused()
        return frame

    @property
    def notes(self) -> list[str]:
        return [f"{what} {listing(dict.fromkeys(names))}." for what, names in self._assumed.items()]

    def _verbatim(self, name: str, cells: Cells) -> Cells:
        words = as_text(cells)
        words = _tidy(pc.if_else(pc.equal(words, ""), None, words))
        if pc.any(pc.is_in(pc.utf8_lower(words), self._missing)).as_py():
            self._assumed["NA is a name, and only an empty cell is missing, in"].append(name)
        return words

    def _without_missing(self, name: str, cells: Cells) -> pa.Array:
        words = combined(as_text(cells))
        words = pc.if_else(pc.equal(words, ""), None, words)
        words = self._blanked(name, words, self._sentinels, "Sentinel codes")
        return self._blanked(name, words, self._missing, "NA, or a mark like it,")

    def _blanked(self, name: str, cells: Cells, marks: pa.Array, what: str) -> Cells:
        if not len(marks):
            return cells
        values = cells.cast(marks.type, safe=False) if is_number(cells) else pc.ascii_lower(cells)
        found = pc.is_in(values, marks)
        if not pc.any(found).as_py():
            return cells
        self._assumed[f"{what} became missing values in"].append(name)
        return pc.if_else(found, None, cells)

    def _numbers(self, name: str, cells: Cells) -> Cells:
        cells = self._blanked(name, cells, self._codes, "Sentinel codes")
        # A sum is many times quicker than a search, and is finite if every value is.
        is_finite = not pa.types.is_floating(cells.type) or np.isfinite(pc.sum(cells).as_py() or 0)
        if not is_finite and pc.any(infinite := pc.is_inf(cells)).as_py():
            row = int(flags(infinite).argmax())
            fix = f"Correct it, or list {cells[row]} under `sentinels` (--sentinel) to blank it."
            self._problem(name, cells, row, f"which no model can use. {fix}")
        return cells if cells.null_count else whole(cells)

    def _numbers_or_words(self, name: str, cells: Cells, must_be_numbers: bool) -> Cells:
        words = self._without_missing(name, cells)
        if words.null_count == len(words):
            return pa.nulls(len(words), pa.float64())
        if not must_be_numbers and self._is_plainly_text(name, words):
            return _tidy(words)
        dashes = pc.is_in(pc.ascii_lower(words), self._missing_number)
        reading, *rival = best_readings(pc.if_else(dashes, None, words), self.form.decimal)
        if not must_be_numbers and not reading.is_meant_as_numbers():
            if len(reading.strays) < len(words) - reading.cells.null_count:
                self._assumed["Numbers among words were read as categories in"].append(name)
            return _tidy(words)
        if len(reading.strays):
            self._stray(name, reading, must_be_numbers)
            return _tidy(words)
        if rival:
            if (settled := self._settle(name, reading, rival[0])) is None:
                return words
            reading = settled
        for happened, what in (
            (pc.any(dashes).as_py(), "A dash, ? or 'missing' became a missing value in"),
            (reading.mark == ",", "The comma was read as the decimal mark in"),
            ("<" in reading.bounds, "A value written <x was read as half of x in"),
            (">" in reading.bounds, "A value written >x was read as x in"),
        ):
            if happened:
                self._assumed[what].append(name)
        return self._numbers(name, pa.array(reading.values, from_pandas=True))

    def _is_plainly_text(self, name: str, words: pa.Array) -> bool:
        filled = words.drop_null()
        if not pc.all(pc.ascii_is_decimal(filled)).as_py():
            starts_with_digit = filled[0].as_py()[0].isdigit()
            return not (
                starts_with_digit
                or pc.any(pc.match_substring_regex(filled, _STARTS_AS_NUMBER)).as_py()
            )
        is_code = pc.any(pc.match_substring_regex(filled, r"^(0\d\d|\d{16})")).as_py()
        if is_code:
            self._assumed["Codes such as 007 were kept as text in"].append(name)
        return bool(is_code)

    def _settle(self, name: str, first: Reading, second: Reading) -> Reading | None:
        """Choose between 1.234 and 1234 by the file's other columns, or leave it to the user."""
        row = int(np.isclose(first.values, second.values, atol=0, equal_nan=True).argmin())
        marks = self._decimal_marks
        if "." in first.cells[row].as_py() and "," not in marks and self.grid.separator != ";":
            marks = {"."}
        if len(marks) != 1:
            self._problem(
                name,
                first.cells,
                row,
                f"which could be {first.values[row]:g} or {second.values[row]:g}. "
                "Set `decimal` (--decimal) to '.' or ',', or save the numbers without thousands "
                "separators.",
            )
            return None
        chosen = first if first.mark in marks else second
        if chosen.mark not in chosen.cells[row].as_py():
            self._assumed["Going by the other columns, thousands are grouped in"].append(name)
        return chosen

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the file's numbers leave in no doubt, as `0,5` does."""
        marks = set()
        for cells in self._heads:
            if is_number(cells) and self.grid.unit != "line":
                continue  # a stored number shows no mark
            words = as_text(cells).drop_null().unique().to_pylist()
            read = {
                mark: sum(not np.isnan(parse_number(word, mark)[0]) for word in words)
                for mark in ".,"
            }
            if read["."] != read[","] and max(read.values()) > len(words) / 2:
                marks.add(max(read, key=read.__getitem__))
        return marks

    def _stray(self, name: str, reading: Reading, must_be_numbers: bool) -> None:
        row, others = int(reading.strays[0]), len(reading.strays) - 1
        count = f" (the first of {others + 1:,} such cells)" if others else ""
        units = "If that row holds units, delete it. " if row == 0 and not others else ""
        coded = "" if must_be_numbers else " or the column under `categorical` (--categorical)"
        self._problem(
            name,
            reading.cells,
            row,
            f"which is not a number{count}. {units}Write a plain number, <0.5 for a result below "
            "a limit, or nothing. To keep the file as it is, list the word under `sentinels` "
            f"(--sentinel){coded}.",
        )

    def _problem(self, name: str, cells: Cells, row: int, why: str) -> None:
        self.problems[name] = (
            f"{self.grid.place(row)}: {name!r} holds {str(cells[row])[:40]!r}, {why}"
        )


def _as_float(word: str) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None


def _tidy(words: Cells) -> pa.Array:
    """Clean the text, and write whole numbers as `12` where a program wrote `12.0`."""
    words = combined(words)
    if pc.any(pc.match_substring_regex(words, r"[^ -~]|  |^'")).as_py():
        coded = words.dictionary_encode()
        cleaned = [clean_text(word) or None for word in coded.dictionary.to_pylist()]
        words = pa.array(cleaned, pa.string()).take(coded.indices)
    pointed = pc.any(pc.ends_with(words, ".0")).as_py()
    if pointed and pc.all(pc.match_substring_regex(words, r"^-?\d+(\.0)?$")).as_py():
        words = pc.replace_substring(words, ".0", "")
    return words

"""Finding a sheet's samples among the names that another file gives them."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import is_row_number
from crosscohort.tables.labels import grouped_by, label_key, label_text

_MOST_COLUMNS = 40


class Match(NamedTuple):
    rows: np.ndarray
    """For each row of the sheet, its position among the names, or -1."""
    by: str
    """The sheet's column, or its two columns."""
    place: Hashable
    notes: list[str]


def find_samples(
    sheet: pd.DataFrame,
    places: Mapping[Any, Sequence[str]],
    column: str | None,
    option: str | None = None,
) -> Match:
    """Match by `column`, or else by the first column, or pair of columns, that holds the names.

    The names may be in any of several `places`, the likeliest first. `option` is the user's way to
    give `column`.
    """
    best = None
    for at, (by, ids) in enumerate(_candidates(sheet, places, column)):
        # Features may be numbered as samples are, so the closest fit is tried first.
        for place, names in sorted(places.items(), key=lambda one: -_overlap(ids, one[1])):
            pairs, loosely = match_names(list(dict.fromkeys(ids)), list(dict.fromkeys(names)))
            is_sure = len(pairs) > min(len(ids), len(names)) / 2
            # Any other column must match too well for chance.
            if pairs and (at == 0 or is_sure) and (best is None or len(pairs) > len(best[0])):
                best = pairs, loosely, by, ids, place
            if is_sure and len(pairs) > 1:
                return _match(pairs, loosely, by, ids, place, names)
    if best:
        return _match(*best, places[best[-1]])
    by, ids = next(_candidates(sheet, places, column))
    theirs = "; or ".join(listing(names, 3) for names in list(places.values())[:2])
    advice = f", or name the column of ids with {option}" if option else ""
    raise UserError(
        f"No sample matches. The column {by!r} has {listing(ids, 3)}, where the features have "
        f"{theirs}. Give the samples the same names in both{advice}."
    )


def _overlap(ours: Sequence[str], theirs: Sequence[str]) -> float:
    return len(set(ours) & set(theirs)) / max(len({*ours, *theirs}), 1)


def _match(
    pairs: dict[str, str], loosely: int, by: str, ids: list[str], place: Hashable, names: Sequence
) -> Match:
    if blank := ids.count(""):
        raise UserError(f"{blank:,} rows have no id in {by!r}.")
    for where, labels in ((f"the column {by!r}", ids), ("the features", names)):
        if (index := pd.Index(labels)).has_duplicates:
            repeated = listing(index[index.duplicated()].unique(), 3)
            raise UserError(f"Ids repeat in {where}: {repeated}. A join needs one row per id.")
    rows = pd.Index(names).get_indexer([pairs.get(one) for one in ids])
    note = f"{loosely:,} samples were matched although a suffix or punctuation differs."
    return Match(rows, by, place, [note] if loosely else [])


def _candidates(
    sheet: pd.DataFrame, places: Mapping[Hashable, Sequence[str]], column: str | None
) -> Iterator[tuple[str, list[str]]]:
    def ids(name: str) -> list[str]:
        return ["" if pd.isna(value) else label_text(value) for value in sheet[name].tolist()]

    names = [column] if column else list(sheet.columns[:_MOST_COLUMNS])
    if len(names) > 1 and is_row_number(names[0], ids(names[0])):
        names = [*names[1:], names[0]]
    yield names[0], ids(names[0])
    if column:
        return
    theirs = " ".join("".join(_words(name)) for names in places.values() for name in names)
    likely = {
        name: values
        for name, values in zip(names, map(ids, names), strict=True)
        if any(one and "".join(_words(one)) in theirs for one in values[:20])
    }
    yield from ((name, values) for name, values in likely.items() if name != names[0])
    # An Illumina array is named by its slide and its position on the slide.
    for first, second in permutations(likely, 2):
        joined = [f"{a}_{b}" for a, b in zip(likely[first], likely[second], strict=True)]
        if any("".join(_words(one)) in theirs for one in joined[:20]):
            yield f"{first} + {second}", joined


def match_names(ours: list[str], theirs: list[str]) -> tuple[dict[str, str], int]:
    """Pair the names that can be only one another, and count those that needed some licence."""
    pairs = {name: name for name in set(ours) & set(theirs) if name}

    def pair_by(our_key: Callable[[str], Hashable], their_key: Callable[[str], Hashable]) -> dict:
        taken = set(pairs.values())
        left = grouped_by([name for name in ours if name and name not in pairs], our_key)
        right = grouped_by([name for name in theirs if name and name not in taken], their_key)
        shared = (key for key in left.keys() & right.keys() if key)
        return {left[key][0]: right[key][0] for key in shared if len(left[key] + right[key]) == 2}

    pairs |= pair_by(label_key, label_key)
    if (plainly := len(pairs)) == min(len(ours), len(theirs)):
        return pairs, 0
    pairs |= pair_by(_words, _words)
    # S1_b may be another sample than S1, so a suffix counts only where it is the rule.
    suffixed = max(
        pair_by(_words, _stem_among(ours)), pair_by(_stem_among(theirs), _words), key=len
    )
    if len(suffixed) > len(pairs):
        pairs |= suffixed
    return pairs, len(pairs) - plainly


def _words(name: str) -> tuple[str, ...]:
    """What is left of a name after R has turned `12-A` into `X12.A`, or a tool added its folder."""
    name = re.sub(r"^X(?=\d)|^.*/(?=[^/]*\.[a-z]+$)", "", name[:500])
    return tuple(re.findall(r"[^\W_]+|[+-]$", name.casefold()))


def _stem_among(names: list[str]) -> Callable[[str], tuple[str, ...]]:
    known = set(map(_words, names))

    def stem(name: str) -> tuple[str, ...]:
        words = _words(name)
        return next((words[:end] for end in range(len(words), 0, -1) if words[:end] in known), ())

    return stem

"""Labels and column names that people spell in more than one way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from difflib import SequenceMatcher
from itertools import combinations

import pandas as pd

from crosscohort.errors import unknown

_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")
# Aa, A/a, AaBb or Wt/wt.
_GENOTYPE = re.compile(r"(([a-z])[/|:_ -]?\2[ ;,]*)+|(\w+) ?[/|] ?\3", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3}|[^\x00-\x7f]")
_MOST_COMPARED = 200
_SHORT_ANSWERS = {"m", "f", "y", "n", "no", "ok"}
_WORD_BREAK = re.compile(r"\s|(?<=[^\W_])[_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[_.-]+(?=\d)")


def label_text(value: object) -> str:
    """A label as it was typed: 1.0, read from a column with gaps, is `1`."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def label_key(label: object) -> str:
    """What all spellings of a label share: `Case`, `case ` and `CASE.` give one key."""
    text = unicodedata.normalize("NFKC", label_text(label)).translate(_PLAIN_PUNCTUATION)
    text = " ".join(text.split())
    # In AA, Aa and aa the case is the meaning.
    return text if _GENOTYPE.fullmatch(text) else text.casefold().rstrip(".") or text


def column_key(name: object) -> str:
    """What `Tumor location`, `tumor_location` and R's `Tumor.location` share."""
    return _WORD_BREAK.sub("", label_key(name)).casefold()


def name_words(name: object) -> str:
    """`PatientID` and `patient_id` both give `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def merge_spellings(labels: pd.Series, *, codes: bool = False) -> tuple[pd.Series, list[str]]:
    """Give each label its commonest spelling. The note is published, so it quotes none.

    With `codes`, case may be the meaning of a label of one or two letters, as in `Ma` and `MA`.
    """
    if pd.api.types.is_numeric_dtype(labels):
        return labels, []
    spellings = defaultdict(list)
    for label, _ in sorted(labels.value_counts().items(), key=lambda at: (-at[1], str(at[0]))):
        spellings[label_key(label)].append(label)
    usual = {other: first for first, *others in spellings.values() for other in others}
    name, notes = str(labels.name), []
    if codes and (apart := _meant_by_case(spellings)):
        usual = {other: first for other, first in usual.items() if label_key(other) not in apart}
        notes.append(f"In {name!r}, short codes that differ only in case were kept apart.")
    if not usual:
        return labels, notes
    changed = labels.isin(list(usual))
    notes.append(
        f"In {name!r}, {changed.sum():,} of the values differed only in spelling (case, spaces or "
        "punctuation) from others, and were merged with them."
    )
    return labels.mask(changed, labels.astype(object).map(usual)), notes


def _meant_by_case(spellings: dict[str, list[str]]) -> set[str]:
    """The short codes in several cases, unless the column shows that case was typed carelessly."""
    cased = {
        key: forms
        for key, forms in spellings.items()
        if len({str(form).strip(" .") for form in forms}) > 1
    }
    short = {key for key in cased if not _WORD.search(key)}
    if len(spellings) > 1:
        short -= _SHORT_ANSWERS
    # Careless typing gives `ny` and `NY`, and does so for several labels.
    one_case = {key for key in short if all(f.islower() or f.isupper() for f in cased[key])}
    return short - one_case if len(cased) > 1 else short


def lookalikes(labels: pd.Series) -> list[tuple[str, str]]:
    """Pairs that differ only in punctuation, or a rare label and a common one spelt much alike."""
    counts, pairs = labels.value_counts().sort_index().sort_values(kind="stable"), []
    words = {label: name_words(label).split() for label in counts.index[:_MOST_COMPARED]}
    for (rare, first), (common, second) in combinations(words.items(), 2):
        one, other = "".join(first), "".join(second)
        if re.findall(r"\d+", rare) != re.findall(r"\d+", common):
            continue
        # Site A and Site B are told apart by one letter, on purpose.
        differs = any(len(word) > 2 for word in {*first} ^ {*second}) or len(first) != len(second)
        is_stray = differs and counts[rare] <= counts[common] / 10
        if one == other or (is_stray and SequenceMatcher(None, one, other).ratio() >= 0.85):
            pairs.append((rare, common))
    return pairs


def match_columns(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to its column: the same name, or else the only one spelled alike."""
    wanted, available = list(dict.fromkeys(wanted)), set(available)
    found = {name: name for name in wanted if name in available}
    if len(found) < len(wanted):
        offered = grouped_by(available.difference(found), column_key)
        lacking = (name for name in wanted if name not in found)
        for key, names in grouped_by(lacking, column_key).items():
            if len(names) == len(offered[key]) == 1:
                found[names[0]] = offered[key][0]
    return {name: found[name] for name in wanted if name in found}


def named_columns(names: Iterable[str], available: Collection[str]) -> list[str]:
    """The columns as the table spells them, each once. Every name must have one."""
    found = match_columns(names := list(names), available)
    for name in names:
        if name not in found:
            raise unknown("column", name, available)
    return list(dict.fromkeys(found.values()))


def named_levels(column: pd.Series, values: list[str]) -> list[str]:
    """The values as the column spells them. Each must be in it."""
    levels = {label_key(level): level for level in column.dropna().unique()}
    for value in values:
        if label_key(value) not in levels:
            raise unknown(f"{column.name} value", value, levels.values())
    return [levels[label_key(value)] for value in values]


def grouped_by(names: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups

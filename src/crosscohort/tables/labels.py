"""Labels and column names that people spell in more than one way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from crosscohort.errors import listing

_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")
_GENOTYPE = re.compile(r"([A-Za-z])\1", re.IGNORECASE)
_WORD_BREAK = re.compile(r"\s|(?<=[^\W_])[_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[_.-]+(?=\d)")
_FEW_LABELS = 30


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


def merge_spellings(labels: pd.Series) -> tuple[pd.Series, list[str]]:
    """Give each label its commonest spelling. Many labels may be ids, so none is quoted."""
    if pd.api.types.is_numeric_dtype(labels):
        return labels, []
    spellings = defaultdict(list)
    for label, _ in sorted(labels.value_counts().items(), key=lambda at: (-at[1], str(at[0]))):
        spellings[label_key(label)].append(label)
    usual = {other: first for first, *others in spellings.values() for other in others}
    if not usual:
        return labels, []
    changed = labels.isin(list(usual))
    note = f"In {str(labels.name)!r}, {changed.sum():,} of the values differed only in spelling"
    if len(spellings) > _FEW_LABELS:
        note += " (case, spaces or punctuation) from others, and were merged with them."
    else:
        note += f": {listing(usual)} read as {listing(dict.fromkeys(usual.values()))}."
    return labels.mask(changed, labels.astype(object).map(usual)), [note]


def match_columns(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to its column: the same name, or else the only one spelled alike."""
    wanted, available = list(dict.fromkeys(wanted)), set(available)
    found = {name: name for name in wanted if name in available}
    if len(found) < len(wanted):
        offered = _by_key(name for name in available if name not in found)
        for key, names in _by_key(name for name in wanted if name not in found).items():
            if len(names) == len(offered[key]) == 1:
                found[names[0]] = offered[key][0]
    return {name: found[name] for name in wanted if name in found}


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[column_key(name)].append(name)
    return groups

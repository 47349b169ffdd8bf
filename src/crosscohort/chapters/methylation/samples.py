"""Which array belongs to each row of the sample table."""

import re
from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from crosscohort.chapters.methylation.matrix import PROBE
from crosscohort.errors import UserError, listing
from crosscohort.tables.labels import label_text

_TOOL_SUFFIX = re.compile(r"(_grn|_red)?(\.idat(\.gz)?)?$|[ ._]+(avg[ ._])?beta([ ._]?values?)?$")
_POSITION = r"r\d\dc\d\d"
# Ways to write one array's name, from the strictest. R's make.names adds an X, and points.
_KEYS = (
    lambda name: name,
    lambda name: re.sub(r"^x(?=\d)", "", re.sub(r"\W|_", ".", _TOOL_SUFFIX.sub("", name.lower()))),
    lambda name: "".join(re.findall(rf"\d{{8,}}_{_POSITION}", name.lower())[-1:]),
    lambda name: "".join(re.findall(r"gsm\d+", name.lower())[-1:]),
)


def match_arrays(
    table: pd.DataFrame, columns: Sequence[str], arrays: list[str]
) -> tuple[pd.Series, list[str]]:
    """Each row's array, by the first of `columns` that names any, or else by slide and position."""
    for source, ids in _ids(table, columns):  # noqa: B007 (used below)
        matches = [_match(ids, arrays, key) for key in _KEYS]
        found = max(matches, key=pd.Series.count)
        if found.count():
            break
    else:
        source, ids = next(_ids(table, columns))
    given = ids.dropna()
    for place, names in ("sample table", given), ("betas", pd.Series(arrays)):
        if len(repeated := names[names.duplicated() & names.isin(given)].unique()):
            raise UserError(f"Sample ids are repeated in the {place}: {listing(repeated)}.")
    if len(absent := given[found.isna()]):
        spare = pd.Index(arrays).difference(found.dropna(), sort=False)
        hint = f"Unmatched ids in the betas: {listing(spare, 4)}."
        if spare.empty:
            hint = "Remove them from the sample table."
        elif spare.str.fullmatch(PROBE).mean() > 0.5:
            hint = "The columns look like probes: transpose the matrix to probes x samples."
        raise UserError(
            f"Sample ids do not match: {len(absent):,} of {len(given):,} in {source} of the sample "
            f"table are not in the betas ({listing(absent, 4)}). {hint}"
        )
    notes = [] if source == repr(columns[0]) else [f"Arrays were matched by {source}."]
    if found is not matches[0]:
        notes.append("Sample ids were matched without their case, punctuation, prefix or suffix.")
    return found, notes


def _ids(table: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[str, pd.Series]]:
    """Each way to name the rows. Illumina's sample sheets split a name over two columns."""

    def text(name: str) -> pd.Series:
        values = [None if pd.isna(cell) else label_text(cell).strip() for cell in table[name]]
        return pd.Series([value or None for value in values], table.index, "string")

    yield repr(columns[0]), text(columns[0])
    slides, positions = (
        [name for name in table if text(name).str.fullmatch(pattern, case=False).any()]
        for pattern in (r"\d{8,}", _POSITION)
    )
    for slide in slides:
        for position in positions:
            yield f"{slide!r} and {position!r}", text(slide) + "_" + text(position)
    # Numbers such as ages could match numbered arrays by chance.
    for name in table[list(columns[1:])].select_dtypes(exclude="number"):
        yield repr(name), text(name)


def _match(ids: pd.Series, arrays: list[str], key: Callable[[str], str]) -> pd.Series:
    """A key that two different names share matches nothing."""
    ours, theirs = (
        pd.Series({name: key(name) for name in names}, dtype=object).drop_duplicates(keep=False)
        for names in (ids.dropna(), arrays)
    )
    return ids.map(ours).map({key: name for name, key in theirs.items() if key})

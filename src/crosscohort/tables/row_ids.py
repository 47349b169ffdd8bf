"""The user's own ids, which go with every row-level result."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from crosscohort.tables.formats.grid import ROW_NAMES
from crosscohort.tables.labels import match_columns, name_words

_ID_NAME = re.compile(
    r"(.* )?(id|identifier|barcode|accession)|mrn|seqn|[pe]id"
    r"|(sample|specimen|u?subj(ect)?|patient|participant|person|record|run) ?(id|name|no|number)?"
)
_FIRST_COLUMNS = 20


def id_columns(
    frame: pd.DataFrame, named: Iterable[str | None], others: Collection[str]
) -> list[str]:
    """The `named` columns. If the table has none, those outside `others` that label its rows.

    That is each such column with an id's name, or else the first with a value to each row.
    """
    if found := match_columns(filter(None, named), frame.columns):
        return list(found.values())
    others = set(others)
    if ROW_NAMES in frame.columns and ROW_NAMES not in others:
        return [ROW_NAMES]
    spare = [name for name in frame.columns if name not in others]
    by_name = [name for name in spare if _ID_NAME.fullmatch(name_words(name))]
    labels = {name: frame[name].dropna() for name in [*by_name, *spare[:_FIRST_COLUMNS]]}
    by_name = [name for name in by_name if _holds_labels(labels[name])]
    distinct = [name for name, held in labels.items() if _holds_labels(held) and held.is_unique]
    return by_name if set(by_name) & set(distinct) else by_name + distinct[:1]


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows numbered from 0. An index that has a name or holds text becomes a column."""
    index = frame.index
    name = index.name or ROW_NAMES
    is_id = index.nlevels == 1 and (index.name or index.dtype.kind == "O") and name not in frame
    return frame.reset_index(names=name) if is_id else frame.reset_index(drop=True)


def with_ids(results: pd.DataFrame, ids: pd.DataFrame, position: int) -> pd.DataFrame:
    """`ids` has the same rows. One that is named like a result gets `id ` in front."""
    ids = ids.rename(columns=lambda name: f"id {name}" if name in results else name)
    parts = results.iloc[:, :position], ids.set_axis(results.index), results.iloc[:, position:]
    return pd.concat(parts, axis=1)


def _holds_labels(values: pd.Series) -> bool:
    return len(values) > 0 and (values.dtype.kind != "f" or bool((values % 1 == 0).all()))

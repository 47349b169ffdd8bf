"""Rows that are the same sample, entered or deposited more than once."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crosscohort.errors import UserError
from crosscohort.tables.dataset import Dataset

_SCREEN_COLUMNS, _EVIDENCE_COLUMNS, _OWN_VALUES = 16, 500, 3


def identical_rows(data: Dataset) -> pd.Series:
    """A group number for each row whose predictors all equal another's, indexed by position."""
    features = data.tabular
    if features.empty:
        return pd.Series([], np.arange(0), dtype=int)
    screen = pd.util.hash_pandas_object(_some_columns(features, _SCREEN_COLUMNS), index=False)
    rows = np.flatnonzero(screen.duplicated(keep=False))
    candidates = features.iloc[rows]
    words = candidates.select_dtypes("category").assign(**{"": 0})
    numbers = np.ascontiguousarray(candidates.select_dtypes("number").to_numpy())
    keys = pd.util.hash_pandas_object(words, index=False).to_numpy()
    hashes = pd.Series([hash((key, row.tobytes())) for key, row in zip(keys, numbers, strict=True)])
    repeated = hashes.duplicated(keep=False).to_numpy()
    return pd.Series(pd.factorize(hashes[repeated])[0], rows[repeated])


def join_copies(data: Dataset) -> Dataset:
    """Count copies of a row as one person, so that no split puts them on both sides."""
    groups = identical_rows(data)
    if (groups := groups[spans(groups, data.subject)]).empty:
        return data
    # Rows can match by chance where predictors are coarse. Copies share values that no other has.
    sizes, own = groups.map(groups.value_counts()).to_numpy(), np.zeros(len(groups))
    features = data.tabular
    for _, column in _some_columns(features, _EVIDENCE_COLUMNS).items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        own += np.bincount(codes)[codes[groups.index]] == sizes
    if (groups := groups[own >= _OWN_VALUES]).empty:
        return data
    across = spans(groups, data.cohort_codes)
    if across.sum() > 0.9 * len(data):
        raise UserError("Nearly every row has a copy in another cohort, so none can be held out.")
    people = pd.factorize(data.subject)[0]
    links = (np.ones(len(groups)), (people[groups.index], len(data) + groups.to_numpy()))
    joined = connected_components(coo_array(links, (2 * len(data),) * 2), directed=False)[1]
    note = (
        f"{len(groups):,} rows are copies of one another in every predictor ({across.sum():,} of "
        "them across cohorts). Copies count as one person, so no split separates them."
    )
    return replace(data, subject=pd.factorize(joined[people])[0], notes=(*data.notes, note))


def spans(groups: pd.Series, labels: np.ndarray) -> np.ndarray:
    """For each row of `groups`, whether its group holds more than one of the rows' labels."""
    distinct = pd.Series(labels[groups.index]).groupby(groups.to_numpy()).transform("nunique")
    return np.asarray(distinct > 1)


def _some_columns(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    return frame.iloc[:, :: -(-frame.shape[1] // most)]

"""What the guards know of each column, and an order of the rows that owes nothing to the file's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crosscohort.tables.dataset import Dataset

FALSE_ALARMS = 1e-3
"""The share of honest tables, however wide, that each guard may stop or lose a column from."""
_CHUNK_CELLS = 2_000_000


def chunks(numbers: pd.DataFrame) -> Iterator[tuple[pd.Index, np.ndarray]]:
    """The names and values of a few columns at a time, with a row of the matrix per column."""
    values, step = numbers.to_numpy().T, max(1, _CHUNK_CELLS // max(len(numbers), 1))
    for start in range(0, len(values), step):
        yield numbers.columns[start : start + step], values[start : start + step]


def shuffled(data: Dataset) -> Dataset:
    """The rows in a random order that depends on what they hold, and not on where they stood."""
    hash_array = pd.util.hash_array
    keys = hash_array(data.values) + 3 * hash_array(data.cohort_codes)
    for names, values in chunks(data.numeric):
        hashes = hash_array(values.ravel()).reshape(values.shape)
        keys += (hash_array(names.astype(str).to_numpy(object)) | np.uint64(1)) @ hashes
    for _, column in data.features.select_dtypes("category").items():
        keys = 5 * keys + hash_array(column.cat.codes.to_numpy())
    # Sorting alone would put equal rows side by side.
    return data.take(keys.argsort(kind="stable")[np.random.default_rng(0).permutation(len(data))])


def one_row_each(data: Dataset) -> Dataset:
    """Each person's first row."""
    if not data.subjects_repeat:
        return data
    return data.take(~pd.Series(data.subject).duplicated().to_numpy())


def profile(features: pd.DataFrame) -> pd.DataFrame:
    """A row per column of numbers or categories, the latter described by their codes.

    `filled` counts cells, `levels` distinct values, `repeated` the values in several rows, and
    `commonest` the rows of the commonest value.
    """
    words = features.select_dtypes("category")
    codes = pd.DataFrame({name: column.cat.codes for name, column in words.items()}, dtype=float)
    parts = [_profile(pd.Index([]), np.empty((0, 1)))]
    for frame in (features.select_dtypes("number"), codes.mask(codes < 0)):
        parts += [_profile(names, values) for names, values in chunks(frame)]
    table = pd.concat(parts)
    return table.assign(text=table.index.isin(words.columns))


def _profile(names: pd.Index, values: np.ndarray) -> pd.DataFrame:
    ordered = np.array(values, order="C")
    ordered.sort(axis=1)
    filled = ~np.isnan(ordered)
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(starts)
    sizes = np.diff(first, append=starts.size) * filled.ravel()[first]
    columns = first.searchsorted(np.arange(len(names)) * ordered.shape[1])
    count = filled.sum(axis=1)
    described = {
        "filled": count,
        "levels": np.add.reduceat(sizes > 0, columns, dtype=int),
        "repeated": np.add.reduceat(sizes > 1, columns, dtype=int),
        "commonest": np.maximum.reduceat(sizes, columns),
        "whole": (ordered == np.round(ordered)).sum(axis=1) == count,
        "low": ordered[:, 0].astype(float),
        "high": ordered[np.arange(len(names)), count - 1].astype(float),
    }
    return pd.DataFrame(described, names)

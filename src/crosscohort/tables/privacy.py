"""The one rule for what may be shared: nothing that fewer than five people hold.

`people` has a label for each row, such as `Dataset.subject`. Without it, each row is a person.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

FEWEST_PEOPLE = 5
RARE = "(rare values)"


def people_per_level(column: pd.Series, people: ArrayLike | None = None) -> pd.Series:
    """How many people hold each value, in order of first appearance. Blanks are not counted."""
    codes, levels = pd.factorize(column)
    if people is not None:
        pairs = pd.factorize(np.asarray(people))[0] * (len(levels) + 1) + codes + 1
        codes = pd.unique(pairs) % (len(levels) + 1) - 1
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    return pd.Series(counts, pd.Index(np.asarray(levels), dtype=object))


def common_levels(column: pd.Series, people: ArrayLike | None = None) -> list:
    """The values that may be named, commonest first."""
    counts = people_per_level(column, people)
    counts = counts[counts >= FEWEST_PEOPLE]
    return sorted(counts.index, key=lambda level: (-counts[level], str(level)))


def merge_rare_levels(column: pd.Series, people: ArrayLike | None = None) -> pd.Series:
    """The column as a categorical in which every level has five people or more.

    Rarer levels become `RARE`. If even together they have fewer than five people, they are blank.
    """
    rare = column.notna() & ~column.isin(common_levels(column, people))
    holders = rare.sum() if people is None else len(pd.unique(np.asarray(people)[rare.to_numpy()]))
    merged = RARE if holders >= FEWEST_PEOPLE else None
    return column.astype(object).mask(rare, merged).astype("category")


def shareable_columns(frame: pd.DataFrame, people: ArrayLike | None = None) -> pd.DataFrame:
    """The frame with the rare levels of its text merged. Numbers are as they were."""
    shared = frame.copy(deep=False)
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        shared[name] = merge_rare_levels(column, people)
    return shared


def shareable_quantiles(
    values: ArrayLike, quantiles: Sequence[float], people: ArrayLike | None = None
) -> np.ndarray:
    """Quantiles that are nobody's own value, or NaN if fewer than five people have a value.

    A quantile that five people hold is given as it is. Any other is the mean of the five people
    nearest to it in rank, to three significant digits of the spread. So 0 and 1 give a range that
    is a little narrower than the data's.
    """
    values = np.asarray(values, dtype=float)
    people = np.arange(len(values)) if people is None else pd.factorize(np.asarray(people))[0]
    filled = np.isfinite(values)
    values, people = values[filled], people[filled]
    if len(pd.unique(people)) < FEWEST_PEOPLE:
        return np.full(len(quantiles), np.nan)
    order = np.lexsort((people, values)) if len(values) < 10_000 else values.argsort()
    values, people = values[order], people[order]
    return np.array([_blurred(values, people, round(q * (len(values) - 1))) for q in quantiles])


def shareable_range(values: ArrayLike, people: ArrayLike | None = None) -> tuple[float, float]:
    """In place of the minimum and maximum, which are two people's own values."""
    low, high = shareable_quantiles(values, [0, 1], people)
    return float(low), float(high)


def _blurred(values: np.ndarray, people: np.ndarray, rank: int) -> float:
    tied = slice(values.searchsorted(values[rank]), values.searchsorted(values[rank], "right"))
    if len(pd.unique(people[tied])) >= FEWEST_PEOPLE:
        return float(values[rank])
    reach = FEWEST_PEOPLE
    while True:
        near = np.arange(max(rank - reach, 0), min(rank + reach + 1, len(values)))
        near = near[np.abs(near - rank).argsort(kind="stable")]
        near = near[np.sort(np.unique(people[near], return_index=True)[1])][:FEWEST_PEOPLE]
        if len(near) == FEWEST_PEOPLE:
            break
        reach *= 4
    spread = values[len(values) * 9 // 10] - values[len(values) // 10] or values[-1] - values[0]
    return round(float(values[near].mean()), 2 - int(np.floor(np.log10(spread))))

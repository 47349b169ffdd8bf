"""The groups that rows are described in: by outcome, by cohort and by any other column."""

from itertools import pairwise

import numpy as np
import pandas as pd

from crosscohort.report import words
from crosscohort.tables.dataset import Dataset

# A smaller cohort or group is not worth describing alone.
FEWEST_DESCRIBED = 10


def outcome_groups(data: Dataset) -> pd.Series:
    """Each row's class; or the third that its number is in; or whether it had the event.

    Parameters
    ----------
    data : Dataset

    Returns
    -------
    Series
        An ordered categorical, with the index of `data.features`. Cases come last.

    Examples
    --------
    >>> data.features.groupby(outcome_groups(data), observed=True).mean()
    """
    if data.classes:
        groups = pd.Categorical.from_codes(data.outcome, list(data.classes))
    elif data.kind == "time":
        groups = pd.Categorical.from_codes(data.strata, ["censored", "with the event"])
    else:
        groups = thirds(pd.Series(data.outcome))
    return pd.Series(groups.as_ordered(), data.features.index, name=data.outcome_name)


def named_cohorts(data: Dataset, most: int = 12) -> pd.Series:
    """Each row's cohort, with those too small or too many to show gathered under one name.

    Parameters
    ----------
    data : Dataset
    most : int
        How many of the largest cohorts keep their names.

    Returns
    -------
    Series
        A categorical, with the index of `data.features`.

    Examples
    --------
    >>> pd.crosstab(named_cohorts(data), outcome_groups(data))
    """
    cohort = pd.Series(data.cohort, data.features.index, name=data.cohort_word.capitalize())
    named, cohorts = data.cohorts, words.plural(data.cohort_word)
    if len(named) > 1 and not has_large_cohorts(data):
        named, rest = [], f"(all {len(named):,} {cohorts})"
    elif len(named) > most + 1:
        largest = cohort.value_counts().sort_index().nlargest(most).index
        named, rest = sorted(largest), f"({len(named) - most:,} smaller {cohorts})"
    else:
        return cohort.astype(pd.CategoricalDtype(named))
    return cohort.where(cohort.isin(named), rest).astype(pd.CategoricalDtype([*named, rest]))


def one_row_each(data: Dataset) -> Dataset:
    """Each person's first row, or their first in each class, for tests that need independent rows.

    Parameters
    ----------
    data : Dataset

    Returns
    -------
    Dataset

    Examples
    --------
    >>> people = one_row_each(data)
    """
    keys = pd.DataFrame({"subject": data.subject, "class": data.outcome if data.classes else 0})
    return data.take(~keys.duplicated()) if data.subjects_repeat else data


def thirds(numbers: pd.Series) -> pd.Categorical:
    """From low to high. The cuts are rounded before they are used, so that the labels are true."""
    exact = numbers.quantile([1 / 3, 2 / 3])
    digits = 1 - int(np.floor(np.log10(np.ptp(exact) or numbers.std() or 1)))
    edges = np.unique(exact.round(digits))
    cuts = [f"{edge:z.12g}" for edge in edges]
    middle = [f"over {low}, up to {high}" for low, high in pairwise(cuts)]
    labels = [f"up to {cuts[0]}", *middle, f"over {cuts[-1]}"]
    groups = pd.cut(numbers, [-np.inf, *edges, np.inf], labels=labels)
    return pd.Categorical(groups).remove_unused_categories()


def mixed_cohorts(data: Dataset) -> list[str]:
    """The cohorts in which outcomes can be compared: with two classes or values, or an event."""
    if data.kind == "time":
        mixed = pd.Series(data.events).groupby(data.cohort).any()
    else:
        mixed = pd.Series(data.outcome).groupby(data.cohort).nunique() > 1
    return mixed.index[mixed].tolist()


def has_large_cohorts(data: Dataset) -> bool:
    """Whether there are several, of a size worth describing one by one."""
    sizes = np.bincount(data.cohort_codes)
    return len(sizes) > 1 and bool(np.median(sizes) >= FEWEST_DESCRIBED)


def sample(data: Dataset) -> str:
    """`3,796 rows (1,705 CD and 2,091 UC) from 1,699 people in 9 studies`."""
    text = words.count(len(data), "row")
    if data.classes or data.kind == "time":
        sizes = outcome_groups(data).value_counts(sort=False)
        names = [words.class_name(data, at) for at in range(len(data.classes))] or sizes.index
        parts = [f"{size:,} {name}" for name, size in zip(names, sizes, strict=True)]
        text += f" ({words.joined(parts)})"
    people = f"{len(np.unique(data.subject)):,} people in " if data.subjects_repeat else ""
    return f"{text} from {people}{words.count(len(data.cohorts), data.cohort_word)}"

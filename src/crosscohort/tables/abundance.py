"""Telling a table's taxa from the ordinary columns beside them."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import chdtr

from crosscohort.tables.labels import name_words

_COVARIATE = re.compile(
    r"\b(age|sex|gender|bmi|weight|height|depth|reads|library size|latitude|longitude"
    r"|visit|days?|weeks?|years?|crp|calprotectin)\b"
)
_TAXON = re.compile(r"\b[dkpcofgst]__|^(z?otu|asv|sgb|ncbi|taxon)[ _.-]?\d", re.IGNORECASE)
_REMAINDER = re.compile(r"unassigned|unclassified|unknown|others?$", re.IGNORECASE)
_NEARLY_ALL, _MOST_COVARIATES, _FEWEST_TAXA, _WIDE = 0.9, 20, 10, 200
_FEWEST_READS = 100


def taxon_columns(frame: pd.DataFrame) -> list[str]:
    """In a table that is known to hold taxa, the columns of their counts or fractions.

    The first of these that holds decides: some columns add up to the same total in every row;
    most columns are named alike, as `g__Blautia` or `OTU12` are; or a few columns do not vary as
    the others do. A constant, or a column with a negative value or a covariate's name, is no taxon.
    """
    numbers = frame.select_dtypes("number")
    return list(numbers.columns[_taxa(*_values_and_names(numbers))])


def abundance_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of taxa or other counted features in any table; in most tables, none."""
    numbers = frame.select_dtypes("number")
    values, names = _values_and_names(numbers)
    taxa = _taxa(values, names)
    if not _are_amounts(values[:, taxa]):
        taxa &= np.array([bool(_TAXON.search(name)) for name in names], dtype=bool)
    return list(numbers.columns[taxa])


def holds_read_counts(frame: pd.DataFrame) -> bool:
    """Whether most columns are named as taxa, and hold whole numbers of reads."""
    named = frame.loc[:, [bool(_TAXON.search(str(name))) for name in frame.columns]]
    counts = named.head(200).select_dtypes("number").to_numpy(dtype=float, na_value=0.0)
    if counts.shape[1] <= max(2, frame.shape[1] / 2) or (counts < 0).any() or (counts % 1).any():
        return False
    return bool(np.median(counts.sum(axis=1)) > _FEWEST_READS)


def _values_and_names(numbers: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    return numbers.to_numpy(dtype=float, na_value=0.0), list(map(str, numbers.columns))


def _taxa(values: np.ndarray, names: list[str]) -> np.ndarray:
    named = np.array([bool(_TAXON.search(name)) for name in names], dtype=bool)
    taxa = values.min(axis=0, initial=0) >= 0
    if len(values) > 2:
        # A constant in a row's total would turn every fraction into a measure of depth.
        taxa &= named | ~values.any(axis=0) | (np.ptp(values, axis=0) > 0)
    for at in np.flatnonzero(taxa & ~named):
        taxa[at] = not _COVARIATE.search(name_words(names[at]))
    if not taxa.any() or len(values) < 2:
        return taxa

    alike = taxa & (named if named.any() else _share_a_stem(names))
    # Columns that are named as taxa are never removed in search of a constant total.
    if (parts := _parts_of_a_whole(values, taxa, taxa & ~named)) is not None:
        return parts
    if alike.sum() > (0.5 if named.any() else 0.75) * taxa.sum():
        taxa &= alike | [bool(_REMAINDER.match(name)) for name in names]
    if not named[taxa].all():
        taxa[taxa] = named[taxa] | _vary_like_taxa(values[:, taxa])
    return taxa


def _share_a_stem(names: list[str]) -> np.ndarray:
    """Names that differ only in a number, as `feature_1` and `feature_2` do."""
    stems = [re.sub(r"\d+", "0", name) for name in names]
    stem, count = Counter(stems).most_common(1)[0]
    return (np.array(stems, dtype=object) == stem) & (count > 2)


def _parts_of_a_whole(
    values: np.ndarray, taxa: np.ndarray, doubtful: np.ndarray
) -> np.ndarray | None:
    """Remove the columns that most unsettle the rows' totals, and see if these become constant."""
    parts, spreads = taxa.copy(), values.var(axis=0)
    for _ in range(min(_MOST_COVARIATES, parts.sum() // 2) + 1):
        totals = values @ parts
        if (filled := totals[totals > 0]).size and filled.std() <= 1e-3 * filled.mean():
            return parts if (parts & (spreads > 0)).sum() > 1 else None
        gains = 2 * (totals - totals.mean()) @ values / len(values) - spreads
        gains[~(parts & doubtful)] = 0
        if gains.max() <= 0:
            break
        parts[gains.argmax()] = False
    return None


@np.errstate(divide="ignore", invalid="ignore")
def _vary_like_taxa(values: np.ndarray) -> np.ndarray:
    highest, mean, variance = values.max(axis=0), values.mean(axis=0), values.var(axis=0)
    whole, seen = (values == np.round(values)).all(axis=0), highest > 0
    taxa = np.ones(values.shape[1], dtype=bool)
    if not seen.any():
        return taxa
    if whole[seen].mean() < 0.5:
        # These are not counts, so a column of whole numbers is a score or a flag.
        taxa &= ~whole | ~seen
        for total in (1.01, 101):
            within = taxa & (highest <= total)
            if within.sum() >= _NEARLY_ALL * taxa.sum() and (values @ within).max() <= total:
                return within
    elif whole[seen].mean() >= 0.75:
        taxa &= whole
        if np.median((variance / mean)[seen]) < 2:
            return taxa
        # Counts of reads vary at least as much as Poisson counts do; flags and scores vary less.
        taxa &= ~(chdtr(len(values) - 1, len(values) * variance / mean) < 0.01)
        taxa &= (highest > 1) | (mean < 0.1)
    # A measurement is never zero, varies little, and does not rise with the depth of sequencing.
    variation = np.sqrt(variance) / mean
    steady = taxa & (values.min(axis=0) > 0) & (variation < 0.45)
    if np.median(variation[seen]) > 0.8:
        depth = values @ (taxa & ~steady)
        rise = (depth - depth.mean()) @ values / (len(values) * np.sqrt(variance) * depth.std())
        taxa &= ~steady | (rise > max(0.3, 3 / np.sqrt(len(values))))
    # A library size is at least the sum of everything else.
    is_total = (2 * values >= (values @ taxa)[:, None]).all(axis=0)
    return taxa & ~is_total if taxa.sum() >= _FEWEST_TAXA else taxa


def _are_amounts(values: np.ndarray) -> bool:
    """Many columns that are counts, or parts of at most 100%, and not flags or scores."""
    if values.shape[1] < _FEWEST_TAXA or not values.size:
        return False
    fractional, zeros = (values != np.round(values)).any(axis=0), (values == 0).mean()
    totals = values.sum(axis=1)
    if fractional.sum() > values.any(axis=0).sum() / 2:
        is_closed = totals.std() <= 1e-3 * totals.mean() or totals.max() <= 1.01
        return bool(is_closed or zeros > (0.2 if totals.max() <= 101 else 0.5))
    if values.shape[1] >= _WIDE:
        return bool(values.max() > 9 or zeros > 0.5)
    # A code in a column of flags inflates its variance too, but adds only one value.
    distinct = (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    overdispersed = values.std(axis=0) > 0.8 * values.mean(axis=0)
    return bool((overdispersed & (distinct >= min(10, len(values) / 4))).mean() > 0.5)

"""Numbers that are not measurements: codes for a missing value, filled-in values and depth."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc
from scipy.stats import mannwhitneyu

from crosscohort.errors import listing
from crosscohort.tables.profile import FALSE_ALARMS, chunks

_REPEATED = [float(str(digit) * length) for digit in range(5, 10) for length in range(3, 10)]
_NINES = [10.0**length - less for length in range(2, 10) for less in (1, 2, 3, 4, 0.1, 0.01)]
_POSITIVE = np.array([7, 8, 9, 66, 77, 88, 32767, 65535, *_REPEATED, *_NINES])
_NEGATIVE = -np.array([*range(1, 7), 32768, *_POSITIVE, *10.0 ** np.arange(2, 10)])
# Large tables are held in single precision.
CODES = np.concatenate([_POSITIVE, _NEGATIVE]).astype(np.float32)
_MEASURED, _FEWEST_ROWS = 10, 10


def missing_codes(column: np.ndarray, people: np.ndarray, columns: int) -> list[float]:
    """Customary codes, such as -999, that lie beyond chance outside a column's other values."""
    filled = ~np.isnan(column)
    column, people = column[filled].astype(float), people[filled]
    found = []
    for sign in (1, -1):
        values = sign * column
        distinct = np.unique(values)
        is_code = np.isin((sign * distinct).astype(np.float32), CODES)
        # Codes come in families, such as 777 and 999, so any run of them at the end may be one.
        first = len(distinct) - int(np.append(is_code[::-1], False).argmin())
        for at in range(max(first, 2), len(distinct)):
            coded = values >= distinct[at]
            evidence = _evidence(values[~coded], distinct[at:], sign) * len(set(people[coded]))
            if evidence > np.log(columns / FALSE_ALARMS):
                found += (sign * distinct[at:]).tolist()
                break
    return found


def _evidence(rest: np.ndarray, codes: np.ndarray, sign: int) -> float:
    """Minus the log probability that one measurement is as far out, and exactly on a code.

    The values have been multiplied by `sign`, so that the codes are above the `rest`.
    """
    distinct, code = np.unique(rest), codes[0]
    steps, top, middle = np.diff(distinct), distinct[-1], np.median(rest)
    reach, gap = max(top - middle, (top - distinct[0]) / 2), code - top
    only_negative = sign < 0 and top <= 0 < code
    if gap < 3 * np.median(steps) or (gap < reach and not only_negative):
        return 0.0
    if 0 < sign * code < 10 and (sign < 0 or (steps != 1).any()):
        return 0.0  # a digit is a code only beside other codes, not beside doses of 1 and 3
    if code < 10 and np.ptp(codes[codes < 10]) >= gap:
        return 0.0  # small negative numbers that spread so widely are measurements
    # The tail is taken to fall as a power, which the upper half of the values gives.
    above = rest[rest > middle] - middle
    width = np.log((top - middle) / np.median(above)) if len(above) else 0
    power = np.clip(np.log(len(above) / 2 + 1) / max(width, 0.1), 1, 4)
    return float(power * np.log1p(gap / reach) + np.log(gap / min(steps.min(), 1) / len(codes)))


def depth_by_class(counts: pd.DataFrame, positive: np.ndarray) -> list[str]:
    """A note if counts were sequenced more deeply in one class, which every taxon then shows."""
    values = counts.to_numpy()
    if values.shape[1] < 2 or (values[:100] % 1 > 0).any() or not 0 < positive.mean() < 1:
        return []
    totals = counts.sum(axis=1).to_numpy()
    if np.ptp(totals) == 0:
        return []
    test = mannwhitneyu(totals[positive], totals[~positive])
    auc = 0.5 + abs(test.statistic / (positive.sum() * (~positive).sum()) - 0.5)
    note = (
        f"A row's total count alone tells the classes apart (AUC {auc:.2f}). A model of the raw "
        "counts would learn this depth, so counts of taxa should be modelled as fractions."
    )
    return [note] if auc >= 0.65 and test.pvalue < FALSE_ALARMS else []


def filled_by_one_value(numbers: pd.DataFrame, cohorts: np.ndarray) -> list[str]:
    """A note for each measured column in which one value fills most of a cohort.

    Zero, or the lowest or highest value, may be common by nature. So it counts only if it is far
    rarer in another cohort. A column with one value for each cohort describes the cohorts.
    """
    groups = pd.Series(cohorts).groupby(cohorts).indices
    groups = {name: rows for name, rows in groups.items() if len(rows) >= _FEWEST_ROWS}
    if not groups:
        return []
    tolerance, notes = 10 * FALSE_ALARMS / (len(groups) * max(numbers.shape[1], 1)), []
    for names, values in chunks(numbers):
        blocks = [np.sort(values[:, rows], axis=1) for rows in groups.values()]
        filled = np.array([(~np.isnan(block)).sum(axis=1) for block in blocks])
        # A value that fills most of a cohort is its median.
        medians = np.array(
            [b[np.arange(len(b)), n // 2] for b, n in zip(blocks, filled, strict=True)]
        )
        held = np.array(
            [(b == m[:, None]).sum(axis=1) for b, m in zip(blocks, medians, strict=True)]
        )
        levels = np.max([(np.diff(block, axis=1) > 0).sum(axis=1) + 1 for block in blocks], axis=0)
        suspect = (held > filled / 2) & (filled >= _FEWEST_ROWS) & (levels >= _MEASURED)
        for at in np.flatnonzero(suspect.any(axis=0)):
            where = []
            for cohort in np.flatnonzero(suspect[:, at]):
                value, count, rows = medians[cohort, at], held[cohort, at], filled[cohort, at]
                holders = np.array([(block[at] == value).sum() for block in blocks])
                usual = ((holders + 1) / (filled[:, at] + 2)).min()
                if value not in (0, np.nanmin(values[at]), np.nanmax(values[at])):
                    usual = min(usual, 0.2)
                if count > 2 * usual * rows and bdtrc(count - 1, rows, usual) < tolerance:
                    where.append(list(groups)[cohort])
            if where:
                notes.append(
                    f"One value fills most of {names[at]!r} in {listing(where)}. "
                    "It may have been filled in there, and not measured."
                )
    if len(notes) > _MEASURED:
        notes[_MEASURED:] = [f"The same is so of {len(notes) - _MEASURED:,} more columns."]
    return notes

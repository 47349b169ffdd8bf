"""Columns that all but equal the outcome, by their values or by whether they are filled in."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.tables.dataset import Dataset
from crosscohort.tables.profile import FALSE_ALARMS

# Agreement is balanced accuracy. A measurement with an AUC of 0.99 reaches about 0.95.
VALUE_AGREEMENT, MISSING_AGREEMENT, CORRELATION = 0.95, 0.90, 0.99
_SCREEN_ROWS, _SCREEN_AGREEMENT, _MOST_ROWS, _CHUNK_CELLS = 60, 0.8, 2000, 500_000


def find_betrayers(data: Dataset) -> dict[str, str]:
    """Each column that all but equals the outcome, with the evidence."""
    features = data.tabular
    if features.empty:
        return {}
    if data.kind == "time":
        ended = replace(data, outcome=data.strata, classes=("censored", "the event"))
        of_event = find_betrayers(ended) if np.ptp(data.strata) else {}
        return of_event | _copies_of_a_number(data, "its rank correlation with the follow-up time")
    if data.kind == "number":
        return _copies_of_a_number(data, "their rank correlation")
    found: dict[str, str] = {}
    beyond_chance = np.log(features.shape[1] / FALSE_ALARMS)
    for code in [1] if data.binary else range(len(data.classes)):
        screen = outcome_scores(data, code, _SCREEN_ROWS)
        passed = ~(screen["value"] < _SCREEN_AGREEMENT) | (screen["missing"] >= _SCREEN_AGREEMENT)
        suspects = data.with_features(features.loc[:, passed.to_numpy()])
        for name, score in outcome_scores(suspects, code).iterrows():
            which = f"{data.classes[code]!r} from the rest"
            if _is_sure(score["missing"], score["rows"], MISSING_AGREEMENT, 0.8, beyond_chance):
                found[name] = (
                    f"whether it is filled in tells {which} ({score['missing']:.0%} right)"
                )
            elif _is_sure(
                score["value"],
                score["filled"],
                VALUE_AGREEMENT,
                0 if score["is_copy"] else 0.9,
                beyond_chance,
            ):
                found[name] = f"its value tells {which} ({score['value']:.0%} right)"
    return found


def _is_sure(agreement: float, rows: float, least: float, lowest: float, chance: float) -> bool:
    """High enough, beyond chance, and with a Wilson lower bound above `lowest`."""
    if not agreement >= least:
        return False
    wrong, z = 1 - agreement, 2.5
    evidence = rows * np.log(2 * agreement**agreement * wrong**wrong)
    spread = z * np.sqrt(agreement * wrong / rows + (z / rows) ** 2 / 4)
    bound = (agreement + z**2 / (2 * rows) - spread) / (1 + z**2 / rows)
    return bool(evidence > chance and (bound >= lowest or (wrong == 0 and lowest < 0.9)))


def outcome_scores(data: Dataset, code: int = 1, most_rows: int = _MOST_ROWS) -> pd.DataFrame:
    """How well each column alone tells one class from the rest, as balanced accuracy.

    `value` is by the best cut-off or by category, among filled cells; `missing` is by whether the
    cell is filled. A person counts once, and each side gives up to `most_rows` evenly spaced rows.
    `rows` and `filled` are the sizes of balanced samples that would be as informative.
    """
    features = data.tabular
    is_class = data.outcome == code
    first = np.sort(np.unique(data.subject * 2 + is_class, return_index=True)[1])
    sides = [_spread(first[is_class[first] == side], most_rows) for side in (False, True)]
    sample, positive = features.iloc[np.concatenate(sides)], is_class[np.concatenate(sides)]
    numbers, words = sample.select_dtypes("number"), sample.select_dtypes("category")
    values = numbers.to_numpy().T
    codes = np.array([column.cat.codes for _, column in words.items()], dtype=float)
    step = max(1, _CHUNK_CELLS // len(sample))
    scores = [np.empty((0, 5))]
    for matrix, ordered in ((values, True), (np.where(codes < 0, np.nan, codes), False)):
        scores += [
            _scores(np.ascontiguousarray(matrix[start : start + step]), positive, ordered)
            for start in range(0, len(matrix), step)
        ]
    names = ["value", "missing", "is_copy", "filled", "rows"]
    table = pd.DataFrame(np.concatenate(scores), [*numbers.columns, *words.columns], names)
    return table.loc[features.columns]


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


@np.errstate(divide="ignore", invalid="ignore")
def _scores(values: np.ndarray, positive: np.ndarray, ordered: bool) -> np.ndarray:
    """The columns of `outcome_scores`, for a matrix with a row per feature."""
    order = values.argsort(axis=1)
    values, is_positive = np.take_along_axis(values, order, axis=1), positive[order]
    filled = ~np.isnan(values)
    ones, zeros = (filled & is_positive).cumsum(axis=1), (filled & ~is_positive).cumsum(axis=1)
    all_ones, all_zeros = ones[:, -1], zeros[:, -1]
    count = all_ones + all_zeros
    ends = filled & (np.diff(values, axis=1, append=np.nan) != 0)

    # By category: each row is judged by the other rows of its level, so rare levels gain nothing.
    feature, end = np.nonzero(ends)
    is_first = np.diff(feature, prepend=-1) != 0
    level_ones, level_zeros = (
        np.where(is_first, total[feature, end], np.diff(total[feature, end], prepend=0))
        for total in (ones, zeros)
    )
    one, zero = 1 / all_ones[feature], 1 / all_zeros[feature]
    right = level_ones * one * ((level_ones - 1) * one > level_zeros * zero)
    right += level_zeros * zero * ((level_zeros - 1) * zero > level_ones * one)
    by_level = np.bincount(feature, right, len(values)) / 2
    levels = ends.sum(axis=1)
    value = np.where(levels <= np.maximum(5, count / 10), by_level, 0.5).clip(0.5, 1).round(9)
    is_copy = value == 1

    if ordered:
        gaps = np.abs(ones / all_ones[:, None] - zeros / all_zeros[:, None])
        value = np.maximum(value, 0.5 + np.where(ends, gaps, 0).max(axis=1) / 2)
        is_copy |= np.abs(_correlation(values, is_positive.astype(float))) >= 0.95
    value[(all_ones == 0) | (all_zeros == 0)] = np.nan
    missing = 0.5 + np.abs(all_ones / positive.sum() - all_zeros / (~positive).sum()) / 2
    rows = np.full(len(values), 4 * positive.sum() * (~positive).mean())
    return np.column_stack([value, missing, is_copy, 4 * all_ones * all_zeros / count, rows])


@np.errstate(divide="ignore", invalid="ignore")
def _correlation(values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Each row's correlation with the outcome, over its filled cells."""
    filled = ~np.isnan(values)
    x, y = (
        (part - np.sum(part * filled, axis=1, where=filled)[:, None] / filled.sum(axis=1)[:, None])
        for part in (values.astype(float), outcome)
    )
    xy, xx, yy = (np.sum(product, axis=1, where=filled) for product in (x * y, x * x, y * y))
    return np.asarray(xy / np.sqrt(xx * yy))


def _copies_of_a_number(data: Dataset, evidence: str) -> dict[str, str]:
    rows = _spread(np.arange(len(data)), 200)
    ranks = data.numeric.iloc[rows].rank()
    correlation = _correlation(ranks.to_numpy().T, pd.Series(data.values[rows]).rank().to_numpy())
    is_copy = (np.abs(correlation) >= CORRELATION) & (ranks.count().to_numpy() >= 15)
    return {
        name: f"{evidence} is {value:.3f}"
        for name, value in zip(ranks.columns[is_copy], correlation[is_copy], strict=True)
    }

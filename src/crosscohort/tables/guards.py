"""Checks that keep ids, codes and copies of the outcome out of the predictors.

Every check sees the rows shuffled, so the order of a file never changes what a column is taken for.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing
from crosscohort.tables import identifiers
from crosscohort.tables.abundance import abundance_columns
from crosscohort.tables.betrayers import find_betrayers
from crosscohort.tables.copies import join_copies
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.labels import label_text
from crosscohort.tables.people import repeated_people
from crosscohort.tables.privacy import common_levels, merge_rare_levels
from crosscohort.tables.profile import one_row_each, profile, shuffled
from crosscohort.tables.values import CODES, depth_by_class, filled_by_one_value, missing_codes

_FEWEST_TIMES, _UNIT_RATIO = 20, 8
_MOST_ROWS, _MOST_CELLS = 2000, 10_000_000


def guard(
    data: Dataset,
    *,
    allow: Collection[str] = (),
    problems: Mapping[str, str] | None = None,
    others: Collection[str] = (),
    ask_for_subject: bool = True,
) -> Dataset:
    """Set ids aside, join copies, merge rare levels, and stop where the values leave doubt.

    `problems` holds the reader's message for each column that it could not read as numbers.
    `others` are columns of `data` that are not predictors, but may show that people repeat.
    """
    allow, others = set(allow), set(others)
    rows = shuffled(data)
    people = one_row_each(rows)
    columns = profile(rows.features)
    per_person = columns if people is rows else profile(people.features)
    ids = identifiers.find_identifiers(people, per_person)
    labels = identifiers.find_private(rows, columns) | ids
    labels = {name: why for name, why in labels.items() if name not in allow}
    for name, problem in (problems or {}).items():
        if name in columns.index and name not in others and name not in ids:
            raise UserError(f"{problem} Or exclude the column.")
    if ask_for_subject:
        not_people = identifiers.DATES, identifiers.BOOKKEEPING
        cleared = [name for name, why in labels.items() if why in not_people]
        suspects = per_person.drop([*allow, *cleared], errors="ignore")
        predictors = set(columns.index) - others
        for name, evidence in repeated_people(people, suspects, labels, predictors):
            raise UserError(
                f"Values of {name!r} repeat, and {evidence}. If they are people, name it as the "
                "`subject` (--subject), so that nobody is on both sides of a split; if each cohort "
                "numbers its own, add `subject_scope: cohort` (--subject-scope). If they are not, "
                "leave it out with `exclude` (--exclude), or keep it with `allow` (--allow)."
            )

    by_reason = defaultdict(list)
    for name in data.features.columns:
        if name in labels and name not in others:
            by_reason[labels[name]].append(name)
    notes = [f"Not predictors, being {why}: {listing(names)}." for why, names in by_reason.items()]
    if len(unused := list({*labels, *others})) == data.features.shape[1]:
        raise UserError(f"No predictor is left. {' '.join(notes)} `allow` (--allow) keeps one.")
    if unused:
        data, rows = (d.with_features(d.features.drop(columns=unused)) for d in (data, rows))
    notes += _check_values(rows, columns.drop(unused, errors="ignore"), allow)
    notes += _check_betrayers(rows, allow) + _check_units_of_time(rows)
    return _without_rare_levels(join_copies(replace(data, notes=(*data.notes, *notes))))


def refuse_missing_codes(
    name: str, values: np.ndarray, people: np.ndarray, columns: int = 1
) -> None:
    if codes := [label_text(round(code, 2)) for code in missing_codes(values, people, columns)]:
        options = " ".join(f"--sentinel {code}" for code in codes)
        raise UserError(
            f"{name!r} holds {' and '.join(codes)}, far outside its other values. If that means "
            f"'missing', list it under `sentinels` ({options}). If the column holds categories, "
            "list it under `categorical` (--categorical); if the value is real, under `allow` "
            "(--allow)."
        )


def _check_values(rows: Dataset, columns: pd.DataFrame, allow: Collection[str]) -> list[str]:
    """Refuse codes for a missing value, and note filled-in values and unequal depth."""
    numeric = rows.numeric
    columns = columns[~columns["text"] & ~columns.index.isin(list(allow))]
    # Abundances are mostly zero, and any count can happen.
    some = numeric.iloc[: min(_MOST_ROWS, 200 + _MOST_CELLS // max(numeric.shape[1], 1))]
    counted = columns.index.isin(abundance_columns(some))
    measured = columns[~counted | (columns["low"] < 0)]
    ends = np.isin(measured[["low", "high"]].to_numpy(np.float32), CODES).any(axis=1)
    for name in measured.index[ends]:
        column = numeric[name]
        if (column.groupby(rows.cohort_codes).nunique() > 1).any():
            refuse_missing_codes(name, column.to_numpy(), rows.subject, len(measured))
    varied = measured.index[measured["commonest"] > 5]
    depth = (
        depth_by_class(numeric[columns.index[counted]], rows.outcome == 1) if rows.binary else []
    )
    return filled_by_one_value(numeric[varied], rows.cohort) + depth


def _check_betrayers(rows: Dataset, allow: Collection[str]) -> list[str]:
    betrayers = find_betrayers(rows)
    if refused := [name for name in betrayers if name not in allow]:
        others = f" So do {listing(refused[1:])}." if refused[1:] else ""
        raise UserError(
            f"{refused[0]!r} all but equals the outcome: {betrayers[refused[0]]}.{others} Leave "
            "such a column out with `exclude` (--exclude), or keep it with `allow` (--allow) if "
            "it really is known before the outcome. If it numbers people, name it as the "
            "`subject` (--subject)."
        )
    if not betrayers:
        return []
    return [f"Kept on request, though they all but equal the outcome: {listing(betrayers)}."]


def _check_units_of_time(rows: Dataset) -> list[str]:
    """Days under a heading of months change no cohort's C-index, but spoil every risk."""
    if rows.kind != "time":
        return []
    times = pd.Series(rows.values).groupby(rows.cohort)
    longest = times.max()[times.size() >= _FEWEST_TIMES]
    usual = longest.quantile(0.5, "lower")
    return [
        f"{rows.time_name!r} runs to {end:,.4g} in {name!r}, against {usual:,.4g} in a typical "
        "cohort. Check that every cohort has the same unit."
        for name, end in longest.items()
        if end > _UNIT_RATIO * usual or end < usual / _UNIT_RATIO
    ]


def _without_rare_levels(data: Dataset) -> Dataset:
    features, changed = data.features.copy(deep=False), []
    for name, column in data.features.select_dtypes("category").items():
        if len(common_levels(column, data.subject)) < len(column.cat.categories):
            features[name] = merge_rare_levels(column, data.subject)
            changed.append(name)
    if not changed:
        return data
    note = (
        f"Levels that fewer than five people hold were merged in {listing(changed)}. "
        "A model treats them as it does a missing or unseen level."
    )
    return replace(data, features=features, notes=(*data.notes, note))

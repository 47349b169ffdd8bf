"""Columns that label a row and do not describe it: ids, row numbers and dates."""

import re

import numpy as np
import pandas as pd

from crosscohort.tables.dataset import Dataset

_PERSON = r"patient|pat|pt|subject|subj|participant|person|individual|donor|respondent"
_THING = rf"{_PERSON}|sample|specimen|record|case|row|obs|run|serial|seq"
_PERSON_NAME = re.compile(
    rf"((host|u) ?)?({_PERSON}) ?(id|no|nr|num|number|code|name)?|[pe]?id|mrn"
)
_ID_NAME = re.compile(
    rf"{_PERSON_NAME.pattern}|({_THING}) ?(id|no|nr|num|number|code|names?)?|index|no|nr|seqn"
    r"|(.* )?(u?u?id|identifier|barcode|accession)|id \D.*|unnamed \d+"
    r"|(.* )?(first|last|full|given|family|sur) ?name|name|initials|e ?mail|address"
)
_DATE_NAME = re.compile(r"(.* )?(date|dob|datetime|timestamp)( .*)?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|\d\d?[ -]?[A-Za-z]{3,9}[ -]?\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:\d\d.*)?"
)
_FEW_VALUES, _PEOPLE_PER_CATEGORY, _MANY_COLUMNS, _CHUNK = 10, 5, 5, 2000
_SERIAL_DATE_1927 = 10_000

BY_NAME = "named like ids"
BY_VALUE = "numbered like ids or rows"
FREE_TEXT = "ids or free text, with few people to each value"
DATES = "dates"


def find_identifiers(data: Dataset) -> dict[str, str]:
    """Each such column, with the reason."""
    features = data.features
    found = dict.fromkeys(_counters(data), BY_VALUE)
    people = len(pd.unique(data.subject))
    for name, column in features.select_dtypes("category").items():
        values = column.dropna().unique()
        if len(values) and np.mean([bool(_DATE.fullmatch(str(v))) for v in values[:100]]) > 0.8:
            found[name] = DATES
        elif len(values) > max(
            2 * _FEW_VALUES, min(column.count(), people) / _PEOPLE_PER_CATEGORY
        ) or (len(values) == len(column) > _FEW_VALUES):
            found[name] = FREE_TEXT
    for name in features.columns:
        words = _words(name)
        if _ID_NAME.fullmatch(words) and _could_be_ids(features[name]):
            found[name] = BY_NAME
        elif _DATE_NAME.fullmatch(words) and _are_serial_dates(features[name]):
            found[name] = DATES
    return found


def names_people(data: Dataset, name: str) -> bool:
    """Whether an id column shows repeated people whom the study takes for different ones."""
    if not _PERSON_NAME.fullmatch(_words(name)):
        return False
    rows = pd.DataFrame(
        {"id": data.features[name].array, "cohort": data.cohort_codes, "outcome": data.outcome}
    )
    if data.subjects_repeat or len(rows := rows.dropna()) == 0:
        return False
    if rows.duplicated(["id", "cohort"]).any():
        return True
    # Cohorts that each count from 1 share ids too, but then the outcomes disagree.
    repeats = rows.duplicated("id").sum()
    return bool(repeats >= 5 and rows.duplicated(["id", "outcome"]).sum() == repeats)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _could_be_ids(column: pd.Series) -> bool:
    """A gene called NO has fractions, and `arm_id` has few values."""
    if column.dtype == object or (column.dtype.kind == "f" and (column.dropna() % 1).any()):
        return False
    return bool(column.nunique() > min(_FEW_VALUES, len(column) / 2))


def _are_serial_dates(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "f" and column.median() > _SERIAL_DATE_1927)


def _counters(data: Dataset) -> list[str]:
    """Whole numbers that only rise down each cohort, or that repeat far less than chance allows."""
    numeric = data.numeric
    head = numeric.iloc[:200].to_numpy()
    whole = np.flatnonzero((head == np.round(head)).all(axis=0))
    if len(data) <= _FEW_VALUES or not len(whole):
        return []
    # No counter repeats much within a cohort, which rules out most columns from a few rows.
    some = np.flatnonzero(data.cohort_codes == np.bincount(data.cohort_codes).argmax())[:100]
    repeats = np.diff(np.sort(numeric.iloc[some].to_numpy()[:, whole], axis=0), axis=0) == 0
    whole = whole[repeats.sum(axis=0) <= len(some) / 5]

    cohorts = list(pd.Series(data.cohort_codes).groupby(data.cohort_codes).indices.values())
    rising, unrepeated = [], []
    for start in range(0, len(whole), _CHUNK):
        part = numeric.iloc[:, whole[start : start + _CHUNK]]
        values = part.to_numpy()
        rises, falls, seen, expected = np.zeros((4, values.shape[1]))
        for rows in cohorts:
            steps = np.diff(block := values[rows], axis=0)
            rises += (steps > 0).sum(axis=0)
            falls += (steps < 0).sum(axis=0)
            seen += (np.diff(np.sort(block, axis=0), axis=0) == 0).sum(axis=0)
            span = np.ptp(block, axis=0).astype(float) + 1
            expected += len(rows) + span * np.expm1(-len(rows) / span)
        pairs = max(len(data) - len(cohorts), _FEW_VALUES)
        rising += list(part.columns[np.maximum(rises, falls) == pairs])
        unrepeated += list(part.columns[seen <= (expected - 12) / 5])
    # Many columns without repeats are ranks, not ids.
    return rising + (unrepeated if len(unrepeated) <= _MANY_COLUMNS else [])

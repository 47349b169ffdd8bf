"""Columns that label a row and do not describe it: ids, row numbers, free text and dates."""

import re

import numpy as np
import pandas as pd
from scipy.special import pdtr

from crosscohort.tables.dataset import Dataset
from crosscohort.tables.labels import name_words
from crosscohort.tables.privacy import FEWEST_PEOPLE, people_per_level
from crosscohort.tables.profile import FALSE_ALARMS

_NUMBERED = r"id|no|nr|num|number|code|name"
_PERSON = r"patient|subject|subj|participant|person|individual|donor|respondent"
PERSON_NAME = re.compile(
    rf"((host|u) ?)?({_PERSON}) ?({_NUMBERED})?|(pat|pt) ?({_NUMBERED})|[pe]?id|mrn"
)
_ID_NAME = re.compile(
    rf"{PERSON_NAME.pattern}|(sample|specimen|record|case|row|obs|run|serial|seq) ?({_NUMBERED})s?"
    r"|seqn|(.* )?(u?u?id|identifier|barcode|accession)|id \D.*|unnamed \d+"
    r"|(.* )?(first|last|full|given|family|sur) ?name|name|initials|e ?mail|address"
)
# These also name measurements: PT is a clotting time, and NO a gas.
_PERHAPS_ID_NAME = re.compile(r"pat|pt|no|nr|index|sample|specimen|record|case|row|obs|run|serial")
_CONTACT_NAME = re.compile(
    r"(.* )?((tele|cell)?phone|tel|mobile|fax|ssn|contact)( (no|number|\d))?"
)
# What REDCap and Illumina's sample sheets record about a form or a slide.
_BOOKKEEPING_NAME = re.compile(
    r"redcap .*|(complete|event name|repeat (instrument|instance)|data access group)( \d+)?"
    r"|sentrix .*|sample (plate|well)|pool id"
)
_AMOUNT_NAME = re.compile(r"\b(reads?|depth|bases|bp|counts?|copies|load|size|cells|total)\b")
_DATE_NAME = re.compile(r"(.* )?(date|dob|datetime|timestamp)( .*)?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|\d\d?[ -]?[A-Za-z]{3,9}[ -]?\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:\d\d.*)?"
)
_PHONE = re.compile(r"\+?([ ()./-]{0,2}\d){9,15}|\d{3}-\d{4}")
_FEW_VALUES, _MANY_COLUMNS, _SERIAL_DATE_1927 = 10, 5, 10_000

BY_NAME = "named like ids"
BY_VALUE = "numbered like ids or rows"
LONG_NUMBERS = "long numbers, such as phone or record numbers"
FREE_TEXT = "ids or free text, with fewer than five people to most values"
DATES = "dates"
BOOKKEEPING = "a tool's bookkeeping"
SPARSE = "filled in for fewer than five people"


def find_identifiers(people: Dataset, columns: pd.DataFrame) -> dict[str, str]:
    """Each such column, with the reason. `people` has a row each, and `columns` is its profile."""
    features = people.features
    varied = columns["levels"] > np.minimum(_FEW_VALUES, columns["filled"] / 2)
    whole = columns[varied & columns["whole"] & ~columns["text"]]
    found = dict.fromkeys(_counters(people, whole), BY_VALUE)
    for name in whole.index[whole["high"] >= 1e8]:
        if _are_long_numbers(features[name].dropna().to_numpy(float), name):
            found[name] = LONG_NUMBERS
    for name, column in features.select_dtypes("category").items():
        values = column.dropna().unique()[:100]
        for pattern, why in ((_DATE, DATES), (_PHONE, LONG_NUMBERS)):
            if sum(bool(pattern.fullmatch(str(value))) for value in values) > 0.8 * len(values):
                found[name] = why
    for column in columns[varied].itertuples():
        name, words = column.Index, name_words(column.Index)
        # A gene called ID2 has fractions, and `arm_id` has few values.
        named = _ID_NAME.fullmatch(words) or (
            _PERHAPS_ID_NAME.fullmatch(words) and column.levels == column.filled
        )
        if (named and column.whole) or (
            _CONTACT_NAME.fullmatch(words) and (column.text or column.low >= 100)
        ):
            found[name] = BY_NAME
        elif (
            _DATE_NAME.fullmatch(words)
            and not column.text
            and features[name].median() > _SERIAL_DATE_1927
        ):
            found[name] = DATES
    for name in columns.index[(columns["levels"] < len(people)) & columns["whole"]]:
        # REDCap codes a form as 0, 1 or 2, the last being complete.
        is_form = name.endswith("_complete") and columns.at[name, "high"] == 2
        if is_form or _BOOKKEEPING_NAME.fullmatch(name_words(name)):
            found[name] = BOOKKEEPING
    return found


def find_private(data: Dataset, columns: pd.DataFrame) -> dict[str, str]:
    """Columns with little left once whatever fewer than five people hold is taken out."""
    found = {}
    for name, column in data.features.select_dtypes("category").items():
        holders = people_per_level(column, data.subject)
        rare = holders[holders < FEWEST_PEOPLE].sum() / max(holders.sum(), 1)
        if rare == 1 or (rare > 0.5 and len(holders) > 2 * _FEW_VALUES):
            found[name] = FREE_TEXT
    most_rows = (FEWEST_PEOPLE - 1) * np.unique(data.subject, return_counts=True)[1].max()
    sparse = ~columns["text"] & columns["filled"].between(1, min(most_rows, len(data) - 1))
    for name in columns.index[sparse]:
        if len(set(data.subject[data.features[name].notna()])) < FEWEST_PEOPLE:
            found[name] = SPARSE
    return found


def _are_long_numbers(values: np.ndarray, name: str) -> bool:
    """Nine digits or more, mostly of one length, and written out to the last digit."""
    digits = np.log10(np.maximum(values, 1)).astype(int) + 1
    is_long = (digits == 9).mean() >= 0.9 or (digits >= 10).mean() >= 0.8
    is_rounded = (values % 100 == 0).mean() > 0.5
    return bool(is_long and not is_rounded and not _AMOUNT_NAME.search(name_words(name)))


def _counters(people: Dataset, whole: pd.DataFrame) -> list[str]:
    """Whole numbers that lie close together, yet repeat far less than chance allows."""
    cohorts = people.cohort_codes
    tolerance = FALSE_ALARMS / max(len(whole), 1)
    # A counter may start again in each cohort, but within one it hardly repeats.
    whole = whole[
        whole["levels"] >= 0.8 * whole["filled"] * np.bincount(cohorts).max() / len(people)
    ]
    whole = whole[whole["commonest"] <= len(people.cohorts) + 2]
    values = people.features[whole.index].to_numpy(float).T
    found = []
    for name, column in zip(whole.index, values, strict=True):
        filled = ~np.isnan(column)
        numbers = column[filled] - column[filled].min()
        apart = numbers + cohorts[filled] * 100 * (numbers.max() + 1)
        if numbers.max() < 1e12 and min(_chance(numbers), _chance(apart, numbers)) < tolerance:
            found.append(name)
    # Many such columns are ranks, not ids.
    return found if len(found) <= _MANY_COLUMNS else []


def _chance(numbers: np.ndarray, plain: np.ndarray | None = None) -> float:
    """The probability of so few ties in a measurement that is as crowded as these numbers are.

    A measurement has about as many pairs of equal values as of values at any other small distance.
    """
    distinct = np.unique(numbers)
    ties = len(numbers) - len(distinct)
    if ties > len(numbers) / 10:
        return 1.0
    step = max(np.gcd.reduce((numbers if plain is None else plain).astype(np.int64)), 1)
    reach = 5 * step * np.ceil(np.median(np.diff(distinct)) / step) if len(distinct) > 1 else step
    close = (distinct.searchsorted(distinct + reach, "right") - np.arange(len(distinct)) - 1).sum()
    # Where every number is taken, each value that was drawn again would have been a tie.
    share = min(close * step / (reach * len(distinct)), 1)
    expected = len(distinct) * share * (1 + share) / 2
    return float(pdtr(ties, expected)) if ties <= expected / 5 else 1.0

"""From a table and the roles of its columns to a Dataset."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.dataset import Dataset, expand, within
from crosscohort.tables.grid import grid_cells
from crosscohort.tables.guards import guard, refuse_missing_codes
from crosscohort.tables.labels import (
    label_text,
    lookalikes,
    match_columns,
    merge_spellings,
    named_levels,
)
from crosscohort.tables.lineages import other_ranks
from crosscohort.tables.outcome import check_outcome_keys, read_outcome
from crosscohort.tables.privacy import common_levels
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

# Above this many cells, predictors are held in the single precision that models use anyway.
LARGE_TABLE = 20_000_000
_MOST_OTHERS = 200


def build_dataset(
    table: Table, roles: Roles, *, reserved: Collection[str] = (), guarded: bool = True
) -> Dataset:
    """`reserved` columns have a role in another task, and so are not predictors by default.

    Rows that no model is fitted to need not be `guarded`: their columns are taken as they are.
    """
    check_outcome_keys(roles)
    if sum([bool(roles.cohort), bool(roles.grid), roles.single_cohort]) != 1:
        raise UserError("Give exactly one of `cohort`, `grid` and `single_cohort`.")
    roles = spelt_as_in_table(roles, table.frame.columns)
    # What the reader took for a tool's bookkeeping is excluded already.
    skipped = table.attachments.get("skipped", ())
    roles = roles.model_copy(update={"exclude": [at for at in roles.exclude if at not in skipped]})
    targets = roles.outcome_columns
    coordinates = [roles.grid.latitude, roles.grid.longitude] if roles.grid else []
    named = [name for name in (*targets, roles.cohort, roles.subject, roles.id) if name]
    for name in [*named, *coordinates, *roles.where]:
        if name not in table.frame.columns:
            raise unknown("column", name, table.frame.columns)
        if name in table.attachments.get("repeated", ()):
            raise UserError(f"Different columns are named {name!r}. Give each a name of its own.")
    for name in targets:
        if named.count(name) > 1:
            raise UserError(f"{name!r} cannot be the outcome and have another role too.")

    # Rows are chosen on the few columns with a role, so that a wide table is copied only once.
    design = table.frame[list(dict.fromkeys([*named, *coordinates, *roles.where]))]
    rows = replace(table, frame=design.reset_index(drop=True))
    rows = replace(rows, flow=table.flow or (("Rows read", len(design)),))
    for name, values in roles.where.items():
        rows = _labelled(rows, name)
        wanted = named_levels(rows.frame[name], values)
        people = rows.frame[person] if (person := roles.subject or roles.id) else None
        shareable = name == roles.cohort or {*wanted} <= {*common_levels(rows.frame[name], people)}
        which = " or ".join(wanted) if shareable else "among the values listed"
        rows = rows.keep(rows.frame[name].isin(wanted), f"{name} is {which}")
    for name in filter(None, [*targets, roles.cohort, *coordinates]):
        is_number = name in coordinates or (name == targets[0] and roles.kind != "classes")
        rows = rows if is_number else _labelled(rows, name)
        if is_number and not pd.api.types.is_numeric_dtype(rows.frame[name]):
            known = table.attachments.get("problems", {})
            raise UserError(known.get(name, f"Column {name!r} must hold numbers."))
        if (missing := rows.frame[name].isna()).any():
            rows = rows.keep(~missing, f"{name} is recorded")
            rows = rows.note(f"{missing.sum():,} rows without {name!r} were dropped.")
    if rows.frame.empty:
        raise UserError("No row has both an outcome and a cohort.")
    rows, outcome, classes = read_outcome(rows, roles)

    columns, notes = _predictors(table, roles, named, reserved)
    coded = expand(roles.categorical, table.frame.columns, {})
    problems = {k: v for k, v in table.attachments.get("problems", {}).items() if k not in coded}
    for name in problems.keys() & set(columns):
        if table.frame[name].dtype.kind == "f":
            raise UserError(problems[name])
    taken = {*named, *columns, *reserved, *problems, *roles.against}
    others = _others(table, roles, taken) if guarded else []
    chosen = table.frame[columns + others]
    if len(rows.frame) < len(chosen):
        chosen = chosen.iloc[rows.frame.index]
    features, typing_notes = _typed(chosen, coded, quiet=others)
    cohort = _cohorts(rows.frame, roles, needs_two=guarded)
    subject, subject_notes = _subjects(rows.frame, roles, cohort)
    misspelt = [
        f"The cohort {small!r} is named almost like {large!r}. If they are one, correct the "
        "spelling: otherwise each is trained on while the other is held out."
        for small, large in (lookalikes(rows.frame[roles.cohort]) if roles.cohort else ())
    ]
    data = Dataset(
        features=features,
        outcome=outcome,
        classes=classes,
        cohort=cohort,
        subject=subject,
        blocks=within(table.blocks, columns),
        flow=rows.flow,
        notes=(*rows.notes, *notes, *typing_notes, *subject_notes, *misspelt),
        outcome_name=targets[-1],
        time_name=roles.time or "time",
        horizon=roles.horizon,
        specificity=roles.specificity,
    )
    if guarded:
        allowed = expand(roles.allow, table.frame.columns, table.blocks)
        if not classes and targets[0] not in allowed:
            refuse_missing_codes(targets[0], data.values, subject)
        ask = not (roles.subject and data.subjects_repeat)
        data = guard(data, allow=allowed, problems=problems, others=others, ask_for_subject=ask)
    _check_precision(data.numeric)
    return data


def _others(table: Table, roles: Roles, taken: set[str]) -> list[str]:
    """The text and whole numbers beside the predictors, where a person's id may be."""
    frame = table.frame
    taken = taken.union(*table.blocks.values(), expand(roles.exclude, frame.columns, table.blocks))
    return [
        name
        for name in [name for name in frame.columns if name not in taken][:_MOST_OTHERS]
        if pd.api.types.infer_dtype(frame[name]) in ("string", "integer", "categorical")
        or (frame[name].dtype.kind == "f" and (frame[name].fillna(0) % 1 == 0).all())
    ]


def spelt_as_in_table(roles: Roles, columns: Collection[str]) -> Roles:
    """The roles, with column names that differ only in case or spacing put right."""
    keys = "outcome", "time", "event", "cohort", "subject", "id"
    single = {key: name for key in keys if (name := getattr(roles, key))}
    several = "predictors", "exclude", "against", "categorical", "allow"
    lists = {key: getattr(roles, key) for key in several}
    found = match_columns(chain(single.values(), *lists.values(), roles.where), columns)
    return roles.model_copy(
        update={key: found.get(name, name) for key, name in single.items()}
        | {key: [found.get(name, name) for name in names] for key, names in lists.items()}
        | {"where": {found.get(name, name): values for name, values in roles.where.items()}}
    )


def as_labels(column: pd.Series, *, codes: bool = False) -> tuple[pd.Series, list[str]]:
    """A column as text, with one spelling for each value and blanks missing."""
    positions, values = pd.factorize(column)
    texts = [label_text(value).strip() or None for value in values.tolist()]
    labels = np.array([*texts, None], dtype=object)[positions]
    return merge_spellings(pd.Series(labels, column.index, object, column.name), codes=codes)


def as_features(
    frame: pd.DataFrame, categorical: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Numbers as one block of floats, and text as categoricals."""
    features, notes = _typed(frame, categorical)
    _check_precision(features.select_dtypes("number"))
    return features, notes


def _typed(
    frame: pd.DataFrame, categorical: Collection[str], quiet: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    numbers = frame.select_dtypes(["number", "bool", "boolean"], exclude="timedelta")
    if coded := [name for name in categorical if name in numbers.columns]:
        numbers = numbers.drop(columns=coded)
    values = numbers.to_numpy(np.float32 if frame.size > LARGE_TABLE else float, na_value=np.nan)
    if (infinite := np.isinf(values).any(axis=0)).any():
        raise UserError(
            f"Infinite values in {listing(numbers.columns[infinite])}: leave those cells empty."
        )
    features = pd.DataFrame(values, frame.index, numbers.columns, copy=False)
    others, notes = {}, []
    for name in frame.columns.difference(numbers.columns, sort=False):
        column = frame[name]
        if column.dtype.kind in "mM":
            notes.append(f"{name!r} holds dates or times, so it is not a predictor.")
        elif hasattr(column.iloc[0], "digest"):
            others[name] = column
        else:
            labels, merged = as_labels(column, codes=True)
            others[name] = labels.astype("category")
            notes += [] if name in quiet else merged
    if others:
        features = pd.concat([features, pd.DataFrame(others)], axis=1)
    return features, notes


def _check_precision(numbers: pd.DataFrame) -> None:
    values = numbers.to_numpy() if numbers.shape[1] else np.empty((0, 0))
    low = np.fmin.reduce(values, axis=0, initial=np.inf).astype(float)
    high = np.fmax.reduce(values, axis=0, initial=-np.inf).astype(float)
    size, spread = np.maximum(np.abs(low), np.abs(high)), high - low
    # A spread below 1e-12 is rounding in a constant, which no model would use anyway.
    varies = spread > 1e-12 * size
    if (lost := varies & ((spread < 1e-6 * size) | (size < 1e-30) | (size > 1e30))).any():
        raise UserError(
            f"Models work in single precision, which cannot tell apart the values of "
            f"{listing(numbers.columns[lost])}. Subtract a constant, take logarithms or exclude it."
        )


def _labelled(rows: Table, name: str) -> Table:
    labels, notes = as_labels(rows.frame[name])
    return replace(rows, frame=rows.frame.assign(**{name: labels})).note(*notes)


def _predictors(
    table: Table, roles: Roles, named: list[str], reserved: Collection[str]
) -> tuple[list[str], list[str]]:
    columns = list(table.frame.columns)
    describing = set(match_columns(roles.describe, columns).values())
    never = {*named, *describing, *roles.against}
    if clashing := [name for name in roles.predictors if name in never]:
        raise UserError(f"{listing(clashing)} cannot be a predictor and have another role too.")
    candidates = expand(roles.predictors or table.blocks, columns, table.blocks) or columns
    excluded = set(expand(roles.exclude, columns, table.blocks))
    spelt = {match_columns([name], columns).get(name, name) for name in reserved}
    elsewhere = spelt.intersection(candidates) - {*named, *roles.predictors, *excluded}
    origin = {table.attachments.get("stacked")} & set(candidates) - {*named, *roles.predictors}
    described = describing.intersection(candidates) - {*named}
    barred = {*never, *excluded, *elsewhere, *origin}
    if not (predictors := [name for name in candidates if name not in barred]):
        raise UserError("No column is left to use as a predictor.")
    asked = set(expand(set(roles.predictors) - set(table.blocks), columns, {}))
    repeats, notes = other_ranks(table.frame, predictors)
    if asked.intersection(repeats):
        notes = ["Taxa of several ranks, which count the same reads, are used on request."]
    elif left_out := set(repeats):
        predictors = [name for name in predictors if name not in left_out]
    reasons: dict[str, Collection[Any]] = {
        "Excluded on request": excluded,
        "Not predictors, as they only describe the participants": described,
        "Not predictors, as the model is compared with them": {*roles.against} & {*candidates},
        "Not predictors, as other tasks use them": elsewhere,
        "Not a predictor, as it names the tables that were stacked": origin,
    }
    return predictors, notes + [
        f"{why}: {listing(sorted(which))}." for why, which in reasons.items() if which
    ]


def _cohorts(frame: pd.DataFrame, roles: Roles, *, needs_two: bool) -> np.ndarray:
    if roles.grid:
        grid = roles.grid
        return grid_cells(frame[grid.latitude], frame[grid.longitude], grid.degrees)
    if roles.cohort is None:
        return np.full(len(frame), "All", dtype=object)
    if needs_two and frame[roles.cohort].nunique() < 2:
        raise UserError(
            f"{roles.cohort!r} holds one cohort, so none can be held out. For internal "
            "validation, use `single_cohort: true` (--single-cohort) in its place."
        )
    return frame[roles.cohort].to_numpy(object)


def _subjects(
    frame: pd.DataFrame, roles: Roles, cohort: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Number the people. Without a subject column, rows that share an id are one person."""
    if (name := roles.subject or roles.id) is None:
        return np.arange(len(frame)), []
    labels, notes = as_labels(frame[name])
    codes = pd.factorize(labels)[0]
    if (unnamed := codes < 0).any():
        codes[unnamed] = codes.max() + 1 + np.arange(unnamed.sum())
        notes.append(f"{unnamed.sum():,} rows without {name!r} each count as a person.")
    pairs = pd.factorize(codes * len(frame) + pd.factorize(cohort)[0])[0]
    if roles.subject_scope == "cohort":
        return pairs, notes
    if spanning := (pd.Series(pairs).groupby(codes).nunique() > 1).sum():
        notes.append(
            f"{spanning:,} values of {name!r} occur in several cohorts. When such a person is "
            "tested, their other rows are left out of training."
        )
    return pd.factorize(codes)[0], notes

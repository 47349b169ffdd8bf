"""A table's outcome, as classes, a number or a time to an event."""

import numpy as np

from crosscohort.errors import UserError, listing
from crosscohort.stats.survival import follow_up
from crosscohort.tables.labels import named_levels
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

_EVENT_CODES = {"0": False, "false": False, "1": True, "true": True}


def check_outcome_keys(roles: Roles) -> None:
    if roles.kind == "time":
        if not (roles.time and roles.event):
            raise UserError("A time to an event needs both `time` (--time) and `event` (--event).")
        if roles.outcome or roles.classes or roles.continuous:
            raise UserError("With `time`, give no `outcome`, `classes` or `continuous`.")
    elif roles.outcome is None:
        raise UserError("Name the column to predict with `outcome` (--outcome).")
    elif roles.horizon:
        raise UserError("`horizon` (--horizon) needs `time` and `event`.")
    if sum([roles.continuous, bool(roles.classes), bool(roles.positive)]) > 1:
        raise UserError("Give only one of `positive`, `classes` and `continuous`.")
    if roles.negative and not roles.positive:
        raise UserError("`negative` needs `positive`.")


def read_outcome(rows: Table, roles: Roles) -> tuple[Table, np.ndarray, tuple[str, ...]]:
    name = roles.outcome_columns[0]
    if roles.kind == "classes":
        return _classes(rows, name, roles)
    if not np.isfinite(numbers := rows.frame[name].to_numpy(float)).all():
        raise UserError(f"Infinite values in {name!r}: leave those cells empty.")
    if roles.kind == "time":
        return *_follow_up(rows, name, roles), ()
    if np.ptp(numbers) == 0:
        raise UserError(f"Every row of {name!r} is {numbers[0]:g}, so there is nothing to predict.")
    return rows, numbers, ()


def _follow_up(rows: Table, name: str, roles: Roles) -> tuple[Table, np.ndarray]:
    column = rows.frame[roles.event]
    if roles.positive:
        rows, event, _ = _classes(rows, str(roles.event), roles)
    elif (event := column.str.lower().map(_EVENT_CODES)).hasnans:
        raise UserError(
            f"{roles.event!r} must be 1 for the event and 0 for none, but it holds "
            f"{listing(sorted(column.unique()))}. Say which value is the event with `positive` "
            "(--positive), and list any code for 'missing' under `sentinels` (--sentinel)."
        )
    outcome = follow_up(rows.frame[name], event)
    time = outcome["time"]
    if (negative := time < 0).any():
        raise UserError(
            f"{name!r} is negative in {negative.sum():,} of {len(time):,} rows, down to "
            f"{time.min():g}, and a time cannot be. Correct it or, if it means 'missing', list it "
            f"under `sentinels` (--sentinel {time.min():g})."
        )
    if not outcome["event"].any():
        raise UserError(f"No row of {roles.event!r} had the event, so there is nothing to predict.")
    first = time[outcome["event"]].min()
    if roles.horizon and not first <= roles.horizon <= time.max():
        where = "beyond follow-up" if roles.horizon > first else "before the first event"
        raise UserError(
            f"A horizon of {roles.horizon:g} is {where}. Choose one from {first:g} to "
            f"{time.max():g}, in the unit of {name!r}."
        )
    return rows, outcome


def _classes(rows: Table, name: str, roles: Roles) -> tuple[Table, np.ndarray, tuple[str, ...]]:
    column = rows.frame[name]
    levels = sorted(column.unique())
    if len(roles.classes) > 2:
        groups = [[level] for level in named_levels(column, roles.classes)]
    elif roles.positive:
        positive = named_levels(column, roles.positive)
        negative = named_levels(column, roles.negative)
        others = [level for level in levels if level not in positive]
        if not others:
            raise UserError(
                f"Every row of {name!r} is {listing(positive)}: two classes are needed."
            )
        if not negative and len(others) > 1:
            raise UserError(
                f"Besides {listing(positive)}, {name!r} holds {listing(others)}. "
                "Say which are the negative class with `negative` (--negative)."
            )
        groups = [negative or others, positive]
    else:
        raise UserError(
            f"Say which value of {name!r} is the positive class with `positive` (--positive), "
            "list three or more `classes` (--class), or predict it as a number with `continuous` "
            f"(--continuous). It holds {listing(levels)}."
        )
    code = {level: position for position, group in enumerate(groups) for level in group}
    if len(code) < sum(map(len, groups)):
        raise UserError(f"A value of {name!r} is listed twice among the classes.")
    if not (listed := column.isin(code)).all():
        rows = rows.keep(listed, f"{name} is {' or '.join(code)}")
        rows = rows.note(f"{(~listed).sum():,} rows with another value of {name!r} were dropped.")
    classes = tuple(" or ".join(group) for group in groups)
    return rows, rows.frame[name].map(code).to_numpy(np.int64), classes

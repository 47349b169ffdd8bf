"""Columns that are tested as they stand: an existing test, or a score from elsewhere."""

import numpy as np
import pandas as pd

from crosscohort.errors import UserError
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.guards import refuse_missing_codes
from crosscohort.tables.labels import label_key, match_columns, named_columns
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

_RESULTS = {"true": 1, "false": 0, "yes": 1, "no": 0, "positive": 1, "negative": 0}


def score_column(table: Table, name: str, roles: Roles, data: Dataset) -> pd.Series:
    """A column's numbers, with a value for each row of `data`."""
    (found,) = named_columns([name], table.frame.columns)
    if found in table.attachments.get("repeated", ()):
        raise UserError(f"Different columns are named {found!r}. Give each a name of its own.")
    taken = filter(None, [*roles.outcome_columns, roles.cohort, roles.subject, roles.id])
    if found in match_columns(taken, table.frame.columns).values():
        raise UserError(f"{found!r} cannot be a score and have another role too.")
    if len(data.classes) > 2:
        raise UserError(
            f"One column, {found!r}, cannot score three classes or more. Choose two, with "
            "`positive` (--positive) and `negative` (--negative)."
        )
    column = table.frame[found].loc[data.features.index]
    if column.isna().all():
        raise UserError(f"{found!r} is empty in every row that has an outcome.")
    if column.dtype.kind not in "fiub" and (said := _as_results(column)) is not None:
        column = said
    if column.dtype.kind not in "fiub":
        raise UserError(
            table.attachments.get("problems", {}).get(found)
            or f"{found!r} must hold numbers. Turn a test's words into 1 and 0 with `recode` "
            f"(--recode '{found}:high=1,low=0')."
        )
    values = column.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise UserError(f"Infinite values in {found!r}: leave those cells empty.")
    if found not in match_columns(roles.allow, table.frame.columns).values():
        refuse_missing_codes(found, values, data.subject)
    return pd.Series(values, data.features.index, name=name)


def _as_results(column: pd.Series) -> pd.Series | None:
    """A test's answers as 1 and 0, if every one of them is a plain yes or no."""
    results = column.map(lambda word: _RESULTS.get(label_key(word)), na_action="ignore")
    return results.astype(float) if results.count() == column.count() else None


def existing_scores(table: Table, roles: Roles, data: Dataset) -> list[pd.Series]:
    """The columns under `against`."""
    return [score_column(table, name, roles, data) for name in dict.fromkeys(roles.against)]

"""A parameter file's `split`, and the splitter that it stands for."""

from typing import Literal

import pandas as pd
from pydantic import Field

from crosscohort.engine.cv import CohortKFold, HoldOut, LeaveOneCohortOut, Splitter, SubjectKFold
from crosscohort.engine.folds import Plan, many_small_cohorts
from crosscohort.errors import UserError, unknown
from crosscohort.settings import Settings
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.roles import Names

# One fold per cohort costs the square of their number, and gains nothing beyond this many.
MOST_COHORT_FOLDS = 30


class Split(Settings):
    """How rows are divided into folds."""

    kind: Literal["auto", "leave_one_cohort_out", "grouped_kfold", "holdout"] = "auto"
    """`auto` leaves one cohort out, or makes grouped folds if cohorts are many or there is one."""
    folds: int | None = Field(default=None, ge=2)
    """For grouped folds: 5, or 10 for more than 30 sizeable cohorts."""
    repeats: int = Field(default=1, ge=1, le=100)
    """For grouped folds: how many different partitions to use."""
    holdout: Names = []
    """For `holdout`: the cohorts, or values of `column`, that are only ever tested."""
    column: str | None = None
    """For `holdout`: a column that holds a fixed partition."""

    def splitter(self, data: Dataset, seed: int, frame: pd.DataFrame | None = None) -> Splitter:
        """`frame` is the table behind `data`, needed only for `column`."""
        count, small, kind = len(data.cohorts), many_small_cohorts(data), self.kind
        if kind == "auto" and self.holdout:
            kind = "holdout"
        elif kind == "auto":
            grouped = small or count == 1 or count > MOST_COHORT_FOLDS or self.folds
            kind = "grouped_kfold" if grouped else "leave_one_cohort_out"
        if kind != "grouped_kfold" and (self.folds or self.repeats > 1):
            raise UserError("`folds` and `repeats` need `kind: grouped_kfold`: others are fixed.")
        if kind != "holdout" and (self.holdout or self.column):
            raise UserError("`holdout` and `column` need `kind: holdout`.")
        if kind == "holdout":
            return self._hold_out(pd.DataFrame() if frame is None else frame)
        if kind == "leave_one_cohort_out":
            return LeaveOneCohortOut()
        folds = self.folds or (10 if count > MOST_COHORT_FOLDS and not small else 5)
        return (CohortKFold if count > 1 else SubjectKFold)(folds, self.repeats, seed)

    def _hold_out(self, frame: pd.DataFrame) -> HoldOut:
        if self.column is not None and self.column not in frame.columns:
            raise unknown("column", self.column, frame.columns)
        if not self.holdout:
            raise UserError("List the cohorts to test under `split.holdout`.")
        return HoldOut(self.holdout, as_labels(frame[self.column])[0] if self.column else None)


def make_plan(data: Dataset, split: Split, seed: int, frame: pd.DataFrame | None = None) -> Plan:
    return checked_plan(split.splitter(data, seed, frame), data)


def checked_plan(cv: Splitter, data: Dataset) -> Plan:
    plan = cv.plan(data)
    plan.check(data)
    return plan

"""A study's folds: chosen, checked and described before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from crosscohort.engine.splitters import Fold, grouped_kfold, hold_out, leave_one_cohort_out
from crosscohort.errors import UserError, listing, unknown
from crosscohort.settings import Settings
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.roles import Names

Headline = Literal["within_cohort", "out_of_fold"]

MANY_COHORTS, SMALL_COHORT = 20, 20
# One fold per cohort costs the square of their number, and gains nothing beyond this many.
MOST_COHORT_FOLDS = 30
FEW_PER_CLASS, LOW_TRAINING_SHARE = 10, 0.4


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


@dataclass(frozen=True, eq=False)
class Plan:
    folds: Sequence[Fold]
    description: str
    headline: Headline = "within_cohort"
    internal: bool = False
    """Whether a cohort sits on both sides, so that the result says nothing about transfer."""
    mixes_subjects: bool = False
    """Set only by `engine.leaks`; the engine refuses any other plan that mixes them."""

    def check(self, data: Dataset) -> None:
        """Refuse folds that leak, or that no model could be fitted on."""
        for fold in self.folds:
            people = np.arange(len(data)) if self.mixes_subjects else data.subject
            if np.isin(people[fold.test], people[fold.train]).any():
                raise UserError(f"Fold {fold.name!r} has a subject on both sides.")
            if len(fold.test) == 0:
                raise UserError(f"Fold {fold.name!r} has no row to test.")
            seen = set(np.unique(data.outcome[fold.train]).tolist())
            if absent := [name for code, name in enumerate(data.classes) if code not in seen]:
                purged = np.isin(data.subject, data.subject[fold.test]).sum() > len(fold.test)
                cause = (
                    "Its subject ids also occur in other cohorts; if each cohort numbers its own "
                    "people, set `subject_scope: cohort` (--subject-scope cohort)."
                    if purged
                    else "Each class must occur in at least two cohorts."
                )
                raise UserError(
                    f"Holding out {fold.name!r} leaves no {listing(absent)} to train on. {cause}"
                )

    def table(self, data: Dataset) -> pd.DataFrame:
        """One row per fold, with any weakness of its geometry."""
        rows = []
        for fold in self.folds:
            tested = [int(np.sum(data.outcome[fold.test] == at)) for at in range(len(data.classes))]
            share = len(fold.train) / len(data)
            cautions = [
                f"only {count} {name}" if count else f"no {name}"
                for name, count in zip(data.classes, tested, strict=True)
                if count < FEW_PER_CLASS
            ]
            if share < LOW_TRAINING_SHARE:
                cautions.append("small training share")
            if unused := len(data) - len(fold.train) - len(fold.test):
                cautions.append(f"{unused:,} rows on neither side")
            rows.append(
                {
                    "Fold": fold.name,
                    "Training rows": len(fold.train),
                    "Training share": share,
                    "Test rows": len(fold.test),
                    **{f"Test: {name}": n for name, n in zip(data.classes, tested, strict=True)},
                    "Cautions": "; ".join(cautions),
                }
            )
        return pd.DataFrame(rows)


def make_plan(data: Dataset, split: Split, seed: int, frame: pd.DataFrame | None = None) -> Plan:
    """`frame` is the table behind `data`, needed only for `split.column`."""
    count = len(data.cohorts)
    small = count >= MANY_COHORTS and np.median(np.bincount(data.cohort_codes)) < SMALL_COHORT
    kind = "holdout" if split.kind == "auto" and split.holdout else split.kind
    # Across folds, one-class cohorts give an AUC that measures only which of them was left out.
    together = small or count == 1 or (kind == "holdout" and one_class_each(data))
    headline: Headline = "out_of_fold" if together else "within_cohort"
    if kind == "auto":
        grouped = small or count == 1 or count > MOST_COHORT_FOLDS or split.folds
        kind = "grouped_kfold" if grouped else "leave_one_cohort_out"
    if kind != "grouped_kfold" and (split.folds or split.repeats > 1):
        raise UserError("`folds` and `repeats` need `kind: grouped_kfold`: other splits are fixed.")
    if kind != "holdout" and (split.holdout or split.column):
        raise UserError("`holdout` and `column` need `kind: holdout`.")

    if kind == "holdout":
        plan = _fixed_partition(data, split, frame, headline)
    elif kind == "leave_one_cohort_out":
        plan = Plan(leave_one_cohort_out(data), "leaving one cohort out at a time", headline)
    else:
        wanted = split.folds or (10 if count > MOST_COHORT_FOLDS and not small else 5)
        groups, unit = (data.cohort_codes, "cohorts") if count > 1 else (data.subject, "subjects")
        folds = grouped_kfold(data, groups, wanted, seed=seed, repeats=split.repeats)
        description = f"{len(folds) // split.repeats} folds of whole {unit}"
        description += f", repeated {split.repeats} times" * (split.repeats > 1)
        plan = Plan(folds, description, headline, internal=count == 1)
    plan.check(data)
    return plan


def one_class_each(data: Dataset) -> bool:
    return bool(data.classes) and pd.Series(data.outcome).groupby(data.cohort).nunique().max() == 1


def _fixed_partition(
    data: Dataset, split: Split, frame: pd.DataFrame | None, headline: Headline
) -> Plan:
    values = pd.Series(data.cohort)
    if split.column is not None:
        if frame is None or split.column not in frame.columns:
            raise unknown("column", split.column, [] if frame is None else frame.columns)
        values = as_labels(frame.loc[data.features.index, split.column])[0]
    if not split.holdout:
        raise UserError("List the cohorts to test under `split.holdout`.")
    for name in split.holdout:
        if name not in set(values):
            raise unknown("holdout value", name, values.dropna().unique())
    fold = hold_out(data, "Holdout", values.isin(split.holdout).to_numpy())
    internal = bool(np.isin(data.cohort_codes[fold.test], data.cohort_codes[fold.train]).any())
    return Plan([fold], "a fixed holdout", headline, internal)


def within_cohort_plan(data: Dataset, like: Plan, seed: int, folds: int = 5) -> Plan:
    """Folds of whole subjects that mix the cohorts, scored as `like` is."""
    return replace(
        like,
        folds=grouped_kfold(data, data.subject, folds, seed=seed),
        description=f"{folds} folds of whole subjects, with cohorts mixed",
        internal=True,
    )

"""A study's folds, checked and described before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from crosscohort.engine.splitters import Fold, lacking
from crosscohort.errors import UserError, listing
from crosscohort.tables.dataset import Dataset

Headline = Literal["within_cohort", "out_of_fold"]
MANY_COHORTS, SMALL_COHORT = 20, 20
FEW_PER_CLASS, LOW_TRAINING_SHARE = 10, 0.4


@dataclass(frozen=True, eq=False)
class Plan:
    folds: Sequence[Fold]
    description: str
    headline: Headline = "within_cohort"
    internal: bool = False
    """Whether a cohort sits on both sides, so that the result says nothing about transfer."""
    mixes_subjects: bool = False
    """Labels the result as a mistake. The engine refuses any other plan that mixes them."""

    def check(self, data: Dataset) -> None:
        """Refuse folds that leak, or that no model could be fitted on."""
        for fold in self.folds:
            people = np.arange(len(data)) if self.mixes_subjects else data.subject
            if np.isin(people[fold.test], people[fold.train]).any():
                raise UserError(f"Fold {fold.name!r} has a subject on both sides.")
            if len(fold.test) == 0:
                raise UserError(f"Fold {fold.name!r} has no row to test.")
            if absent := lacking(data, fold.train):
                purged = np.isin(data.subject, data.subject[fold.test]).sum() > len(fold.test)
                cause = (
                    "Its subject ids also occur in other cohorts; if each cohort numbers its own "
                    "people, set `subject_scope: cohort` (--subject-scope cohort)."
                    if purged
                    else "Each class, or the event, must occur in at least two cohorts."
                )
                raise UserError(
                    f"Holding out {fold.name!r} leaves no {listing(absent)} to train on. {cause}"
                )

    def table(self, data: Dataset) -> pd.DataFrame:
        """One row per fold, with any weakness of its geometry."""
        rows, strata, names = [], data.strata, data.needed_strata.values()
        for fold in self.folds:
            tested = [int(np.sum(strata[fold.test] == at)) for at in data.needed_strata]
            share = len(fold.train) / len(data)
            cautions = [
                f"only {count} {name}" if count else f"no {name}"
                for name, count in zip(names, tested, strict=True)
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
                    **{f"Test: {name}": n for name, n in zip(names, tested, strict=True)},
                    "Cautions": "; ".join(cautions),
                }
            )
        return pd.DataFrame(rows)


def many_small_cohorts(data: Dataset) -> bool:
    sizes = np.bincount(data.cohort_codes)
    return bool(len(sizes) >= MANY_COHORTS and np.median(sizes) < SMALL_COHORT)


def one_class_each(data: Dataset) -> bool:
    return bool(data.classes) and pd.Series(data.outcome).groupby(data.cohort).nunique().max() == 1


def plan_for(data: Dataset, folds: Sequence[Fold], description: str) -> Plan:
    """Work out from the folds themselves what they mix, and how they are to be scored."""

    def mixes(groups: np.ndarray) -> bool:
        return any(np.isin(groups[fold.test], groups[fold.train]).any() for fold in folds)

    # Across folds, one-class cohorts give an AUC that measures only which of them was left out.
    unscorable = len(folds) == 1 and one_class_each(data)
    together = many_small_cohorts(data) or len(data.cohorts) == 1 or unscorable
    headline: Headline = "out_of_fold" if together else "within_cohort"
    return Plan(folds, description, headline, mixes(data.cohort_codes), mixes(data.subject))


def frozen_plan(data: Dataset, rows: np.ndarray) -> Plan:
    """For predictions that were made elsewhere: every row is tested, and none trains."""
    together = many_small_cohorts(data) or (one_class_each(data) and len(data.cohorts) > 1)
    headline: Headline = "out_of_fold" if together else "within_cohort"
    return Plan([Fold("All", rows[:0], rows)], "frozen predictions", headline)

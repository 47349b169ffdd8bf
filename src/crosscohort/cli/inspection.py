"""What `check` says about a task's data, and how long a study may take."""

import numpy as np
import pandas as pd

from crosscohort.engine.splitters import INNER_FOLDS
from crosscohort.errors import listing
from crosscohort.models.catalogue import MOST_ROWS_PER_TREE
from crosscohort.models.recipe import Recipe
from crosscohort.report.words import count, joined
from crosscohort.study import Study, Task
from crosscohort.tables.copies import identical_rows, spans
from crosscohort.tables.dataset import Dataset

# Orders of magnitude on one core of a laptop, in seconds.
_PER_CHAPTER, _PER_FIT, _PER_TREE_STEP, _PER_CELL = 6.0, 0.25, 4e-6, 5e-8
_QUICK_SHARE = 0.25
_LINEAR = ("logistic", "logistic_l1", "linear", "cox", "majority", "knn")
_SPANS = {
    45: "under a minute",
    150: "a minute or two",
    600: "a few minutes",
    2400: "10 to 40 minutes",
    7200: "an hour or two",
}


def cohort_table(data: Dataset) -> pd.DataFrame:
    """Counts and missingness in each cohort."""
    gaps = _missing_shares(data)
    extra = pd.DataFrame(
        {
            "Missing cells": gaps.mean(axis=1).map("{:.1%}".format),
            "Absent predictors": (gaps == 1).sum(axis=1),
        }
    )
    return pd.concat([data.counts(), extra], axis=1).rename_axis("Cohort")


def _missing_shares(data: Dataset) -> pd.DataFrame:
    missing = data.features.isna().to_numpy()
    shares = [missing[data.cohort_codes == at].mean(axis=0) for at in range(len(data.cohorts))]
    return pd.DataFrame(np.array(shares), data.cohorts, data.features.columns)


def findings(task: Task) -> list[str]:
    """One-class cohorts, duplicates, shared subjects and gaps, with what becomes of each."""
    data = task.data
    return [*_one_class(task), _duplicates(data), _subjects(task), *_gaps(data)]


def _one_class(task: Task) -> list[str]:
    data = task.data
    if data.kind == "time":
        events = pd.Series(data.events).groupby(data.cohort).any()
        if events.all():
            return ["Every cohort has events."]
        return [f"No events: {listing(events.index[~events])}. Such cohorts have no C-index."]
    if not data.classes:
        return []
    classes = pd.Series(data.outcome).groupby(data.cohort).nunique()
    if (alone := classes.index[classes == 1]).empty:
        return ["Every cohort holds more than one class."]
    fate = (
        "have no AUC and stay out of the headline"
        if task.plan.headline == "within_cohort"
        else "count in the headline, which takes all held-out predictions together"
    )
    return [f"One class only: {listing(alone)}. Such cohorts train and are predicted; they {fate}."]


def _duplicates(data: Dataset) -> str:
    if (groups := identical_rows(data)).empty:
        return "No two rows have the same predictors."
    apart = spans(groups, data.subject).sum()
    return (
        f"{len(groups):,} rows have the same predictors as another row "
        f"({spans(groups, data.cohort_codes).sum():,} across cohorts, "
        f"{spans(groups, data.values).sum():,} with another outcome). All are kept"
        + (
            f"; {apart:,} count as different people, since such common values can match by chance."
            if apart
            else ", and each set counts as one person."
        )
    )


def _subjects(task: Task) -> str:
    data = task.data
    if not data.subjects_repeat:
        ask = "" if task.spec.subject else " If people repeat, name their column as `subject`."
        return f"Each row counts as a different person.{ask}"
    cohorts = pd.Series(data.cohort_codes).groupby(data.subject).nunique()
    if not (spanning := int((cohorts > 1).sum())):
        return "People repeat, but no subject is in several cohorts."
    return (
        f"Subjects in several cohorts: {spanning:,}. When one is tested, "
        "their rows in the other cohorts are left out of training."
    )


def _gaps(data: Dataset) -> list[str]:
    shares = _missing_shares(data)
    empty, absent = (shares == 1).all(), (shares == 1).any()
    constant = data.numeric.columns[data.numeric.min() == data.numeric.max()].tolist()
    constant += [n for n, c in data.features.select_dtypes("category").items() if c.nunique() == 1]
    kinds = {
        "Empty, so of no use to a model": shares.columns[empty],
        "With one value only": constant,
        "Absent from a whole cohort, and imputed there": shares.columns[absent & ~empty],
        "Partly missing, and imputed within each fold": shares.columns[shares.any() & ~absent],
    }
    return [f"{kind}: {listing(names)}." for kind, names in kinds.items() if len(names)]


def rough_time(study: Study) -> str:
    """From the number and size of the fits, without making one."""
    fitting = 0.0
    chapters = {chapter[:2] for chapter in study.spec.chapters}
    for number, task in enumerate(study.tasks):
        data, folds = task.data, len(task.plan.folds)
        fits = folds * (INNER_FOLDS + 1)
        fitting += fits * sum(_fit_seconds(data, recipe) for recipe in task.recipes)
        # The other chapters refit the primary task's model about once per fold, a few times over.
        others = chapters - {"01", "02", "03", "15"} if number == 0 else set()
        fitting += 3 * max(folds, 5) * len(others) * _fit_seconds(data, task.recipe)
    fitting *= _QUICK_SHARE if study.quick else 1
    seconds = _PER_CHAPTER * (len(chapters) + 2) + fitting / min(study.jobs, 8)
    span = next((text for most, text in _SPANS.items() if seconds < most), "several hours or more")
    uncounted = sorted(chapters & {"05", "08", "09", "10", "11", "12", "13", "14"})
    more = f" That may be far too little for chapter {joined(uncounted)}." if uncounted else ""
    return f"{span} on {count(study.jobs, 'core')}.{more}"


def _fit_seconds(data: Dataset, recipe: Recipe) -> float:
    rows, columns = data.features.shape
    seconds = 0.0
    for voter in recipe.voters():
        each = _PER_CELL * rows * columns
        if voter.name not in _LINEAR:
            drawn = min(rows, MOST_ROWS_PER_TREE)
            step = _PER_TREE_STEP / (4 if voter.name == "extra_trees" else 1)  # it sorts nothing
            each += _PER_FIT + step * drawn * np.log2(drawn) * np.sqrt(columns)
        seconds += each * len(list(voter.candidates()))
    return seconds

"""Which cohorts a model can be moved between, and what a few local labels buy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError, unknown
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset

FEWEST_PEOPLE, FEWEST_TESTED = 5, 20
MOST_SOURCES, MOST_TARGETS = 8, 10


def regroup(data: Dataset, frame: pd.DataFrame, column: str | None) -> Dataset:
    """The same rows, with another column of the table as their cohort.

    Parameters
    ----------
    data : Dataset
    frame : DataFrame
        Every column of the table, such as `task.frame`.
    column : str or None
        The new cohorts. None keeps those of `data`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> regroup(task.data, task.frame, "State").counts()
    """
    if column is None:
        return data
    if column not in frame.columns:
        raise unknown("column", column, frame.columns)
    labels = as_labels(frame.loc[data.features.index, column])[0]
    if labels.isna().any():
        raise UserError(f"{column!r} has empty cells, so it cannot name the cohorts.")
    return replace(data, cohort=labels.to_numpy(dtype=object), cohort_word=column.lower())


def trainable_cohorts(data: Dataset) -> list[str]:
    """The eight largest cohorts with five or more people of their own in every class.

    Parameters
    ----------
    data : Dataset

    Returns
    -------
    list of str

    Examples
    --------
    >>> data.counts().loc[trainable_cohorts(data)]
    """
    if not data.classes:
        return []
    # Someone in two cohorts cannot be tested in one by a model of the other.
    own = data.take(pd.Series(data.cohort_codes).groupby(data.subject).transform("nunique") == 1)
    people = pd.Series(own.subject).groupby([own.cohort, own.outcome]).nunique()
    rarest = people.unstack().reindex(columns=range(len(data.classes))).fillna(0).min(axis=1)
    return sorted(rarest[rarest >= FEWEST_PEOPLE].nlargest(MOST_SOURCES).index)


def testable_cohorts(data: Dataset) -> list[str]:
    """Those that can be trained on, and the largest of all, which may hold one class."""
    sizes = pd.Series(data.cohort).value_counts()
    return sorted({*trainable_cohorts(data), *sizes[sizes >= FEWEST_TESTED].index[:MOST_TARGETS]})


def operating_points(result: HeldOut) -> pd.DataFrame:
    """Sensitivity and specificity in each cohort, with a bootstrap of its people.

    Parameters
    ----------
    result : HeldOut

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> operating_points(held_out)
    """
    if "threshold" not in result.recipe.model_fields_set:
        shares = np.array([result.data.outcome[fold.train].mean() for fold in result.plan.folds])
        result = replace(result, called=(result.score >= shares[result.fold]).astype(int))

    def recall(own: HeldOut) -> Estimate:
        right, people = own.called == own.outcome, len(np.unique(own.subject))
        if people == 0:
            return Estimate(np.nan)
        if right.all() or not right.any():
            # Every resample would agree, so take the exact binomial limit.
            limit = 0.025 ** (1 / people)
            return Estimate(1.0, limit, 1.0) if right[0] else Estimate(0.0, 0.0, 1 - limit)
        return bootstrap(lambda w: w @ right / w.sum(), own.subject, seed=own.seed)[0]

    outcome, cohort = result.outcome, result.cohort
    rows = {
        name: [recall(result.where((cohort == name) & (outcome == code))) for code in (1, 0)]
        for name in np.unique(cohort)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Sensitivity", "Specificity"])


def recalibration(result: HeldOut, sizes: Sequence[int], draws: int) -> pd.DataFrame:
    """Mean Brier score of a cohort's other people, after labelling one sample from a few.

    The update moves the intercept alone: so few labels cannot also estimate a slope. The labels
    tell the prevalence among people, not among samples, so each tested person counts once too.

    Parameters
    ----------
    result : HeldOut
        Predictions for cohorts that the model has not seen.
    sizes : list of int
        How many people to label. A size must leave 20 people of a cohort to test.
    draws : int
        How often to draw them.

    Returns
    -------
    DataFrame
        A row per cohort and size, with the score as it is, after the update, and from the
        labelled people's prevalence alone.

    Examples
    --------
    >>> recalibration(held_out, [25, 50, 100], draws=200)
    """
    rng, rows = np.random.RandomState(result.seed), []
    for name in result.scored if result.data.binary else []:
        own = result.where(result.cohort == name)
        outcome, odds = own.outcome, logit(np.clip(own.score, 1e-6, 1 - 1e-6))
        person = np.unique(own.subject, return_inverse=True)[1]
        weights = 1 / np.bincount(person)[person]
        usable = [size for size in sorted(set(sizes)) if size + FEWEST_TESTED <= person.max() + 1]
        for _ in range(draws if usable else 0):
            shuffled = rng.permutation(len(person))
            one_each = rng.permutation(shuffled[np.unique(person[shuffled], return_index=True)[1]])
            # Every size is scored on the same people: those whom the largest did not label.
            tested = ~np.isin(person, person[one_each[: usable[-1]]])
            for size in usable:
                labelled = one_each[:size]
                share = (outcome[labelled].sum() + 0.5) / (size + 1)
                updated = odds[tested] + _shift(odds[labelled], share)
                forecasts = own.score[tested], expit(updated), share
                errors = [(forecast - outcome[tested]) ** 2 for forecast in forecasts]
                scores = np.average(errors, axis=1, weights=weights[tested])
                rows.append((name, size, *scores))
    table = pd.DataFrame(
        rows, columns=["Cohort", "Labels", "As it is", "Recalibrated", "Local prevalence alone"]
    )
    return table.groupby(["Cohort", "Labels"]).mean()


def _shift(odds: np.ndarray, share: float) -> float:
    """What to add to the log odds for the mean probability to equal `share`."""
    return float(brentq(lambda shift: expit(odds + shift).mean() - share, -40, 40, xtol=1e-5))

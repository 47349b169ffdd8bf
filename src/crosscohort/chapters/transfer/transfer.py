"""Which cohorts a model can be moved between, and what a few local labels buy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError, unknown
from crosscohort.stats.measures import RATIO, SLOPE
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset

FEWEST_PEOPLE, FEWEST_TESTED = 5, 20
MOST_SOURCES, MOST_TARGETS = 8, 10
# Every row's new prediction, and the labelled people's average outcome.
Update = tuple[np.ndarray, float]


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
    """The eight largest cohorts that have enough people of their own to train on alone.

    That is five in every class, five with the event, or twenty if the outcome is a number.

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
    # Someone in two cohorts cannot be tested in one by a model of the other.
    own = data.take(pd.Series(data.cohort_codes).groupby(data.subject).transform("nunique") == 1)
    people = pd.Series(own.subject).groupby([own.cohort, own.strata]).nunique()
    rarest = people.unstack().reindex(columns=list(data.needed_strata) or [0]).fillna(0).min(axis=1)
    fewest = FEWEST_TESTED if data.kind == "number" else FEWEST_PEOPLE
    return sorted(rarest[rarest >= fewest].nlargest(MOST_SOURCES).index)


def testable_cohorts(data: Dataset) -> list[str]:
    """Those that can be trained on, and the largest of all, which may hold one class."""
    sizes = pd.Series(data.cohort).value_counts()
    return sorted({*trainable_cohorts(data), *sizes[sizes >= FEWEST_TESTED].index[:MOST_TARGETS]})


def drift(held_out: HeldOut) -> pd.DataFrame:
    """The measures that move when a cohort's predictions are all too high or too low.

    They are sensitivity and specificity for classes. For a number or a time to an event, they
    are the level and the slope of calibration.

    Parameters
    ----------
    held_out : HeldOut

    Returns
    -------
    DataFrame
        Up to two columns of `held_out.cohort_metrics`, for the cohorts that are large enough.

    Examples
    --------
    >>> drift(cross_validate(model, data))
    """
    table = held_out.cohort_metrics.filter(testable_cohorts(held_out.data), axis=0)
    return table.filter(["Sensitivity", "Specificity", RATIO, "Mean error", SLOPE]).iloc[:, :2]


def recalibration(result: HeldOut, sizes: Sequence[int], draws: int) -> pd.DataFrame:
    """Mean squared error in a cohort's other people, after labelling one sample from a few.

    The update moves the intercept alone: so few labels cannot also estimate a slope. The labels
    describe people, not samples, so each tested person counts once too. For two classes, the
    error is the Brier score.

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
        labelled people's average alone. It is empty for three classes or a time to an event.

    Examples
    --------
    >>> recalibration(held_out, [25, 50, 100], draws=200)
    """
    rng, rows = np.random.RandomState(result.seed), []
    data = result.data
    for name in result.scored if data.binary or data.kind == "number" else []:
        own = result.where(result.cohort == name)
        outcome, update = own.outcome, _of_probabilities if data.binary else _of_numbers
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
                updated, average = update(own.score, outcome, labelled)
                forecasts = own.score[tested], updated[tested], average
                errors = [(forecast - outcome[tested]) ** 2 for forecast in forecasts]
                scores = np.average(errors, axis=1, weights=weights[tested])
                rows.append((name, size, *scores))
    table = pd.DataFrame(
        rows, columns=["Cohort", "Labels", "As it is", "Recalibrated", "Local average alone"]
    )
    return table.groupby(["Cohort", "Labels"]).mean()


def _of_numbers(score: np.ndarray, outcome: np.ndarray, labelled: np.ndarray) -> Update:
    mean = outcome[labelled].mean()
    return score + mean - score[labelled].mean(), mean


def _of_probabilities(score: np.ndarray, outcome: np.ndarray, labelled: np.ndarray) -> Update:
    """Shift the log odds until the labelled people's mean probability is their prevalence."""
    odds = logit(np.clip(score, 1e-6, 1 - 1e-6))
    share, known = (outcome[labelled].sum() + 0.5) / (len(labelled) + 1), odds[labelled]
    shift = brentq(lambda shift: expit(known + shift).mean() - share, -40, 40, xtol=1e-5)
    return expit(odds + shift), share

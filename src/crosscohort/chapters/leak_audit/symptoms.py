"""Signs, in the table itself, that a score could come from something other than the outcome."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.engine.cv import SubjectKFold
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine
from crosscohort.engine.model import CohortModel, as_estimator, as_recipe
from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.validation import cross_validate
from crosscohort.models.features import PREPARING
from crosscohort.models.presets import with_steps_stated
from crosscohort.models.recipe import Recipe
from crosscohort.tables.betrayers import outcome_scores
from crosscohort.tables.dataset import Dataset

MOST_COHORTS, FEWEST_PEOPLE = 12, 10
MOST_TELLING = 5


def ridge_like(model: Any, data: Dataset) -> CohortModel:
    """A ridge regression on another model's inputs, cheap enough to refit many times.

    The penalty grows with the number of predictors, so that nothing needs tuning.

    Parameters
    ----------
    model : estimator
        Its choice of predictors, their preparation and its weights are kept.
    data : Dataset

    Returns
    -------
    estimator

    Examples
    --------
    >>> cross_validate(ridge_like(model, data), data)
    """
    recipe = with_steps_stated(as_recipe(model), data)
    kept = {key: getattr(recipe, key) for key in ("columns", "represent", "weights", *PREPARING)}
    width = (data.select(recipe.columns) if recipe.columns else data).features.shape[1]
    penalty = {"C": 1 / width} if data.classes else {"alpha": width}
    linear = Recipe.parse({"name": outcome_of(data).linear_model, "params": penalty} | kept)
    return as_estimator(linear.for_ranking(), data.kind)


def recognise_cohorts(model: Any, data: Dataset) -> HeldOut | None:
    """Predict unseen people's cohort from the predictors, by ridge regression on three folds.

    Parameters
    ----------
    model : estimator
        Lends its inputs to the ridge.
    data : Dataset
        Its 12 largest cohorts of at least 10 people become the classes.

    Returns
    -------
    HeldOut or None
        None if there are not two such cohorts.

    Examples
    --------
    >>> recognise_cohorts(model, data).confusion
    """
    people = pd.Series(data.subject).groupby(data.cohort).nunique()
    names = sorted(people[people >= FEWEST_PEOPLE].nlargest(MOST_COHORTS).index)
    if len(names) < 2:
        return None
    data = data.take(np.isin(data.cohort, names))
    together = np.full(len(data), "all", dtype=object)
    data = replace(data, outcome=data.cohort_codes, classes=tuple(names), cohort=together)
    ridge = as_recipe(ridge_like(model, data)).replace(weights=["classes"])
    return cross_validate(ridge, data, SubjectKFold(3, random_state=Engine.current().seed))


def shuffle_outcomes(data: Dataset, seed: int, draw: int = 0) -> Dataset:
    """Swap outcomes between the people of each cohort, which keeps each cohort's prevalence.

    Someone whose class changes from row to row has their own rows shuffled. Numbers and times
    are swapped whole, between people with equally many rows.

    Parameters
    ----------
    data : Dataset
    seed, draw : int
        Together they choose the shuffle.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> cross_validate(model, shuffle_outcomes(data, seed), cv).headline
    """
    rng = np.random.RandomState([seed, draw])
    person = np.unique(data.subject * len(data.cohorts) + data.cohort_codes, return_inverse=True)[1]
    if not data.classes:
        alike, outcome = (np.bincount(person)[person], data.cohort_codes), data.outcome.copy()
        dealt = rng.permutation(person.max() + 1)[person]
        outcome[np.lexsort((person, *alike))] = data.outcome[np.lexsort((dealt, *alike))]
        return replace(data, outcome=outcome)
    first = np.unique(person, return_index=True)[1]
    changes = np.bincount(person, data.outcome != data.outcome[first][person]) > 0

    def shuffled(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
        result = np.empty_like(labels)
        result[np.argsort(groups, kind="stable")] = labels[
            np.lexsort((rng.rand(len(labels)), groups))
        ]
        return result

    swapped = shuffled(data.outcome[first], 2 * data.cohort_codes[first] + changes)[person]
    return replace(data, outcome=np.where(changes[person], shuffled(data.outcome, person), swapped))


def telling_columns(data: Dataset) -> pd.DataFrame:
    """The columns that alone best tell a class from the rest, by value or by being empty."""
    codes = [1] if data.binary else range(len(data.classes))
    each = [outcome_scores(data, code)[["value", "missing"]] for code in codes]
    scores = pd.concat(each).groupby(level=0).max()
    scores = scores.loc[scores.max(axis=1).nlargest(MOST_TELLING).index]
    names = ["Predictor", "From its value", "From being empty"]
    table = scores.reset_index().set_axis(names, axis=1)
    return table if (scores["missing"].round(2) > 0.5).any() else table.iloc[:, :2]

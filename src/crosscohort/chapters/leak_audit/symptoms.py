"""Signs, in the table itself, that a score could come from something other than the outcome."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscohort.chapters.ablation.variants import point_auc, scorable
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.splitters import grouped_kfold
from crosscohort.models.features import PREPARING
from crosscohort.models.recipe import Recipe
from crosscohort.tables.copies import identical_rows, spans
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.guards import outcome_scores

MOST_COHORTS, FEWEST_PEOPLE = 12, 10
MOST_TELLING = 5


def ridge_like(recipe: Recipe, data: Dataset) -> Recipe:
    """A model cheap enough to refit many times, on the same inputs as this one.

    The penalty grows with the number of predictors, so that nothing needs tuning.
    """
    kept = {key: getattr(recipe, key) for key in ("columns", "represent", "weights", *PREPARING)}
    width = (data.select(recipe.columns) if recipe.columns else data).features.shape[1]
    return Recipe.parse({"name": "logistic", "params": {"C": 1 / width}} | kept).for_ranking()


def recognise_cohorts(engine: Engine, data: Dataset, recipe: Recipe) -> HeldOut | None:
    """Predict the cohort of unseen people from the predictors, among the largest cohorts."""
    people = pd.Series(data.subject).groupby(data.cohort).nunique()
    names = sorted(people[people >= FEWEST_PEOPLE].nlargest(MOST_COHORTS).index)
    if len(names) < 2:
        return None
    data = data.take(np.isin(data.cohort, names))
    together = np.full(len(data), "all", dtype=object)
    data = replace(data, outcome=data.cohort_codes, classes=tuple(names), cohort=together)
    plan = Plan(grouped_kfold(data, data.subject, 3, seed=engine.seed), "people", "out_of_fold")
    return engine.cross_validate(data, recipe.replace(weights=["classes"]), plan)


def shuffle_labels(data: Dataset, seed: int, draw: int = 0) -> Dataset:
    """Swap labels between the people of each cohort; one whose label changes shuffles their own."""
    rng = np.random.RandomState([seed, draw])
    person = np.unique(data.subject * len(data.cohorts) + data.cohort_codes, return_inverse=True)[1]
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


@dataclass(frozen=True)
class Permutation:
    observed: float
    null: np.ndarray

    @property
    def reached(self) -> int:
        """The shuffles that the real labels do not beat. A missing score is no evidence."""
        return int(np.sum(~(self.null < self.observed)))

    @property
    def p(self) -> float:
        return (1 + self.reached) / (1 + len(self.null))


def permutation_test(
    engine: Engine, data: Dataset, plan: Plan, recipe: Recipe, count: int
) -> Permutation:
    """Refit on shuffled labels. Rescoring alone would miss that each fold trains on the others."""
    plan = scorable(plan, data)
    tables = [data, *(shuffle_labels(data, engine.seed, draw) for draw in range(count))]
    observed, *null = map(point_auc, engine.run([Job(table, recipe, plan) for table in tables]))
    return Permutation(observed, np.array(null))


class Overlap(NamedTuple):
    copied_rows: int
    copied_across_cohorts: int
    repeated_people: int
    people_across_cohorts: int


def overlap(data: Dataset) -> Overlap:
    copies, people = identical_rows(data), pd.Series(data.cohort_codes).groupby(data.subject)
    return Overlap(
        len(copies),
        int(spans(copies, data.cohort_codes).sum()),
        int(people.size().gt(1).sum()),
        int(people.nunique().gt(1).sum()),
    )


def telling_columns(data: Dataset) -> pd.DataFrame:
    """The columns that alone best tell a class from the rest, by value or by being empty."""
    codes = [1] if data.binary else range(len(data.classes))
    each = [outcome_scores(data, code)[["value", "missing"]] for code in codes]
    scores = pd.concat(each).groupby(level=0).max()
    scores = scores.loc[scores.max(axis=1).nlargest(MOST_TELLING).index]
    names = ["Predictor", "From its value", "From being empty"]
    table = scores.reset_index().set_axis(names, axis=1)
    return table if (scores["missing"].round(2) > 0.5).any() else table.iloc[:, :2]

"""What a revision makes of a task's rows, folds and predictors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.chapters.revisions.settings import Range, Revision
from crosscohort.engine.folds import Plan
from crosscohort.engine.model import CohortModel, as_recipe
from crosscohort.errors import UserError, listing
from crosscohort.models.recipe import Recipe
from crosscohort.study import Task
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset, expand
from crosscohort.tables.labels import named_levels
from crosscohort.tables.privacy import FEWEST_PEOPLE


def kept_rows(revision: Revision, task: Task, data: Dataset) -> np.ndarray:
    """Which rows a revision keeps. A row with no value in a column of `where` is dropped.

    Parameters
    ----------
    revision : Revision
    task : Task
        Its table holds the columns of `where`, which need not be predictors.
    data : Dataset

    Returns
    -------
    ndarray of bool

    Examples
    --------
    >>> data.take(kept_rows(Revision(where={"sex": "F"}), task, data)).counts()
    """
    kept = ~_is_among(pd.Series(data.cohort, name=data.cohort_word), revision.drop_cohorts)
    for name, wanted in revision.where.items():
        column = task.table.frame[task.columns([name]).columns[0]].iloc[data.features.index]
        if not isinstance(wanted, Range):
            kept &= _is_among(column, wanted)
        elif pd.api.types.is_numeric_dtype(column):
            kept &= column.between(wanted.at_least, wanted.below, "left").to_numpy(
                bool, na_value=False
            )
        else:
            raise UserError(f"A range needs numbers, and {name!r} holds text. List its values.")
    if len(np.unique(data.subject[kept])) < FEWEST_PEOPLE:
        raise UserError(f"The revision keeps fewer than {FEWEST_PEOPLE} people.")
    return kept


def _is_among(column: pd.Series, values: list[str]) -> np.ndarray:
    labels = as_labels(column)[0]
    return labels.isin(named_levels(labels, values)).to_numpy()


def folds_among(plan: Plan, kept: np.ndarray) -> Plan:
    """The same folds, with only some of the rows on either side.

    Parameters
    ----------
    plan : Plan
        A result's folds, as in `held_out.plan`.
    kept : ndarray of bool
        A value for each row of the data.

    Returns
    -------
    Plan
        Fixed folds, which `cross_validate` takes as its `cv`.

    Examples
    --------
    >>> cross_validate(model, data, cv=folds_among(held_out.plan, data.cohort != "north"))
    """
    folds = [
        replace(fold, train=fold.train[kept[fold.train]], test=fold.test[kept[fold.test]])
        for fold in plan.folds
    ]
    if not (folds := [fold for fold in folds if len(fold.test)]):
        raise UserError("None of the rows that are kept is in a test fold.")
    if not all(len(fold.train) for fold in folds):
        raise UserError("The rows that are kept are all in one fold, so none is left to train on.")
    return replace(plan, folds=folds)


def with_predictors(
    revision: Revision, task: Task, model: Any, data: Dataset
) -> tuple[CohortModel, Dataset]:
    """The model and the data, with a revision's predictors. The rows stay as they are.

    Parameters
    ----------
    revision : Revision
    task : Task
        Its table supplies new predictors, which pass the same guards as the others.
    model : estimator
    data : Dataset

    Returns
    -------
    tuple
        An estimator and a Dataset, for `cross_validate`.

    Examples
    --------
    >>> cross_validate(*with_predictors(Revision(add=["smoking"]), task, model, data))
    """
    if not (revision.predictors or revision.add or revision.without):
        return model, data
    table, recipe = task.table, as_recipe(model)
    chosen, added, dropped = (
        expand(names, table.frame.columns, table.blocks)
        for names in (revision.predictors, revision.add, revision.without)
    )
    if new := [name for name in dict.fromkeys(chosen + added) if name not in data.features]:
        asked: dict[str, Any] = {"exclude": [], "describe": [], "against": []}
        asked["predictors"] = [*task.data.features, *new]
        wider = Task(task.study, task.name, task.spec.model_copy(update=asked)).data.features
        if refused := [name for name in new if name not in wider]:
            raise UserError(f"{listing(refused)} cannot be a predictor; see `allow`.")
        data = data.with_features(data.features.join(wider[new]))

    def revised(one: Recipe) -> list[str]:
        own = expand(one.columns, data.features.columns, data.blocks)
        used = chosen or own or [name for name in data.features if name not in new]
        if not (names := [name for name in dict.fromkeys(used + added) if name not in dropped]):
            raise UserError("`without` leaves no predictor.")
        return names

    changes: dict[str, Any] = {"columns": revised(recipe)}
    if recipe.members:
        changes["members"] = [
            one.replace(columns=revised(one)) if one.columns else one for one in recipe.members
        ]
    return task.estimator(recipe.replace(**changes)), data

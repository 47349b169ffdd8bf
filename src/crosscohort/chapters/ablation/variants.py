"""Variants of one model on the same folds, and different folds for one model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crosscohort.cache import Arrays, digest
from crosscohort.engine.cv import CohortKFold, Splitter, SubjectKFold, as_plan
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.model import CohortModel, as_estimator, as_recipe
from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError
from crosscohort.models.catalogue import DEFAULT
from crosscohort.models.recipe import Recipe, unnamed_model
from crosscohort.models.weights import training_weights
from crosscohort.tables.dataset import Dataset, expand

INSPECTED_ROWS = 200
MOST_BLOCKS = 6
FOLDS_OF_COHORTS = 3


def scorable_folds(cv: Any, data: Dataset) -> Plan:
    """A splitter's folds, less those that test one class and so add nothing to the headline.

    Parameters
    ----------
    cv : splitter
    data : Dataset

    Returns
    -------
    Plan
        Fixed folds, which `cross_validate` takes as its `cv`.

    Examples
    --------
    >>> cross_validate(model, data, cv=scorable_folds(LeaveOneCohortOut(), data))
    """
    plan = as_plan(cv, data)
    mixed = [fold for fold in plan.folds if len(np.unique(data.values[fold.test])) > 1]
    return replace(plan, folds=mixed) if mixed and plan.headline == "within_cohort" else plan


def mean_score(held_out: HeldOut) -> float:
    """The headline's measure without an interval: its plain mean over cohorts.

    Where cohorts are one or very small, it is that of all rows together, as the headline is.

    Parameters
    ----------
    held_out : HeldOut

    Returns
    -------
    float

    Examples
    --------
    >>> mean_score(cross_validate(model, data))
    """
    if held_out.within_cohorts:
        return held_out.cohort_mean
    scored = held_out.kind.score(held_out.outcome, held_out.probability)
    return scored.value if scored else np.nan


def usual_variants(model: Any, data: Dataset) -> dict[str, dict[str, Any]]:
    """The transforms, weights, batch corrections and blocks that are worth trying on a table.

    Parameters
    ----------
    model : estimator
    data : Dataset

    Returns
    -------
    dict
        For each title, the changes to pass to `variant_of`.

    Examples
    --------
    >>> usual_variants(model, data)
    {'Logarithms': {'transform': 'log'}, 'Class weights': {'weights': ['classes']}}
    """
    recipe = as_recipe(model)
    variants: dict[str, dict[str, Any]] = {}
    kinds = {voter.input for voter in recipe.voters()}
    if "raw" not in kinds:
        transforms = {"Raw values": "raw", "Logarithms": "log"}
        if recipe.relative:
            transforms |= {"Centred log-ratios": "clr", "Presence only": "presence"}
        variants |= {
            title: {"transform": name}
            for title, name in transforms.items()
            if name != recipe.transform and (data.numeric.min() >= 0).any()
        }
        if recipe.weights:
            variants["No weights"] = {"weights": []}
        elif data.classes and not {"knn", "custom", DEFAULT} & {
            voter.name for voter in recipe.voters()
        }:
            variants["Class weights"] = {"weights": ["classes"]}
        if len(data.cohorts) > 2 and not recipe.batch:
            variants |= {"ComBat": {"batch": "combat"}, "Cohort centring": {"batch": "centre"}}
    if not recipe.columns and 1 < len(data.blocks) <= MOST_BLOCKS:
        variants |= {f"Without {block}": {"without": [block]} for block in data.blocks}
    return variants


def variant_of(model: Any, changes: Mapping[str, Any], data: Dataset) -> CohortModel:
    """A copy of a model, with changes in the words of a parameter file.

    Parameters
    ----------
    model : estimator
    changes : dict
        Keys of a parameter file's `model`, or `without` and the predictors to drop. With `name`,
        it is another model, which keeps only this one's predictors.
    data : Dataset
        Tells what blocks and patterns stand for.

    Returns
    -------
    estimator

    Examples
    --------
    >>> variant_of(model, {"without": ["age"], "transform": "log"}, data)
    """
    recipe = vary(as_recipe(model), changes, data)
    data.select(recipe.columns)  # A misspelt name is the user's to mend, not a model that failed.
    return as_estimator(recipe, data.kind)


def vary(reference: Recipe, changes: Mapping[str, Any], data: Dataset) -> Recipe:
    """The reference with some keys changed, or another model on the reference's predictors."""
    own = {key: value for key, value in changes.items() if key != "without"}
    alone = "name" in own
    if reference.name == DEFAULT:
        own = {"name": unnamed_model(own)} | own
    recipe = (
        Recipe.parse({"columns": reference.columns} | own) if alone else reference.replace(**own)
    )
    if "without" in changes:
        columns = data.features.columns
        used = expand(recipe.columns, columns, data.blocks) or columns
        dropped = set(expand(Recipe(columns=changes["without"]).columns, columns, data.blocks))
        if not (kept := [name for name in used if name not in dropped]):
            raise UserError("A variant's `without` leaves no predictor.")
        recipe = recipe.replace(columns=kept)
    return recipe


def what_it_saw(model: Predictor, train: Dataset, test: Dataset) -> Arrays:
    """A probe that records digests of what reached the estimators in one fold.

    Parameters
    ----------
    model, train, test
        What `cross_validate` gives any probe.

    Returns
    -------
    dict
        Digests of the model, its columns, their values and the rows' weights.

    Examples
    --------
    >>> cross_validate(model, data, probe=what_it_saw).probes
    """
    sample = train.take(np.unique(np.linspace(0, len(train) - 1, INSPECTED_ROWS).astype(int)))
    seen: dict[str, list[Any]] = {"model": [], "columns": [], "values": [], "weights": []}
    for learner in model.learners_:
        recipe, features = learner.recipe, learner.features_
        seen["model"].append((recipe.name, recipe.params, recipe.early_stopping))
        seen["columns"].append(list(features.names_))
        weights = training_weights(train, recipe.weights)
        seen["weights"].append(np.ones(len(train)) if weights is None else weights.round(9))
        if features.preparation_ is not None:
            seen["values"].append(features.transform(sample.features, sample.cohort).round(6))
    return {name: np.array(sorted(set(map(digest, parts)))) for name, parts in seen.items()}


def what_changed(result: HeldOut, base: HeldOut) -> str:
    """What differs in the fitted models of two results that `what_it_saw` probed."""
    pairs = list(zip(result.probes, base.probes, strict=True))
    parts = [
        name
        for name in ("model", "columns", "values", "weights")
        if any(not np.array_equal(own.get(name, []), other.get(name, [])) for own, other in pairs)
    ]
    if "values" in parts and {"model", "columns"} & set(parts):
        parts.remove("values")
    if np.array_equal(result.probability, base.probability):
        return f"{', '.join(parts)}, but no prediction" if parts else "nothing"
    return ", ".join(parts) or "test rows"


def reshuffled_splitters(cv: Any, data: Dataset, count: int, seed: int) -> list[Splitter]:
    """Splitters like `cv` that each deal the cohorts to folds in a different way.

    Leaving one cohort out can be done in one way only, so it is replaced by three folds.

    Parameters
    ----------
    cv : splitter
    data : Dataset
    count : int
        How many to find, at most.
    seed : int
        The first `random_state` to try.

    Returns
    -------
    list of splitters
        Empty for a fixed holdout, and for two or three cohorts.

    Examples
    --------
    >>> [cross_validate(model, data, one) for one in reshuffled_splitters(cv, data, 10, seed)]
    """
    folds = len(as_plan(cv, data).folds) // getattr(cv, "n_repeats", 1)
    if folds == 1 or 1 < len(data.cohorts) <= FOLDS_OF_COHORTS:
        return []
    folds = FOLDS_OF_COHORTS if folds == len(data.cohorts) else folds
    kind = CohortKFold if len(data.cohorts) > 1 else SubjectKFold
    distinct: dict[frozenset[bytes], Splitter] = {}
    for step in range(20 * count):
        other = kind(folds, random_state=seed + step)
        distinct.setdefault(frozenset(f.test.tobytes() for f in other.plan(data).folds), other)
        if len(distinct) == count:
            break
    return list(distinct.values())

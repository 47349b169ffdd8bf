"""Variants of one recipe on the same folds, and one recipe on different folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.cache import Arrays, digest
from crosscohort.engine.folds import Plan, one_class_each
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.nested import Predictor
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError
from crosscohort.models.catalogue import DEFAULT
from crosscohort.models.recipe import Recipe, unnamed_model
from crosscohort.models.weights import training_weights
from crosscohort.stats.auc import Estimate, auc
from crosscohort.tables.dataset import Dataset, expand

INSPECTED_ROWS = 200
MOST_BLOCKS = 6
FOLDS_OF_COHORTS = 3


@dataclass(frozen=True)
class Variant:
    title: str
    result: HeldOut
    gain: Estimate
    changed: str
    """What differs from the reference in the fitted models, whatever the recipe says."""

    @property
    def idle(self) -> bool:
        return self.changed.endswith(("nothing", "no prediction"))


def has_auc(plan: Plan, data: Dataset) -> bool:
    """Not for a number, nor where the headline is within cohorts that hold one class each."""
    return bool(data.classes) and not (plan.headline == "within_cohort" and one_class_each(data))


def scorable(plan: Plan, data: Dataset) -> Plan:
    """Without the folds that test one class, which add nothing to a within-cohort headline."""
    mixed = [fold for fold in plan.folds if np.ptp(data.outcome[fold.test]) > 0]
    return replace(plan, folds=mixed) if mixed and plan.headline == "within_cohort" else plan


def usual_variants(recipe: Recipe, data: Dataset) -> dict[str, dict[str, Any]]:
    """Changes that make sense for this model and this table."""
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
        elif not {"knn", "custom", DEFAULT} & {voter.name for voter in recipe.voters()}:
            variants["Class weights"] = {"weights": ["classes"]}
        if len(data.cohorts) > 2 and not recipe.batch:
            variants |= {"ComBat": {"batch": "combat"}, "Cohort centring": {"batch": "centre"}}
    if not recipe.columns and 1 < len(data.blocks) <= MOST_BLOCKS:
        variants |= {f"Without {block}": {"without": [block]} for block in data.blocks}
    return variants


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


def ablate(
    engine: Engine,
    data: Dataset,
    plan: Plan,
    reference: Recipe,
    variants: Mapping[str, Mapping[str, Any]],
) -> tuple[HeldOut, list[Variant]]:
    """The reference's result, and each variant's beside it."""
    for title, changes in variants.items():
        if {"calibration", "threshold"} & set(changes):
            raise UserError(f"Variant {title!r}: AUC cannot show a calibration or a threshold.")
    recipes = [reference, *(vary(reference, changes, data) for changes in variants.values())]
    plan = scorable(plan, data)
    base, *results = engine.run([Job(data, r.for_ranking(), plan, _what_it_saw) for r in recipes])
    return base, [
        Variant(
            title + " (transductive)" * (result.recipe.transductive and "transduct" not in title),
            result,
            result.minus(base),
            _changed(result, base),
        )
        for title, result in zip(variants, results, strict=True)
    ]


def _what_it_saw(model: Predictor, train: Dataset, test: Dataset) -> Arrays:
    """Digests of what reached the estimators in one fold."""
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


def _changed(result: HeldOut, base: HeldOut) -> str:
    pairs = list(zip(result.probes, base.probes, strict=True))
    parts = [
        name
        for name in ("model", "columns", "values", "weights")
        if any(not np.array_equal(own[name], other[name]) for own, other in pairs)
    ]
    if "values" in parts and {"model", "columns"} & set(parts):
        parts.remove("values")
    if np.array_equal(result.probability, base.probability):
        return f"{', '.join(parts)}, but no prediction" if parts else "nothing"
    return ", ".join(parts) or "test rows"


def point_auc(result: HeldOut) -> float:
    """The mean AUC within cohorts, or that of all rows where cohorts are too small to score."""
    within = result.plan.headline == "within_cohort"
    return result.mean_auc if within else auc(result.outcome, result.probability)


def reshuffled_plans(data: Dataset, plan: Plan, split: Split, seed: int, count: int) -> list[Plan]:
    """Distinct assignments to folds. Leaving one cohort out has only one, so they are grouped."""
    if len(plan.folds) == 1 or 1 < len(data.cohorts) <= FOLDS_OF_COHORTS:
        return []
    folds = FOLDS_OF_COHORTS if len(plan.folds) == len(data.cohorts) else split.folds
    grouped = Split(kind="grouped_kfold", folds=folds)
    distinct: dict[frozenset[bytes], Plan] = {}
    for step in range(20 * count):
        other = make_plan(data, grouped, seed + step)
        distinct.setdefault(frozenset(fold.test.tobytes() for fold in other.folds), other)
        if len(distinct) == count:
            break
    return list(distinct.values())


def across_folds(engine: Engine, data: Dataset, recipe: Recipe, plans: list[Plan]) -> pd.DataFrame:
    """A row of scores per assignment. The model's own seed stays fixed."""
    results = engine.run([Job(data, recipe.for_ranking(), plan) for plan in plans])
    scores = pd.DataFrame([result.recalls for result in results])
    scores.insert(0, "AUC of all rows", [auc(r.outcome, r.probability) for r in results])
    if plans[0].headline == "within_cohort":
        scores.insert(0, "Headline AUC", [result.headline.value for result in results])
    return scores

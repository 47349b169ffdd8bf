"""What combining blocks adds to prediction, and what the blocks have in common."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.cache import Arrays
from crosscohort.chapters.leak_audit.audit import Auditor, has_gaps
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.nested import calls
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError, unknown
from crosscohort.models.fusion.blocks import PreparedBlocks, Steps
from crosscohort.models.fusion.cca import RegularisedCCA
from crosscohort.models.fusion.diablo import DISTANCES, VOTES
from crosscohort.models.fusion.late import subsets
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.stats.metrics import confusion, recalls
from crosscohort.study import Task
from crosscohort.tables.dataset import Dataset

# The size of the clinical block in the study that imputed by class.
NOISE_SHAPE, NOISE_MISSING = (4596, 8), 0.1
NOISE_FOREST, NOISE_LINEAR = "Simulated noise, forest", "Simulated noise, logistic"
WHOLE_STUDY = "All blocks, late fusion"


def recipes(task: Task) -> list[Recipe]:
    """Late fusion, DIABLO and one forest on all columns: the task's own, or else the defaults."""
    if len(task.data.blocks) < 2 or not task.data.classes:
        raise UserError(
            "Chapter 12 needs a categorical outcome, and two or more blocks under `data.blocks`."
        )
    declared = {r.name: r for r in reversed([task.recipe, *task.spec.compare]) if not r.columns}
    fusions = [declared.get(name, Recipe(name=name)) for name in ("late_fusion", "diablo")]
    shared = {key: r.params[key] for r in fusions for key in r.params.keys() & {"preparation"}}
    return [
        *(r if r.name in declared else r.replace(params=shared) for r in fusions),
        declared.get("random_forest", Recipe(name="random_forest")).replace(label="Concatenation"),
    ]


def gathered(result: HeldOut, key: str) -> np.ndarray:
    """A row-level array that each fold recorded, in the order of the predictions."""
    tested = np.concatenate([fold.test for fold in result.plan.folds])
    return np.concatenate([fold[key] for fold in result.probes])[np.argsort(tested, kind="stable")]


def block_names(late: HeldOut) -> list[str]:
    return late.probes[0]["blocks"].tolist()


def by_subset(late: HeldOut) -> dict[tuple[str, ...], HeldOut]:
    """Each subset's predictions, from the forests that late fusion has already grown."""
    names, probabilities = block_names(late), gathered(late, "subsets").swapaxes(0, 1)
    return {
        tuple(names[at] for at in subset): replace(late, probability=own, called=calls(own, 0.5))
        for subset, own in zip(subsets(len(names)), probabilities, strict=True)
    }


def balanced_error(result: HeldOut, called: np.ndarray, weights: Any = None) -> float:
    """The share of each class that is called wrongly, averaged over the classes tested."""
    classes = result.data.classes
    matrix = confusion(result.outcome, called, len(classes), weights)
    return float(1 - np.nanmean(list(recalls(matrix, classes).values())))


def vote_errors(diablo: HeldOut) -> pd.DataFrame:
    """Balanced error rates with intervals: a row per distance, a column per vote."""

    def error(rule: str) -> Estimate:
        statistic = partial(balanced_error, diablo, gathered(diablo, rule))
        return bootstrap(statistic, diablo.clusters, seed=diablo.seed)[0]

    rows = [[error(f"{vote} {distance}") for vote in VOTES] for distance in DISTANCES]
    return pd.DataFrame(rows, index=DISTANCES, columns=VOTES)


@dataclass(frozen=True)
class SharedAxis:
    """The first pair of canonical variates of two blocks."""

    trained: float
    """Their correlation in the rows that chose them."""
    held_out: Estimate
    """Their correlation in held-out rows, within cohorts."""
    auc: Estimate
    """How well their sum separates two classes in held-out rows; missing for more classes."""
    structure: dict[str, pd.Series]
    """For each block, every feature's correlation with its variate."""


def shared_axis(task: Task, preparation: Steps | None) -> SharedAxis:
    settings, data = task.study.spec.fusion, task.data
    first, second = settings.pair or sorted(data.blocks, key=lambda b: -len(data.blocks[b]))[:2]
    for name in {first, second} - data.blocks.keys():
        raise unknown("block under `fusion.pair`", name, data.blocks)
    if first == second:
        raise UserError("`fusion.pair` must name two different blocks.")
    choices: dict[str, Any] = {
        "pair": (first, second),
        "preparation": preparation,
        "ridge": settings.ridge,
    }
    folds = task.held_out(Recipe(name="majority"), partial(_held_out_variates, **choices))
    left, right = gathered(folds, "variates").T

    def correlation(weights: np.ndarray) -> float:
        return weights @ (left * right) / np.sqrt((weights @ left**2) * (weights @ right**2))

    prepared, model, blocks = _fit_cca(data, **choices)
    structure = {}
    for name, values, axis in zip((first, second), blocks, model.transform(*blocks), strict=True):
        features = pd.DataFrame(values, columns=prepared.features(name))
        structure[name] = features.corrwith(pd.Series(axis[:, 0]))
    held_out = bootstrap(correlation, folds.clusters, seed=folds.seed)[0]
    separation = replace(folds, probability=np.outer(left + right, [-1, 1]))
    auc = separation.headline if data.binary else Estimate(np.nan)
    return SharedAxis(model.score(*blocks), held_out, auc, structure)


def _fit_cca(
    data: Dataset, pair: tuple[str, str], preparation: Steps | None, ridge: Any
) -> tuple[PreparedBlocks, RegularisedCCA, list[np.ndarray]]:
    prepared = PreparedBlocks.fit(data.blocks, preparation, data.features, scale=True)
    blocks = _pair_values(prepared, data, pair)
    return prepared, RegularisedCCA(1, ridge=ridge).fit(*blocks), blocks


def _pair_values(
    prepared: PreparedBlocks, data: Dataset, pair: tuple[str, str]
) -> list[np.ndarray]:
    values = prepared.transform(data.features)
    return [values[name] for name in pair]


def _held_out_variates(_: Any, train: Dataset, test: Dataset, **choices: Any) -> Arrays:
    prepared, model, blocks = _fit_cca(train, **choices)
    # The axis has no sign of its own, so it is turned towards the training rows' last class.
    sign = np.copysign(1, np.hstack(model.transform(*blocks)).sum(axis=1) @ train.outcome)
    variates = sign * np.hstack(model.transform(*_pair_values(prepared, test, choices["pair"])))
    # A shift between cohorts would pass for agreement between blocks.
    shifts = pd.DataFrame(variates).groupby(test.cohort).transform("mean")
    return {"variates": variates - shifts.to_numpy()}


def imputation_leak(task: Task, late: Recipe) -> dict[str, dict[str, Estimate]]:
    """AUCs with gaps filled in-fold and by class: for the study, blocks with gaps, and noise."""
    engine, noise = task.study.engine, _noise(task.study.seed)
    forest = Recipe(params={"n_estimators": 100, "min_samples_leaf": 1})
    linear = Recipe(name="logistic", params={"C": 1.0})
    cases = {WHOLE_STUDY: (task.data, task.plan, late)}
    for name in task.data.blocks:
        if has_gaps(block := task.data.select([name])):
            cases[f"{name}, forest"] = block, task.plan, forest
    plan = make_plan(noise, Split(), task.study.seed)
    cases |= {NOISE_FOREST: (noise, plan, forest), NOISE_LINEAR: (noise, plan, linear)}
    mistakes = {name: Auditor(engine, *case).impute_per_class() for name, case in cases.items()}
    return {
        name: {"In-fold": mistake.sound.headline, "By class": mistake.leaky.headline}
        for name, mistake in mistakes.items()
        if not isinstance(mistake, str)
    }


def _noise(seed: int) -> Dataset:
    """Random numbers with gaps, and random labels."""
    rng, rows = np.random.default_rng(seed), np.arange(NOISE_SHAPE[0])
    values = pd.DataFrame(rng.normal(size=NOISE_SHAPE)).add_prefix("noise ")
    values = values.mask(rng.random(NOISE_SHAPE) < NOISE_MISSING)
    return Dataset(values, rng.permutation(rows % 2), ("a", "b"), np.full(len(rows), "All"), rows)

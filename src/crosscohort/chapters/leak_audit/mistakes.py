"""The mistakes that are too long for a cell, and what any mistake adds to a score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.chapters.ablation.variants import mean_score
from crosscohort.engine.cv import as_plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.leaks import stopped_on_test
from crosscohort.engine.loop import Engine
from crosscohort.engine.model import as_recipe
from crosscohort.engine.validation import cross_validate
from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator, best_threshold
from crosscohort.models.features import Features
from crosscohort.models.recipe import Recipe
from crosscohort.stats import metrics
from crosscohort.stats.bootstrap import bootstrap, weighted_auc
from crosscohort.tables.dataset import Dataset

# The sound result, then the leaky one.
Pair = tuple[HeldOut, HeldOut]
WITHIN, ALL_ROWS = "Within cohorts", "All rows together"
BALANCED, BRIER = "Balanced accuracy", "Brier score"
FEW_GAPS, HIDDEN_SHARE = 0.005, 0.1
L1_STRENGTH = 0.1


class CannotBeMade(UserError):
    """A mistake that this table or this model rules out."""


def paired_gains(mistakes: Mapping[str, Pair]) -> pd.DataFrame:
    """What each mistake adds to each measure, on the rows that both of its results tested.

    The headline's measure is taken within cohorts, and of all rows together. Classes also get
    balanced accuracy and the Brier score, all with a bootstrap that takes the cohorts as given.

    Parameters
    ----------
    mistakes : dict
        For each name, two HeldOut results: without the mistake, and with it.

    Returns
    -------
    DataFrame
        A row per mistake and measure: `gain`, its 95% `low` and `high`, `without` and `with`.

    Examples
    --------
    >>> paired_gains({"Cohorts mixed": (held_out, mixed)})
    """
    plan = next(iter(mistakes.values()))[0].plan
    tables = {}
    for name, pair in mistakes.items():
        shared = np.intersect1d(pair[0].rows, pair[1].rows)
        alike = [replace(one.where(np.isin(one.rows, shared)), plan=plan) for one in pair]
        table = (_of_classes if pair[0].data.classes else _of_ranking)(*alike)
        tables[name] = table if alike[0].within_cohorts else table.drop(index=WITHIN)
    return pd.concat(tables, names=["mistake", "measure"])


def _of_ranking(sound: HeldOut, leaky: HeldOut) -> pd.DataFrame:
    kind, outputs = sound.kind, (leaky.probability, sound.probability)
    together = kind.difference_together(sound.outcome, outputs, sound.clusters, sound.seed)
    rows = {
        WITHIN: [*leaky.minus(sound), mean_score(sound), mean_score(leaky)],
        ALL_ROWS: [*together, sound.out_of_fold.value, leaky.out_of_fold.value],
    }
    return pd.DataFrame(rows, ["gain", "low", "high", "without", "with"]).T


def _of_classes(sound: HeldOut, leaky: HeldOut) -> pd.DataFrame:
    before, after, once = _measures(sound), _measures(leaky), np.ones_like(sound.rows)
    gains = bootstrap(lambda w: after(w) - before(w), sound.clusters, count=500, seed=sound.seed)
    table = pd.DataFrame(gains, [WITHIN, ALL_ROWS, BALANCED, BRIER], ["gain", "low", "high"])
    with np.errstate(divide="ignore", invalid="ignore"):
        table["without"], table["with"] = before(once), after(once)
    return table


def _measures(result: HeldOut) -> Callable[[np.ndarray], np.ndarray]:
    """Balanced accuracy is averaged within cohorts if the headline is."""
    outcome, probability, cohort = result.outcome, result.probability, result.cohort
    groups = [np.arange(len(outcome))]
    if result.within_cohorts:
        groups = [np.flatnonzero(cohort == name) for name in result.scored]
    areas = [weighted_auc(outcome[rows], probability[rows]) for rows in groups]
    overall, right = weighted_auc(outcome, probability), result.called == outcome

    def mean(values: Sequence[float] | np.ndarray) -> float:
        finite = np.isfinite(values)
        return np.sum(values, where=finite) / finite.sum()

    def balanced(rows: np.ndarray, weights: np.ndarray) -> float:
        hits = np.bincount(outcome[rows], weights * right[rows])
        return mean(hits / np.bincount(outcome[rows], weights))

    def measure(weights: np.ndarray) -> np.ndarray:
        within = mean([area(weights[rows]) for area, rows in zip(areas, groups, strict=True)])
        accuracy = mean([balanced(rows, weights[rows]) for rows in groups])
        brier = metrics.brier(outcome, probability, weights)
        return np.array([within, overall(weights), accuracy, brier])

    return measure


def has_gaps(data: Dataset) -> bool:
    """Whether there are enough empty cells to show a leak through them."""
    gaps = data.numeric.isna().to_numpy()
    return bool(gaps.size and gaps.mean() >= FEW_GAPS)


def with_gaps(data: Dataset, seed: int, model: Any = "logistic") -> Dataset:
    """The data as they are or, if under 0.5% of their numbers are missing, with 10% hidden.

    Parameters
    ----------
    data : Dataset
    seed : int
        Chooses the cells to hide.
    model : estimator, optional
        Only the predictors that it uses are counted and hidden.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> with_gaps(data, seed).numeric.isna().mean()
    """
    _need_classes(data)
    columns = as_recipe(model).columns
    used = data.select(columns) if columns else data
    if (numbers := used.numeric).empty:
        raise CannotBeMade("no predictor is a number")
    if has_gaps(used):
        return data
    hidden = np.random.RandomState(seed).rand(*numbers.shape) < HIDDEN_SHARE
    features = data.features.drop(columns=numbers.columns).join(numbers.mask(hidden))
    return data.with_features(features)


def select_on_all_rows(model: Any, data: Dataset, cv: Any) -> Pair:
    """Keep the predictors that an L1 regression keeps: in each training fold, or once for all.

    Parameters
    ----------
    model, data, cv
        As for `cross_validate`. Of a vote, the first member is used.

    Returns
    -------
    tuple of HeldOut
        The sound result and the leaky one.

    Examples
    --------
    >>> sound, leaky = select_on_all_rows(model, data, cv)
    """
    _need_classes(data)
    recipe = as_recipe(model).voters()[0].for_ranking()
    if recipe.input == "raw" or recipe.represent:
        raise CannotBeMade("this model prepares its own input")
    # Steps that read a whole row would see fewer columns in the leaky arm, so both skip them.
    transform = "log" if recipe.transform == "clr" else recipe.transform
    strength = recipe.select_l1 or L1_STRENGTH
    recipe = recipe.replace(relative=False, transform=transform, select_l1=strength)
    features = Features(recipe.replace(pca=None), seed=Engine.current().seed)
    features.fit_transform(data)
    chosen = recipe.replace(select_l1=None, columns=list(dict.fromkeys(features.origins_)))
    return cross_validate(recipe, data, cv), cross_validate(chosen, data, cv)


def stop_on_test(model: Any, data: Dataset, cv: Any) -> Pair:
    """Stop a booster at its best round: on inner folds, or on the fold that it is scored on.

    Parameters
    ----------
    model, data, cv
        As for `cross_validate`. A model without `early_stopping` lends its predictors to XGBoost.

    Returns
    -------
    tuple of HeldOut
        The sound result and the leaky one.

    Examples
    --------
    >>> sound, leaky = stop_on_test(model, data, cv)
    """
    _need_classes(data)
    plan, recipe = as_plan(cv, data), as_recipe(model).for_ranking()
    if not (folds := [fold for fold in plan.folds if _has_every_class(data, fold.test)]):
        raise CannotBeMade("no test fold holds every class")
    if not recipe.patience:
        inputs = {"columns": recipe.columns, "represent": recipe.represent}
        booster = {"name": "xgboost", "early_stopping": 30, "params": {"eval_metric": "auc"}}
        recipe = Recipe.parse(booster | inputs).for_ranking()
    plan = replace(plan, folds=folds)
    return cross_validate(recipe, data, plan), stopped_on_test(recipe, data, plan)


def threshold_on_test(model: Any, data: Dataset, cv: Any) -> Pair:
    """Call positives from Youden's threshold: that of the inner folds, or that of the test fold.

    Parameters
    ----------
    model, data, cv
        As for `cross_validate`.

    Returns
    -------
    tuple of HeldOut
        The sound result and the leaky one.

    Examples
    --------
    >>> sound, leaky = threshold_on_test(model, data, cv)
    """
    if not data.binary:
        raise CannotBeMade("only two classes have a single threshold")
    sound = cross_validate(as_recipe(model).replace(threshold="youden"), data, cv)
    called = sound.called.copy()
    for own in _whole_folds(sound):
        score = sound.score[own]
        called[own] = score >= best_threshold(sound.outcome[own] == 1, score, "youden")
    return sound, replace(sound, called=called)


def calibrate_on_test(model: Any, data: Dataset, cv: Any) -> Pair:
    """Calibrate the probabilities: on inner folds, or on each test fold's own outcomes.

    Parameters
    ----------
    model, data, cv
        As for `cross_validate`.

    Returns
    -------
    tuple of HeldOut
        The sound result and the leaky one.

    Examples
    --------
    >>> sound, leaky = calibrate_on_test(model, data, cv)
    """
    _need_classes(data)
    # The same recipe as in `threshold_on_test`, so that the two share their fits.
    recipe = as_recipe(model).replace(threshold="youden") if data.binary else model
    held_out = cross_validate(recipe, data, cv)
    probability = held_out.probability.copy()
    for own in _whole_folds(held_out):
        scores = np.log(probability[own] + 1e-9)
        probability[own] = Calibrator().fit(scores, held_out.outcome[own]).predict_proba(scores)
    return held_out, replace(held_out, probability=probability)


def pick_on_test(declared: HeldOut, rivals: Sequence[HeldOut]) -> Pair:
    """In each test fold, keep the predictions of whichever model did best there.

    Parameters
    ----------
    declared : HeldOut
        The result of the model that was declared beforehand.
    rivals : list of HeldOut
        Other models' results on the same folds. The majority baseline is never picked.

    Returns
    -------
    tuple of HeldOut
        The declared result and the leaky one.

    Examples
    --------
    >>> sound, leaky = pick_on_test(held_out, [cross_validate("knn", data, cv)])
    """
    results = [declared, *(rival for rival in rivals if rival.recipe.name != "majority")]
    picked = np.zeros_like(declared.rows)
    for own in _whole_folds(declared):
        scored = [one.kind.score(one.outcome[own], one.probability[own]) for one in results]
        picked[own] = np.argmax([one.value if one else -np.inf for one in scored])
    at = picked, np.arange(len(picked))
    called = np.array([one.called for one in results])[at] if declared.data.classes else None
    probability = np.array([one.probability for one in results])[at]
    return declared, replace(declared, probability=probability, called=called)


def _need_classes(data: Dataset) -> None:
    if not data.classes:
        raise CannotBeMade("the audit makes it only for an outcome with classes")


def _has_every_class(data: Dataset, rows: np.ndarray) -> bool:
    return set(data.needed_strata) <= set(data.strata[rows])


def _whole_folds(result: HeldOut) -> list[np.ndarray]:
    """A mask for each test fold that holds every class; nothing can be tuned on the others."""
    masks = [result.fold == at for at in range(len(result.plan.folds))]
    return [own for own in masks if _has_every_class(result.data, result.rows[own])]

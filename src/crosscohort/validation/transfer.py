"""Transfer between cohorts: from one to another, from more of them, and with local labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from crosscohort.data.build import as_labels
from crosscohort.data.dataset import Dataset
from crosscohort.errors import UserError, unknown
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.validation.engine import Engine, Job
from crosscohort.validation.held_out import HeldOut
from crosscohort.validation.plan import Plan
from crosscohort.validation.splitters import Fold, grouped_kfold, hold_out

FEWEST_PEOPLE = 5
MOST_SOURCES, MOST_TARGETS = 8, 10
FEWEST_TESTED = 20
LOCAL_FOLDS = 5


def regroup(data: Dataset, frame: pd.DataFrame, column: str | None) -> Dataset:
    """The same rows, with another column of the table as their cohort."""
    if column is None:
        return data
    if column not in frame.columns:
        raise unknown("column", column, frame.columns)
    labels = as_labels(frame[column].iloc[data.features.index])[0]
    if labels.isna().any():
        raise UserError(f"{column!r} has empty cells, so it cannot name the cohorts.")
    return replace(data, cohort=labels.to_numpy(dtype=object))


def sources(data: Dataset) -> list[str]:
    """The largest cohorts that have enough people of every class to train on alone."""
    if not data.classes:
        return []
    people = pd.Series(data.subject).groupby([data.cohort, data.outcome]).nunique()
    rarest = people.unstack(fill_value=0).min(axis=1)
    return sorted(rarest[rarest >= FEWEST_PEOPLE].nlargest(MOST_SOURCES).index)


def _from_some(data: Dataset, trained: Sequence[str], names: Sequence[str]) -> Fold:
    """Train on some cohorts and test on the rest of `names`, less anyone seen in training."""
    train = np.isin(data.cohort, trained)
    test = np.isin(data.cohort, names) & ~np.isin(data.subject, data.subject[train])
    return Fold(", ".join(trained), np.flatnonzero(train), np.flatnonzero(test))


def _within(data: Dataset, name: str, seed: int) -> list[Fold]:
    rows = np.flatnonzero(data.cohort == name)
    folds = grouped_kfold(data.take(rows), data.subject[rows], LOCAL_FOLDS, seed=seed)
    return [Fold(name, rows[fold.train], rows[fold.test]) for fold in folds]


def _aucs(engine: Engine, data: Dataset, recipe: Recipe, folds: list[Fold]) -> pd.DataFrame:
    """The AUC in each tested cohort, for each distinct name among the folds."""
    folds = [fold for fold in folds if len(fold.test)]
    result = engine.run([Job(data, recipe.for_ranking(), Plan(folds, "transfer"))])[0]
    trained = np.array([fold.name for fold in folds])
    rows = [
        (name, tested, *area.estimate())
        for name in pd.unique(trained)
        for tested, area in result.where((trained == name)[result.fold]).cohort_aucs.items()
    ]
    return pd.DataFrame(rows, columns=["Trained on", "Tested on", "AUC", "Low", "High"])


def pairwise(engine: Engine, data: Dataset, recipe: Recipe, names: list[str]) -> pd.DataFrame:
    """Train on each cohort, test on each. Within one cohort, folds keep people whole."""
    across = [_from_some(data, [name], names) for name in names]
    within = [fold for name in names for fold in _within(data, name, engine.seed)]
    return _aucs(engine, data, recipe, across + within)


def learning_curve(engine: Engine, data: Dataset, recipe: Recipe, names: list[str]) -> pd.DataFrame:
    """Each cohort's mean AUC (columns) by the number of other cohorts in training (rows).

    The training sets are the windows of one random ring of cohorts, so that at each size every
    cohort is trained on, and tested on, equally often.
    """
    ring = np.random.RandomState(engine.seed).permutation(names).tolist() * 2
    curve = {}
    for size in sorted({size for size in (1, 2, 4) if size < len(names)} | {len(names) - 1}):
        folds = [_from_some(data, ring[at : at + size], names) for at in range(len(names))]
        curve[size] = _aucs(engine, data, recipe, folds).groupby("Tested on")["AUC"].mean()
    return pd.DataFrame(curve).T


def as_new_cohorts(engine: Engine, data: Dataset, recipe: Recipe, names: list[str]) -> HeldOut:
    """Calibrated predictions for these and other large cohorts, each from a model of the rest."""
    sizes = pd.Series(data.cohort).value_counts()
    names = sorted({*names, *sizes[sizes >= FEWEST_TESTED].index[:MOST_TARGETS]})
    folds = [hold_out(data, name, data.cohort == name) for name in names]
    return engine.cross_validate(data, recipe, Plan(folds, "transfer"))


def operating_points(result: HeldOut) -> pd.DataFrame:
    """Sensitivity and specificity in each cohort, with a bootstrap of its people.

    Unless the recipe sets a threshold, it is the training prevalence. That is where calibrated
    probabilities balance the two errors; at 0.5, a weak model calls everyone the same.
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

    The update moves the intercept alone: so few labels cannot also estimate a slope.
    """
    rng, rows = np.random.RandomState(result.seed), []
    for name in result.cohort_aucs:
        own = result.where(result.cohort == name)
        outcome, odds = own.outcome, logit(np.clip(own.score, 1e-6, 1 - 1e-6))
        person = np.unique(own.subject, return_inverse=True)[1]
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
                scores = [np.mean((forecast - outcome[tested]) ** 2) for forecast in forecasts]
                rows.append((name, size, *scores))
    table = pd.DataFrame(
        rows, columns=["Cohort", "Labels", "As it is", "Recalibrated", "Local prevalence alone"]
    )
    return table.groupby(["Cohort", "Labels"], as_index=False).mean()


def _shift(odds: np.ndarray, share: float) -> float:
    """What to add to the log odds for the mean probability to equal `share`."""
    return float(brentq(lambda shift: expit(odds + shift).mean() - share, -40, 40, xtol=1e-5))

"""Folds that keep their distance, in space or in time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.splitters import Fold, hold_out
from crosscohort.stats.variogram import nearest_km
from crosscohort.tables.dataset import Dataset


class Separation(NamedTuple):
    """The model and the coordinates-only baseline, on the same folds."""

    model: HeldOut
    kriging: HeldOut
    km: float


class Buffer(NamedTuple):
    km: float
    apart: HeldOut
    control: HeldOut
    """Trained on as many rows, dropped at random."""


def buffered(plan: Plan, places: np.ndarray, km: float) -> Plan:
    """Without the training rows that lie within `km` of any test row."""
    folds = [
        replace(fold, train=fold.train[nearest_km(places[fold.train], places[fold.test]) > km])
        for fold in plan.folds
    ]
    return replace(plan, folds=folds, description=f"{plan.description}, with a {km:g} km buffer")


def thinned(plan: Plan, like: Plan, seed: int) -> Plan:
    """As few training rows as `like` has, drawn at random: the cost of less data alone."""
    rng = np.random.RandomState(seed)
    folds = [
        replace(fold, train=np.sort(rng.permutation(fold.train)[: len(other.train)]))
        for fold, other in zip(plan.folds, like.folds, strict=True)
    ]
    return replace(plan, folds=folds, description=f"{plan.description}, thinned at random")


def without_rows(plan: Plan, dropped: np.ndarray) -> Plan:
    """The same folds, with the masked rows on neither side."""
    folds = [
        replace(fold, train=fold.train[~dropped[fold.train]], test=fold.test[~dropped[fold.test]])
        for fold in plan.folds
    ]
    return replace(plan, folds=[fold for fold in folds if len(fold.test)])


def latest_held_out(data: Dataset, times: pd.Series, share: float) -> Fold:
    """Test on the latest `share` of rows, with any ties. Train on earlier rows of other cohorts."""
    late = (times.rank(method="max", pct=True) > 1 - share).to_numpy()
    fold, cohort = hold_out(data, "Latest", late), data.cohort_codes
    return replace(fold, train=fold.train[~np.isin(cohort[fold.train], cohort[late])])


def separation_km(plan: Plan, places: np.ndarray) -> float:
    """The median distance from a test row to the nearest row that its model trained on."""
    gaps = [nearest_km(places[fold.test], places[fold.train]) for fold in plan.folds]
    return float(np.median(np.concatenate(gaps)))

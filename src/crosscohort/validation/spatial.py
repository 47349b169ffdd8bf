"""Folds that keep their distance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crosscohort.stats.spatial import nearest_km
from crosscohort.validation.held_out import HeldOut
from crosscohort.validation.plan import Plan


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


def separation_km(plan: Plan, places: np.ndarray) -> float:
    """The median distance from a test row to the nearest row that its model trained on."""
    gaps = [nearest_km(places[fold.test], places[fold.train]) for fold in plan.folds]
    return float(np.median(np.concatenate(gaps)))

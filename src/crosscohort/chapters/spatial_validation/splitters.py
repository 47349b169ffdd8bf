"""Splitters that keep their distance, in space or in time.

Each holds its own coordinates or dates, indexed as `data.features` is. Their folds are scored on
all rows together, since a cell of the map is too small to score alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.engine.cv import CohortKFold, Splitter, as_plan, bare_dataset
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.splitters import hold_out, trains_on_every_class
from crosscohort.errors import UserError
from crosscohort.stats.variogram import nearest_km, positions
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.grid import grid_cells

FEWEST_TRAINING_ROWS = 30


class _SpatialSplitter(Splitter):
    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield training and test positions. The index of `X` finds each row's place."""
        cohorts = np.arange(len(X)) if groups is None else groups
        for fold in self.plan(bare_dataset(X, y, cohorts, None)).folds:
            yield fold.train, fold.test


@dataclass(repr=False, eq=False)
class BlockKFold(_SpatialSplitter):
    """Folds of whole cells of a latitude and longitude grid, with similar class counts.

    Parameters
    ----------
    coordinates : DataFrame
        Latitude and longitude in degrees, with the index of the predictors.
    degrees : float
        The side of a cell. A degree of latitude is 111 km.
    n_splits, random_state : int
        As for `CohortKFold`.

    Examples
    --------
    >>> blocks = BlockKFold(coordinates, degrees=5)
    >>> cross_validate(model, blocks.regroup(data), cv=blocks)
    """

    coordinates: pd.DataFrame
    degrees: float
    n_splits: int = 5
    random_state: int = 0

    def regroup(self, data: Dataset) -> Dataset:
        """The data with these cells as cohorts, so that inner folds and intervals use them too."""
        latitude, longitude = self.coordinates.loc[data.features.index].to_numpy().T
        return replace(data, cohort=grid_cells(latitude, longitude, self.degrees))

    def plan(self, data: Dataset) -> Plan:
        if len((cells := self.regroup(data)).cohorts) < self.n_splits:
            raise UserError(f"There are too few {self.degrees:g}° cells for {self.n_splits} folds.")
        folds = CohortKFold(self.n_splits, random_state=self.random_state).plan(cells).folds
        return _checked(data, Plan(folds, f"{len(folds)} folds of {self.degrees:g}° cells"))


@dataclass(repr=False, eq=False)
class Buffered(_SpatialSplitter):
    """Another splitter's folds, without the training rows that lie near any test row.

    Parameters
    ----------
    cv : splitter
    coordinates : DataFrame
        Latitude and longitude in degrees, with the index of the predictors.
    km : float
        The width of the buffer. With 0, no row is dropped.
    at_random : bool
        Drop as many rows, but at random. This control shows the cost of less data alone.
    random_state : int
        Seeds the control.

    Examples
    --------
    >>> cross_validate(model, data, cv=Buffered(CohortKFold(20), coordinates, km=150))
    """

    cv: Any
    coordinates: pd.DataFrame
    km: float
    at_random: bool = False
    random_state: int = 0

    def plan(self, data: Dataset) -> Plan:
        plan, places = as_plan(self.cv, data), positions(self.coordinates.loc[data.features.index])
        rng, folds = np.random.RandomState(self.random_state), []
        for fold in plan.folds:
            far = (nearest_km(places[fold.train], places[fold.test]) > self.km) | (self.km == 0)
            control = np.sort(rng.permutation(fold.train)[: far.sum()])
            folds.append(replace(fold, train=control if self.at_random else fold.train[far]))
        how = "thinned at random" if self.at_random else f"with a {self.km:g} km buffer"
        return _checked(data, replace(plan, folds=folds, description=f"{plan.description}, {how}"))


@dataclass(repr=False, eq=False)
class LatestOut(_SpatialSplitter):
    """One fold: test on the latest rows, and train on the earlier rows of other cohorts.

    Parameters
    ----------
    dates : Series
        Years, other numbers, or dates such as 2018-06-30, with the index of the predictors.
    test_size : float
        The share of rows to test. Rows that tie with them are tested too.

    Examples
    --------
    >>> cross_validate(model, data, cv=LatestOut(task.frame["Date"]))
    """

    dates: pd.Series
    test_size: float = 0.2

    def plan(self, data: Dataset) -> Plan:
        times = as_times(self.dates.loc[data.features.index])
        late = (times.rank(method="max", pct=True) > 1 - self.test_size).to_numpy()
        fold, cohort = hold_out(data, "Latest", late), data.cohort_codes
        fold = replace(fold, train=fold.train[~np.isin(cohort[fold.train], cohort[late])])
        return _checked(data, Plan([fold], "holding out the latest rows"))


def all_rows_together(cv: Any, data: Dataset) -> Plan:
    """Any splitter's folds, to be scored as the spatial splitters' are: on all rows together.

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
    >>> cross_validate(model, data, cv=all_rows_together(LeaveOneCohortOut(), data))
    """
    return replace(as_plan(cv, data), headline="out_of_fold")


def gap_km(held_out: HeldOut, coordinates: pd.DataFrame) -> float:
    """The median distance from a test row to the nearest row that its model trained on.

    Parameters
    ----------
    held_out : HeldOut
    coordinates : DataFrame
        Latitude and longitude in degrees, with the index of the predictors.

    Returns
    -------
    float

    Examples
    --------
    >>> gap_km(cross_validate(model, data, cv), coordinates)
    """
    places = positions(coordinates.loc[held_out.data.features.index])
    gaps = [nearest_km(places[fold.test], places[fold.train]) for fold in held_out.plan.folds]
    return float(np.median(np.concatenate(gaps)))


def as_times(dates: pd.Series) -> pd.Series:
    if dates.dtype.kind not in "fiM":
        dates = pd.to_datetime(dates.astype(object), errors="coerce", format="ISO8601")
    if dates.isna().any():
        raise UserError(f"Every row of {dates.name!r} needs a year, or a date such as 2018-06-30.")
    return dates


def _checked(data: Dataset, plan: Plan) -> Plan:
    smallest = min((len(fold.train) for fold in plan.folds), default=0)
    lacks_a_class = data.classes and not trains_on_every_class(data, plan.folds)
    if smallest < FEWEST_TRAINING_ROWS or lacks_a_class:
        raise UserError("That split would leave too little to train on.")
    return replace(plan, headline="out_of_fold")

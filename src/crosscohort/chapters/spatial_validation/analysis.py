"""Chapter 11's evaluations. Each is scored as the AUC of all its held-out predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.chapters.ablation.variants import vary
from crosscohort.chapters.spatial_validation.splitters import (
    Buffer,
    Separation,
    buffered,
    latest_held_out,
    separation_km,
    thinned,
    without_rows,
)
from crosscohort.chapters.transfer.transfer import regroup
from crosscohort.engine import leaks
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Job
from crosscohort.engine.splitters import grouped_kfold, leave_one_cohort_out, trains_on_every_class
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.stats.variogram import positions
from crosscohort.study import Task
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.grid import grid_cells

FOLDS = 5
# With few folds, the buffers around the test rows would cover the whole map.
BUFFERED_FOLDS = 20
MOST_REGIONS = 60
FEWEST_TRAINING_ROWS = 30


class Survey:
    """A binary task on a grid, with its coordinates."""

    def __init__(self, task: Task) -> None:
        grid = task.spec.grid
        if grid is None or not task.data.binary:
            raise UserError("Chapter 11 needs a binary outcome and a `grid`.")
        self.task, self.study, self.data = task, task.study, task.data
        self.settings, self.degrees = self.study.spec.spatial, grid.degrees
        self.recipe = task.recipe.for_ranking()
        self.coordinates = pd.concat(map(self.column, (grid.latitude, grid.longitude)), axis=1)
        self.places = positions(self.coordinates)
        self.plan = replace(task.single_plan, headline="out_of_fold")
        self.notes = ["This page uses one partition, not the repeats."] * (
            task.spec.split.repeats > 1
        )

    def column(self, name: str) -> pd.Series:
        """A numeric column of the table, whether or not it is a predictor."""
        column = self.task.columns([name]).iloc[:, 0]
        if not pd.api.types.is_numeric_dtype(column):
            raise UserError(f"Column {name!r} must hold numbers.")
        return column

    def held_out(self, **changes: str | float) -> HeldOut:
        """The primary model on the study's own folds, with some keys of its recipe changed."""
        recipe = self.task.recipe.replace(**changes)
        return self.study.engine.cross_validate(self.data, recipe, self.plan)

    def random_split(self) -> Separation:
        plan = leaks.random_split(self.data, self.plan, self.study.seed)
        return self._beside_kriging(self.data, plan)

    def grid_sweep(self) -> dict[float, Separation]:
        found = {}
        latitude, longitude = self.coordinates.to_numpy().T
        for degrees in sorted(self.settings.degrees):
            data = replace(self.data, cohort=grid_cells(latitude, longitude, degrees))
            plan = self._grouped(data, FOLDS)
            if self._usable(plan, f"{degrees:g}° cells", FOLDS):
                found[degrees] = self._beside_kriging(data, plan)
        return found

    def by_region(self) -> Separation:
        data = regroup(self.data, self.task.frame, self.settings.region)
        if not 2 <= len(data.cohorts) <= MOST_REGIONS:
            count = len(data.cohorts)
            raise UserError(f"`spatial.region` needs 2 to {MOST_REGIONS} regions, not {count:,}.")
        plan = Plan(leave_one_cohort_out(data), "leaving one region out", "out_of_fold")
        return self._beside_kriging(data, plan)

    @staticmethod
    def within_regions(result: HeldOut) -> HeldOut:
        """The same predictions, with the AUC within each region as their headline."""
        return replace(result, plan=replace(result.plan, headline="within_cohort"))

    def buffers(self) -> list[Buffer]:
        """First with no buffer, and then with each that leaves enough to train on."""
        plain = self._grouped(self.data, BUFFERED_FOLDS // (2 if self.study.quick else 1))
        plans = {0.0: (plain, plain)}
        for km in sorted(self.settings.buffers_km):
            apart = buffered(plain, self.places, km)
            pair = apart, thinned(plain, apart, self.study.seed)
            if all(self._usable(plan, f"A buffer of {km:g} km") for plan in pair):
                plans[km] = pair
        jobs = [Job(self.data, self.recipe, plan) for pair in plans.values() for plan in pair]
        results = self.study.engine.run(jobs)
        return list(map(Buffer, plans, results[::2], results[1::2]))

    def latest(self) -> tuple[HeldOut, HeldOut] | None:
        """The latest rows: predicted from earlier ones alone, and on the study's own folds."""
        name = str(self.settings.date)
        times = self.task.columns([name]).iloc[:, 0]
        if times.dtype.kind not in "fiM":
            times = pd.to_datetime(times.astype(object), errors="coerce", format="ISO8601")
        if times.isna().any():
            raise UserError(f"Every row of {name!r} needs a year, or a date such as 2018-06-30.")
        fold = latest_held_out(self.data, times, 1 / FOLDS)
        plan = Plan([fold], "holding out the latest rows", "out_of_fold")
        if not self._usable(plan, "A split by date"):
            return None
        jobs = [Job(self.data, self.recipe, one) for one in (plan, self.plan)]
        forward, usual = self.study.engine.run(jobs)
        # A fixed holdout does not score every row.
        forward = forward.where(np.isin(forward.rows, usual.rows))
        if len(np.unique(forward.outcome)) < 2:
            self.notes.append("The latest rows lack a class, so a split by date has no AUC.")
            return None
        return forward, usual.where(np.isin(usual.rows, forward.rows))

    def zero_readings(self) -> np.ndarray:
        """The rows that read zero or less for any of `suspect_zeros`."""
        readings = self.data.select(self.settings.suspect_zeros).numeric
        return (readings <= 0).any(axis=1).to_numpy()

    def without_zeros(self) -> dict[str, HeldOut]:
        """On the study's own folds: as declared, and without those assays, those rows or both."""
        fewer = vary(self.recipe, {"without": self.settings.suspect_zeros}, self.data)
        jobs = {"Nothing": (self.recipe, self.plan), "Those assays": (fewer, self.plan)}
        rest = without_rows(self.plan, self.zero_readings())
        if self._usable(rest, "Leaving out the zero readings"):
            jobs |= {"Those rows": (self.recipe, rest), "Both": (fewer, rest)}
        results = self.study.engine.run([Job(self.data, *job) for job in jobs.values()])
        return dict(zip(jobs, results, strict=True))

    def replication(self) -> HeldOut:
        """The published recipe, stopped on the fold that it is scored on."""
        recipe = self.settings.replication
        if recipe is None or not recipe.early_stopping:
            raise UserError("`spatial.replication` needs a booster with `early_stopping`.")
        if self.study.quick:
            recipe = recipe.replace(
                early_stopping=min(recipe.early_stopping, 30),
                params=recipe.params | {"borders": 32},
            )
        job = leaks.stop_on_test_fold(Job(self.data, recipe.for_ranking(), self.plan))
        return self.study.engine.run([job])[0]

    def _grouped(self, data: Dataset, count: int) -> Plan:
        folds = grouped_kfold(data, data.cohort_codes, count, seed=self.study.seed)
        return Plan(folds, f"{len(folds)} folds of whole cohorts", "out_of_fold")

    def _usable(self, plan: Plan, name: str, folds: int = 1) -> bool:
        smallest = min((len(fold.train) for fold in plan.folds), default=0)
        enough = len(plan.folds) >= folds and smallest >= FEWEST_TRAINING_ROWS
        if not (usable := enough and trains_on_every_class(self.data, plan.folds)):
            self.notes.append(f"{name} would leave too little to train on: not run.")
        return usable

    def _beside_kriging(self, data: Dataset, plan: Plan) -> Separation:
        kriging = Job(
            data.with_features(self.coordinates), Recipe(name="kriging").for_ranking(), plan
        )
        model, baseline = self.study.engine.run([Job(data, self.recipe, plan), kriging])
        return Separation(model, baseline, separation_km(plan, self.places))

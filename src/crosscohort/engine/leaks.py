"""Deliberate mistakes, for labelled audits and replications. No headline comes from them."""

from dataclasses import replace
from typing import Any

from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.model import as_recipe
from crosscohort.tables.dataset import Dataset


def stop_on_test_fold(job: Job) -> Job:
    """Let a booster with `early_stopping` watch the rows that it is scored on."""
    return replace(job, stops_on_test=True)


def impute_per_class(data: Dataset) -> Dataset:
    """Fill each gap with the median of the row's own class, which writes in the label."""
    medians = data.numeric.groupby(data.outcome).transform("median")
    return data.with_features(data.features.fillna(medians))


def stopped_on_test(model: Any, data: Dataset, plan: Plan) -> HeldOut:
    """`cross_validate`, with that leak."""
    return Engine.current().run([stop_on_test_fold(Job(data, as_recipe(model), plan))])[0]

"""Settings of chapter 06."""

from pydantic import PositiveInt

from crosscohort.engine.design import Model
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Transfer(Settings):
    tasks: Names = []
    """The tasks to run it on. By default, the first."""
    cohort: str | None = None
    """A column of larger groups, where the study's cohorts are too small to train on alone."""
    models: list[Model] | None = None
    """Models that get a matrix beside the primary one. By default, the logistic baseline."""
    local_labels: list[PositiveInt] = [25, 50, 100]
    """How many people in a new cohort are labelled for recalibration."""

"""Settings of chapter 08."""

from typing import Any, Literal

from pydantic import field_validator

from crosscohort.engine.design import reader_options
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class External(Settings):
    """A cohort for a saved model to score. It needs no outcome."""

    data: dict[str, Any]
    """`reader` (by default `table`) and that reader's options, as under the study's `data`."""
    title: str = "the external cohort"
    """What pages call the cohort."""
    task: str | None = None
    """The task whose model is fitted on all its rows and saved; by default the first."""
    marker: str | None = None
    """A numeric column of both tables, compared between measured and predicted positives."""
    absent: Literal["refuse", "missing", "zero"] = "refuse"
    """For a feature with no column: stop, impute it, or take it as not detected."""
    allow: Names = []
    """Columns to score although they seem to have another coding or unit than in training."""

    @field_validator("data")
    @classmethod
    def _check_reader(cls, data: dict[str, Any]) -> dict[str, Any]:
        reader_options(data)
        return data

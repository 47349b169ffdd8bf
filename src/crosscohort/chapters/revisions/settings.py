"""Settings of chapter 16."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from crosscohort.errors import UserError
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Range(Settings):
    """The values of a numeric column to keep."""

    at_least: float = float("-inf")
    """The lowest value that is kept."""
    below: float = float("inf")
    """The lowest value that is too high."""


class Revision(Settings):
    """A variant of the first task, decided on after its results were seen.

    Parameters
    ----------
    drop_cohorts : list of str
        Cohorts to leave out of both training and testing.
    where : dict
        For each column, the values to keep, or a range such as `{"at_least": 50, "below": 65}`.
    predictors, add, without : list of str
        Predictors to use in place of the model's, beside them, or no longer.

    Examples
    --------
    >>> Revision(drop_cohorts=["north"], where={"sex": "F"}, without=["age"])
    """

    drop_cohorts: Names = []
    """Cohorts to leave out of both training and testing."""
    where: dict[str, Range | Names] = {}
    """Keep only rows with one of these values, or in this range, in each of these columns."""
    predictors: Names = []
    """Columns, blocks or patterns to use in place of the model's own."""
    add: Names = []
    """Further predictors, which may be under the study's `exclude`, `describe` or `against`."""
    without: Names = []
    """Predictors to drop."""

    @field_validator("where", mode="before")
    @classmethod
    def _read_ranges(cls, where: Any) -> Any:
        """Or a range with a misspelt key would be taken for a value."""
        if not isinstance(where, dict):
            return where
        return {k: Range.parse(v, k) if isinstance(v, dict) else v for k, v in where.items()}

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not any(value for _, value in self):
            raise UserError("Give `drop_cohorts`, `where`, `predictors`, `add` or `without`.")
        return self

"""Settings of chapter 11."""

from typing import Annotated

from pydantic import Field, PositiveFloat, field_validator

from crosscohort.engine.design import Model
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Spatial(Settings):
    degrees: list[PositiveFloat] = [0.25, 0.5, 1, 2, 5, 10]
    """The cell sizes to compare."""
    buffers_km: list[PositiveFloat] = [50, 150, 300]
    """Distances from every test row within which training rows are dropped."""
    region: str | None = None
    """A column of regions, such as states, to leave out one at a time."""
    date: str | None = None
    """A column of sampling dates or years. The latest fifth of the rows is then held out."""
    suspect_zeros: Names = []
    """Assays whose readings of zero or less may mark a laboratory batch, to refit without."""
    surface: str | None = None
    """A numeric column to map, and to draw a variogram of, beside the outcome."""
    capacities: list[Annotated[float, Field(gt=0, lt=1)]] = [0.1, 0.2, 0.3]
    """Shares of places that could be visited, highest risk first."""
    replication: Model | None = None
    """A published booster that stopped on the fold it was scored on. It is labelled as leaky."""

    @field_validator("replication")
    @classmethod
    def _stops_early(cls, recipe: Recipe | None) -> Recipe | None:
        if recipe and not recipe.early_stopping:
            raise UserError("It needs a booster with `early_stopping`.")
        return recipe

"""Settings of chapter 05."""

from typing import Any

from pydantic import Field, field_validator

from crosscohort.engine.design import Model, expand_preset
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Ablation(Settings):
    tasks: Names = []
    """The tasks to run it on. By default, the first."""
    model: Model | None = None
    """The reference that variants change. By default, the primary model."""
    variants: dict[str, Any] = {}
    """Titles, each with the recipe keys that it changes, or `without` and the predictors that it
    drops. One that names a model or preset stands alone. By default, a few that suit the table."""
    seeds: int = Field(default=10, ge=0, le=1000)
    """How many fold assignments to compare, on the first of the tasks."""

    @field_validator("variants")
    @classmethod
    def _as_mappings(cls, variants: dict[str, Any]) -> dict[str, dict[str, Any]]:
        checked = {}
        for title, variant in variants.items():
            changes = expand_preset(variant)
            changes = changes if isinstance(changes, dict) else {"name": changes}
            if {"calibration", "threshold"} & set(changes):
                raise UserError(f"{title!r}: a ranking cannot show a calibration or a threshold.")
            own = {key: value for key, value in changes.items() if key != "without"}
            Recipe.parse({"name": "vote", "batch": "combat"} | own, title)
            unlabelled = changes.get("transductive") and "transduct" not in title
            checked[f"{title} (transductive)" if unlabelled else title] = changes
        return checked

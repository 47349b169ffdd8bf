"""Settings of chapter 07."""

from pydantic import Field

from crosscohort.engine.design import Model
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Shap(Settings):
    task: str | None = None
    """The task to explain. By default, the first."""
    model: Model | None = None
    """The model to explain. By default, the primary one."""
    top_k: int | None = Field(default=None, ge=1)
    """The small model's size. By default the model's own `top_k`, or else half, up to 20."""
    rows: int = Field(default=3000, ge=100, le=100_000)
    """How many held-out rows to explain at most, shared equally among the folds."""
    cohort: str | None = None
    """A column to judge agreement by if the cohorts are too small, such as a state."""
    without: Names = []
    """Blocks, columns or patterns to refit without, to see what takes their place."""

"""Settings of chapter 09."""

from typing import Literal

from pydantic import Field

from crosscohort.chapters.methylation.options import ArrayFiles, Filters
from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Methylation(Settings):
    groups: Literal["observed", "predicted"] = "observed"
    """The primary task's outcome, or the calls that chapter 08 makes in its cohort."""
    id: str | None = None
    """The column that holds each row's sample id on the arrays. By default, the task's `id`."""
    arrays: ArrayFiles | None = None
    """The betas and their annotation, unless the reader supplies them."""
    adjustments: dict[str, Names] = {}
    """Models by name, each with its covariates; the last is the primary one. By default, an
    unadjusted model, then one with the task's cohort and the columns named for sex and age."""
    filters: Filters = Filters()
    """Which probes are tested."""
    q: float = Field(default=0.05, gt=0, lt=1)
    """The false discovery rate below which a probe or a gene set is a hit."""
    fold_change: float = Field(default=0.2, ge=0)
    """The published rule also needs the absolute log2 ratio of median betas above this."""
    further_tasks: Names = []
    """Tasks whose readers supply other arrays, shown briefly under the same filters."""

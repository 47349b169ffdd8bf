"""Settings of chapter 04."""

from pydantic import Field

from crosscohort.engine.design import Model
from crosscohort.settings import Settings


class Audit(Settings):
    task: str | None = None
    """The task to audit. By default, the first."""
    model: Model | None = None
    """The model that the mistakes are made with. By default, the primary one."""
    permutations: int = Field(default=99, ge=0, le=10_000)
    """How often to shuffle the labels and refit; 0 skips the test."""
    repeated: str | None = None
    """A task with many samples per person, to show with people mixed and kept apart."""

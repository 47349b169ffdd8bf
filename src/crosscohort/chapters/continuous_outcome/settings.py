"""Settings of chapter 10."""

from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Continuous(Settings):
    """The models are the task's `model` and `compare`, with the linear and mean baselines."""

    task: str | None = None
    """A task with `continuous: true`; by default the first one."""
    blocks: Names = []
    """Smaller sets of predictors on which every model is fitted again."""

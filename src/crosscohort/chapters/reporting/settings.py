"""Settings of chapter 15."""

from pydantic import Field

from crosscohort.settings import Settings
from crosscohort.tables.roles import Names


class Reporting(Settings):
    target_prevalence: float | None = Field(default=None, gt=0, lt=1)
    """The prevalence where the model would be used, for PPV and net benefit there."""
    subgroups: Names = []
    """Columns whose groups are reported apart. A numeric one is cut at its tertiles.
    Those under `describe` are added."""

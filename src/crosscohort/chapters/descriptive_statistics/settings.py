"""The sampling design of a survey, for chapter 02."""

from crosscohort.settings import Settings


class Survey(Settings):
    """Columns of a complex survey's design. They weight prevalence, and never a model."""

    weight: str
    """Each row's sampling weight."""
    stratum: str
    """Each row's stratum."""
    cluster: str
    """Each row's primary sampling unit, within its stratum."""

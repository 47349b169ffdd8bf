"""Settings of chapter 09."""

from crosscohort.settings import Settings


class Methylation(Settings):
    pass

"""Settings of chapter 10."""

from crosscohort.settings import Settings


class Continuous(Settings):
    pass

"""Settings of chapter 13."""

from crosscohort.settings import Settings


class Tetramers(Settings):
    pass

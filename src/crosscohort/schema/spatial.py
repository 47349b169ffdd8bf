"""Settings of chapter 11."""

from crosscohort.settings import Settings


class Spatial(Settings):
    pass

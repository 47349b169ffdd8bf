"""Settings of chapter 14."""

from crosscohort.settings import Settings


class Networks(Settings):
    pass

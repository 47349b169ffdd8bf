"""Settings of chapter 08."""

from crosscohort.settings import Settings


class External(Settings):
    pass

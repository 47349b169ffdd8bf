"""Settings of chapter 06."""

from crosscohort.settings import Settings


class Transfer(Settings):
    pass

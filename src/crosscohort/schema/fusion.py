"""Settings of chapter 12."""

from crosscohort.settings import Settings


class Fusion(Settings):
    pass

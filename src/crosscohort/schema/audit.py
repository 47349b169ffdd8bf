"""Settings of chapter 04."""

from crosscohort.settings import Settings


class Audit(Settings):
    pass

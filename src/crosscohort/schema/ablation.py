"""Settings of chapter 05."""

from crosscohort.settings import Settings


class Ablation(Settings):
    pass

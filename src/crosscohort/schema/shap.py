"""Settings of chapter 07."""

from crosscohort.settings import Settings


class Shap(Settings):
    pass

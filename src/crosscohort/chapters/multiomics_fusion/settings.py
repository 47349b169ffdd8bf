"""Settings of chapter 12."""

from pydantic import Field, NonNegativeFloat

from crosscohort.settings import Settings


class Fusion(Settings):
    task: str | None = None
    """The task to analyse; by default, the first. Its `model` and `compare` may set the recipes
    `late_fusion`, `diablo` and `random_forest` (the blocks side by side)."""
    pair: tuple[str, str] | None = None
    """The two blocks for canonical correlation; by default, the widest."""
    ridge: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """Their ridge penalties. By default, shrinkage is estimated from the training rows."""
    boruta_rounds: int = Field(default=60, ge=25)
    """Forests per block for Boruta; a quick run grows half. More leave fewer features undecided."""
    evidence: str | None = None
    """A table of published findings, with the columns marker, direction, pathway and PMID."""
    imputation_leak: bool = False
    """Show what filling gaps by class would score: on the study, blocks with gaps, and noise."""

"""What a saved model says about itself."""

from typing import Any, Literal

from pydantic import BaseModel

from crosscohort.saved.features import Feature
from crosscohort.tables.derived import Formula

FORMAT = "crosscohort model"
FORMAT_VERSION = 2


class Manifest(BaseModel):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    model: str
    outcome: str | None
    classes: list[str]
    """Empty for a continuous outcome. Of two, the second is the positive class."""
    threshold: float | None
    calibration: str
    simulated: bool
    holds_training_rows: bool
    id_column: str | None
    cohort_column: str | None = None
    decimal: Literal[".", ","] | None = None
    """The training table's decimal mark, if it was stated or was the comma."""
    features: list[Feature]
    formulas: dict[str, Formula]
    """Predictors that are computed from `features`."""
    training_rows: int
    training_cohorts: list[str]
    data_hash: str
    performance: dict[str, Any]
    """Held-out performance of the procedure that made the model, as `evaluate --json` gives it."""
    libraries: dict[str, str]
    check: list[list[float]] = []
    """Predictions for made-up rows, which a loaded model must reproduce."""
    files: dict[str, str] = {}
    """Each file's SHA-256."""

    def names(self, kind: str) -> list[str]:
        return [feature.name for feature in self.features if feature.kind == kind]

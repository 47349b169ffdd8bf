"""What a saved model says about itself."""

from typing import Any, Literal

from pydantic import BaseModel

from crosscohort.saved.applicability import Applicability
from crosscohort.saved.features import Feature
from crosscohort.tables.conversion import Conversion
from crosscohort.tables.derived import Formula

FORMAT = "crosscohort model"
FORMAT_VERSION = 2


class Manifest(BaseModel):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    model: str
    outcome: str | None
    time_column: str | None = None
    """For a time to an event, which `outcome` names."""
    horizon: float | None = None
    """The time by which `risk` is the probability of the event."""
    classes: list[str]
    """Empty for a number or a time. Of two, the second is the positive class."""
    threshold: float | None
    calibration: str
    simulated: bool
    holds_training_rows: bool
    names_rare_values: bool = False
    """Whether `conversion` spells out a value that fewer than five people hold."""
    id_column: str | None
    cohort_column: str | None = None
    subject_column: str | None = None
    decimal: Literal[".", ","] | None = None
    """The training table's decimal mark, if it was stated or was the comma."""
    features: list[Feature]
    """The columns that the model reads, as they were before any `recode` or `derive`."""
    conversion: Conversion = Conversion()
    """The steps of training's conversion that the model needs."""
    converted: list[Feature] = []
    """The predictors that those steps make."""
    formulas: dict[str, Formula]
    """Predictors that are computed from `features`."""
    applicability: Applicability | None = None
    """A summary of the training rows. Format 1 has none."""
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

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.outcome, self.time_column) if name]

    @property
    def shared_sentinels(self) -> list[str]:
        """The missing-value codes that every feature had."""
        return sorted(set.intersection(*(set(one.sentinels) for one in self.features)))

    def names(self, kind: str) -> list[str]:
        return [feature.name for feature in self.features if feature.kind == kind]

"""What each column of a table is for."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from crosscohort.settings import Settings
from crosscohort.tables.dataset import Kind
from crosscohort.tables.labels import label_text


def _as_names(values: Any) -> list[str]:
    several = isinstance(values, list | tuple | set)
    return [label_text(value) for value in (values if several else [values]) if value is not None]


Names = Annotated[list[str], BeforeValidator(_as_names)]


class Grid(Settings):
    """Cells of a map, used as cohorts."""

    latitude: str
    """The column of latitudes, in decimal degrees."""
    longitude: str
    """The column of longitudes."""
    degrees: float = Field(default=0.25, gt=0)
    """The side of a cell."""


class Roles(Settings):
    outcome: str | None = None
    """The column to predict."""
    positive: Names = []
    """The outcome value, or values, of the positive class. It is never guessed."""
    negative: Names = []
    """The values of the negative class; needed if several are left. Other rows are dropped."""
    classes: Names = []
    """Three or more outcome values, in place of `positive`, for a multiclass task."""
    continuous: bool = False
    """Predict the outcome as a number."""
    time: str | None = None
    """In place of `outcome`: the column of times to the event, or to the end of follow-up."""
    event: str | None = None
    """With `time`: 1 if the event happened, and 0 if not. For other codes, give `positive`."""
    horizon: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """With `time`, and in its unit: predict the risk of the event by then."""
    specificity: float = Field(default=0.9, gt=0, lt=1)
    """For two classes: the specificity at which the ROC curve's sensitivity is reported."""
    cohort: str | None = None
    """The column that names each row's study, site or batch."""
    grid: Grid | None = None
    """Use cells of a map as cohorts."""
    single_cohort: bool = False
    """Declare that there is one cohort. Results are then internal validation."""
    subject: str | None = None
    """The column that names each row's person, if people repeat."""
    subject_scope: Literal["table", "cohort"] = "table"
    """`cohort` if each cohort numbers its own people, so that equal ids are different people."""
    id: str | None = None
    """The column of sample ids."""
    where: dict[str, Names] = {}
    """Keep only rows with one of these values in each of these columns."""
    predictors: Names = []
    """Columns, blocks or patterns such as `gene_*`. By default, every column without a role."""
    exclude: Names = []
    """Columns, blocks or patterns that are not predictors."""
    describe: Names = []
    """Columns that describe people or samples, and are never predictors. They give the table of
    participants, and each is checked for whether it gives the outcome away."""
    against: Names = []
    """Existing tests or scores to compare the model with, which are never predictors. A higher
    value means the positive class, a larger number or a sooner event."""
    categorical: Names = []
    """Numeric columns that hold codes. Text columns are always categorical."""
    allow: Names = []
    """Columns to keep although they look like ids, missing-value codes or the outcome."""

    @property
    def kind(self) -> Kind:
        return "time" if self.time or self.event else "number" if self.continuous else "classes"

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.outcome, self.time, self.event) if name]

    @property
    def text_columns(self) -> frozenset[str]:
        return frozenset(filter(None, [self.cohort, self.subject, self.id]))

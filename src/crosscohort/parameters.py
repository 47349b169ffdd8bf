"""A whole parameter file."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from crosscohort import format_1, resources
from crosscohort.chapters.ablation.settings import Ablation
from crosscohort.chapters.continuous_outcome.settings import Continuous
from crosscohort.chapters.descriptive_statistics.settings import Survey
from crosscohort.chapters.external_scoring.settings import External
from crosscohort.chapters.leak_audit.settings import Audit
from crosscohort.chapters.methylation.settings import Methylation
from crosscohort.chapters.multiomics_fusion.settings import Fusion
from crosscohort.chapters.reporting.settings import Reporting
from crosscohort.chapters.revisions.settings import Revision
from crosscohort.chapters.sequence_networks.settings import Networks
from crosscohort.chapters.shap.settings import Shap
from crosscohort.chapters.spatial_validation.settings import Spatial
from crosscohort.chapters.tetramer_models.settings import Tetramers
from crosscohort.chapters.transfer.settings import Transfer
from crosscohort.engine.design import Design, TaskSpec, reader_options
from crosscohort.errors import UserError, unknown
from crosscohort.settings import Settings

FORMAT = 2
REVISIONS = "16_revisions"
NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
# A task that sets one key of a group replaces the study's whole group.
_ALTERNATIVES = (
    {"cohort", "grid", "single_cohort"},
    {"positive", "negative", "classes", "continuous"},
)
_OF_A_TIME = {"time", "event", "horizon"}
_USUAL_CHAPTERS = ["01", "02", "03", "04", "06", "07", "15"]


class Published(Settings):
    """A row of the "published vs. ours" table."""

    measure: str
    """What was measured."""
    value: str
    """The published figure, as published."""
    fact: str | None = None
    """The fact in `summary.json` that stands beside it."""
    task: str | None = None
    """Or the task whose headline does."""
    why: str = ""
    """What explains the difference."""


class Contrast(Settings):
    """Two facts that the study's opening page sets side by side."""

    optimistic: str
    """The fact that a flawed analysis gives. If the run lacks it, its `published` value is used."""
    sound: str
    """The fact that the repaired analysis gives, found in the same way."""
    note: str
    """What the two are, in a few words."""
    measure: str | None = None
    """What they measure, if they are not AUCs."""


class StudySpec(Design):
    """The `study` mapping. It also takes every key of a design."""

    format: int = FORMAT
    """The version of this file format. Format 1, with its own names for boosters' arguments, is
    still read."""
    name: str = Field(pattern=NAME)
    """Names the output folder: letters, digits, `_` and `-`."""
    title: str | None = None
    """The title of the study's opening page."""
    question: str = ""
    """The question, in a sentence."""
    original: str = ""
    """If the study repeats a published one: paragraphs on what that did."""
    background: str = ""
    """Paragraphs on the data and the design."""
    limits: list[str] = []
    """What the study cannot show."""
    left_out: list[str] = []
    """What the original did or proposed and this study does not, each with its reason."""
    published: list[Published] = []
    """Published figures to set beside ours."""
    contrast: Contrast | None = None
    """A flawed and a repaired result, for the opening page."""
    journal_figures: bool = False
    """Also save each figure as PDF and 300 dpi PNG at column widths, in `figures/journal`."""
    tasks: dict[str, TaskSpec] = {}
    """Questions by name; the first is the primary one. Without any, the study is one task."""
    revisions: dict[str, Revision] = {}
    """Post hoc variants of the first task, by title. With any, `16_revisions` runs too."""
    chapters: list[str] = Field(default=_USUAL_CHAPTERS, validate_default=True)
    """The notebooks to run, by name or number."""
    key_chapter: str = "03_grouped_cv"
    """The chapter whose answer the front page quotes; if it is not run, the first one."""
    survey: Survey | None = None
    """For weighted prevalence in `02_descriptive_statistics`."""
    audit: Audit = Audit()
    """For `04_leak_audit`: the leak audit."""
    ablation: Ablation = Ablation()
    """For `05_ablation`: which modelling choices matter."""
    transfer: Transfer = Transfer()
    """For `06_transfer`: transfer between cohorts."""
    shap: Shap = Shap()
    """For `07_shap`: what the model relies on."""
    external: External | None = None
    """For `08_external_scoring`: scoring an external cohort."""
    methylation: Methylation = Methylation()
    """For `09_methylation`: differential methylation."""
    regression: Continuous = Continuous()
    """For `10_continuous_outcome`: a continuous outcome."""
    spatial: Spatial = Spatial()
    """For `11_spatial_validation`: spatial validation."""
    fusion: Fusion = Fusion()
    """For `12_multiomics_fusion`: combining blocks."""
    tetramers: Tetramers = Tetramers()
    """For `13_tetramer_models`: models of 16S reads."""
    networks: Networks = Networks()
    """For `14_sequence_networks`: sequence networks."""
    reporting: Reporting = Reporting()
    """For `15_reporting`: the paper's tables and checklist."""

    @model_validator(mode="before")
    @classmethod
    def _check_format(cls, values: Any) -> Any:
        stated = values.get("format", 1) if isinstance(values, dict) else 1
        if stated not in (1, FORMAT):
            raise UserError(
                f"Format {stated!r} needs a later release; this one reads up to {FORMAT}."
            )
        if stated == FORMAT:
            format_1.refuse_old_arguments(values)
        elif isinstance(values, dict) and "format" in values:
            return format_1.with_raw_counts(values)
        return values

    @field_validator("chapters")
    @classmethod
    def _name_chapters(cls, chapters: list[str], info: ValidationInfo) -> list[str]:
        implied = [REVISIONS] if info.data.get("revisions") else []
        return sorted({resources.chapter_name(chapter) for chapter in chapters + implied})

    @field_validator("key_chapter")
    @classmethod
    def _name_key_chapter(cls, chapter: str) -> str:
        return resources.chapter_name(chapter)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for name in self.task_names:
            if not name.replace("_", "").replace("-", "").isalnum():
                raise UserError(f"Name task {name!r} with letters, digits, `_` and `-`.")
            reader_options(self.task(name).data)
        for row in self.published:
            if row.task and row.task not in self.task_names:
                raise unknown("task", row.task, self.task_names)
        return self

    @property
    def task_names(self) -> list[str]:
        return list(self.tasks) or ["main"]

    def task(self, name: str) -> TaskSpec:
        """A task, with what it inherits from the study."""
        if name not in self.task_names:
            raise unknown("task", name, self.task_names)
        own = self.tasks.get(name, TaskSpec())
        replaced = own.model_fields_set.union(
            *(group for group in _ALTERNATIVES if group & own.model_fields_set)
        )
        if own.outcome:
            replaced |= _OF_A_TIME
        elif own.kind == "time" and self.kind != "time":
            replaced |= {"outcome", *_ALTERNATIVES[1]}
        inherited = self.model_fields_set.intersection(Design.model_fields) - replaced
        return own.model_copy(update={key: getattr(self, key) for key in inherited})


class Parameters(Settings):
    """The top level of a parameter file: exactly the notebooks' parameters."""

    study: dict[str, Any] | str
    """The study's mapping, or the name of a bundled study."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds the folds, the models and the resampling."""
    quick: bool = False
    """Fewer trees, repeats and resamples, for a first look. Pages say so."""
    offline: bool = False
    """Download nothing."""
    jobs: int | None = Field(default=None, ge=1)
    """Cores to use; by default all."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where models are fitted."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""
    output: Path = Path("runs")
    """The folder for results and the cache."""
    folder: Path = Path()
    """Where relative paths start. `crosscohort` sets it to the parameter file's folder."""

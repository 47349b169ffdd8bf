"""The `methylation` section of a parameter file."""

from typing import Literal

from pydantic import Field

from crosscohort.settings import Settings
from crosscohort.tables.roles import Names

PATTERN = "*_nor.txt"


class ArrayFiles(Settings):
    betas: str
    """A probes x samples matrix (text, Parquet or R), or a folder or zip of exports."""
    sheet: str | None = None
    """The sheet or R object that holds the betas, if their file has several."""
    detection: str | None = None
    """Detection p-values, laid out like the matrix. Exports and GEO's processed files hold
    their own."""
    exports: str = PATTERN
    """The name of each participant's export; `*` stands for the sample id."""
    manifest: str | None = None
    """Illumina's 450K, EPIC or EPIC v2 manifest, or a table with its column names."""
    masks: dict[str, str] = {}
    """Lists of probes to leave out, such as cross-reactive ones, each under a name."""
    gene_sets: list[str] = []
    """GMT files for the enrichment test."""


class Filters(Settings):
    cg_only: bool = True
    """Leave out `ch` (non-CpG) and `rs` (genotyping) probes."""
    autosomes_only: bool = True
    """Leave out X, Y and probes that the manifest does not place."""
    detection_p: float = Field(default=0.001, gt=0, le=1)
    """A reading is usable only if its detection p-value is below this."""
    max_missing: float = Field(default=0.05, ge=0, le=1)
    """The largest share of a probe's readings that may have failed or be missing."""
    masks: bool = True
    """Leave out the listed probes, and those that the manifest puts near a SNP."""


class Methylation(Settings):
    groups: Literal["observed", "predicted"] = "observed"
    """The primary task's outcome, or the calls that `08_external_scoring` makes in its cohort."""
    id: str | None = None
    """The column that holds each row's sample id on the arrays. By default, the task's `id`."""
    arrays: ArrayFiles | None = None
    """The betas and their annotation, unless the reader supplies them."""
    adjustments: dict[str, Names] = {}
    """Models by name, each with its covariates; the last is the primary one. By default, an
    unadjusted model, then one with the task's cohort and the columns named for sex and age."""
    filters: Filters = Filters()
    """Which probes are tested."""
    q: float = Field(default=0.05, gt=0, lt=1)
    """The false discovery rate below which a probe or a gene set is a hit."""
    fold_change: float = Field(default=0.2, ge=0)
    """The published rule also needs the absolute log2 ratio of median betas above this."""
    further_tasks: Names = []
    """Tasks whose readers supply other arrays, shown briefly under the same filters."""

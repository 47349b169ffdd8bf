"""Which files hold the arrays, and which probes to keep."""

from pydantic import Field

from crosscohort.settings import Settings

PATTERN = "*_nor.txt"


class ArrayFiles(Settings):
    betas: str
    """A probes x samples matrix (CSV, TSV, Parquet), or a folder or zip of exports."""
    detection: str | None = None
    """Detection p-values, laid out like the matrix. Exports hold their own."""
    exports: str = PATTERN
    """The name of each participant's export; `*` stands for the sample id."""
    manifest: str | None = None
    """Illumina's 450K or EPIC manifest, or a table with its column names."""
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

"""Everything that a methylation analysis needs beside its table of samples."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from crosscohort.data.methylation import annotation
from crosscohort.data.methylation.betas import BetaMatrix, Betas
from crosscohort.data.methylation.exports import PATTERN, Exports
from crosscohort.data.methylation.matrices import open_matrix
from crosscohort.data.table import Context
from crosscohort.errors import UserError
from crosscohort.settings import Settings

ATTACHMENT = "arrays"


@dataclass(frozen=True)
class Arrays:
    betas: Betas
    manifest: pd.DataFrame | None = None
    masks: dict[str, frozenset[str]] = field(default_factory=dict)
    gene_sets: dict[str, list[str]] = field(default_factory=dict)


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

    def open(self, context: Context) -> Arrays:
        detection = context.path(self.detection) if self.detection else None
        manifest = None
        if self.manifest:
            manifest = context.parsed(annotation.read_manifest, [context.path(self.manifest)])
        return Arrays(
            open_betas(context.path(self.betas), detection, self.exports),
            manifest,
            {name: annotation.read_mask(context.path(file)) for name, file in self.masks.items()},
            {
                f"{name} ({Path(file).stem})" if len(self.gene_sets) > 1 else name: genes
                for file in self.gene_sets
                for name, genes in annotation.read_gene_sets(context.path(file)).items()
            },
        )


def open_betas(path: Path, detection: Path | None = None, pattern: str = PATTERN) -> Betas:
    if path.is_dir() or path.suffix.lower() == ".zip":
        if detection:
            raise UserError("Exports hold their own detection p-values: remove `detection`.")
        return Exports(path, pattern)
    if pattern != PATTERN:
        raise UserError(f"`exports` applies to a folder or a zip archive, and {path} is neither.")
    return BetaMatrix(open_matrix(path), open_matrix(detection) if detection else None)

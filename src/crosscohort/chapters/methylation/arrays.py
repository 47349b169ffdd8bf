"""Everything that a methylation analysis needs beside its table of samples."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.chapters.methylation import annotation
from crosscohort.chapters.methylation.betas import BetaMatrix, Betas
from crosscohort.chapters.methylation.exports import Exports
from crosscohort.chapters.methylation.matrices import open_matrix
from crosscohort.chapters.methylation.options import PATTERN, ArrayFiles
from crosscohort.errors import UserError
from crosscohort.tables.table import Context

ATTACHMENT = "arrays"


@dataclass(frozen=True)
class Arrays:
    betas: Betas
    manifest: pd.DataFrame | None = None
    masks: dict[str, frozenset[str]] = field(default_factory=dict)
    gene_sets: dict[str, list[str]] = field(default_factory=dict)

    def aligned(self, probes: pd.Index) -> Self:
        """With a manifest row for each of these probes, in order."""
        if self.manifest is None:
            return self
        # Arrow's look-up spares pandas' million Python strings.
        rows = pc.index_in(pa.array(probes), pa.array(self.manifest.index)).fill_null(-1)
        manifest = self.manifest.reset_index(drop=True).reindex(rows.to_numpy())
        return replace(self, manifest=manifest.set_axis(probes))


def open_arrays(files: ArrayFiles, context: Context) -> Arrays:
    detection = context.path(files.detection) if files.detection else None
    manifest = None
    if files.manifest:
        manifest = context.parsed(annotation.read_manifest, [context.path(files.manifest)])
    return Arrays(
        open_betas(context.path(files.betas), detection, files.exports),
        manifest,
        {name: annotation.read_mask(context.path(file)) for name, file in files.masks.items()},
        {
            f"{name} ({Path(file).stem})" if len(files.gene_sets) > 1 else name: genes
            for file in files.gene_sets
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

"""The moderated test of every probe in a file, without a study."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosscohort.chapters.methylation.arrays import open_betas
from crosscohort.chapters.methylation.contrast import build_contrast
from crosscohort.chapters.methylation.options import Filters
from crosscohort.chapters.methylation.scan import moderated_test, scan, scan_notes
from crosscohort.stats.multiple_testing import inflation
from crosscohort.tables.frames import read_frame

MODEL = "model"


def compare_files(
    betas: Path,
    samples: Path,
    *,
    group: str,
    covariates: Sequence[str] = (),
    positive: str | None = None,
    categorical: Sequence[str] = (),
    jobs: int = 1,
    scratch: Path | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each probe, in the file's order, and sentences that say what was done."""
    id = read_frame(samples, numeric=()).columns[0]
    sheet = read_frame(samples, text=[id], numeric=())
    source = open_betas(betas)
    contrast = build_contrast(
        sheet,
        source.samples,
        id=id,
        group=group,
        models={MODEL: covariates},
        positive=positive,
        categorical=categorical,
        problems=sheet.attrs["problems"],
    )
    detection_p = Filters().detection_p
    scanned = scan(source, contrast, detection_p=detection_p, jobs=jobs, scratch=scratch)
    tested = moderated_test(scanned, MODEL)
    adjusted = ", ".join(contrast.covariates[MODEL]) or "nothing"
    summary = [
        f"Effects are M-value differences, {contrast.describe()}, adjusted for {adjusted}.",
        f"{(tested['q'] < 0.05).sum():,} of {tested['p'].count():,} probes have q < 0.05; "
        f"inflation is {inflation(tested['p']):.2f}. No probe was filtered or masked.",
    ]
    if source.has_detection:
        summary.append(f"Readings with detection p of {detection_p} or more count as missing.")
    notes = [*source.notes, *sheet.attrs["notes"], *contrast.notes, *scan_notes(scanned, tested)]
    return tested[["effect", "t", "p", "q"]].reset_index(), summary + notes + contrast.warnings()

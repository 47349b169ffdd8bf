from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crosscohort.cli.common import Id, Jobs, console, refuse_overwriting


def methylation(
    betas: Annotated[
        Path, Argument(help="Probes x samples (text, Parquet, R), or a folder or zip of exports.")
    ],
    samples: Annotated[Path, Argument(help="A row per sample, or a GEO series matrix.")],
    group: Annotated[str, Option(metavar="COL", help="The column with the two groups.")],
    output: Annotated[Path, Option(metavar="FILE", help="Gets probe, effect, t, p and q.")],
    covariate: Annotated[
        list[str] | None, Option(metavar="COL", help="Adjust for it; repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Adjust for it, taking its numbers as codes.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="Effects are this group minus the other.")
    ] = None,
    id: Id = None,
    subject: Annotated[
        str | None, Option(metavar="COL", help="Each sample's person, for paired samples.")
    ] = None,
    sheet: Annotated[str | None, Option(help="The sheet or R object with the betas.")] = None,
    jobs: Jobs = None,
) -> None:
    """Test each probe between two groups, by a moderated linear model on M-values."""
    from crosscohort.chapters.methylation.annotation import Arrays
    from crosscohort.chapters.methylation.betas import open_betas
    from crosscohort.chapters.methylation.contrast import Groups
    from crosscohort.chapters.methylation.scan import scan, scan_notes
    from crosscohort.chapters.methylation.settings import Filters
    from crosscohort.stats.moderated import moderate
    from crosscohort.stats.multiple_testing import inflation
    from crosscohort.tables.frames import (
        has_sheets,
        output_format,
        read_frame,
        read_samples,
        write_frame,
    )

    refuse_overwriting(output, betas, samples)
    output_format(output)
    source = open_betas(betas, sheet=sheet)
    refuse_overwriting(output, *source.files)
    text = [name for name in (id, subject) if name]
    if has_sheets(samples):  # The group's column tells the table from the file's others.
        table = read_frame(samples, text=text, categorical=[group], numeric=(), ids=True)
    else:
        table = read_samples(samples, text=text)
    notes, problems = [*source.notes, *table.attrs["notes"]], table.attrs["problems"]
    coded = categorical or []
    groups = Groups(
        table, source.samples, id, group, positive, subject, coded, problems=problems, notes=notes
    )
    contrast = groups.contrast({"model": [*(covariate or ()), *coded]})
    scanned = scan(Arrays(source), contrast, two_groups=False, jobs=jobs, scratch=output.parent)
    test = moderate(scanned.fits["model"])
    write_frame(test[["effect", "t", "p", "q"]].reset_index(), output)

    adjusted = ", ".join(contrast.covariates["model"]) or "nothing"
    said = [
        f"Effects are M-value differences, {contrast.describe()}, adjusted for {adjusted}.",
        f"{(test['q'] < 0.05).sum():,} of {test['p'].count():,} probes have q < 0.05; "
        f"inflation is {inflation(test['p']):.2f}. No probe was filtered or masked.",
    ]
    if source.has_detection:
        said.append(
            f"Readings with detection p of {Filters().detection_p} or more count as missing."
        )
    said += [*contrast.notes, *scan_notes(scanned.probes, test), *contrast.warnings()]
    console.print("\n".join([*said, f"Wrote {output}."]), soft_wrap=True)

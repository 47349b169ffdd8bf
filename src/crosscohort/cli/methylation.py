from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crosscohort.cli.common import Jobs, console, refuse_overwriting


def methylation(
    betas: Annotated[
        Path, Argument(help="Probes x samples (CSV, TSV, Parquet), or a folder or zip of exports.")
    ],
    samples: Annotated[Path, Argument(help="A row per sample, with its id in the first column.")],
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
    jobs: Jobs = None,
) -> None:
    """Test each probe between two groups, by a moderated linear model on M-values."""
    from joblib import cpu_count

    from crosscohort.chapters.methylation.from_files import compare_files
    from crosscohort.tables.frames import output_format, write_frame

    refuse_overwriting(output, betas, samples)
    output_format(output)
    table, sentences = compare_files(
        betas,
        samples,
        group=group,
        covariates=[*(covariate or ()), *(categorical or ())],
        categorical=categorical or (),
        positive=positive,
        jobs=jobs or cpu_count(),
        scratch=output.parent,
    )
    write_frame(table, output)
    console.print("\n".join([*sentences, f"Wrote {output}."]), soft_wrap=True)

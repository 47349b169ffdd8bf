"""`crosscohort tetramers`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crosscohort.cli.common import Jobs, Scheduler, errors, given, refuse_overwriting
from crosscohort.errors import UserError


def tetramers(
    reads: Annotated[list[Path], Argument(help="FASTA or FASTQ files, plain or gzipped.")],
    output: Annotated[Path, Option(metavar="FILE", help="The table to write.")],
    all_reads: Annotated[bool, Option("--all-reads", help="Count every read.")] = False,
    canonical: Annotated[bool, Option("--canonical", help="Merge the two strands.")] = False,
    skip: Annotated[int | None, Option(help="Records to discard first; by default 1000.")] = None,
    sample: Annotated[int | None, Option(help="Reads to draw; by default 5000.")] = None,
    minimum: Annotated[int | None, Option(help="Fewest reads to accept; by default 1000.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the draw; by default 0.")] = None,
    cache: Annotated[bool, Option(help="Keep each file's counts for a rerun.")] = True,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Count overlapping 4-mers: a row per file, with columns AAAA to TTTT."""
    import numpy as np
    import pandas as pd
    from joblib import cpu_count

    from crosscohort.cache import Cache
    from crosscohort.datasets.registry import download_folder
    from crosscohort.engine.workers import Workers
    from crosscohort.tables.frames import output_format, write_frame
    from crosscohort.tables.sequences.read_files import Sampling, count_files
    from crosscohort.tables.sequences.tetramers import merge_strands, names

    refuse_overwriting(output, *reads)
    output_format(output)
    options = given(skip=skip, sample=sample, minimum=minimum, seed=seed)
    if all_reads and options:
        raise UserError(f"--all-reads draws no sample, so it takes no --{next(iter(options))}.")
    sampling = None if all_reads else Sampling.parse(options)
    store = Cache(download_folder() / "tetramers" if cache else None)
    workers = Workers(jobs or cpu_count(), scheduler)
    with workers.cluster():
        results = count_files(reads, sampling, cache=store, jobs=workers.jobs)

    fewest = sampling.fewest_records if sampling else 0
    rows = []
    for path, result in zip(reads, results, strict=True):
        if (records := int(result["records"])) < fewest:
            errors.print(f"Left out {path}: {records:,} reads, under {fewest:,}.", soft_wrap=True)
        else:
            rows.append((path, result["tetramers"]))
    if not rows:
        raise UserError(
            f"No file has {fewest:,} reads. Use --all-reads, or lower --skip and --minimum."
        )
    counts = np.array([counted for _, counted in rows])
    table = pd.DataFrame(merge_strands(counts) if canonical else counts, columns=names(canonical))
    distinct = len({path.name for path in reads}) == len(reads)
    table.insert(0, "file", [path.name if distinct else str(path) for path, _ in rows])
    write_frame(table, output)
    used = (
        f"up to {sampling.sample:,} reads after the first {sampling.skip:,}"
        if sampling
        else "all reads"
    )
    errors.print(f"Wrote {output}: {len(rows)} of {len(reads)} files, {used}.", soft_wrap=True)

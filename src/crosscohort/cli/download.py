"""`crosscohort download`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from crosscohort.cli.common import console, errors
from crosscohort.errors import UserError, listing

UNASKED_BYTES = 500_000_000


def download(
    sources: Annotated[
        list[str],
        Argument(help="Run, sample or project accessions; a text file of them; or `brecol`."),
    ],
    output: Annotated[Path | None, Option(metavar="DIR", help="By default, the cache.")] = None,
    both_mates: Annotated[bool, Option("--both-mates", help="Not only forward reads.")] = False,
    yes: Annotated[bool, Option("--yes", help="Start even if it is over 0.5 GB.")] = False,
    portal: Annotated[str | None, Option(metavar="URL", help="A mirror of ENA's API.")] = None,
) -> None:
    """Download FASTQ files from the European Nucleotide Archive. Run it again to resume."""
    from rich.progress import Progress

    from crosscohort.datasets import ena

    accessions, projects = _accessions(sources)
    folder = output or ena.default_folder()
    with errors.status("Asking the archive for its list of files"):
        plan = ena.plan(
            accessions, projects=projects, both_mates=both_mates, portal=portal or ena.PORTAL
        )
    if not plan.files:
        raise UserError(f"The archive lists no FASTQ file for {listing(accessions)}.")
    if plan.empty:
        console.print(f"The archive lists no FASTQ file for {listing(plan.empty, 50)}.")
    waiting = [file for file in plan.files if not file.is_in(folder)]
    size = sum(file.size for file in waiting)
    console.print(f"{len(waiting):,} of {len(plan.files):,} files to fetch: {size / 1e9:.2f} GB.")
    if size > UNASKED_BYTES and not yes and not (sys.stdin.isatty() and confirm("Start?")):
        raise UserError("Nothing was downloaded. Add --yes to start.")
    with Progress(console=errors, transient=True) as progress:
        bar = progress.add_task("Downloading", total=size)
        ena.download(plan.files, folder, lambda done: progress.advance(bar, done))
    console.print(f"The files are in {folder}.", soft_wrap=True)


def _accessions(sources: list[str]) -> tuple[list[str], list[str]]:
    """The accessions, and projects that are known to hold them."""
    from crosscohort.datasets import brecol
    from crosscohort.tables.table import Context

    accessions, projects = [], []
    for source in sources:
        if source == "brecol":
            runs = brecol.design(Context()).frame
            accessions += runs["run"].tolist()
            projects += runs["BioProject"].str.split(",").explode().unique().tolist()
        elif Path(source).is_file():
            accessions += Path(source).read_text("utf-8-sig", errors="replace").split()
        else:
            accessions.append(source)
    return accessions, projects

"""A table of amplicon sequence variants (ASVs) with their sequences, as from DADA2 or QIIME 2."""

import re
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import MOST_CELLS
from crosscohort.tables.formats.packed import only_member
from crosscohort.tables.frames import about_file
from crosscohort.tables.sequences.fastx import batches
from crosscohort.tables.sequences.read_files import with_reads
from crosscohort.tables.sequences.reads import runs_from_counts
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import ProfileOptions, read_profiles

SEQUENCE = re.compile(r"[ACGTRYSWKMBDHVN]{20,}", re.IGNORECASE)


class Options(ProfileOptions):
    sequences: str | None = None
    """The ASVs, as FASTA or `.qza`. Without it, the table must name each ASV by its sequence."""
    minimum: PositiveInt = 1000
    """A run with fewer reads is left out."""


def read(options: Options, context: Context) -> Table:
    known = _read_fasta(context.path(options.sequences)) if options.sequences else None
    table, profiles = read_profiles(options, context, "In the ASV table")
    counts = profiles.frame
    if lacking := [at for at in counts if not (at in known if known else SEQUENCE.fullmatch(at))]:
        raise UserError(
            f"{options.path}: there is no sequence for {listing(lacking, 3)}. `sequences` must be "
            "a FASTA file with every ASV's name, unless the names are the sequences themselves."
        )
    if (counts.to_numpy() % 1).any():
        raise UserError(f"{options.path} must hold whole read counts, and not fractions.")
    deep = counts.sum(axis=1) >= options.minimum
    if not deep.any():
        raise UserError(f"No run in {options.path} has {options.minimum:,} reads. Lower `minimum`.")
    sequences = [known[name] if known else name for name in counts.columns]
    runs = runs_from_counts(counts[deep].to_numpy(np.int64), sequences)
    return with_reads(table.keep(deep, f"At least {options.minimum:,} reads"), runs)


def _read_fasta(path: Path) -> dict[str, str]:
    if path.suffix.lower() == ".qza":
        with about_file(path.name), only_member(path, (".fasta",), MOST_CELLS) as member:
            return _read_fasta(member)
    try:
        pairs = [
            (name, sequence.decode(errors="replace"))
            for batch in batches(path)
            for name, sequence in zip(batch.names(), batch.sequences(), strict=True)
        ]
    except UserError as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    if len(known := dict(pairs)) < len(set(pairs)):
        raise UserError(f"{path.name} gives one name to different sequences.")
    return known

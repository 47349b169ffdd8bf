"""A table of amplicon sequence variants (ASVs) with their sequences, as from DADA2 or QIIME 2."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import SheetForm
from crosscohort.tables.frames import read_frame
from crosscohort.tables.sequences.fastx import batches
from crosscohort.tables.sequences.read_files import with_reads
from crosscohort.tables.sequences.reads import runs_from_counts
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import match_sheet, read_sample_sheet

SEQUENCE = re.compile(r"[ACGTRYSWKMBDHVN]{20,}", re.IGNORECASE)


class Options(SheetForm):
    path: str
    """Read counts, with names in the first column. ASVs may be the rows or the columns."""
    sequences: str | None = None
    """A FASTA file of the ASVs. Without one, the table must name each ASV by its sequence."""
    samples: str
    """A sample sheet."""
    sample_column: str | None = None
    """The sheet's column of sample names. By default, its first."""
    minimum: PositiveInt = 1000
    """A run with fewer reads is left out."""


def read(options: Options, context: Context) -> Table:
    path = context.path(options.path)
    known = _read_fasta(context.path(options.sequences)) if options.sequences else None
    counts, sequences, notes = _read_counts(path, known)
    sheet = read_sample_sheet(options.samples, options.sample_column, context, options.form)
    table = match_sheet(sheet, counts.index, "In the ASV table", *notes)
    deep = counts.sum(axis=1)[table.frame.index] >= options.minimum
    table = table.keep(deep, f"At least {options.minimum:,} reads")
    if table.frame.empty:
        raise UserError(f"No run in {path.name} has {options.minimum:,} reads. Lower `minimum`.")
    return with_reads(table, runs_from_counts(counts.loc[table.frame.index].to_numpy(), sequences))


def _read_counts(
    path: Path, known: dict[str, str] | None
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Counts as runs by ASVs, each ASV's sequence, and notes."""
    first = read_frame(path, numeric=()).columns[0]
    frame = read_frame(path, text=[first], numeric=())
    notes, counts = list(frame.attrs["notes"]), frame.set_index(first)
    if taxonomy := [name for name in counts.columns if name.lower() == "taxonomy"]:
        counts = counts.drop(columns=taxonomy)
        notes.append("The ASV table's taxonomy is not used.")

    if len(words := counts.select_dtypes(exclude="number").columns):
        raise UserError(
            f"{path.name} must hold only read counts, but there is text under {listing(words, 3)}. "
            "Remove such columns from the file, and write 0 where an ASV was not found."
        )

    def unresolved(names: pd.Index) -> list[str]:
        return [n for n in names if not (n in known if known else SEQUENCE.fullmatch(str(n)))]

    if (
        len(unresolved(counts.index)) / len(counts)
        < len(unresolved(counts.columns)) / counts.shape[1]
    ):
        counts = counts.T
    if lacking := unresolved(counts.columns):
        raise UserError(
            f"{path.name}: there is no sequence for {listing(lacking, 3)}. `sequences` must be a "
            "FASTA file with every ASV's name, unless the names are the sequences themselves."
        )
    values = counts.to_numpy()
    if values.dtype.kind not in "iuf" or not (values % 1 == 0).all() or (values < 0).any():
        raise UserError(f"{path.name} must hold whole read counts, with no fraction, gap or text.")
    sequences = [known[name] if known else name for name in counts.columns]
    return counts.astype(np.int64), sequences, notes


def _read_fasta(path: Path) -> dict[str, str]:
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

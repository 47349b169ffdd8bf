"""MetaPhlAn 3 or 4 profiles, merged or one per file, with a sample sheet."""

from pathlib import Path

import pandas as pd
from pydantic import Field

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import SheetForm
from crosscohort.tables.lineages import Rank, taxon_name
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import join_profiles, read_sample_sheet

ANNOTATIONS = ["NCBI_tax_id", "clade_taxid"]


class Options(SheetForm):
    path: str
    """A merged table, or a folder of `.txt` or `.tsv` profiles, each named after its sample."""
    samples: str
    """The sample sheet: a row per sample, with its outcome and cohort."""
    sample_column: str | None = None
    """The sheet's column of sample names. By default, its first."""
    ranks: list[Rank] = Field(default=["species"], min_length=1)
    """The ranks to read. Each becomes a block of predictors."""


def read(options: Options, context: Context) -> Table:
    path = context.path(options.path)
    sheet = read_sample_sheet(options.samples, options.sample_column, context, options.form)
    files = sorted({*path.glob("[!.]*.txt"), *path.glob("[!.]*.tsv")}) if path.is_dir() else [path]
    files = [file for file in files if not file.samefile(context.path(options.samples))]
    if not files:
        raise UserError(f"{path} holds no .txt or .tsv profile.")
    databases, tables = zip(*map(_profiles, files), strict=True)
    # MetaPhlAn lists every clade that it detects, so an unlisted one is a true zero.
    clades = pd.concat(tables, axis=1).fillna(0.0)
    last_level = clades.index.str.split("|").str[-1]
    profiles: dict[str, pd.DataFrame] = {}
    for rank in options.ranks:
        rows = clades[last_level.str.startswith(f"{rank[0]}__")]
        if rows.empty:
            raise UserError(f"{path} has no clade of rank {rank}.")
        profiles[rank] = rows.groupby([taxon_name(clade, rank) for clade in rows.index]).sum().T
    notes = [
        f"Only clades of rank {' and '.join(profiles)} were read; unclassified reads were not."
    ]
    if len(versions := sorted(filter(None, set(databases)))) > 1:
        notes.append(
            f"The profiles come from different MetaPhlAn databases ({', '.join(versions)}), so a "
            "zero may only mean that one database lacks the name."
        )
    return join_profiles(sheet, profiles, *notes)


def _profiles(path: Path) -> tuple[str, pd.DataFrame]:
    """A file's database version, if it states one, and its clades by samples."""
    database = ""
    try:
        with path.open(encoding="utf-8-sig") as stream:
            for line in stream:
                if line.startswith("#mpa_"):
                    database = line[1:].strip()
                first, *others = (
                    name.strip(' "') for name in line.lstrip("#").rstrip().split("\t")
                )
                if first.lower() == "clade_name" and others:
                    break
            else:
                raise ValueError("no tab-separated header starts with clade_name")
            header = ["clade_name", *others]
            table = pd.read_csv(stream, sep="\t", names=header, index_col=False)
        table = table.dropna(subset="clade_name").set_index("clade_name")
        if "relative_abundance" in header:
            table = table["relative_abundance"].to_frame(path.stem.removesuffix("_profile"))
        table = table.drop(columns=ANNOTATIONS, errors="ignore").astype(float)
        if table.isna().any(axis=None) or table.index.has_duplicates:
            raise ValueError("an abundance is blank or a clade is repeated")
    except ValueError as error:
        raise UserError(f"{path} is not a MetaPhlAn 3 or 4 profile: {error}.") from None
    return database, table

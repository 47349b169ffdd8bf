"""GMrepo's run table and its long table of abundances."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from pydantic import Field

from crosscohort.errors import UserError, unknown
from crosscohort.settings import Settings
from crosscohort.tables.frames import read_frame
from crosscohort.tables.lineages import Rank
from crosscohort.tables.table import Context, Table

CONTROLS = {"Healthy": "control", "Health": "control"}
UNASSIGNED = -1
RUN_COLUMNS = {
    "phenotype": "disease",
    "project_id": "cohort",
    "run_id": "sample",
    "experiment_type": "sequencing",
    "country": "country",
}


class Options(Settings):
    runs: str
    """`sample_to_run_info`. A `.csv` is comma-separated, any other name tab-separated."""
    abundances: str
    """`species_abundance`, with the column `accession_id`. Either table may be gzipped."""
    taxonomy: str | None = None
    """`superkingdom2descendents`, which gives the taxa their names."""
    subjects: str | None = None
    """A table with the columns `run_id` and `subject`, since GMrepo does not name people."""
    cases: dict[str, str] = {"Crohn Disease": "CD", "Colitis, Ulcerative": "UC"}
    """Each phenotype to keep, with its label in the column `disease`. Healthy is `control`."""
    ranks: list[Rank] = Field(default=["species", "genus"], min_length=1)
    """The ranks to read, a block for each. A run must have them all; 16S runs have only genus."""


def read(options: Options, context: Context) -> Table:
    table = _runs(context.path(options.runs), options.cases)
    runs = sorted(table.frame["sample"])
    names = _names(context.path(options.taxonomy)) if options.taxonomy else {}
    path = context.path(options.abundances)
    long = context.parsed(_abundances, [path], runs, options.ranks)
    profiles: dict[str, pd.DataFrame] = {}
    for rank in options.ranks:
        rows = long[long["rank"] == options.ranks.index(rank)]
        table = table.keep(
            table.frame["sample"].isin([runs[run] for run in rows["run"].unique()]),
            f"With a {rank} profile",
        )
        if table.frame.empty:
            raise UserError(f"{path} has no {rank} rows for any of the chosen runs.")
        wide = rows.groupby(["run", "taxon"])["percent"].sum().unstack(fill_value=0.0) / 100
        # A taxon that is listed at two ranks keeps its name at the first.
        wide.columns = [names.pop(taxon, f"NCBI {rank} {taxon}") for taxon in wide.columns]
        profiles[rank] = wide.rename(index=runs.__getitem__)
    frame = table.frame.assign(subject=table.frame["sample"])
    if options.subjects:
        people = read_frame(context.path(options.subjects), text=["run_id", "subject"], numeric=())
        if not {"run_id", "subject"} <= set(people) or people["run_id"].duplicated().any():
            raise UserError(f"{options.subjects} needs one row per run_id, with its subject.")
        frame["subject"] = frame["sample"].map(people.set_index("run_id")["subject"].dropna())
    unnamed = len(frame) if not options.subjects else frame["subject"].isna().sum()
    frame["subject"] = frame["subject"].fillna(frame["sample"])
    amounts = pd.concat(profiles.values(), axis=1)
    return Table(
        frame.join(amounts, on="sample"),
        {rank: list(block.columns) for rank, block in profiles.items()},
        table.flow,
        (
            "Percentages became fractions. Unassigned reads were left out without rescaling.",
            f"Runs with no known subject, each counted as one person: {unnamed:,}. Where people "
            "gave several samples, the intervals are too narrow.",
        ),
    )


def _batches(path: Path, types: dict[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
    """Stream some columns of a dump, so that memory does not grow with the file."""
    comma = ".csv" in path.suffixes
    parsing = csv.ParseOptions(delimiter="," if comma else "\t", newlines_in_values=True)
    converting = csv.ConvertOptions(
        column_types=types, include_columns=list(types), strings_can_be_null=True
    )
    try:
        yield from csv.open_csv(path, parse_options=parsing, convert_options=converting)
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"{path} could not be read as a {'comma' if comma else 'tab'}-separated GMrepo table "
            f"with the columns {', '.join(types)}: {error!s:.200}"
        ) from None


def _whole(path: Path, types: dict[str, pa.DataType]) -> pd.DataFrame:
    return pa.Table.from_batches(_batches(path, types), pa.schema(types)).to_pandas()


def _runs(path: Path, cases: dict[str, str]) -> Table:
    runs = _whole(path, dict.fromkeys(RUN_COLUMNS, pa.string())).rename(columns=RUN_COLUMNS)
    phenotypes = runs["disease"].dropna().unique()
    for phenotype in cases:
        if phenotype not in phenotypes:
            raise unknown(f"phenotype in {path.name}", phenotype, phenotypes)
    with_a_case = runs["cohort"].isin(runs["cohort"][runs["disease"].isin(cases)].dropna())
    table = Table(runs.assign(disease=runs["disease"].map(CONTROLS | cases)))
    table = table.keep(with_a_case, "In a project with a case")
    table = table.keep(table.frame["disease"].notna(), "A case or a healthy control")
    table = table.keep(~table.frame.duplicated(["sample", "cohort", "disease"]), "Listed once")
    ids = table.frame["sample"]
    return table.keep(ids.notna() & ~ids.duplicated(False), "A run with one project and diagnosis")


def _names(path: Path) -> dict[int, str]:
    taxa = _whole(path, {"ncbi_taxon_id": pa.int64(), "scientific_name": pa.string()})
    names = taxa.dropna().groupby("ncbi_taxon_id")["scientific_name"].first()
    return names.mask(names.duplicated(False), names + " " + names.index.astype(str)).to_dict()


def _abundances(path: Path, runs: list[str], ranks: list[str]) -> pd.DataFrame:
    """The chosen runs' rows, with each run and rank as its position in the list."""
    types = {
        "accession_id": pa.string(),
        "taxon_rank_level": pa.string(),
        "ncbi_taxon_id": pa.int64(),
        "relative_abundance": pa.float64(),
    }
    schema = pa.schema(
        {"run": pa.int32(), "rank": pa.int32(), "taxon": pa.int64(), "percent": pa.float64()}
    )
    run_ids, rank_names = pa.array(runs, pa.string()), pa.array(ranks)
    wanted = (
        pc.field("run").is_valid() & pc.field("rank").is_valid() & (pc.field("taxon") != UNASSIGNED)
    )
    kept = [schema.empty_table()]
    for run, rank, taxon, percent in (batch.columns for batch in _batches(path, types)):
        columns = [pc.index_in(run, run_ids), pc.index_in(rank, rank_names), taxon, percent]
        kept.append(pa.table(columns, schema=schema).filter(wanted))
    long = pa.concat_tables(kept).to_pandas()
    if not (np.isfinite(long["percent"]) & (long["percent"] >= 0)).all():
        raise UserError(f"{path} has a relative_abundance that is blank or negative.")
    return long

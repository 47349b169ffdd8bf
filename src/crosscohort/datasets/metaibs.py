"""Ten 16S studies of irritable bowel syndrome, as denoised in bio-datascience/MetaIBS."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import TWIN_SEED, simulate_samples
from crosscohort.datasets.simulate_reads import simulate_runs
from crosscohort.settings import Settings
from crosscohort.tables.r_files import read_r_object
from crosscohort.tables.sequences.read_files import with_reads
from crosscohort.tables.sequences.reads import Reads, runs_from_counts
from crosscohort.tables.sequences.tetramers import count_run
from crosscohort.tables.table import Context, Table

STUDIES = ["agp", "fukui", "hugerth", "labus", "liu", "nagel", "pozuelo", "zeber", "zhu", "zhuang"]
HOLDOUT = ("AGP", "Fukui", "Liu")
FEWEST_READS = 2000
COLUMNS = {
    "Run": "run",
    "author": "study",
    "host_ID": "subject",
    "host_disease": "disease",
    "sample_type": "material",
    "Collection": "visit",
    "variable_region": "region",
    "sequencing_tech": "platform",
}


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [f"reads/ibs_asv/physeq_{study}.rds" for study in STUDIES]


def read(options: Options, context: Context) -> Table:
    studies = [context.parsed(_study, [context.fetch(name)]) for name in public_files(options)]
    frame = pd.concat(studies, ignore_index=True)
    stored = [frame.pop(name) for name in ("digest", "counts", "packed")]
    runs = [Reads(*parts) for parts in zip(*stored, strict=True)]
    counts = list(frame.pop("tetramers"))
    people = frame["subject"].mask(frame["subject"].isin(["CONTROL"]))
    frame["subject"] = frame["study"] + "-" + people.fillna(frame["run"])
    frame["partition"] = np.where(frame["study"].isin(HOLDOUT), "holdout", "development")
    table = with_reads(Table(frame), runs, counts).note(
        "Each run is its denoised sequence variants, weighted by their read counts. Sequencing "
        "errors and the order of the reads are gone.",
        "Where a study gives no person identifier, or one for all its controls, each run counts "
        "as one person.",
    )
    table = table.keep(table.frame["material"] == "stool", "Stool samples")
    table = table.keep(table.frame["visit"] == "1st", "First visit")
    deep = table.frame["reads"].map(lambda run: run.total >= FEWEST_READS)
    return table.keep(deep, f"At least {FEWEST_READS:,} reads")


def _study(path: Path) -> pd.DataFrame:
    phyloseq = read_r_object(path)
    asvs = phyloseq.otu_table
    runs = runs_from_counts(asvs.to_numpy(), asvs[asvs.dims[1]].to_numpy())
    samples = pd.DataFrame(phyloseq.sam_data).reindex(columns=list(COLUMNS)).astype("string")
    return samples.rename(columns=COLUMNS).assign(
        digest=[run.digest for run in runs],
        counts=[run.counts for run in runs],
        packed=[run.packed for run in runs],
        tetramers=[count_run(run) for run in runs],
    )


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED)
    samples = simulate_samples(rng, ["IBS", "Healthy"], cohorts=7, subjects=40)
    frame = samples.rename(columns={"cohort": "study", "sample": "run", "label": "disease"}).assign(
        material="stool",
        visit="1st",
        region="simulated",
        platform="simulated",
        partition=np.where(samples["cohort"] > "Simulated 4", "holdout", "development"),
    )
    return with_reads(Table(frame), simulate_runs(rng, samples))

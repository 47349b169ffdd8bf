"""Twenty-four raw FASTQ files from two colorectal cancer studies, in Gibbons-Lab/ccmb_workshop."""

from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from crosscohort.datasets.registry import sources
from crosscohort.datasets.simulate import TWIN_SEED, simulate_samples
from crosscohort.datasets.simulate_reads import simulate_runs
from crosscohort.tables.frames import read_frame
from crosscohort.tables.sequences.read_files import Sampling, with_read_files, with_reads
from crosscohort.tables.table import Context, Table

FOLDER = "reads/crc_fastq/"


class Options(Sampling):
    """The sampling of the reads."""


def public_files(options: Options) -> list[str]:
    return sorted(name for name in sources() if name.startswith(FOLDER))


def read(options: Options, context: Context) -> Table:
    sheet = read_frame(context.fetch(f"{FOLDER}samples.tsv"), numeric=())
    files = {
        PurePosixPath(name).name.replace("-", "_").partition("_")[0]: name
        for name in public_files(options)
    }
    frame = pd.DataFrame(
        {
            "run": sheet["id"],
            "study": np.where(sheet["id"].str.startswith("SRR"), "Baxter 2016", "Zackular 2014"),
            "disease": sheet["status"],
        }
    )
    table = Table(frame).keep(frame["run"].isin(files), "With a pinned file of reads")
    paths = [context.fetch(files[run]) for run in table.frame["run"]]
    return with_read_files(table, paths, options, context)


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED)
    samples = simulate_samples(rng, ["cancer", "healthy"], cohorts=2, subjects=16)
    names = {"sample": "run", "cohort": "study", "label": "disease"}
    return with_reads(
        Table(samples[list(names)].rename(columns=names)), simulate_runs(rng, samples)
    )

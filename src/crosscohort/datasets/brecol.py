"""The 26 studies of jedick/BreCol: always their design, and their reads once downloaded."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from crosscohort.datasets import ena
from crosscohort.datasets.registry import sources
from crosscohort.datasets.simulate import TWIN_SEED, simulate_samples
from crosscohort.datasets.simulate_reads import simulate_runs
from crosscohort.errors import UserError
from crosscohort.tables.frames import read_frame
from crosscohort.tables.sequences.read_files import Sampling, with_read_files, with_reads
from crosscohort.tables.table import Context, Table

SHEET_COLUMNS = ("Run", "Subject_ID", "BioSample", "sample_label", "sample_used")
FEWEST_PRESENT = 0.9
"""The archive may lack a few runs. Fewer files than this share is an unfinished download."""


class Options(Sampling):
    reads: str | None = None
    """A folder with a file per run, in it or in subfolders. By default, the download's."""


def public_files(options: Options) -> list[str]:
    return sorted(name for name in sources() if name.startswith("brecol/"))


def read(options: Options, context: Context) -> Table:
    table = design(context)
    folder = context.path(options.reads) if options.reads else ena.default_folder()
    # Even while it is absent, so that results made without reads go stale when they arrive.
    context.depend_on(folder)
    paths = ena.local_files(folder, table.frame["run"])
    present = np.array([path is not None for path in paths])
    if present.mean() < FEWEST_PRESENT:
        problem = (
            f"Reads are on disk for {present.sum():,} of the {len(present):,} runs. "
            'The command "crosscohort download brecol" fetches the rest.'
        )
        if options.reads:
            raise UserError(f"{folder}: {problem}")
        table = replace(table, blocks={"design": ["year"]})
        return table.note(problem)
    files = [path for path in paths if path]
    return with_read_files(table.keep(present, "With a file of reads"), files, options, context)


def design(context: Context) -> Table:
    """The runs that BreCol uses, with its split."""
    studies = read_frame(context.fetch("brecol/datasets.csv"), numeric=())
    sheets = []
    for study in studies.to_dict("records"):
        name = f"brecol/{study['cancer_type']}/{study['study_name']}.csv"
        sheet = read_frame(context.fetch(name), categorical=SHEET_COLUMNS, numeric=())
        columns = {
            "run": sheet["Run"],
            "study": study["study_name"],
            "subject": study["study_name"] + "-" + _people(sheet),
            "diagnosis": sheet["sample_label"],
            "year": int(study["study_year"]),
            "cancer studied": study["cancer_type"],
            "BioProject": study["ncbi_bioproject"],
            "partition": study["partition"],
            "used": sheet["sample_used"].str.upper() == "TRUE",
        }
        sheets.append(pd.DataFrame(columns))
    frame = pd.concat(sheets, ignore_index=True)
    used = frame.pop("used")
    frame["split"] = published_split(frame[used])
    return (
        Table(frame)
        .keep(used, "Chosen by BreCol (stool; cancer or healthy; large studies thinned)")
        .note(
            "A person is the study's own subject id where it has one, or else the BioSample. "
            "Where a study files all its runs under one BioSample, or none, each run is a person."
        )
    )


def published_split(runs: pd.DataFrame) -> pd.Series:
    """Split development runs 70/10/20 as BreCol does: by diagnosis, blind to study and person."""
    labels = runs.loc[runs["partition"] == "development", "diagnosis"]
    rest, test = train_test_split(labels, test_size=0.2, stratify=labels, random_state=0)
    share = 0.1 / (0.7 + 0.1)
    train, validation = train_test_split(rest, test_size=share, stratify=rest, random_state=0)
    split = pd.Series("holdout", index=runs.index)
    for name, part in {"train": train, "validation": validation, "test": test}.items():
        split[part.index] = name
    return split


def _people(sheet: pd.DataFrame) -> pd.Series:
    for column in ("Subject_ID", "BioSample"):
        if column in sheet and sheet[column].nunique() > 1:
            return sheet[column].fillna(sheet["Run"])
    return sheet["Run"]


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED)
    samples = simulate_samples(rng, ["cancer", "healthy"], cohorts=10, subjects=30)
    number, _ = pd.factorize(samples["cohort"])
    # As in the real design, each study has one cancer, so its type is confounded with study.
    cancer = pd.Series(np.where(number % 2, "colorectal", "breast"))
    samples["label"] = samples["label"].mask(samples["label"] == "cancer", cancer + "_cancer")
    frame = samples.rename(columns={"sample": "run", "cohort": "study", "label": "diagnosis"})
    frame["year"], frame["cancer studied"] = 2017 + number, cancer
    frame["BioProject"] = "none"
    frame["partition"] = np.where(number < 6, "development", "holdout")
    frame["split"] = published_split(frame)
    return with_reads(Table(frame), simulate_runs(rng, samples))

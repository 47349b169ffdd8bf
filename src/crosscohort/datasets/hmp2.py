"""Stool metagenomes of the Integrative Human Microbiome Project, from biobakery/maaslin3."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import TWIN_SEED, simulate_samples
from crosscohort.settings import Settings
from crosscohort.tables.frames import read_frame
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import simulate_profiles

FILES = ["ibd/hmp2/HMP2_metadata.tsv", "ibd/hmp2/HMP2_taxonomy.tsv"]
COLUMNS = {"diagnosis": "disease", "site_name": "cohort", "participant_id": "subject"}


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return FILES


def read(options: Options, context: Context) -> Table:
    frame = context.parsed(_parse, [context.fetch(name) for name in FILES])
    species = list(frame.columns.drop([*COLUMNS.values(), "sample"]))
    return Table(frame, {"species": species}, notes=("The cohorts are one study's five sites.",))


def _parse(metadata: Path, taxonomy: Path) -> pd.DataFrame:
    samples, species = (read_frame(path).set_index("row_names") for path in (metadata, taxonomy))
    samples = samples[list(COLUMNS)].rename(columns=COLUMNS)
    species = species.rename(columns=lambda name: name.replace("_", " "))
    samples = samples.replace({"disease": {"nonIBD": "control"}}).assign(sample=samples.index)
    return samples.join(species, validate="1:1").reset_index(drop=True)


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED)
    samples = simulate_samples(rng, ["CD", "UC", "control"], cohorts=3, subjects=20, visits=6)
    return Table(*simulate_profiles(rng, samples, ["species"], signal=0.1))

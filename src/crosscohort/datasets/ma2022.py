"""Ten 16S studies of inflammatory bowel disease, harmonised in biobakery/ibd_paper."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import TWIN_SEED, simulate_samples
from crosscohort.settings import Settings
from crosscohort.tables.lineages import fractions, levels, taxon_name
from crosscohort.tables.r_files import read_r_object
from crosscohort.tables.table import Context, Table
from crosscohort.tables.taxa import simulate_profiles

FILE = "ibd/ma2022/genera.RData"
COLUMNS = {
    "disease": "disease",
    "dataset_name": "cohort",
    "subject_accession": "subject",
    "sample_accession_16S": "sample",
    "sample_type": "sample_type",
    "body_site": "body_site",
    "age": "age",
    "gender": "sex",
    "antibiotics": "antibiotics",
    "read_depth": "reads",
}
COHORTS = {
    "CS-PRISM": "PRISM",
    "LSS-PRISM": "PRISM",
    "Herfarth_CCFA_Microbiome_3B_combined": "Herfarth",
    "Jansson_Lamendella_Crohns": "Jansson-Lamendella",
}
UNITS = {"age": "years"}


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [FILE]


def read(options: Options, context: Context) -> Table:
    frame = context.parsed(_parse, [context.fetch(FILE)])
    notes = (
        "CS-PRISM and LSS-PRISM recruited from one cohort, so they are held out together as PRISM.",
        "Read counts were divided by each sample's total.",
        "Reads that no genus claims are kept under the nearest named rank, marked 'unnamed genus'.",
        "Controls are healthy people and, more often, patients found not to have IBD.",
    )
    return Table(frame, {"genus": list(frame.columns[len(COLUMNS) :])}, notes=notes, units=UNITS)


def _parse(path: Path) -> pd.DataFrame:
    physeq = read_r_object(path, "physeq_genera")
    samples = pd.DataFrame({new: physeq.sam_data[old] for old, new in COLUMNS.items()})
    samples = samples.replace(
        {
            "cohort": COHORTS,
            "sex": {"f": "female", "m": "male"},
            "antibiotics": {"y": "yes", "n": "no"},
        }
    )
    counts = physeq.otu_table.to_pandas().T
    lineages = counts.columns
    names = lineages.map(lambda lineage: taxon_name(lineage, "genus"))
    # Greengenes files some genera, such as Clostridium, under several families.
    counts.columns = [
        f"{name} ({list(levels(lineage).values())[-2]})" if repeated else name
        for name, lineage, repeated in zip(names, lineages, names.duplicated(False), strict=True)
    ]
    return samples.join(fractions(counts), on="sample", validate="1:1")


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED)
    samples = simulate_samples(rng, ["CD", "UC", "control"], subjects=45, visits=2)
    person = pd.factorize(samples["subject"])[0]
    biopsy = rng.random(len(samples)) < 0.3
    samples = samples.assign(
        sample_type=np.where(biopsy, "biopsy", "stool"),
        body_site=np.where(biopsy, "colon", "stool"),
        age=rng.uniform(8, 70, person.max() + 1).round()[person],
        sex=rng.choice(["female", "male"], person.max() + 1)[person],
        antibiotics=rng.choice(["no", "yes"], len(samples), p=[0.85, 0.15]),
        reads=rng.lognormal(10.5, 1, len(samples)).round(),
    )
    return Table(*simulate_profiles(rng, samples, ["genus"]), units=UNITS)

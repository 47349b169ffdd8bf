"""Faecal metabolites, gut genera and clinical data from Yachida's colorectal cancer cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import (
    TWIN_SEED,
    as_abundances,
    simulate_features,
    simulate_samples,
)
from crosscohort.settings import Settings
from crosscohort.tables.lineages import taxon_name
from crosscohort.tables.readers import table
from crosscohort.tables.table import Context, Table

FILES = [f"multiomics/yachida_crc_2019/{name}.tsv" for name in ("metadata", "mtb", "genera")]
CLINICAL = {
    "Age": "Age",
    "Gender": "Sex",
    "BMI": "BMI",
    "Brinkman Index": "Smoking (Brinkman index)",
    "Alcohol": "Alcohol",
}
DIAGNOSES = {
    **dict.fromkeys(["Stage_0", "Stage_I_II", "Stage_III_IV"], "cancer"),
    "Healthy": "healthy",
    "MP": "multiple polyps",
    "HS": "past surgery",
}


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return FILES


def read(options: Options, context: Context) -> Table:
    samples, metabolites, genera = (f"public:{name}" for name in FILES)
    blocks = {
        "metabolites": {"path": metabolites},
        "genera": {"path": genera},
        "clinical": {"columns": list(CLINICAL)},
    }
    layout = table.Options.parse({"path": samples, "id": "Sample", "blocks": blocks})
    joined = table.read(layout, context)
    names = CLINICAL | _short_names(joined.blocks)
    frame = pd.concat(
        [
            joined.frame["Sample"],
            joined.frame["Study.Group"].map(DIAGNOSES).rename("diagnosis"),
            joined.frame[list(names)].rename(columns=names),
        ],
        axis=1,
    )
    renamed = {block: [names[name] for name in own] for block, own in joined.blocks.items()}
    return replace(joined, frame=frame, blocks=renamed, attachments={}).note(
        "Stage and tumour location are recorded only for cancers, so they are not predictors."
    )


def _short_names(blocks: dict[str, list[str]]) -> dict[str, str]:
    """Drop a metabolite's KEGG number and a genus's lineage, unless that makes two alike."""
    names = pd.Series(
        {name: name.partition("_")[2] or name for name in blocks["metabolites"]}
        | {name: taxon_name(name, "genus") for name in blocks["genera"]}
    )
    return names.mask(names.duplicated(keep=False), names.index.to_series()).to_dict()


def simulate(options: Options) -> Table:
    """One cohort, in which a hidden factor links some metabolites to some genera."""
    rng = np.random.default_rng(TWIN_SEED)
    samples = simulate_samples(rng, ["healthy", "cancer"], cohorts=1, subjects=200)
    factor = rng.normal(size=(len(samples), 1))

    def block(word: str, count: int) -> pd.DataFrame:
        names = [f"Simulated {word} {number + 1}" for number in range(count)]
        linked = np.isin(np.arange(count), range(3, 9))
        return simulate_features(rng, samples, names, signal=0.8, shift=0) + factor * linked

    clinical = simulate_features(rng, samples, list(CLINICAL.values()), informative=0, shift=0)
    clinical = np.exp(clinical / 6).mul([62, 1, 23, 400, 250])
    blocks = {
        "metabolites": np.exp(block("metabolite", 40)),
        "genera": as_abundances(block("genus", 30)),
        "clinical": clinical.assign(Sex=np.where(clinical["Sex"] > 1, "Male", "Female")),
    }
    labels = samples[["sample", "label"]].set_axis(["Sample", "diagnosis"], axis=1)
    frame = pd.concat([labels, *blocks.values()], axis=1)
    return Table(frame, {name: list(values.columns) for name, values in blocks.items()})

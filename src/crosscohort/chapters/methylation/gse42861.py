"""GEO series GSE42861, as the omicwas package ships it: 500 CpGs in the blood of 658 people."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from crosscohort.chapters.methylation.annotation import (
    ATTACHMENT,
    Arrays,
    read_gene_sets,
    read_mask,
    tidy_manifest,
)
from crosscohort.chapters.methylation.betas import BetaMatrix
from crosscohort.datasets.simulate import TWIN_SEED
from crosscohort.settings import Settings
from crosscohort.tables.r_files import read_r_object
from crosscohort.tables.table import Context, Table

SERIES = "methylation/gse42861/GSE42861small.RData"
LOCATIONS = "methylation/annotation/Locations.rda"
GENES = "methylation/annotation/CpG2Genetoy.RData"
CROSS_REACTIVE = "methylation/cross_reactive/48639-non-specific-probes-Illumina450k.csv"
GENE_SETS = "methylation/gene_sets/ReactomePathways.gmt"
SMOKING = ["current", "ex", "occasional"]
CELLS = {
    "CD4.": "CD4 T cells",
    "CD8.": "CD8 T cells",
    "mono": "monocytes",
    "Bcells": "B cells",
    "NK": "NK cells",
    "Nue": "neutrophils",
    "Eos": "eosinophils",
}
BLOCKS = {"people": ["sex", "age", "smoking"], "cells": list(CELLS.values())}
SIMULATED_GENES, PLANTED = 300, 12


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [SERIES, LOCATIONS, GENES, CROSS_REACTIVE, GENE_SETS]


def read(options: Options, context: Context) -> Table:
    series = read_r_object(context.fetch(SERIES), "GSE42861small")
    people = series["C"]
    habits = [people[f"smoking_{habit}"].to_numpy() == 1 for habit in SMOKING]
    frame = _samples(
        series["W"].rename(columns=CELLS),
        arthritis=series["X"]["disease"].to_numpy() == 1,
        female=people["sexF"].to_numpy() == 1,
        age=people["age"].to_numpy(float),
        smoking=np.select(habits, SMOKING, "never"),
    )
    manifest, notes = None, ["A quick run skips the probes' positions and genes."]
    if not context.quick:
        files = [context.fetch(LOCATIONS), context.fetch(GENES)]
        manifest, notes = context.parsed(_manifest, files), []
    arrays = Arrays(
        BetaMatrix(series["Y"].to_pandas()),
        manifest,
        {"cross-reactive": read_mask(context.fetch(CROSS_REACTIVE))},
        read_gene_sets(context.fetch(GENE_SETS)),
    )
    return Table(frame, BLOCKS, notes=tuple(notes), attachments={ATTACHMENT: arrays})


def _manifest(locations: Path, genes: Path) -> pd.DataFrame:
    places = read_r_object(locations, "Locations")
    raw = pd.DataFrame(
        {
            "IlmnID": places.rownames,
            "CHR": places.listData["chr"],
            "MAPINFO": places.listData["pos"],
        }
    )
    symbols = read_r_object(genes, "CpG2Gene").astype(str).set_index("CpG")["Gene"]
    return tidy_manifest(raw.assign(UCSC_RefGene_Name=raw["IlmnID"].map(symbols)))


def _samples(
    cells: pd.DataFrame, arthritis: np.ndarray, female: np.ndarray, **others: np.ndarray
) -> pd.DataFrame:
    frame = cells.rename(index=str).rename_axis("sample").reset_index()
    return frame.assign(
        disease=np.where(arthritis, "arthritis", "control"),
        sex=np.where(female, "female", "male"),
        **others,
    )


def simulate(options: Options) -> Table:
    rng, n = np.random.default_rng(TWIN_SEED), 240
    arthritis = rng.random(n) < 0.5
    amounts = rng.gamma([8, 6, 5, 4, 4, 40, 1], size=(n, len(CELLS)))
    amounts[arthritis, 5] *= 1.4
    ids = [f"sample-{row}" for row in range(n)]
    cells = pd.DataFrame(amounts / amounts.sum(axis=1, keepdims=True), ids, BLOCKS["cells"])
    frame = _samples(
        cells,
        arthritis,
        female=rng.random(n) < 0.7,
        age=rng.integers(20, 70, n).astype(float),
        smoking=rng.choice([*SMOKING, "never"], n),
    )
    arrays = simulate_arrays(rng, pd.Series(arthritis, ids), cells["neutrophils"])
    return Table(frame, BLOCKS, attachments={ATTACHMENT: arrays})


def simulate_arrays(
    rng: np.random.Generator, group: pd.Series, confounder: pd.Series, probes: int = 1500
) -> Arrays:
    """The first `PLANTED` probes follow `group`, and a third of the rest `confounder`.

    Both series are indexed by sample id. The planted probes' genes make up one gene set.
    """
    kinds = rng.choice(["cg", "ch.1.", "rs"], probes, p=[0.95, 0.04, 0.01])
    chromosomes = rng.choice([*map(str, range(1, 23)), "X"], probes)
    genes = PLANTED + (rng.random(probes) ** 2 * (SIMULATED_GENES - PLANTED)).astype(int)
    kinds[:PLANTED], chromosomes[:PLANTED], genes[:PLANTED] = "cg", "6", range(PLANTED)
    names = [f"{kind}{90_000_000 + number}" for number, kind in enumerate(kinds)]
    others = np.arange(probes) >= PLANTED

    noise = rng.normal(size=(probes, len(group)))
    noise[:PLANTED] += (1 + 8 / np.sqrt(len(group))) * group.to_numpy(float)
    slopes = rng.normal(0, 0.5, probes) * (others & (rng.random(probes) < 1 / 3))
    noise += np.outer(slopes, (confounder - confounder.mean()) / confounder.std())
    betas = expit(rng.normal(0, 1.5, (probes, 1)) + rng.lognormal(-1.5, 0.4, (probes, 1)) * noise)
    weak = (others & (rng.random(probes) < 0.03))[:, None]
    detection = np.where(weak & (rng.random(betas.shape) < 0.1), 0.05, 0.0)

    manifest = {
        "IlmnID": names,
        "CHR": chromosomes,
        "MAPINFO": rng.integers(1, 100_000_000, probes),
        "UCSC_RefGene_Name": [f"SIM{gene}" for gene in genes],
        "Probe_SNPs_10": np.where(others & (rng.random(probes) < 0.04), "rs0", ""),
    }
    members = [range(PLANTED), *(rng.choice(SIMULATED_GENES, 20, replace=False) for _ in range(40))]
    return Arrays(
        BetaMatrix(*(pd.DataFrame(m, names, group.index) for m in (betas, detection))),
        tidy_manifest(pd.DataFrame(manifest)),
        {"cross-reactive": pd.Index(names[PLANTED::20])},
        {f"Simulated set {n}": [f"SIM{gene}" for gene in s] for n, s in enumerate(members, 1)},
    )

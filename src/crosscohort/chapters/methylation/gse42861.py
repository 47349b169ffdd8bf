"""GEO series GSE42861, as the omicwas package ships it: 500 CpGs in the blood of 658 people."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.chapters.methylation.annotation import read_gene_sets, read_mask, tidy_manifest
from crosscohort.chapters.methylation.arrays import ATTACHMENT, Arrays
from crosscohort.chapters.methylation.betas import BetaMatrix
from crosscohort.chapters.methylation.matrices import FrameMatrix
from crosscohort.chapters.methylation.simulate import simulate_arrays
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
        BetaMatrix(FrameMatrix(series["Y"].to_pandas())),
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

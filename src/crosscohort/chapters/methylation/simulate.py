"""Simulated arrays: a few true differences, and many that come from the mix of cells."""

import numpy as np
import pandas as pd
from scipy.special import expit

from crosscohort.chapters.methylation.annotation import tidy_manifest
from crosscohort.chapters.methylation.arrays import Arrays
from crosscohort.chapters.methylation.betas import BetaMatrix
from crosscohort.chapters.methylation.matrices import FrameMatrix

GENES, PLANTED = 300, 12


def simulate_arrays(
    rng: np.random.Generator, group: pd.Series, confounder: pd.Series, probes: int = 1500
) -> Arrays:
    """The first `PLANTED` probes follow `group`, and a third of the rest `confounder`.

    Both series are indexed by sample id. The planted probes' genes make up one gene set.
    """
    kinds = rng.choice(["cg", "ch.1.", "rs"], probes, p=[0.95, 0.04, 0.01])
    chromosomes = rng.choice([*map(str, range(1, 23)), "X"], probes)
    genes = PLANTED + (rng.random(probes) ** 2 * (GENES - PLANTED)).astype(int)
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
    members = [range(PLANTED), *(rng.choice(GENES, 20, replace=False) for _ in range(40))]
    return Arrays(
        BetaMatrix(*(FrameMatrix(pd.DataFrame(m, names, group.index)) for m in (betas, detection))),
        tidy_manifest(pd.DataFrame(manifest)),
        {"cross-reactive": frozenset(names[PLANTED::20])},
        {f"Simulated set {n}": [f"SIM{gene}" for gene in s] for n, s in enumerate(members, 1)},
    )

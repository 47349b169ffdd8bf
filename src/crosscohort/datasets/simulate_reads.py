"""Simulated amplicon reads: related taxa, a planted signal, and a protocol per cohort."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import simulate_features
from crosscohort.tables.sequences.reads import Reads

BASES = np.frombuffer(b"ACGT", dtype=np.uint8)


def simulate_reads(
    rng: np.random.Generator,
    samples: pd.DataFrame,
    *,
    reads: int = 400,
    taxa: int = 30,
    length: int = 150,
    error: float = 0.0005,
) -> Iterator[list[bytes]]:
    """Each sample's reads. Cohorts differ in their taxa and in where their reads start and end."""

    def mutated(codes: np.ndarray, rate: float) -> np.ndarray:
        places = rng.integers(codes.size, size=rng.binomial(codes.size, rate))
        changed = codes.copy()
        changed.flat[places] += rng.integers(1, 4, len(places), dtype=np.uint8)
        return changed % 4

    spare = length // 10
    ancestor = rng.integers(4, size=length + 2 * spare, dtype=np.uint8)
    families = mutated(np.tile(ancestor, (taxa // 5 + 1, 1)), 0.2)
    genes = mutated(families[rng.integers(len(families), size=taxa)], 0.04)
    names = [f"taxon {number}" for number in range(taxa)]
    amounts = np.exp(1.5 * simulate_features(rng, samples, names, signal=0.8).to_numpy())
    cohorts, _ = pd.factorize(samples["cohort"])
    windows = rng.integers(spare + 1, size=(cohorts.max() + 1, 2))
    for amount, (start, extra) in zip(amounts, windows[cohorts], strict=True):
        drawn = rng.choice(taxa, size=reads, p=amount / amount.sum())
        letters = BASES[mutated(genes[drawn, start : start + length + extra], error)]
        yield letters.view(f"S{length + extra}").ravel().tolist()


def simulate_runs(rng: np.random.Generator, samples: pd.DataFrame) -> list[Reads]:
    return [Reads.of(reads) for reads in simulate_reads(rng, samples)]

"""What the microbiome readers share: readable taxon names, R data files and simulated profiles."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from crosscohort.data.simulate import as_abundances, simulate_features

Rank = Literal["phylum", "class", "order", "family", "genus", "species"]


def levels(lineage: str) -> dict[str, str]:
    """The named levels of `k__Bacteria|p__Firmicutes|c__`, by the first letter of their rank."""
    found = re.findall(r"(?:^|[|;])\s*([a-z])__([^|;]*)", lineage)
    return {letter: name.replace("_", " ").strip() for letter, name in found if name.strip()}


def taxon_name(lineage: str, rank: Rank) -> str:
    """A lineage's name at one rank, or the nearest name above it if that rank is blank."""
    named = levels(lineage)
    above = [named[letter] for letter in "dkpcofgs".partition(rank[0])[0] if letter in named]
    if (name := named.get(rank[0])) is None:
        return f"{above[-1] if above else 'Unassigned'} (unnamed {rank})"
    genus = named.get("g", "")
    # Greengenes gives a species' epithet alone.
    return f"{genus} {name}".strip() if rank == "species" and name[0].islower() else name


def fractions(amounts: pd.DataFrame) -> pd.DataFrame:
    """Scale each row to sum to 1. An empty row stays empty."""
    return amounts.div(amounts.sum(axis=1).replace(0, 1), axis=0)


def read_rdata(path: Path, name: str) -> Any:
    import rdata

    with warnings.catch_warnings():
        # It warns about each R class that it returns as plain attributes.
        warnings.simplefilter("ignore", UserWarning)
        return rdata.read_rda(path)[name]


def simulate_profiles(
    rng: np.random.Generator, samples: pd.DataFrame, ranks: Sequence[str], signal: float = 0.6
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Add 40 simulated taxa of each rank to the samples, whose `label` becomes `disease`."""
    blocks = {rank: [f"Simulated {rank} {number}" for number in range(1, 41)] for rank in ranks}
    profiles = [
        as_abundances(simulate_features(rng, samples, names, signal=signal))
        for names in blocks.values()
    ]
    return pd.concat([samples.rename(columns={"label": "disease"}), *profiles], axis=1), blocks

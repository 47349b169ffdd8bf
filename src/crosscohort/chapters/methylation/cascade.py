"""Which probes are tested, and how many each filter leaves."""

import numpy as np
import pandas as pd

from crosscohort.chapters.methylation.arrays import Arrays
from crosscohort.chapters.methylation.options import Filters

AUTOSOMES = [str(number) for number in range(1, 23)]


def cascade(
    quality: pd.DataFrame, arrays: Arrays, filters: Filters
) -> tuple[np.ndarray, pd.DataFrame]:
    """Whether each probe is kept, and each step with the probes left and any input it lacked.

    `quality` has each probe's `failed` and `unusable` shares, in the order of the manifest.
    """
    probes = quality.index
    known = pd.DataFrame() if arrays.manifest is None else arrays.manifest
    steps: dict[str, pd.Series | str] = {}
    if filters.cg_only:
        steps["CpG probes (cg)"] = probes.str.startswith("cg")
    if filters.autosomes_only:
        placed = "chromosome" in known
        steps["On an autosome"] = known["chromosome"].isin(AUTOSOMES) if placed else "no manifest"
    share = f"at least {1 - filters.max_missing:.0%} of" if filters.max_missing else "all"
    steps[f"Detection p < {filters.detection_p:g} in {share} samples"] = (
        quality["failed"] <= filters.max_missing if arrays.betas.has_detection else "no p-values"
    )
    steps[f"A usable reading in {share} samples"] = quality["unusable"] <= filters.max_missing
    if filters.masks:
        steps["No SNP near the CpG"] = known["snp"].ne(True) if "snp" in known else "no SNP columns"
        for name, listed in arrays.masks.items():
            steps[f"Not in the {name} list"] = ~probes.isin(listed)

    kept = np.ones(len(probes), bool)
    rows: list[tuple[str, int, str | None]] = [("Probes read", len(probes), None)]
    for name, passes in steps.items():
        lacking = passes if isinstance(passes, str) else None
        if not lacking:
            kept &= np.asarray(passes, bool)
        rows.append((name, int(kept.sum()), lacking))
    return kept, pd.DataFrame(rows, columns=["Step", "Probes left", "Not run"])

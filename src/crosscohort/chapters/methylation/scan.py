"""One pass over the betas, which leaves a few numbers for each probe, and the filters on them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from crosscohort.cache import Cache, digest, source_digest
from crosscohort.chapters.methylation.annotation import Arrays, find_probes
from crosscohort.chapters.methylation.betas import FAILED, Betas
from crosscohort.chapters.methylation.contrast import Contrast
from crosscohort.chapters.methylation.settings import Filters
from crosscohort.errors import UserError, listing
from crosscohort.stats.moderated import fit_rows
from crosscohort.stats.rowwise import by_rows

EDGE = 0.001
AUTOSOMES = [str(number) for number in range(1, 23)]
SCAN_CODE = ("chapters/methylation", "stats", "tables/formats")


@dataclass(frozen=True, repr=False)
class Scan:
    """Tables with a row for every probe that was read."""

    arrays: Arrays
    probes: pd.DataFrame
    """The shares of readings that `failed` and are `unusable`, and the manifest's columns."""
    fits: dict[str, pd.DataFrame]
    two_groups: pd.DataFrame

    @property
    def genes(self) -> pd.Series:
        """Each probe's first gene, so that one hit among overlapping genes counts once."""
        listed = self.probes.get("genes", pd.Series("", self.probes.index))
        first = listed.fillna("").str.replace(r";.*", "", regex=True)
        return first[first != ""]

    def passes(self, filters: Filters) -> pd.DataFrame:
        """Whether each probe passes each filter. One whose input is absent has no column."""
        probes, steps = self.probes, {}
        share = f"at least {1 - filters.max_missing:.0%} of" if filters.max_missing else "all"
        if filters.cg_only:
            steps["CpG probes (cg)"] = probes.index.str.startswith("cg")
        if filters.autosomes_only and "chromosome" in probes:
            steps["On an autosome"] = probes["chromosome"].isin(AUTOSOMES)
        if self.arrays.betas.has_detection:
            name = f"Detection p < {filters.detection_p:g} in {share} samples"
            steps[name] = probes["failed"] <= filters.max_missing
        steps[f"A usable reading in {share} samples"] = probes["unusable"] <= filters.max_missing
        if filters.masks and "snp" in probes:
            steps["No SNP near the CpG"] = probes["snp"].ne(True)
        for name, listed in self.arrays.masks.items() if filters.masks else ():
            steps[f"Not in the {name} list"] = find_probes(probes.index, listed, f"{name} list") < 0
        return pd.DataFrame(steps, probes.index, dtype=bool).rename_axis(columns="Filter")


def scan(
    arrays: Arrays,
    contrast: Contrast,
    *,
    detection_p: float = Filters().detection_p,
    two_groups: bool = True,
    jobs: int | None = None,
    cache: Cache = Cache(),  # noqa: B008 (it is frozen)
    scratch: Path | None = None,
) -> Scan:
    """Read the betas once, a block at a time, and fit every model to every probe.

    Parameters
    ----------
    arrays : Arrays
    contrast : Contrast
        The samples, their groups and the models.
    detection_p : float
        A reading whose detection p-value is not below this counts as missing.
    two_groups : bool
        Whether to run Welch's and Mann-Whitney's tests on the betas too.
    jobs : int, optional
        Threads to use. By default, all cores.
    cache : Cache, optional
        Where to keep the result, such as `chapter.study.cache`.
    scratch : Path, optional
        A folder for a temporary copy of the betas. By default, the cache's.

    Returns
    -------
    Scan
        DataFrames with a row per probe: `probes` (quality and annotation), `fits` (by model, least
        squares on M-values) and `two_groups`. `passes(filters)` applies the filters.

    Examples
    --------
    >>> scanned = scan(arrays, groups.contrast({"adjusted": ["sex", "age"]}))
    >>> moderate(scanned.fits["adjusted"])
    """
    inputs = contrast, detection_p, two_groups
    read = partial(_read, arrays.betas, *inputs, jobs or cpu_count(), scratch or cache.folder)
    if cache.folder is None:
        table = read()
    else:
        code = [source_digest(Path(__file__).parents[2] / folder) for folder in SCAN_CODE]
        design = repr(contrast.samples), contrast.positive, contrast.designs, contrast.pairs
        table = cache.frame(digest(code, arrays.betas.digest(), design, *inputs[1:]), read)

    def part(prefix: str) -> pd.DataFrame:
        return table.filter(regex=f"^{prefix}:").rename(columns=lambda name: name.split(":")[1])

    fits = {model: part(str(at)) for at, model in enumerate(contrast.designs)}
    return Scan(arrays, arrays.annotate(part("quality")), fits, part("groups"))


def _read(
    betas: Betas,
    contrast: Contrast,
    detection_p: float,
    two_groups: bool,
    jobs: int,
    scratch: Path | None,
) -> pd.DataFrame:
    results = []
    with threadpool_limits(1):
        for block in betas.readings(contrast.samples, detection_p, scratch):
            values = np.array(block.to_numpy(), order="C")
            failed = values == FAILED
            values[failed] = np.nan
            quality = {
                "failed": failed.mean(axis=1),
                "unusable": np.isnan(values).mean(axis=1),
                "at_bounds": np.count_nonzero((values == 0) | (values == 1), axis=1),
            }
            parts, m = (
                [pd.DataFrame(quality).add_prefix("quality:")],
                by_rows(m_values, values, jobs),
            )
            if contrast.pairs:
                m = m.take(contrast.pairs[1], axis=1) - m.take(contrast.pairs[0], axis=1)
            for at, design in enumerate(contrast.designs.values()):
                parts.append(fit_rows(m, design, jobs=jobs).add_prefix(f"{at}:"))
            if two_groups:
                from crosscohort.stats.two_groups import compare_groups  # numba loads slowly.

                parts.append(
                    compare_groups(values, contrast.positive, jobs=jobs).add_prefix("groups:")
                )
            results.append(pd.concat(parts, axis=1).set_axis(block.index))
    if not results:
        raise UserError("The betas hold no probes.")
    table = pd.concat(results)
    if (table.index == "").any():
        raise UserError("A row of the betas has no probe id.")
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()].unique()
        raise UserError(f"Probes are repeated in the betas: {listing(repeated, 4)}.")
    return table


def m_values(betas: np.ndarray) -> np.ndarray:
    """log2(beta / (1 - beta)). A beta of 0 or 1 moves to just past its probe's other readings."""
    with np.errstate(divide="ignore"):
        m = np.log2(betas / (1 - betas))
    rows = np.flatnonzero(np.isinf(m).any(axis=1))
    part, finite, limit = m[rows], np.isfinite(m[rows]), np.log2((1 - EDGE) / EDGE)
    low = part.min(axis=1, where=finite, initial=1 - limit, keepdims=True) - 1
    high = part.max(axis=1, where=finite, initial=limit - 1, keepdims=True) + 1
    m[rows] = np.clip(part, low, high)
    return m


def scan_notes(probes: pd.DataFrame, test: pd.DataFrame) -> list[str]:
    counts = {
        "Probes fitted on their usable readings only": (probes["unusable"] > 0).sum(),
        "Probes with too few usable readings for a result": test["p"].isna().sum(),
        "Betas of exactly 0 or 1, moved just inside the range": probes["at_bounds"].sum(),
    }
    return [f"{what}: {count:,}." for what, count in counts.items() if count]

"""One pass over the betas, which leaves a few numbers for each probe."""

from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from crosscohort.chapters.methylation.betas import FAILED, Betas
from crosscohort.chapters.methylation.contrast import Contrast
from crosscohort.errors import UserError, listing
from crosscohort.stats import moderated
from crosscohort.stats.rowwise import by_rows

EDGE = 0.001


def scan(
    betas: Betas,
    contrast: Contrast,
    *,
    detection_p: float,
    unadjusted_tests: bool = False,
    jobs: int = 1,
    scratch: Path | None = None,
) -> pd.DataFrame:
    """Each probe's quality, its fit under every model and, if asked, the two-group tests."""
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
            parts, m = [pd.DataFrame(quality)], by_rows(m_values, values, jobs)
            for model, design in contrast.designs.items():
                parts.append(moderated.fit_rows(m, design, jobs=jobs).add_prefix(f"{model}:"))
            if unadjusted_tests:
                from crosscohort.stats.two_groups import compare_groups

                parts.append(compare_groups(values, contrast.positive, jobs=jobs))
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


def moderated_test(
    scanned: pd.DataFrame, model: str, kept: np.ndarray | slice = slice(None)
) -> pd.DataFrame:
    """The moderated test of the kept probes under one model."""
    fits = scanned[[f"{model}:{name}" for name in moderated.COLUMNS]].iloc[kept]
    return moderated.moderate(fits.set_axis(moderated.COLUMNS, axis=1))


def scan_notes(scanned: pd.DataFrame, tested: pd.DataFrame) -> list[str]:
    counts = {
        "Probes fitted on their usable readings only": (scanned["unusable"] > 0).sum(),
        "Probes with too few usable readings for a result": tested["p"].isna().sum(),
        "Betas of exactly 0 or 1, moved just inside the range": scanned["at_bounds"].sum(),
    }
    return [f"{what}: {count:,}." for what, count in counts.items() if count]

"""NHANES 1999-2018: the CDC's files, its assay changes and its fasting weights."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from crosscohort.datasets.insulin.variables import find_columns, harmonise
from crosscohort.datasets.registry import is_stand_in
from crosscohort.errors import UserError
from crosscohort.tables.table import Context

Cycle = Literal[1999, 2001, 2003, 2005, 2007, 2009, 2011, 2013, 2015, 2017]
CYCLES: tuple[Cycle, ...] = get_args(Cycle)
DEMOGRAPHICS_1999 = "nhanes/1999/DEMO.xpt.gz"

_LABORATORY_FILES_FROM = {
    1999: "LAB10AM LAB10 LAB13AM LAB13 LAB18 PH",
    2001: "L10AM L10 L13AM L13 L40 PH",
    2005: "GLU GHB TRIGLY TCHOL HDL BIOPRO",
    2013: "GLU INS GHB TRIGLY TCHOL HDL BIOPRO",
    2017: "GLU INS GHB TRIGLY TCHOL HDL BIOPRO FASTQX",
}
# RIDRETH3, from 2011, adds code 6 and moves "other" from 5 to 7.
_ETHNICITY = dict(
    enumerate(["Hispanic", "Hispanic", "White", "Black", "Other", "Asian", "Other"], 1)
)
_LOWEST_INSULIN = 0.1


class Bridge(NamedTuple):
    variable: str
    first: int
    last: int
    convert: Callable[[pd.Series], pd.Series]


# The CDC's regressions, each with its codebook. In order, they chain onto the 2011-12 assays.
BRIDGES = (
    Bridge("insulin", 1999, 2001, lambda x: 1.0027 * x - 2.2934),  # L10AM_C
    Bridge("insulin", 1999, 2003, lambda x: 0.9501 * x + 1.4890),  # GLU_D
    Bridge("insulin", 1999, 2009, lambda x: 0.8868 * x + 0.0011 * x**2 - 0.0744),  # GLU_G
    Bridge("insulin", 2013, 2017, lambda x: 10**0.07832 * x**0.9765),  # INS_H
    Bridge("glucose", 1999, 2003, lambda x: 0.9815 * x + 3.5707),  # GLU_D
    Bridge("glucose", 1999, 2005, lambda x: x + 1.148),  # GLU_E
    Bridge("glucose", 2015, 2017, lambda x: 0.9776 * x + 0.4994),  # GLU_I
    Bridge("creatinine", 1999, 1999, lambda x: 1.013 * x + 0.147),  # LAB18
    Bridge("creatinine", 2005, 2005, lambda x: 0.978 * x - 0.016),  # BIOPRO_D
    Bridge("creatinine", 2017, 2017, lambda x: 1.051 * x - 0.06945),  # BIOPRO_J, and below
    Bridge("AST", 2017, 2017, lambda x: 1.018 * x + 3.762),
    Bridge("ALT", 2017, 2017, lambda x: 1.013 * x + 2.688),
    Bridge("BUN", 2017, 2017, lambda x: 1.001 * x + 0.4488),
    Bridge("uric_acid", 2017, 2017, lambda x: 0.9323 * x + 0.2326),
)


def cycle_name(cycle: int) -> str:
    return f"{cycle}-{cycle + 1}"


def file_stems(cycle: Cycle) -> list[str]:
    laboratory = _LABORATORY_FILES_FROM[max(y for y in _LABORATORY_FILES_FROM if y <= cycle)]
    suffix = "" if cycle == 1999 else "_" + "ABCDEFGHIJ"[CYCLES.index(cycle)]
    return [stem + suffix for stem in f"DEMO BMX BPX DIQ {laboratory}".split()]


def public_files(cycle: Cycle) -> list[str]:
    return [f"nhanes/{cycle}/{stem}.xpt.gz" for stem in file_stems(cycle)]


def read_cycle(cycle: Cycle, folder: str | None, context: Context) -> pd.DataFrame:
    """One cycle as released, from the registry or from a folder of the CDC's files."""
    if folder is None:
        paths = [context.fetch(name) for name in public_files(cycle)]
    else:
        found = (_find(context.locate(folder), stem) for stem in file_stems(cycle))
        paths = [context.depend_on(path) for path in found]
    raw = context.parsed(_join_files, paths)
    where = f"NHANES {cycle_name(cycle)}"
    extra = {"ethnicity": "RIDRETH3 RIDRETH1"} | ({"weight_4y": "WTSAF4YR"} if cycle < 2003 else {})
    frame = harmonise(raw, "nhanes", where).join(find_columns(raw, extra, where))
    return frame.assign(
        id=frame["id"].astype(int).astype(str),
        # 2 is "no" and 3 is "borderline".
        no_diabetes=frame["diabetes"].isin([2, 3]),
        ethnicity=frame["ethnicity"].map(_ETHNICITY),
        survey="NHANES",
        cohort=cycle_name(cycle),
    )


def demographics_note(context: Context) -> str:
    """Which of the two accepted 1999 demographics files was read."""
    if is_stand_in(DEMOGRAPHICS_1999, context.fetch(DEMOGRAPHICS_1999)):
        return (
            "NHANES 1999-2000 demographics come from a reduced stand-in for the CDC's DEMO file, "
            "which holds only the 3,915 participants of the morning session. Counts of excluded "
            "participants can differ with the full file."
        )
    return "NHANES 1999-2000 demographics come from the CDC's full DEMO file."


def bridge_assays(frame: pd.DataFrame, cycle: int) -> pd.DataFrame:
    """Put one cycle's measurements on the scales of 2011-12."""
    frame = frame.copy()
    for variable, first, last, convert in BRIDGES:
        if first <= cycle <= last:
            frame[variable] = convert(frame[variable])
    return frame.assign(insulin=frame["insulin"].clip(lower=_LOWEST_INSULIN))


def pooled_weight(frame: pd.DataFrame, cycle: int, cycles: Collection[int]) -> pd.Series:
    """Fasting weights for the pooled cycles. 1999-2002 has four-year weights of its own."""
    if cycle < 2003 and {1999, 2001} <= set(cycles):
        return frame["weight_4y"] * 2 / len(cycles)
    return frame["weight"] / len(cycles)


def _find(folder: Path, stem: str) -> Path:
    names = (f"{stem}.xpt".lower(), f"{stem}.xpt.gz".lower())
    for path in sorted(folder.rglob("*")):
        if path.name.lower() in names:
            return path
    raise UserError(f"{folder} holds neither {stem}.xpt nor {stem}.xpt.gz.")


def _join_files(*paths: Path) -> pd.DataFrame:
    frames = [_read_transport(path) for path in paths]
    joined = pd.concat(frames, axis=1).sort_index()
    # Weights and fasting times repeat across files; the glucose file's come first.
    joined = joined.loc[:, ~joined.columns.duplicated()]
    # pandas reads a SAS zero as 5.4e-79.
    values = np.where(joined.abs() < 1e-70, 0.0, joined)
    return pd.DataFrame(values, joined.index, joined.columns).reset_index()


def _read_transport(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_sas(path, format="xport")
        return frame.select_dtypes("number").set_index("SEQN")
    except (ValueError, KeyError, EOFError, OSError) as error:
        raise UserError(f"{path} is not an NHANES transport (XPT) file.") from error

"""From harmonised participants to the analysed table: exclusions, label and feature sets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.datasets.insulin.variables import ADULT_AGE, VARIABLES
from crosscohort.tables.derived import Formula, expand, with_derived
from crosscohort.tables.table import Table

HOMA_IR_CUTOFF = 2.5
DIABETIC_GLUCOSE = 126
DIABETIC_HBA1C = 6.5
FASTING_HOURS = 8
FRIEDEWALD_MOST_TG = 400

DEMOGRAPHICS = ["age", "sex", "region"]
# The order decides which of a pair is a ratio's numerator; it is the published one.
PANEL = ["BMI", "waist", "BUN", "creatinine", "glucose", "HbA1c", "HDL"]
PANEL += ["LDL", "MAP", "AST", "ALT", "TG", "cholesterol", "uric_acid"]
ROUTINE = ["BMI", "glucose", "HbA1c", "HDL", "TG", "cholesterol"]
FORMULAS = expand(PANEL) | {"TG / HDL": Formula("ratio", ("TG", "HDL"))}
BLOCKS = {
    "9 features": [*DEMOGRAPHICS, *ROUTINE],
    "17 features": [*DEMOGRAPHICS, *PANEL],
    "57 features": [*DEMOGRAPHICS, *ROUTINE, *expand(ROUTINE)],
    "241 features": [*DEMOGRAPHICS, *PANEL, *expand(PANEL)],
    "logarithms": ["age", "sex", *(Formula("log10", (name,)).name for name in PANEL)],
}
UNITS = {name: VARIABLES[name].unit for name in ["age", "insulin", *PANEL] if name != "MAP"} | {
    "MAP": "mmHg"
}

_SYSTOLIC, _DIASTOLIC = ["systolic_1", "systolic_2"], ["diastolic_1", "diastolic_2"]
_DESCRIBED = ["id", "MET_ID", "survey", "cohort", "ethnicity", "weight", "stratum", "cluster"]


def homa_ir(frame: pd.DataFrame) -> pd.Series:
    return frame["insulin"] * frame["glucose"] / 405


def as_published(table: Table) -> Table:
    """Adults without diagnosed diabetes and with every measurement, whatever its value."""
    table = _adults_without_diabetes(table)
    frame = table.frame
    table = replace(table, frame=frame.assign(MAP=_arterial_pressure(frame, skipna=False)))
    table = table.keep((table.frame[PANEL] > 0).all(axis=1), "All 14 measurements present")
    if "insulin" in frame:
        return table.keep(table.frame["insulin"].notna(), "Insulin measured")
    return table.keep(table.frame["hours_fasted"] >= FASTING_HOURS, "Fasted 8 hours or more")


def as_repaired(table: Table) -> Table:
    """Fasted adults who are neither diabetic nor pregnant. Some measurements may be missing."""
    table = _without_invalid_values(_adults_without_diabetes(table))
    if "insulin" in table.frame:
        table = table.keep(homa_ir(table.frame) > 0, "Glucose and insulin measured")
    table = table.keep(
        table.frame[ROUTINE].notna().all(axis=1), "BMI, glucose, HbA1c and lipids measured"
    )
    frame = table.frame
    table = table.keep(
        (frame["glucose"] < DIABETIC_GLUCOSE) & (frame["HbA1c"] < DIABETIC_HBA1C),
        f"Glucose under {DIABETIC_GLUCOSE} mg/dL and HbA1c under {DIABETIC_HBA1C}%",
    )
    table, unrecorded = _unrecorded(table, "hours_fasted", "fasting time")
    fasted = table.frame["hours_fasted"] >= FASTING_HOURS
    table = table.keep(fasted | unrecorded, "Fasted 8 hours or more")
    table, _ = _unrecorded(table, "pregnant", "pregnancy")
    return table.keep(table.frame["pregnant"] != 1, "Not known to be pregnant")


def with_label_and_features(table: Table) -> Table:
    """Insulin and HOMA-IR stay outside every block, so that neither becomes a predictor."""
    source = table.frame
    frame = source.filter(_DESCRIBED).assign(
        age=source["age"], sex=source["sex"], region=np.where(source["survey"] == "NHANES", 1, 2)
    )
    frame = with_derived(frame.join(source[PANEL]), FORMULAS)
    columns = {"TyG": np.log(source["TG"] * source["glucose"] / 2)}
    if "insulin" in source:
        homa = homa_ir(source)
        columns |= {
            "insulin": source["insulin"],
            "HOMA_IR": homa,
            "ln_HOMA_IR": np.log(homa),
            "status": np.where(homa > HOMA_IR_CUTOFF, "resistant", "sensitive"),
        }
    frame = frame.join(pd.DataFrame(columns)).reset_index(drop=True)
    return replace(
        table, frame=frame, blocks=BLOCKS, units=UNITS, attachments={"formulas": FORMULAS}
    )


def _adults_without_diabetes(table: Table) -> Table:
    frame = table.frame
    table = table.keep((frame["age"] >= ADULT_AGE) & frame["sex"].notna(), "Aged 19 or more")
    return table.keep(table.frame["no_diabetes"], "Reports no diagnosed diabetes")


def _arterial_pressure(frame: pd.DataFrame, *, skipna: bool) -> pd.Series:
    systolic = frame[_SYSTOLIC].mean(axis=1, skipna=skipna)
    return (2 * frame[_DIASTOLIC].mean(axis=1, skipna=skipna) + systolic) / 3


def _without_invalid_values(table: Table) -> Table:
    frame = table.frame.copy()
    estimated = frame["survey"] != "Taiwan Biobank"
    beyond_estimate = estimated & (frame["TG"] > FRIEDEWALD_MOST_TG)
    frame["LDL"] = frame["LDL"].mask(beyond_estimate)
    measured = [*_SYSTOLIC, *_DIASTOLIC, *(name for name in PANEL if name != "MAP")]
    impossible = frame[measured] <= 0
    frame[measured] = frame[measured].mask(impossible)
    frame["MAP"] = _arterial_pressure(frame, skipna=True)
    table = replace(table, frame=frame)
    if impossible.to_numpy().any():
        table = table.note("A reading of zero, such as a diastolic pressure of 0, is missing.")
    if beyond_estimate.any():
        table = table.note(
            f"Estimated LDL is not valid above {FRIEDEWALD_MOST_TG} mg/dL of triglycerides. "
            "Those participants are kept, with LDL missing."
        )
    return table


def _unrecorded(table: Table, column: str, what: str) -> tuple[Table, pd.Series]:
    """Find the cohorts whose files lack a column, and say that they could not be screened."""
    frame = table.frame if column in table.frame else table.frame.assign(**{column: np.nan})
    unrecorded = ~frame[column].notna().groupby(frame["cohort"]).transform("any")
    table = replace(table, frame=frame)
    if unrecorded.any():
        cohorts = ", ".join(frame.loc[unrecorded, "cohort"].unique())
        table = table.note(f"{cohorts}: {what} is not recorded, so nobody is excluded for it.")
    return table, unrecorded

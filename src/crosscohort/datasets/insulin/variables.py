"""What each survey calls each variable, and the unit that it must be in."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import pandas as pd

from crosscohort.errors import UserError, listing

Survey = Literal["nhanes", "knhanes", "taiwan_biobank"]

ADULT_AGE = 19
MOST_WORDS = 0.05
MOST_IMPLAUSIBLE = 0.2
"""A larger share of adults outside a variable's plausible range means another unit."""


class Variable(NamedTuple):
    """A survey's entry lists its names for the variable, and is empty if it has none."""

    nhanes: str
    knhanes: str
    taiwan_biobank: str
    unit: str = ""
    plausible: tuple[float, float] | None = None
    other_unit: str = ""


# fmt: off
VARIABLES = {
    "id":          Variable("SEQN", "ID", "Release_No"),
    "sex":         Variable("RIAGENDR", "sex", "SEX"),
    "age":         Variable("RIDAGEYR", "age", "AGE", "years", (0, 120), "months"),
    "diabetes":    Variable("DIQ010", "DE1_dg", "DIABETES"),
    "BMI":         Variable("BMXBMI", "HE_BMI", "BMI", "kg/m²", (12, 80), "g/cm²"),
    "waist":       Variable("BMXWAIST", "HE_wc", "BODY_WAISTLINE", "cm", (50, 200), "inches"),
    "systolic_1":  Variable("BPXSY2", "HE_sbp2", "SIT_1_SYSTOLIC_PRESSURE",
                            "mmHg", (60, 260), "kPa"),
    "systolic_2":  Variable("BPXSY3", "HE_sbp3", "SIT_2_SYSTOLIC_PRESSURE",
                            "mmHg", (60, 260), "kPa"),
    "diastolic_1": Variable("BPXDI2", "HE_dbp2", "SIT_1_DIASTOLIC_PRESSURE",
                            "mmHg", (30, 160), "kPa"),
    "diastolic_2": Variable("BPXDI3", "HE_dbp3", "SIT_2_DIASTOLIC_PRESSURE",
                            "mmHg", (30, 160), "kPa"),
    "glucose":     Variable("LBXGLU", "HE_glu", "FASTING_GLUCOSE", "mg/dL", (40, 600), "mmol/L"),
    "insulin":     Variable("LBXIN", "HE_insulin", "", "µU/mL", (0.5, 45), "pmol/L"),
    "HbA1c":       Variable("LBXGH", "HE_HbA1c", "HBA1C", "%", (3, 20), "mmol/mol"),
    "TG":          Variable("LBXTR", "HE_TG", "TG", "mg/dL", (15, 3000), "mmol/L"),
    "cholesterol": Variable("LBXTC", "HE_chol", "T_CHO", "mg/dL", (50, 700), "mmol/L"),
    "HDL":         Variable("LBDHDD LBXHDD LBDHDL", "HE_HDL_st2", "HDL_C",
                            "mg/dL", (10, 200), "mmol/L"),
    "LDL":         Variable("LBDLDL", "", "LDL_C", "mg/dL", (15, 500), "mmol/L"),
    "AST":         Variable("LBXSASSI", "HE_ast", "SGOT", "U/L", (3, 1000), "µkat/L"),
    "ALT":         Variable("LBXSATSI", "HE_alt", "SGPT", "U/L", (3, 1000), "µkat/L"),
    "BUN":         Variable("LBXSBU", "HE_BUN", "BUN", "mg/dL", (5.5, 150), "mmol/L"),
    "creatinine":  Variable("LBXSCR LBDSCR", "HE_crea", "CREATININE",
                            "mg/dL", (0.2, 15), "µmol/L"),
    "uric_acid":   Variable("LBXSUA", "HE_Uacid", "URIC_ACID", "mg/dL", (1, 20), "µmol/L"),
    "hours_fasted": Variable("PHAFSTHR", "HE_fst", "FAST_TIME"),
    "pregnant":    Variable("RIDEXPRG", "HE_prg", ""),
    "weight":      Variable("WTSAF2YR", "wt_itvex", ""),
    "stratum":     Variable("SDMVSTRA", "kstrata", ""),
    "cluster":     Variable("SDMVPSU", "psu", ""),
}
# fmt: on
TEXT = ("id", "cluster")


def find_columns(frame: pd.DataFrame, wanted: dict[str, str], where: str) -> pd.DataFrame:
    """Rename to the keys of `wanted`, whose values list the spellings. Case is ignored."""
    present = {str(column).lower(): column for column in frame.columns}
    found = {
        name: next((present[one] for one in spellings.lower().split() if one in present), None)
        for name, spellings in wanted.items()
    }
    if absent := [wanted[name].split()[0] for name, column in found.items() if column is None]:
        raise UserError(f"{where} has no column {listing(absent)}.")
    return frame[list(found.values())].set_axis(list(found), axis=1).copy()


def harmonise(
    raw: pd.DataFrame, survey: Survey, where: str, optional: Collection[str] = ()
) -> pd.DataFrame:
    """A survey's columns under the common names, as numbers, with their units checked.

    Whatever was skipped or assumed is in `attrs["notes"]`.
    """
    present = {str(column).lower() for column in raw.columns}
    wanted = {
        name: spellings
        for name, variable in VARIABLES.items()
        if (spellings := getattr(variable, survey))
        and (name not in optional or spellings.lower() in present)
    }
    frame = find_columns(raw, wanted, where)
    titles = {name: f"{where}: {spellings.split()[0]}" for name, spellings in wanted.items()}
    notes = [f"{where}: {note}" for note in raw.attrs.get("notes", ())]
    for name in frame.columns.difference(TEXT):
        frame[name] = _numbers(frame[name], titles[name], notes)
    if (repeats := frame["id"].duplicated().sum()) > 0:
        raise UserError(f"{where}: {wanted['id']} repeats in {repeats:,} rows; expected one each.")
    if not frame["sex"].dropna().isin([1, 2]).all():
        raise UserError(f"{where}: {wanted['sex']} must be 1 (male) or 2 (female).")
    adults = frame[frame["age"] >= ADULT_AGE]
    for name in wanted:
        _check_unit(adults[name].dropna(), VARIABLES[name], titles[name])
    frame.attrs = {"notes": notes}
    return frame.assign(sex=frame["sex"].map({1: "male", 2: "female"}))


def _numbers(values: pd.Series, what: str, notes: list[str]) -> pd.Series:
    """A few words among numbers, such as a code for a refusal, count as missing."""
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    words = values[numbers.isna() & values.notna()]
    if len(words) > MOST_WORDS * values.count():
        raise UserError(f"{what} must hold numbers, but has {listing(words.unique(), 3)}.")
    if len(words):
        notes.append(f"{what} is not a number in {len(words):,} rows, where it counts as missing.")
    return numbers


def _check_unit(values: pd.Series, variable: Variable, what: str) -> None:
    if variable.plausible is None or values.empty:
        return
    low, high = variable.plausible
    if (outside := 1 - values.between(low, high).mean()) > MOST_IMPLAUSIBLE:
        raise UserError(
            f"{what} must be in {variable.unit}, but {outside:.0%} of adults lie outside "
            f"{low:g} to {high:g} (median {values.median():.3g}). If it is in "
            f"{variable.other_unit}, convert it first."
        )

"""KNHANES and Taiwan Biobank, from files that their holders have released to the user."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from crosscohort.datasets.insulin.variables import TEXT, VARIABLES, find_columns, harmonise
from crosscohort.errors import UserError
from crosscohort.tables.formats.stored import STATISTICAL, read_codes
from crosscohort.tables.frames import read_frame
from crosscohort.tables.table import Context

_KNHANES_OPTIONAL = ("hours_fasted", "pregnant", "weight", "stratum", "cluster")
_BIOBANK_FILES = ("release_list_survey.csv", "measure/release_list_measure.csv", "lab_info.csv")
_SURVEY_ANSWERS = ("AGE", "SEX", "DIABETES")


def read_knhanes(name: str, context: Context) -> pd.DataFrame:
    """One year's combined file, such as hn19_all.sas7bdat."""
    path = context.path(name)
    if path.suffix.lower() in STATISTICAL:
        # As codes: `read_frame` would apply the Korean labels.
        wanted = {variable.knhanes.lower() for variable in VARIABLES.values()}
        try:
            raw = read_codes(path, "latin1", only=wanted)[0]
        except UserError as error:
            raise UserError(f"{path.name}: {error}") from None
    else:
        raw = read_frame(path, text=[VARIABLES[name].knhanes for name in TEXT], numeric=[])
    frame = harmonise(raw, "knhanes", path.name, optional=_KNHANES_OPTIONAL)
    return frame.sort_values("id").assign(
        # Friedewald's estimate, as in NHANES.
        LDL=frame["cholesterol"] - frame["HDL"] - frame["TG"] / 5,
        no_diabetes=frame["diabetes"] == 0,
        ethnicity="Korean",
        survey="KNHANES",
        cohort=f"KNHANES {path.name.split('.')[0].lower().removesuffix('_all')}",
    )


def read_taiwan_biobank(name: str, context: Context) -> pd.DataFrame:
    """The baseline visits of one release. It has no insulin, and so no label."""
    folder = context.locate(name)
    survey, measures, laboratory = (context.depend_on(folder / file) for file in _BIOBANK_FILES)
    columns = {variable.taiwan_biobank for variable in VARIABLES.values()}
    measured = sorted(columns - {"", "Release_No", *_SURVEY_ANSWERS})
    answers = _baseline(survey, _SURVEY_ANSWERS)
    raw = answers.join(_baseline(measures, measured))
    raw = raw.assign(FAST_TIME=_hours(raw["FAST_TIME"])).sort_index().reset_index()
    frame = harmonise(raw, "taiwan_biobank", "Taiwan Biobank")
    if laboratory.exists():
        frame["MET_ID"] = frame["id"].map(_baseline(laboratory, ["MET_ID"])["MET_ID"])
    return frame.assign(
        no_diabetes=frame["diabetes"] == 0,
        ethnicity="Taiwanese",
        survey="Taiwan Biobank",
        cohort="Taiwan Biobank",
    )


def _baseline(path: Path, columns: Collection[str]) -> pd.DataFrame:
    """Only these columns are parsed: a release's questionnaire is too wide to read whole."""
    wanted = {name: name for name in ("Release_No", "FOLLOW", *columns)}
    keys = {name.lower() for name in wanted}
    try:
        raw = pd.read_csv(
            path, usecols=lambda name: name.lower() in keys, dtype=str, encoding_errors="replace"
        )
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    frame = find_columns(raw, wanted, path.name).set_index("Release_No")
    frame = frame[frame.pop("FOLLOW").str.strip().str.lower() == "baseline"]
    if frame.empty or frame.index.has_duplicates:
        raise UserError(f"{path.name} must have one row per Release_No where FOLLOW is Baseline.")
    return frame


def _hours(text: pd.Series) -> pd.Series:
    """Free text in which the first number counts hours and the second, if any, minutes."""
    parts = text.astype("string").str.extract(r"(\d+(?:\.\d+)?)(?:\D+(\d+))?").astype(float)
    return parts[0] + parts[1].fillna(0) / 60

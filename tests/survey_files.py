"""Generated files in the layouts of NHANES, KNHANES and Taiwan Biobank. No real person is here."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat

from crosscohort.datasets.insulin.twin import simulate_participants

# Spelled out, and not taken from the package's table, so that a slip there fails a test.
COMMON = (
    "age BMI waist systolic_1 systolic_2 diastolic_1 diastolic_2 glucose HbA1c TG cholesterol "
    "HDL AST ALT BUN creatinine uric_acid"
)
KNHANES = (
    "age HE_BMI HE_wc HE_sbp2 HE_sbp3 HE_dbp2 HE_dbp3 HE_glu HE_HbA1c HE_TG HE_chol "
    "HE_HDL_st2 HE_ast HE_alt HE_BUN HE_crea HE_Uacid"
)
TAIWAN = (
    "AGE BMI BODY_WAISTLINE SIT_1_SYSTOLIC_PRESSURE SIT_2_SYSTOLIC_PRESSURE "
    "SIT_1_DIASTOLIC_PRESSURE SIT_2_DIASTOLIC_PRESSURE FASTING_GLUCOSE HBA1C TG T_CHO "
    "HDL_C SGOT SGPT BUN CREATININE URIC_ACID"
)
NHANES = (
    "RIDAGEYR BMXBMI BMXWAIST BPXSY2 BPXSY3 BPXDI2 BPXDI3 LBXGLU LBXGH LBXTR LBXTC "
    "LBDHDD LBXSASSI LBXSATSI LBXSBU LBXSCR LBXSUA"
)
NHANES_FILES = {
    "DEMO": "RIAGENDR RIDAGEYR RIDRETH1 RIDEXPRG SDMVSTRA SDMVPSU",
    "BMX": "BMXBMI BMXWAIST",
    "BPX": "BPXSY2 BPXSY3 BPXDI2 BPXDI3",
    "DIQ": "DIQ010",
    "GLU": "WTSAF2YR LBXGLU LBXIN PHAFSTHR",
    "GHB": "LBXGH",
    "TRIGLY": "WTSAF2YR LBXTR LBDLDL",
    "TCHOL": "LBXTC",
    "HDL": "LBDHDD",
    "BIOPRO": "LBXSASSI LBXSATSI LBXSBU LBXSCR LBXSUA",
}


def people(size, seed):
    return simulate_participants(np.random.default_rng(seed), size)


def _renamed(frame, names):
    return frame[COMMON.split()].set_axis(names.split(), axis=1)


def _sex(frame):
    return frame["sex"].map({"male": 1.0, "female": 2.0})


def knhanes_frame(frame, prefix="A"):
    return _renamed(frame, KNHANES).assign(
        ID=[f"{prefix}{row:06}" for row in frame.index],
        sex=_sex(frame),
        DE1_dg=np.where(frame["no_diabetes"], 0.0, 1.0),
        HE_insulin=frame["insulin"],
        HE_LDL_drct=np.nan,
        HE_fst=frame["hours_fasted"],
        HE_prg=frame["pregnant"],
        wt_itvex=frame["weight"],
        kstrata=frame["stratum"],
        psu=prefix + frame["cluster"].astype(str),
    )


def write_knhanes(table, path):
    if path.suffix == ".sav":
        labels = {"sex": {1.0: "남자", 2.0: "여자"}, "DE1_dg": {0.0: "없음", 1.0: "있음"}}
        pyreadstat.write_sav(table, str(path), variable_value_labels=labels)
    elif path.suffix == ".xpt":
        pyreadstat.write_xport(table, str(path))
    else:
        table.to_csv(path, index=False)
    return str(path)


def write_nhanes(frame, folder, suffix="G", *, compress=False):
    """One cycle from 2005 to 2011, which share a layout."""
    table = _renamed(frame, NHANES).assign(
        SEQN=frame.index + 10_000.0 * ord(suffix),
        RIAGENDR=_sex(frame),
        RIDRETH1=frame.index % 5 + 1.0,
        RIDEXPRG=np.where(frame["pregnant"], 1.0, 2.0),
        SDMVSTRA=frame["stratum"],
        SDMVPSU=frame["cluster"],
        DIQ010=np.where(frame["no_diabetes"], 2.0, 1.0),
        WTSAF2YR=frame["weight"],
        LBXIN=frame["insulin"],
        PHAFSTHR=frame["hours_fasted"],
        LBDLDL=frame["LDL"],
    )
    folder.mkdir(exist_ok=True)
    for stem, names in NHANES_FILES.items():
        path = folder / f"{stem}_{suffix}.XPT"
        pyreadstat.write_xport(table[["SEQN", *names.split()]], str(path), file_format_version=5)
        if compress:
            path.with_suffix(".xpt.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()
    return str(folder)


def write_taiwan_biobank(frame, folder, arrays=0):
    """Everyone has a baseline visit and a follow-up; the first `arrays` people have an array."""
    baseline = _renamed(frame, TAIWAN).assign(
        Release_No=[f"{row:06}" for row in frame.index],
        FOLLOW="Baseline",
        SEX=_sex(frame).astype(int),
        DIABETES=np.where(frame["no_diabetes"], 0, 1),
        LDL_C=frame["LDL"],
        FAST_TIME=[f"{hours:.0f}小時30分" for hours in frame["hours_fasted"]],
        MET_ID=[f"MET{row:05}" if row < arrays else None for row in frame.index],
    )
    visits = pd.concat([baseline.assign(FOLLOW="Follow 1", BMI=79.0), baseline])
    keys, answers = ["Release_No", "FOLLOW"], ["AGE", "SEX", "DIABETES"]
    (folder / "measure").mkdir(parents=True)
    visits[keys + answers].to_csv(folder / "release_list_survey.csv", index=False)
    visits[[*keys, "MET_ID"]].to_csv(folder / "lab_info.csv", index=False)
    measures = visits.drop(columns=[*answers, "MET_ID"]).iloc[::-1]
    measures.to_csv(folder / "measure" / "release_list_measure.csv", index=False)
    return str(folder)

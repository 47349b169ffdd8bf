"""Patients given immune checkpoint inhibitors, from the workbook of Chang and colleagues (2024)."""

import numpy as np
import pandas as pd
from scipy.special import expit

from crosscohort.datasets.simulate import TWIN_SEED
from crosscohort.settings import Settings
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_frame
from crosscohort.tables.table import Context, Table

WORKBOOK = "transfer/loris/AllData.xlsx"
COHORTS = {
    "Chowell_train": "Chowell",
    "Chowell_test": "Chowell",
    "MSK1": "MSK1",
    "MSK2": "MSK2",
    "Kato_panCancer": "Kato",
    "Shim_NSCLC": "Shim",
    "Vanguri_NSCLC": "Vanguri",
    "Ravi_NSCLC": "Ravi",
    "Pradat_panCancer": "Pradat",
}
PREDICTORS = ["TMB", "Systemic_therapy_history", "Albumin", "NLR", "Age", "CancerType"]
COLUMNS = ["Cohort", *PREDICTORS, "Response", "OS_Months", "OS_Event"]
UNITS = {"TMB": "mutations/Mb", "Albumin": "g/dL", "Age": "years"}
DAYS_IN_A_MONTH = 365.25 / 12


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [WORKBOOK]


def read(options: Options, context: Context) -> Table:
    path = context.fetch(WORKBOOK)
    parts = [
        read_frame(path, form=Form(sheet=sheet)).assign(Cohort=cohort)[COLUMNS]
        for sheet, cohort in COHORTS.items()
    ]
    frame = pd.concat(parts, ignore_index=True)
    in_days = frame["Cohort"] == "Ravi"
    longest = frame["OS_Months"][in_days].max()
    frame.loc[in_days, "OS_Months"] /= DAYS_IN_A_MONTH
    return _table(frame).note(
        "The workbook's two Chowell sheets are random parts of one cohort, and are joined. Its "
        "sheet of patients who had no immunotherapy is left out.",
        f"Ravi's survival times run to {longest:,.0f} under the heading of months, so they are "
        "taken for days and converted.",
    )


def simulate(options: Options) -> Table:
    """Five cohorts with their own response rates, hazards and lengths of follow-up."""
    rng, cohorts, size = np.random.default_rng(TWIN_SEED), 5, 120
    cohort, rows = np.arange(cohorts).repeat(size), cohorts * size
    frame = pd.DataFrame(
        {
            "Cohort": [f"Simulated {at + 1}" for at in cohort],
            "TMB": rng.lognormal(1.8, 0.9, rows).round(1),
            "Systemic_therapy_history": rng.binomial(1, 0.7, rows),
            "Albumin": rng.normal(3.9, 0.45, rows).round(1),
            "NLR": rng.lognormal(1.5, 0.7, rows).round(2),
            "Age": rng.normal(63, 11, rows).round(),
            "CancerType": rng.choice(["NSCLC", "Renal", "Melanoma", "Bladder"], rows),
        }
    )
    favour = 0.5 * np.log(frame["TMB"] / frame["NLR"]) + frame["Albumin"]
    favour -= 0.8 * frame["Systemic_therapy_history"]
    favour += rng.normal(-favour.mean(), 0.3, cohorts)[cohort]
    responds = rng.random(rows) < expit(favour - 1)
    death = rng.exponential(12 * np.exp(0.5 * favour + responds))
    last_seen = rng.uniform(3, 30 + 5 * cohort)
    outcomes = {
        "Response": responds.astype(int),
        "OS_Months": np.minimum(death, last_seen).round(1),
        "OS_Event": (death <= last_seen).astype(int),
    }
    return _table(frame.assign(**outcomes))


def _table(frame: pd.DataFrame) -> Table:
    frame["Response"] = frame["Response"].map({1: "responder", 0: "non-responder"})
    return Table(frame, {"clinical": PREDICTORS}, units=UNITS)

"""Fourteen public tasks with a binary outcome and several cohorts each.

`load` gives a task as the product reads it, guards included, with its folds.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from crosscohort.datasets.registry import fetch
from crosscohort.engine.plan import Plan, Split, make_plan
from crosscohort.errors import DataUnavailable
from crosscohort.study import Study
from crosscohort.tables.build import build_dataset
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.frames import tidy_frame
from crosscohort.tables.lineages import fractions
from crosscohort.tables.r_files import read_r_object
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

MOST_COHORT_FOLDS, GROUPED_FOLDS = 12, 10
INFARCTION_ROWS = 5000


def _dataset(frame: pd.DataFrame, **roles: Any) -> Dataset:
    parsed = Roles.parse(roles)
    frame = frame.rename(columns=str).reset_index(drop=True)
    return build_dataset(Table.of(tidy_frame(frame, text=parsed.text_columns, numeric=())), parsed)


def gut(file: str, offline: bool) -> Dataset:
    """Li et al. 2023. A taxon that a project lacks is 0, and each row is rescaled to sum to 1."""
    projects = read_r_object(fetch(f"transfer/li2023/{file}.RData", offline=offline), "my_data0")
    parts = [
        fractions(taxa.to_pandas()).assign(
            project=str(name), group=projects["meta_list"][name]["Group"]
        )
        for name, taxa in projects["feat_list"].items()
    ]
    frame = pd.concat(parts).fillna(0.0)
    return _dataset(frame, outcome="group", positive="Case", cohort="project")


def book(study: str, task: str, offline: bool) -> Dataset:
    with tempfile.TemporaryDirectory() as scratch:
        loaded = Study.load(study, output=scratch, offline=offline, jobs=1)
        if loaded.unavailable:
            raise DataUnavailable(loaded.unavailable)
        return loaded.task(task).modelled


def infarction(offline: bool) -> Dataset:
    """GUSTO-I: death within 30 days, by region."""
    frame = read_r_object(fetch("transfer/gusto.rda", offline=offline), "gusto")
    frame = frame.drop(columns=["grpl", "grps", "tpa"]).sample(INFARCTION_ROWS, random_state=0)
    return _dataset(frame, outcome="day30", positive=1, cohort="regl")


def preterm(offline: bool) -> Dataset:
    """The OPT trial: birth before 37 weeks from what was known at baseline, by clinic."""
    frame = read_r_object(fetch("transfer/opt.rda", offline=offline), "opt")
    outcome = "Preg.ended...37.wk"
    history, teeth = (
        frame.loc[:, "Group":"N.living.kids"],
        frame.loc[:, "N.qualifying.teeth":"BL.Pl.I"],
    )
    frame = pd.concat([frame[["Clinic", outcome]], history, teeth], axis=1)
    return _dataset(frame, outcome=outcome, positive="Yes", negative="No", cohort="Clinic")


def brain_scans(offline: bool) -> pd.DataFrame:
    """IMPAC: the sites with 20 people, and 3 with and 3 without autism."""
    people, anatomy = (
        pd.read_csv(fetch(f"transfer/impac/{name}.csv", offline=offline))
        for name in ("participants", "anatomy")
    )
    frame = people.merge(anatomy, on="subject_id").drop(columns="subject_id")
    return frame.groupby("site").filter(
        lambda site: len(site) >= 20 and 3 <= site["asd"].sum() <= len(site) - 3
    )


def autism(offline: bool) -> Dataset:
    return _dataset(brain_scans(offline), outcome="asd", positive=1, cohort="site")


def immunotherapy(offline: bool) -> Dataset:
    """Chang et al. 2024: response, from the predictors that every cohort's sheet has."""
    path = fetch("transfer/loris/AllData.xlsx", offline=offline)
    sheets = pd.read_excel(path, sheet_name=None, engine="calamine")
    del sheets["MSK_nonICB"]  # These patients had no immunotherapy.
    frame = pd.concat(sheets, join="inner", names=["cohort"]).reset_index("cohort")
    # Its training and test sheets are random parts of one cohort.
    frame["cohort"] = frame["cohort"].str.replace("Chowell_.*", "Chowell", regex=True)
    unused = frame.filter(regex=r"SAMPLE_ID|^PFS_|^OS_|^CancerType.").columns
    return _dataset(frame.drop(columns=unused), outcome="Response", positive=1, cohort="cohort")


GUT_TASKS: dict[str, Callable[[bool], Dataset]] = {
    "Alzheimer's disease": partial(gut, "AD_Amplicon_genus"),
    "Crohn's disease": partial(gut, "CD_Amplicon_genus"),
    "Ulcerative colitis": partial(gut, "UC_Amplicon_genus"),
    "Irritable bowel": partial(gut, "IBS_Amplicon_genus"),
    "Type 2 diabetes": partial(gut, "T2D_Amplicon_genus"),
    "Rheumatoid arthritis": partial(gut, "RA_Metagenomics_species"),
    "16S Crohn vs UC": partial(book, "ibd", "crohn_vs_uc"),
    "16S IBD vs control": partial(book, "ibd", "ibd_vs_control"),
    "Shotgun Crohn vs UC": partial(book, "ibd_shotgun", "crohn_vs_uc"),
    "Shotgun IBD vs control": partial(book, "ibd_shotgun", "ibd_vs_control"),
}
TASKS = GUT_TASKS | {
    "Infarction": infarction,
    "Preterm birth": preterm,
    "Autism": autism,
    "Immunotherapy": immunotherapy,
}
# Trees do well on these, so the default must not lose to the forest here.
OTHER_TASKS = {
    "Listeria": partial(book, "listeria", "presence"),
    "Insulin resistance": partial(book, "insulin", "insulin_resistance"),
}


def load(name: str, *, offline: bool = False) -> tuple[Dataset, Plan]:
    """One cohort is left out at a time, or a tenth of them where there are more than twelve."""
    data = (TASKS | OTHER_TASKS)[name](offline)
    folds = GROUPED_FOLDS if name in TASKS and len(data.cohorts) > MOST_COHORT_FOLDS else None
    return data, make_plan(data, Split(folds=folds), seed=0)

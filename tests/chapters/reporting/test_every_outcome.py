"""The descriptive and reporting chapters in a live kernel, on simulated data of every kind."""

import json

import numpy as np
import pandas as pd
import pytest

from tests import live
from tests.samples import NAMES, ROLES, cohort_frame, study_of

pytestmark = pytest.mark.xdist_group("every_outcome")

CHAPTERS = "01_data_preparation", "02_descriptive_statistics", "15_reporting"
OUTCOMES = {
    "binary": {"positive": "case"},
    "number": {"outcome": "months", "continuous": True},
    "time": {"outcome": None, "time": "months", "event": "died", "horizon": 12},
    "classes": {"outcome": "grade", "classes": ["a", "b", "c"], "predictors": ["smoker"]},
}
FRAME, RNG = cohort_frame(subjects=60, visits=1), np.random.default_rng(0)
FRAME["months"] = RNG.exponential(20 * np.exp(FRAME.x0.fillna(0) / 2))
FRAME["died"] = (RNG.random(len(FRAME)) < 0.7).astype(int)
FRAME["grade"], FRAME["smoker"] = (RNG.choice([*levels], len(FRAME)) for levels in ("abc", "yn"))
FRAME["stage"] = np.where(FRAME.label == "case", RNG.choice(["I", "II"], len(FRAME)), None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    FRAME.to_csv((folder := tmp_path_factory.mktemp("kinds")) / "t.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def run_chapter(folder):
    with live.kernel(folder) as run:

        def run_chapter(name, kind, times=1):
            study = ROLES | {"name": kind, "data": {"path": "t.csv"}, "predictors": NAMES}
            study |= {"describe": ["sex", "stage"], **OUTCOMES[kind]}
            run([cell for cell in live.cells(name, study=study) for _ in range(times)])
            return json.loads((folder / f"runs/{kind}/results/{name}.json").read_bytes())

        yield run_chapter


@pytest.mark.parametrize(
    ("kind", "measure"), [("number", "correlation"), ("time", "C-index"), ("classes", "macro AUC")]
)
def test_each_chapter_answers_for_each_kind_of_outcome(run_chapter, kind, measure):
    data, predictors, paper = (run_chapter(name, kind) for name in CHAPTERS)
    assert data["facts"]["rows"] == len(FRAME)
    assert kind == "classes" or "x0" in predictors["answer"]
    assert measure in paper["answer"]
    assert ("using the model" in paper["answer"]) == (kind == "time")


def test_the_paper_has_the_sensitivity_and_net_benefit_of_the_predictions(folder, run_chapter):
    run_chapter("15_reporting", "binary", times=2)
    result = study_of(FRAME, folder / "direct", predictors=NAMES).task().held_out()
    workbook = folder / "runs/binary/tables/15-tables.xlsx"
    tables = pd.read_excel(workbook, None, index_col=0, engine="openpyxl")
    sensitivity = tables["Measures"].loc["Sensitivity"].iloc[0]
    assert sensitivity == pytest.approx(result.metrics["Sensitivity"].value)

    called = result.outcome[result.score >= 0.2]
    benefit = (sum(called == 1) - sum(called == 0) / 4) / len(FRAME)
    assert tables["Decision curve"].iloc[:, 0][0.2] == pytest.approx(benefit)

    stage = tables["Subgroups"].loc["stage: I"]
    assert np.isnan(stage["AUC"]) and 0 < stage["Sensitivity"] <= 1

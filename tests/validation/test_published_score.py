"""The LORIS score (Chang and colleagues, 2024) on their workbook, against R."""

import json

import pytest

from crosscohort import resources
from crosscohort.datasets.loris import WORKBOOK
from crosscohort.engine.design import reader_options
from crosscohort.errors import DataUnavailable
from crosscohort.tables.table import Context
from crosscohort.validation.frozen import validate
from tests.pages import command

# From pROC 1.19.1, glm and survival 3.8.12: n, responders, AUC, TMB's AUC, DeLong's p, slope,
# observed / expected, n with survival, C-index and its standard error.
R = {
    "Chowell_train": (964, 282, 0.7414, 0.6087, 0.0000, 1.182, 0.625, 964, 0.6876, 0.0113),
    "Chowell_test": (515, 127, 0.7542, 0.6477, 0.0001, 1.398, 0.562, 515, 0.6775, 0.0176),
    "MSK1": (453, 116, 0.6995, 0.5368, 0.0001, 1.013, 0.541, 453, 0.6965, 0.0158),
    "MSK2": (100, 14, 0.6370, 0.5224, 0.3218, 0.988, 0.332, 100, 0.6815, 0.0291),
    "Kato_panCancer": (35, 5, 0.7933, 0.6600, 0.1509, 2.054, 0.388, 35, 0.6409, 0.0746),
    "Shim_NSCLC": (190, 57, 0.5890, 0.6010, 0.7630, 0.701, 0.677, 190, 0.5928, 0.0314),
    "Vanguri_NSCLC": (246, 61, 0.6642, 0.6113, 0.2321, 0.826, 0.544, 150, 0.6305, 0.0264),
    "Ravi_NSCLC": (309, 121, 0.7245, 0.7036, 0.5020, 1.568, 0.814, 306, 0.6344, 0.0229),
    "Pradat_panCancer": (57, 38, 0.7105, 0.4127, 0.0003, 1.683, 1.654, 57, 0.5836, 0.0413),
}
STUDY = resources.read_parameters(resources.find_study("immunotherapy"))["study"]
LORIS = STUDY["data"]["derive"]["LORIS"]


@pytest.fixture(scope="module")
def workbook():
    try:
        return Context(offline=True).fetch(WORKBOOK)
    except DataUnavailable:
        pytest.skip("needs the immunotherapy workbook")


@pytest.fixture(scope="module")
def frame(workbook):
    derive = {"LORIS": LORIS, "risk": "-LORIS"}
    reader, options = reader_options({"path": str(workbook), "sheet": list(R), "derive": derive})
    return reader.read(options, Context(offline=True)).frame


def test_the_command_gives_rs_aucs_and_p_values(workbook):
    options = [word for sheet in R for word in ("--sheet", sheet)]
    options += ["--derive", f"LORIS={LORIS}", "--score", "LORIS", "--against", "TMB", "--offline"]
    done = command("validate", workbook, *options, "--outcome=Response", "--positive=1", "--json")
    summary = json.loads(done.stdout)
    assert len(summary["cohorts"]) == len(R)
    for ours, tmb in zip(summary["cohorts"], summary["against"]["TMB"]["cohorts"], strict=True):
        found = ours["n"], ours["events"], ours["auc"], tmb["value"], tmb["p"]
        assert found == pytest.approx(R[ours["name"]][:5], abs=5.1e-5)


@pytest.mark.parametrize("sheet", R)
def test_calibration_and_survival_are_rs(frame, sheet):
    rows = frame[frame["source"] == sheet]
    response = validate(rows, score="LORIS", probability=True, outcome="Response", positive=1)
    found = [response.metrics[name].value for name in ("Calibration slope", "Observed / expected")]
    assert found == pytest.approx(R[sheet][5:7], abs=5.1e-4)
    survival = validate(rows, score="risk", time="OS_Months", event="OS_Event")
    (scored,) = survival.held_out.scored.values()
    found = survival.summary()["n"], survival.headline.value, scored.variance**0.5
    assert found == pytest.approx(R[sheet][7:], abs=5.1e-5)

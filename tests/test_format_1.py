"""What users stored with release 0.1.0 still opens, and means what it meant."""

import json
from pathlib import Path

import pandas as pd
import pytest

from crosscohort import Study, load_model
from crosscohort.book.pages import opening_page

FROZEN = Path(__file__).with_name("format_1")
SUMMARY = json.loads((FROZEN / "summary.json").read_bytes())
PREDICTIONS = dict(list(pd.read_csv(FROZEN / "predictions.csv").groupby("model")))


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_saved_model_gives_its_predictions_and_reasons(name):
    expected = PREDICTIONS[name].drop(columns="model").dropna(axis=1, how="all")
    rows = pd.read_csv(FROZEN / "simulated.csv").head(len(expected))
    found = load_model(FROZEN / "models" / name).score(rows).table[expected.columns]
    pd.testing.assert_frame_equal(
        found, expected.reset_index(drop=True), check_dtype=False, atol=1e-5
    )


@pytest.mark.parametrize("name", SUMMARY["tasks"])
def test_a_parameter_file_gives_its_results(name, tmp_path):
    study = Study.load(FROZEN / "study.yml", output=tmp_path, jobs=1)
    found, expected = study.task(name).held_out().summary(), SUMMARY["tasks"][name]
    assert found["model"] == expected["model"]
    areas = [[cohort["auc"] for cohort in one["cohorts"]] for one in (found, expected)]
    assert areas[0] == pytest.approx(areas[1])


def test_a_summary_makes_its_page():
    page = opening_page(Study.load(FROZEN / "study.yml").spec, SUMMARY)
    assert "0.67 (0.56 to 0.77)" in str(page)

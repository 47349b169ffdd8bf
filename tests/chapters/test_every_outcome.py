"""The audit, the ablation, the transfer and the revisions, for a number and for a time."""

import numpy as np
import pytest

from tests.chapters.cells import run_cells
from tests.samples import NAMES, cohort_frame

ROLES = {"cohort": "cohort", "subject": "subject", "predictors": NAMES}
NUMBER = ROLES | {"outcome": "level", "continuous": True, "model": "linear"}
TIME = ROLES | {"time": "months", "event": "died", "horizon": 1}
TIME["model"] = {"name": "cox", "params": {"alpha": 10}}
each_kind = pytest.mark.parametrize(
    ("study", "measure"), [(NUMBER, "correlation"), (TIME, "c_index")], ids=["number", "time"]
)


@pytest.fixture(scope="module")
def frame():
    """`x0` drives both outcomes, and each cohort's level is shifted."""
    frame, rng = cohort_frame(cohorts=4, subjects=50, signal=0), np.random.default_rng(0)
    driver = frame["x0"].fillna(0) / frame["x0"].std()
    frame["level"] = driver + rng.normal(size=200) / 2 + np.repeat([0, 3, 0, -3], 50)
    frame["months"] = rng.exponential(np.exp(-1.5 * driver))
    return frame.assign(died=(rng.random(200) < 0.8).astype(int))


@each_kind
def test_the_audit_finds_the_signal_and_says_what_it_leaves_out(frame, tmp_path, study, measure):
    ran = run_cells("04_leak_audit", frame, tmp_path, study)
    assert list(ran.mistakes) == ["Cohorts mixed", "Best model picked on test"]
    assert "only for an outcome with classes" in ran.text and "AUC" not in ran.answer
    assert ran.facts[f"permutation_{measure}"] > ran.facts[f"permutation_null_{measure}"] + 0.1


@each_kind
def test_the_ablation_finds_the_driver(frame, tmp_path, study, measure):
    settings = {"variants": {"Blind": {"without": "x0"}}, "seeds": 2}
    ran = run_cells("05_ablation", frame, tmp_path, study, ablation=settings)
    assert ran.facts["main_blind_change"] < -0.1 and f"fold_seed_{measure}_range" in ran.facts


@each_kind
def test_the_ranking_transfers(frame, tmp_path, study, measure):
    ran = run_cells("06_transfer", frame, tmp_path, study)
    assert ran.facts[f"main_other_cohort_{measure}"] > 0.6 and "AUC" not in ran.answer
    assert ran.rates.columns[-1] == "Calibration slope"
    if study is NUMBER:
        assert ran.facts["main_recalibrated_mse"] < ran.facts["main_unseen_mse"] / 3
    else:
        assert "Local labels are not tried" in ran.text


@each_kind
def test_a_revision_is_paired_with_the_original(frame, tmp_path, study, measure):
    revisions = {"Blind": {"without": "x0", "drop_cohorts": "Simulated 1"}}
    ran = run_cells("16_revisions", frame, tmp_path, study, revisions=revisions)
    assert ran.facts["post_hoc_1_blind_difference"] < -0.1 and ran.original.measure == measure

"""On noise, where the honest AUC is 0.5, each mistake must buy a score that is not there."""

from dataclasses import replace

import numpy as np
import pytest

import crosscohort as cc
from crosscohort.chapters.leak_audit.mistakes import (
    ALL_ROWS,
    BALANCED,
    BRIER,
    WITHIN,
    paired_gains,
    pick_on_test,
)
from crosscohort.chapters.leak_audit.page import ADDED_GAPS, finding
from tests.chapters.cells import RIDGE, run_cells
from tests.samples import cohort_frame, dataset

WIDE = [f"x{at}" for at in range(100)]


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    frame = cohort_frame(names=WIDE, signal=0, subjects=30, visits=3)
    return run_cells("04_leak_audit", frame, tmp_path_factory.mktemp("noise"))


@pytest.mark.parametrize("mistake", ["Subjects mixed", "Selection on all rows"])
def test_a_leak_finds_signal_in_noise(noise, mistake):
    row = noise.gains.loc[mistake, WITHIN]
    assert abs(row["without"] - 0.5) < 0.15 and row["low"] > 0
    assert row["gain"] == pytest.approx(row["with"] - row["without"])


def test_choices_on_the_test_fold_flatter_the_measure_that_they_aim_at(noise):
    gain = noise.gains["gain"]
    assert gain["Early stopping on test", WITHIN] > 0
    assert gain["Threshold on test", BALANCED] > 0 > gain["Calibration on test", BRIER]
    assert gain["Threshold on test", WITHIN] == gain["Calibration on test", WITHIN] == 0


def test_the_permutation_test_finds_nothing_in_noise(noise):
    assert noise.facts["permutation_p"] > 0.05 and abs(noise.null.mean() - 0.5) < 0.05


def test_the_answer_does_not_rest_on_a_table_that_the_audit_altered(noise):
    gains = noise.gains.loc[["Threshold on test", "Subjects mixed"]]
    before, after = gains.loc["Subjects mixed", WITHIN][["without", "with"]]
    assert f"within cohorts from {before:.2f} to {after:.2f}." in finding(gains, noise.sound)
    staged = finding(gains.rename({"Subjects mixed": ADDED_GAPS}), noise.sound)
    assert staged == "no mistake clearly raises the mean AUC within cohorts of the table as it is."


def test_mixing_cohorts_rewards_prevalence_but_not_the_auc_within_them():
    data = dataset(cohort_frame(names=WIDE, signal=0, subjects=60))
    common = np.random.default_rng(0).random(len(data)) < 0.8
    skewed = replace(data, outcome=(common == (data.cohort_codes % 2 == 0)).astype(int))
    model = cc.without_calibration(RIDGE)
    pair = [cc.cross_validate(model, skewed, cv) for cv in (None, cc.SubjectKFold())]
    gains = paired_gains({"Mixed": pair}).loc["Mixed"]
    assert gains.loc[ALL_ROWS, "low"] > 0.1 and abs(gains.loc[WITHIN, "with"] - 0.5) < 0.1
    assert gains.loc[ALL_ROWS, "with"] == pytest.approx(pair[1].out_of_fold.value)


def test_a_holdout_is_compared_on_its_own_rows():
    splitters = cc.HoldOut(["Simulated 1"]), cc.SubjectKFold()
    sound, mixed = (cc.cross_validate(RIDGE, dataset(), cv) for cv in splitters)
    found = paired_gains({"Mixed": (sound, mixed)}).loc["Mixed", ALL_ROWS]
    assert found["with"] == pytest.approx(mixed.cohorts.loc["Simulated 1", "auc"])


def test_picking_on_the_test_fold_takes_each_cohorts_best():
    results = [cc.cross_validate(RIDGE | {"columns": [name]}, dataset()) for name in WIDE[:4]]
    picked = pick_on_test(results[0], results[1:])[1]
    best = np.max([result.cohorts["auc"] for result in results], axis=0)
    np.testing.assert_allclose(picked.cohorts["auc"], best)


def test_what_cannot_be_tried_says_why_and_a_failing_rival_ends_nothing(tmp_path):
    frame = cohort_frame(classes=list("abc"), cohorts=1, subjects=90).fillna(0.0)
    study = {"outcome": "label", "classes": list("abc"), "single_cohort": True, "model": RIDGE}
    broken = {"name": "logistic", "params": {"C": -1}}
    keys = {"exclude": ["cohort", "subject", "sample"], "compare": [broken]}
    ran = run_cells("04_leak_audit", frame, tmp_path, study, **keys)
    for reason in "share a cohort", "several rows", "only two classes":
        assert reason in ran.text
    assert ADDED_GAPS in ran.mistakes and "Best model picked on test" in ran.mistakes
    assert ran.facts["permutation_p"] == 0.05

"""On noise, where the honest AUC is 0.5, each mistake must buy a score that is not there."""

from dataclasses import replace

import numpy as np
import pytest

from crosscohort.chapters.ablation.variants import point_auc
from crosscohort.chapters.leak_audit.audit import (
    ALL_ROWS,
    BALANCED,
    BRIER,
    Auditor,
    people_mixed_and_apart,
)
from crosscohort.chapters.leak_audit.figures import finding
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from tests.samples import cohort_frame, dataset

RIDGE = Recipe(name="logistic", params={"C": 0.1})
WIDE = [f"x{at}" for at in range(150)]


def auditor(data, recipe=RIDGE, split=None):
    return Auditor(Engine(jobs=1, quick=True), data, make_plan(data, split or Split(), 0), recipe)


@pytest.fixture(scope="module")
def noise():
    return auditor(dataset(cohort_frame(names=WIDE, signal=0, subjects=40, visits=3)))


@pytest.mark.parametrize("method", ["mix_subjects", "select_on_all_rows"])
def test_a_leak_finds_signal_in_noise(noise, method):
    mistake = getattr(noise, method)()
    assert abs(point_auc(mistake.sound) - 0.5) < 0.15
    assert mistake.auc_gain.low > 0
    assert mistake.auc_gain.value == pytest.approx(
        point_auc(mistake.leaky) - point_auc(mistake.sound)
    )


def test_mixing_cohorts_rewards_prevalence_but_not_the_auc_within_them(noise):
    data = noise.data
    common = np.random.default_rng(0).random(len(data))[data.subject] < 0.8
    skewed = replace(data, outcome=(common == (data.cohort_codes % 2 == 0)).astype(int))
    mistake = auditor(skewed).mix_cohorts()
    assert mistake.gains[ALL_ROWS].low > 0.1
    assert abs(point_auc(mistake.leaky) - 0.5) < 0.1
    assert mistake.scores[ALL_ROWS][1] == pytest.approx(mistake.leaky.out_of_fold.value)


def test_stopping_and_picking_on_the_test_fold_never_lose(noise):
    assert noise.stop_on_test().auc_gain.value > 0
    rivals = [
        noise.engine.cross_validate(noise.data, RIDGE.replace(columns=[name]), noise.plan)
        for name in WIDE[:6]
    ]
    picked = noise.pick_on_test(rivals).leaky
    for cohort, area in picked.cohort_aucs.items():
        assert area.auc == max(rival.cohort_aucs[cohort].auc for rival in rivals)


def test_threshold_and_calibration_flatter_other_measures_than_the_auc(noise):
    threshold, calibration = noise.threshold_on_test(), noise.calibrate_on_test()
    assert threshold.gains[BALANCED].value > 0 > calibration.gains[BRIER].value
    assert threshold.auc_gain.value == calibration.auc_gain.value == 0


def test_imputing_per_class_writes_in_the_label():
    frame = cohort_frame(signal=0, subjects=60).fillna(0.0)
    mistake = auditor(dataset(frame), Recipe()).impute_per_class()
    assert mistake.staged and mistake.auc_gain.value > 0


def test_the_answer_does_not_rest_on_a_table_that_the_audit_altered(noise):
    real, harmless = noise.mix_subjects(), noise.threshold_on_test()
    assert finding([harmless, real], "AUC").startswith(
        f"{real.doing} adds {real.auc_gain.value:.2f}"
    )
    staged = finding([harmless, replace(real, staged=True)], "AUC")
    assert staged == "no mistake clearly raises the AUC of the unaltered table."


def test_repeated_people_need_classes(noise):
    with pytest.raises(UserError, match="task with classes"):
        people_mixed_and_apart(noise.engine, replace(noise.data, classes=()), RIDGE, noise.plan)


def test_a_mistake_that_cannot_be_made_says_why():
    frame = cohort_frame(classes=list("abc"), subjects=40)
    single = auditor(
        dataset(frame, classes=list("abc"), cohort=None, single_cohort=True, exclude="cohort")
    )
    assert "share a cohort" in single.mix_cohorts()
    assert "more than one row" in single.mix_subjects()
    assert "more than two classes" in single.threshold_on_test()


def test_a_holdout_is_compared_on_its_own_rows():
    mistake = auditor(dataset(), split=Split(holdout="Simulated 1")).mix_cohorts()
    assert set(mistake.leaky.cohort) == {"Simulated 1"} and np.isfinite(mistake.auc_gain.low)

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import recall_score

import crosscohort as cc
from crosscohort.chapters.transfer import transfer
from crosscohort.chapters.transfer.splitters import LocalKFold, TrainOn
from tests.chapters.cells import RIDGE, run_cells
from tests.samples import NAMES, cohort_frame, dataset


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """The signal is reversed in the last cohort, and a second model fails."""
    frame = cohort_frame(subjects=60)
    frame.loc[frame["cohort"] == "Simulated 4", NAMES] *= -1
    keys = {"model": RIDGE | {"threshold": 0.3}}
    keys["transfer"] = {"models": [{"name": "logistic", "params": {"C": -1}}]}
    return run_cells("06_transfer", frame, tmp_path_factory.mktemp("odd"), **keys)


def test_a_cohort_with_a_reversed_signal_is_good_only_at_home(odd):
    areas = odd.pairs["score"].unstack().to_numpy()
    assert areas[:3, :3].min() > 0.7 and areas[3, 3] > 0.7
    assert max(areas[3, :3].max(), areas[:3, 3].max()) < 0.3
    others, local, both = (table.loc["Simulated 4", "score"] for table in odd.retrained.values())
    assert others < both < 0.5 < local == areas[3, 3]


def test_a_failing_model_ends_nothing(odd):
    assert "failed, and is left out" in odd.text and "Brier score" in odd.answer


def test_the_curve_ends_at_leaving_one_cohort_out(odd):
    assert list(odd.curve.index) == [1, 2, 3]
    np.testing.assert_allclose(odd.curve.loc[3], odd.unseen.cohorts["auc"])


def test_calls_use_a_declared_threshold(odd):
    own = odd.unseen.where(odd.unseen.cohort == "Simulated 2")
    expected = recall_score(own.outcome, own.score >= 0.3, average=None)[::-1]
    assert [rate.value for rate in odd.rates.loc["Simulated 2"]] == pytest.approx(expected)


def test_the_sensitivity_is_that_of_the_studys_own_folds(tmp_path):
    ran = run_cells("06_transfer", cohort_frame(), tmp_path, split={"folds": 2})
    span = ran.chapter.task.held_out().range_over_cohorts("Sensitivity")
    assert (ran.facts["main_lowest_sensitivity"], ran.facts["main_highest_sensitivity"]) == span


def test_one_cohort_skips_the_chapter(tmp_path):
    keys = {"cohort": None, "single_cohort": True, "exclude": ["cohort"]}
    ran = run_cells("06_transfer", cohort_frame(), tmp_path, **keys)
    assert ran.answer.startswith("Transfer needs two") and not ran.facts


def test_retraining_on_repeated_people_finds_no_signal_in_noise():
    names = [f"x{at}" for at in range(150)]
    noise = dataset(cohort_frame(names=names, signal=0, subjects=40, visits=3))
    both = cc.cross_validate(cc.without_calibration(RIDGE), noise, LocalKFold(noise.cohorts))
    assert abs(both.headline.value - 0.5) < 0.1


def test_someone_who_was_trained_on_is_not_tested_in_another_cohort():
    data = dataset()
    data = replace(data, subject=np.r_[data.subject[:-1], data.subject[0]])
    (fold,) = TrainOn([data.cohort[0]]).plan(data).folds
    assert len(fold.train) + len(fold.test) == len(data) - 1 and len(data) - 1 not in fold.test


def test_small_or_one_class_cohorts_are_not_sources_until_regrouped():
    frame = cohort_frame(subjects=40).assign(cell=lambda f: f.index // 4)
    frame.loc[frame["cohort"] == "Simulated 1", "label"] = "case"
    cells = dataset(frame, cohort="cell", exclude="cohort")
    assert transfer.trainable_cohorts(cells) == []
    regrouped = transfer.regroup(cells, frame, "cohort")
    assert transfer.trainable_cohorts(regrouped) == [f"Simulated {n}" for n in (2, 3, 4)]


@pytest.fixture(scope="module")
def unseen():
    return cc.cross_validate(RIDGE, dataset(cohort_frame(subjects=100, cohorts=3)))


def test_local_labels_undo_a_shift_in_the_scores(unseen):
    shifted = expit(logit(unseen.score) + 4)
    broken = replace(unseen, probability=np.c_[1 - shifted, shifted])
    before, after = (transfer.recalibration(each, [25, 50, 100], 20) for each in (unseen, broken))
    assert set(after.index.unique("Labels")) == {25, 50}
    assert (after["Recalibrated"] < after["As it is"]).all()
    np.testing.assert_allclose(after["Recalibrated"], before["Recalibrated"], atol=1e-3)


def test_sampling_cases_more_often_does_not_count_against_recalibration(unseen):
    often = unseen.where(np.repeat(np.arange(len(unseen.rows)), 1 + 9 * unseen.outcome))
    before, after = (transfer.recalibration(each, [50], 200) for each in (unseen, often))
    np.testing.assert_allclose(after, before, atol=0.006)

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import recall_score

from crosscohort.chapters.transfer import transfer
from crosscohort.engine.loop import Engine
from crosscohort.models.recipe import Recipe
from tests.samples import NAMES, cohort_frame, dataset

RIDGE = Recipe(name="logistic", params={"C": 0.1})


def trial(data, recipe=RIDGE):
    return transfer.TransferTrial(Engine(jobs=1), data, recipe)


def test_a_cohort_with_a_reversed_signal_is_good_only_at_home():
    frame = cohort_frame(subjects=60)
    frame.loc[frame["cohort"] == "Simulated 4", NAMES] *= -1
    odd = trial(dataset(frame))
    areas = odd.pairs.pivot(index="Trained on", columns="Tested on", values="AUC").to_numpy()
    assert areas[:3, :3].min() > 0.7 and areas[3, 3] > 0.7
    assert max(areas[3, :3].max(), areas[:3, 3].max()) < 0.3
    others, local, both = odd.retrained().loc["Simulated 4"]
    assert others.value < both.value < 0.5 < local.value == areas[3, 3]


def test_retraining_on_repeated_people_finds_no_signal_in_noise():
    names = [f"x{at}" for at in range(150)]
    noise = dataset(cohort_frame(names=names, signal=0, subjects=40, visits=3))
    assert abs(np.mean([area.value for area in trial(noise).retrained()["Both"]]) - 0.5) < 0.1


def test_the_curve_ends_at_leaving_one_cohort_out():
    curve, unseen = trial(dataset()).learning_curve(), trial(dataset()).unseen
    assert list(curve.index) == [1, 2, 3]
    assert curve.loc[3].to_dict() == pytest.approx(
        {k: v.auc for k, v in unseen.cohort_aucs.items()}
    )


def test_small_or_one_class_cohorts_are_not_sources_until_regrouped():
    frame = cohort_frame(subjects=40).assign(cell=lambda f: f.index // 4)
    frame.loc[frame["cohort"] == "Simulated 1", "label"] = "case"
    cells = dataset(frame, cohort="cell", exclude="cohort")
    assert trial(cells).sources == []
    assert trial(transfer.regroup(cells, frame, "cohort")).sources == [
        f"Simulated {n}" for n in (2, 3, 4)
    ]


def test_operating_points_use_a_declared_threshold():
    result = trial(dataset(), RIDGE.replace(threshold=0.3)).unseen
    own = result.where(result.cohort == "Simulated 2")
    rates = transfer.operating_points(result).loc["Simulated 2"]
    expected = recall_score(own.outcome, own.score >= 0.3, average=None)[::-1]
    assert [rate.value for rate in rates] == pytest.approx(expected)
    assert all(rate.low < rate.high for rate in rates)


def test_local_labels_undo_a_shift_in_the_scores():
    result = trial(dataset(cohort_frame(subjects=100, cohorts=3))).unseen
    shifted = expit(logit(result.score) + 4)
    broken = replace(result, probability=np.c_[1 - shifted, shifted])
    before, after = (transfer.recalibration(each, [25, 50, 100], 20) for each in (result, broken))
    assert set(after["Labels"]) == {25, 50}
    assert (after["Recalibrated"] < after["As it is"]).all()
    np.testing.assert_allclose(after["Recalibrated"], before["Recalibrated"], atol=1e-3)


def test_sampling_cases_more_often_does_not_count_against_recalibration():
    once = trial(dataset(cohort_frame(subjects=100, cohorts=3))).unseen
    often = once.where(np.repeat(np.arange(len(once.rows)), 1 + 9 * once.outcome))
    before, after = (transfer.recalibration(each, [50], 200) for each in (once, often))
    for column in ("As it is", "Recalibrated", "Local prevalence alone"):
        np.testing.assert_allclose(after[column], before[column], atol=0.006)

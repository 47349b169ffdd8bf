from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import recall_score

from crosscohort.models.recipe import Recipe
from crosscohort.validation import transfer
from crosscohort.validation.engine import Engine
from tests.samples import NAMES, cohort_frame, dataset

RIDGE, ENGINE = Recipe(name="logistic", params={"C": 0.1}), Engine(jobs=1)


def test_a_cohort_with_a_reversed_signal_is_good_only_at_home():
    frame = cohort_frame(subjects=60)
    frame.loc[frame["cohort"] == "Simulated 4", NAMES] *= -1
    data = dataset(frame)
    pairs = transfer.pairwise(ENGINE, data, RIDGE, transfer.sources(data))
    areas = pairs.pivot(index="Trained on", columns="Tested on", values="AUC").to_numpy()
    assert areas[:3, :3].min() > 0.7 and areas[3, 3] > 0.7
    assert max(areas[3, :3].max(), areas[:3, 3].max()) < 0.3


def test_the_curve_ends_at_leaving_one_cohort_out():
    data = dataset()
    curve = transfer.learning_curve(ENGINE, data, RIDGE, data.cohorts)
    unseen = transfer.as_new_cohorts(ENGINE, data, RIDGE, data.cohorts)
    assert list(curve.index) == [1, 2, 3]
    assert curve.loc[3].to_dict() == pytest.approx(
        {k: v.auc for k, v in unseen.cohort_aucs.items()}
    )


def test_small_or_one_class_cohorts_are_not_sources_until_regrouped():
    frame = cohort_frame(subjects=40).assign(cell=lambda f: f.index // 4)
    frame.loc[frame["cohort"] == "Simulated 1", "label"] = "case"
    cells = dataset(frame, cohort="cell", exclude="cohort")
    assert transfer.sources(cells) == []
    assert transfer.sources(transfer.regroup(cells, frame, "cohort")) == [
        f"Simulated {n}" for n in (2, 3, 4)
    ]


def test_operating_points_use_a_declared_threshold():
    data = dataset()
    result = transfer.as_new_cohorts(ENGINE, data, RIDGE.replace(threshold=0.3), data.cohorts)
    own = result.where(result.cohort == "Simulated 2")
    rates = transfer.operating_points(result).loc["Simulated 2"]
    expected = recall_score(own.outcome, own.score >= 0.3, average=None)[::-1]
    assert [rate.value for rate in rates] == pytest.approx(expected)
    assert all(rate.low < rate.high for rate in rates)


def test_local_labels_undo_a_shift_in_the_scores():
    data = dataset(cohort_frame(subjects=100, cohorts=3))
    result = transfer.as_new_cohorts(ENGINE, data, RIDGE, data.cohorts)
    shifted = expit(logit(result.score) + 4)
    broken = replace(result, probability=np.c_[1 - shifted, shifted])
    before, after = (transfer.recalibration(each, [25, 50, 100], 20) for each in (result, broken))
    assert set(after["Labels"]) == {25, 50}
    assert (after["Recalibrated"] < after["As it is"]).all()
    np.testing.assert_allclose(after["Recalibrated"], before["Recalibrated"], atol=1e-3)

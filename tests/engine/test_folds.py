from dataclasses import replace

import numpy as np
import pytest

from crosscohort.engine.folds import Plan
from crosscohort.engine.plan import Split, make_plan
from crosscohort.engine.splitters import Fold, grouped_kfold, inner_folds
from crosscohort.errors import UserError
from tests.samples import cohort_frame, dataset


@pytest.mark.parametrize(("cohorts", "subjects"), [(12, 30), (60, 4), (1200, 2)])
def test_grouped_folds_keep_groups_whole_and_differ_by_seed(cohorts, subjects):
    data = dataset(cohort_frame(cohorts=cohorts, subjects=subjects, visits=2))
    partitions = set()
    for seed in range(6):
        folds = grouped_kfold(data, data.cohort_codes, 4, seed=seed)
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(data)))
        for fold in folds:
            assert not set(data.cohort[fold.train]) & set(data.cohort[fold.test])
            assert abs(data.outcome[fold.test].mean() - data.outcome.mean()) < 0.15
        partitions.add(frozenset(frozenset(fold.test) for fold in folds))
    assert len(partitions) == 6


def test_folds_are_the_same_on_every_library_version():
    sizes = [5, 9, 2, 7, 7, 3, 8, 4, 6, 1]
    groups = np.repeat(np.arange(10), sizes)
    data = replace(dataset().take(np.arange(52)), outcome=np.arange(52) % 2)
    folds = grouped_kfold(data, groups, 3, seed=7)
    assert [np.unique(groups[fold.test]).tolist() for fold in folds] == [
        [0, 1, 5, 9],
        [2, 4, 6],
        [3, 7, 8],
    ]


def test_default_split_follows_the_shape_of_the_cohorts():
    few = make_plan(dataset(), Split(), 0)
    many = make_plan(dataset(cohort_frame(cohorts=40, subjects=4)), Split(), 0)
    one = make_plan(dataset(cohort=None, single_cohort=True), Split(repeats=3), 0)
    found = [(len(plan.folds), plan.headline, plan.internal) for plan in (few, many, one)]
    assert found == [
        (4, "within_cohort", False),
        (5, "out_of_fold", False),
        (15, "out_of_fold", True),
    ]


def test_a_subject_in_two_cohorts_never_trains_their_own_test():
    frame = cohort_frame()
    frame.loc[100, "subject"] = frame.loc[0, "subject"]
    data = dataset(frame)
    plan = make_plan(data, Split(), 0)
    assert 100 not in plan.folds[0].train
    assert "1 rows on neither side" in plan.table(data).Cautions[0]


def test_ids_that_restart_in_each_cohort_get_a_message_and_a_fix():
    frame = cohort_frame().assign(subject=np.arange(120) % 30)
    with pytest.raises(UserError, match="subject_scope"):
        make_plan(dataset(frame), Split(), 0)
    assert len(make_plan(dataset(frame, subject_scope="cohort"), Split(), 0).folds[0].train) == 90


def test_bad_geometry_is_refused_before_any_fit():
    frame = cohort_frame()
    frame.loc[30:, "label"] = "control"
    with pytest.raises(UserError, match="leaves no 'case' to train on"):
        make_plan(dataset(frame), Split(), 0)
    data, rows = dataset(cohort_frame(visits=2)), np.arange(240)
    with pytest.raises(UserError, match="both sides"):
        Plan([Fold("odd", rows[::2], rows[1::2])], "").check(data)
    with pytest.raises(UserError, match="repeats"):
        make_plan(data, Split(repeats=2), 0)


def test_holdout_and_inner_splits():
    data = dataset(cohort_frame(visits=2))
    (fold,) = make_plan(data, Split(holdout=["Simulated 3", "Simulated 4"]), 0).folds
    assert set(data.cohort[fold.train]) == {"Simulated 1", "Simulated 2"}
    assert inner_folds(data, 0)[1] == "cohort"
    folds, unit = inner_folds(train := data.take(fold.train), 0)
    assert unit == "subject"
    assert all(not set(train.subject[one.train]) & set(train.subject[one.test]) for one in folds)

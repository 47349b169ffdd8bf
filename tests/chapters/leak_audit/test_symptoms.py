from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.leak_audit import symptoms
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from tests.samples import NAMES, cohort_frame, dataset


def test_shuffling_keeps_prevalence_and_people_whole():
    data = dataset(cohort_frame(visits=3))
    outcome = data.outcome.copy()
    outcome[:3] = 0, 1, 1  # One person's label changes between visits.
    shuffled = symptoms.shuffle_labels(replace(data, outcome=outcome), 0).outcome
    assert (shuffled != outcome).mean() > 0.2 and shuffled[:3].sum() == 2
    assert pd.Series(shuffled[3:]).groupby(data.subject[3:]).nunique().max() == 1
    assert (
        np.bincount(data.cohort_codes, shuffled) == np.bincount(data.cohort_codes, outcome)
    ).all()


@pytest.mark.parametrize(("signal", "significant"), [(0.8, True), (0, False)])
def test_the_permutation_test_tells_signal_from_noise(signal, significant):
    data = dataset(cohort_frame(signal=signal))
    ridge, plan = symptoms.ridge_like(Recipe(), data), make_plan(data, Split(), 0)
    test = symptoms.permutation_test(Engine(jobs=1), data, plan, ridge, 19)
    assert (test.p <= 0.05) == significant
    assert abs(test.null.mean() - 0.5) < 0.05


def test_cohorts_are_recognised_only_if_they_differ():
    data = dataset(cohort_frame(subjects=60))
    dealt = replace(data, cohort=np.random.default_rng(0).permutation(data.cohort))
    ridge = symptoms.ridge_like(Recipe(), data)
    real, fake = (symptoms.recognise_cohorts(Engine(jobs=1), d, ridge) for d in (data, dealt))
    assert real.out_of_fold.low > 0.65 > fake.out_of_fold.high


def test_copies_and_telling_gaps_are_found():
    frame = cohort_frame(signal=0)
    frame.loc[40, [*NAMES, "sex"]] = frame.loc[0, [*NAMES, "sex"]]
    frame.loc[100, "subject"] = frame.loc[1, "subject"]
    # The copies count as one person, who joins the one with a shared id.
    assert symptoms.overlap(dataset(frame)) == (2, 2, 2, 2)
    frame.loc[(frame["label"] == "case") & (frame.index % 3 > 0), "x3"] = np.nan
    top = symptoms.telling_columns(dataset(frame)).iloc[0]
    assert top["Predictor"] == "x3" and top["From being empty"] > 0.75


def test_a_missing_auc_never_beats_the_shuffles():
    assert symptoms.Permutation(np.nan, np.full(99, np.nan)).p == 1

from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.chapters.leak_audit import symptoms
from crosscohort.chapters.leak_audit.page import p_value
from tests.samples import cohort_frame, dataset


def test_shuffling_keeps_prevalence_and_people_whole():
    data = dataset(cohort_frame(visits=3))
    outcome = data.outcome.copy()
    outcome[:3] = 0, 1, 1  # One person's label changes between visits.
    shuffled = symptoms.shuffle_outcomes(replace(data, outcome=outcome), 0).outcome
    assert (shuffled != outcome).mean() > 0.2 and shuffled[:3].sum() == 2
    assert pd.Series(shuffled[3:]).groupby(data.subject[3:]).nunique().max() == 1
    assert (
        np.bincount(data.cohort_codes, shuffled) == np.bincount(data.cohort_codes, outcome)
    ).all()


def test_a_persons_numbers_are_swapped_whole_within_their_cohort():
    data = dataset(cohort_frame(visits=3))
    numbers = replace(data, classes=(), outcome=np.arange(len(data), dtype=float))
    source = symptoms.shuffle_outcomes(numbers, 0).outcome.astype(int)
    assert sorted(source) == list(range(len(data))) and (data.cohort[source] == data.cohort).all()
    assert pd.Series(data.subject[source]).groupby(data.subject).nunique().max() == 1
    assert (data.subject[source] != data.subject).mean() > 0.8


def test_cohorts_are_recognised_only_if_they_differ():
    data = dataset(cohort_frame(subjects=60))
    dealt = replace(data, cohort=np.random.default_rng(0).permutation(data.cohort))
    real, fake = (symptoms.recognise_cohorts("logistic", one) for one in (data, dealt))
    assert real.out_of_fold.low > 0.65 > fake.out_of_fold.high


def test_telling_gaps_are_found():
    frame = cohort_frame(signal=0)
    frame.loc[(frame["label"] == "case") & (frame.index % 3 > 0), "x3"] = np.nan
    top = symptoms.telling_columns(dataset(frame)).iloc[0]
    assert top["Predictor"] == "x3" and top["From being empty"] > 0.75


def test_a_missing_score_never_beats_the_shuffles():
    assert p_value(np.nan, pd.Series([np.nan] * 99)) == 1
    assert p_value(0.7, pd.Series([0.5, 0.7, 0.6])) == 0.5

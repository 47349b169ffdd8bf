"""Columns that describe people. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from crosscohort.chapters.data_preparation.participants import (
    described_columns,
    give_aways,
    participants,
    predicts_alone,
)
from crosscohort.errors import UserError
from tests.samples import cohort_frame, study_of

DESCRIBED = ["sex", "age", "sampled", "stage", "plate", "surname"]


@pytest.fixture(scope="module")
def frame():
    frame, rng = cohort_frame(subjects=120, visits=1), np.random.default_rng(1)
    case, first = frame.label == "case", frame.cohort == frame.cohort[0]
    return frame.assign(
        age=rng.normal(50 - 4 * case, 10),
        sampled=np.where(first & case, "after colonoscopy", "before"),
        stage=np.where(case, rng.integers(1, 4, len(frame)), np.nan),
        plate=[f"plate {at}" for at in rng.integers(0, 30, len(frame))],
        surname=np.where(frame.index < 3, "Rarename", "Commonname"),
    )


@pytest.fixture(scope="module")
def task(frame, tmp_path_factory):
    return study_of(frame, tmp_path_factory.mktemp("runs"), describe=DESCRIBED).task()


@pytest.fixture(scope="module")
def alone(task):
    return predicts_alone(task.data, described_columns(task, task.data, DESCRIBED))


def test_a_describing_column_is_never_a_predictor(frame, task, tmp_path):
    assert list(task.data.features) == [f"x{at}" for at in range(8)]
    with pytest.raises(UserError, match="'age' cannot be a predictor"):
        len(study_of(frame, tmp_path, describe=["Age"], predictors=["age", "x0"]).task().data)
    with pytest.raises(UserError, match="Unknown column 'agee'"):
        len(study_of(frame, tmp_path, describe=["agee"]).task().data)


def test_the_participants_are_counted_by_cohort_and_outcome(frame, task):
    table = participants(task.data, described_columns(task, task.data, DESCRIBED))
    for (cohort, label), own in frame.groupby(["cohort", "label"]):
        cells, men = table.loc[cohort][label], own.sex == "M"
        assert cells["People"] == str(len(own))
        assert cells["sex: M"] == f"{men.sum()} ({men.mean():.0%})"
        mean, deviation = map(float, cells["age"].split(" ± "))
        assert (mean, deviation) == pytest.approx((own.age.mean(), own.age.std()), abs=0.5)
    assert table.loc["All cohorts"]["control"]["stage: not recorded"] == str(
        sum(frame.label != "case")
    )
    assert "Rarename" not in table.to_csv()


def test_a_column_that_gives_the_outcome_away_in_one_cohort_is_named_with_it(frame, task, alone):
    (warning,) = give_aways(alone, task.data)
    assert warning.startswith("“sampled” nearly gives the outcome away")
    assert frame.cohort[0] in warning and "AUC is 1.00" in warning


def test_a_number_has_its_own_auc_whichever_way_it_points(frame, alone):
    own = frame[frame.cohort == alone.loc["age", "Highest in"]]
    expected = roc_auc_score(own.label == "case", -own.age)
    assert alone.loc["age", "There"].value == pytest.approx(expected)


def test_many_levels_earn_nothing_by_chance_and_stage_gets_no_auc(alone):
    assert alone.loc["plate", "Pooled"].low < 0.5
    assert alone.loc["stage"].dropna().to_dict() == {"Only in": "case"}


@pytest.mark.parametrize(
    "roles", [{"outcome": "months", "continuous": True}, {"time": "months", "event": "died"}]
)
def test_a_number_or_a_time_can_be_given_away_too(frame, tmp_path, roles):
    rng = np.random.default_rng(2)
    months = rng.exponential(20, len(frame))
    frame = frame.assign(months=months, died=(rng.random(len(frame)) < 0.7).astype(int))
    frame["storage"] = months * rng.lognormal(0, 0.15, len(frame))
    keys = {"outcome": None, "positive": [], "predictors": ["x0"], "describe": ["storage", "age"]}
    task = study_of(frame, tmp_path, **keys | roles).task()
    alone = predicts_alone(task.data, described_columns(task, task.data, task.spec.describe))
    assert [warning.split()[0] for warning in give_aways(alone, task.data)] == ["“storage”"]


def test_a_date_is_judged_as_a_number(frame, tmp_path):
    days = np.random.default_rng(3).integers(0, 300, len(frame)) + 280 * (frame.label == "case")
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).dt.strftime("%Y-%m-%d")
    task = study_of(frame.assign(taken=dates), tmp_path, predictors="x0", describe="taken").task()
    alone = predicts_alone(task.data, described_columns(task, task.data, ["taken"]))
    assert len(give_aways(alone, task.data)) == 1

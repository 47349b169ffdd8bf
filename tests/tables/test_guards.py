import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

from crosscohort.errors import UserError
from crosscohort.tables.betrayers import find_betrayers, outcome_scores
from crosscohort.tables.build import as_features
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.guards import guard

ROWS = 240
rng = np.random.default_rng(0)
Y = rng.integers(0, 2, ROWS)
NOISE = rng.normal(size=ROWS)


def dataset(columns, outcome=Y, classes=("control", "case"), subject=None):
    rows = np.arange(len(outcome))
    features, _ = as_features(pd.DataFrame(columns).assign(honest=NOISE[rows] + outcome))
    cohort = np.array(list("ABC"), dtype=object)[rows * 3 // len(rows)]
    return Dataset(features, outcome, classes, cohort, rows if subject is None else subject)


LABELS = {
    "counter": np.arange(ROWS) + 1,
    "restarts": np.arange(ROWS) % 80,
    "shuffled": rng.permutation(ROWS) + 5000,
    "PatientID": rng.choice(10**7, ROWS, replace=False),
    "tube": [f"T{row}" for row in range(ROWS)],
    "seen": [f"{row % 5 + 1:02}.03.2021" for row in range(ROWS)],
    "visit_date": rng.integers(44000, 45000, ROWS),
}
MEASURES = {
    "age": rng.integers(20, 90, ROWS),
    "platelets": rng.integers(100_000, 400_000, ROWS),
    "uric_acid": rng.integers(150, 500, ROWS),
    "NO": rng.gamma(2, size=ROWS),
    "ID2": rng.poisson(300, ROWS),
    "arm_id": rng.integers(1, 4, ROWS),
    "body mass index": rng.integers(18, 40, ROWS),
    "diet": rng.choice(list("abcdefgh"), ROWS),
}


def test_ids_row_numbers_and_dates_are_set_aside_and_measurements_are_not():
    guarded = guard(dataset(LABELS | MEASURES))
    assert set(guarded.features) == {*MEASURES, "honest"}
    assert all(repr(name) in " ".join(guarded.notes) for name in LABELS)
    assert "counter" in guard(dataset(LABELS), allow=["counter"]).features


def test_ranks_are_not_ids():
    ranks = {f"gene{number}": rng.permutation(ROWS) for number in range(20)}
    assert guard(dataset(ranks)).features.shape[1] == 21


def test_repeated_people_must_be_declared():
    people = np.arange(ROWS) // 2
    with pytest.raises(UserError, match="'patient_id' repeat.*--subject"):
        guard(dataset({"patient_id": people}))
    assert "patient_id" not in guard(dataset({"patient_id": people}, subject=people)).features
    assert "patient_id" not in guard(dataset({"patient_id": np.arange(ROWS) % 80})).features


def test_an_unreadable_column_stops_the_run_and_is_not_taken_for_ids():
    data = dataset({"crp": [*map(str, NOISE[1:]), "clotted"]})
    with pytest.raises(UserError, match="line 241"):
        guard(data, problems={"crp": "line 241", "unused": "line 2"})


LEAKS = {
    "copy": 1 - Y,
    "noisy copy": Y + NOISE / 10,
    "a few errors": np.where(np.arange(ROWS) % 40, Y, 1 - Y),
    "copy with gaps": np.where(NOISE > 0, Y, np.nan),
    "stage": np.where(Y, rng.choice(["I", "II", "III"], ROWS), "-"),
    "code in the middle": np.where(Y, 2, rng.choice([1, 3], ROWS)),
    "measured in cases only": np.where(Y & (NOISE < 1.3), NOISE, np.nan),
    "site of tumour": np.where(Y, rng.choice(["left", "right"], ROWS), None),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_betrays_the_outcome_stops_the_run_unless_allowed(name):
    data = dataset({name: LEAKS[name]})
    with pytest.raises(UserError, match=f"'{name}' all but equals the outcome.*--allow"):
        guard(data)
    assert "Kept on request" in guard(data, allow=[name]).notes[-1]


def test_a_copy_is_found_in_a_small_sample_and_for_a_rare_outcome():
    for outcome in (np.arange(24) % 2, (np.arange(ROWS) % 40 == 0).astype(int)):
        assert list(find_betrayers(dataset({"copy": outcome}, outcome))) == ["copy"]


def test_other_kinds_of_outcome():
    three = np.arange(ROWS) % 3
    found = find_betrayers(dataset({"x": three == 1}, three, ("a", "b", "c")))
    assert "tells 'b'" in found["x"]
    number = 5 * rng.normal(size=ROWS)
    data = dataset({"exp": np.exp(number), "close": number + 2 * NOISE}, number, ())
    assert list(find_betrayers(data)) == ["exp"]


@pytest.mark.parametrize("rows", [12, 20, 40, 80, 240])
def test_no_alarm_for_strong_predictors_or_for_wide_noise(rows):
    seeded, outcome = np.random.default_rng(rows), np.arange(rows) % 2
    strong = seeded.normal(size=(rows, 50)) + 2 * outcome[:, None]  # each has an AUC of 0.92
    noise = seeded.normal(size=(rows, 2000))
    gappy = np.where(noise > 0, np.nan, noise)
    columns = pd.DataFrame(np.hstack([strong, noise, noise > 0, gappy])).add_prefix("x")
    assert find_betrayers(dataset(columns, outcome)) == {}


def test_the_score_is_the_best_balanced_accuracy():
    data = dataset({"tied": (NOISE + Y).round(1)})
    for name, score in outcome_scores(data)["value"].items():
        false, true, _ = roc_curve(Y, data.features[name])
        assert score == pytest.approx(0.5 + np.abs(true - false).max() / 2)

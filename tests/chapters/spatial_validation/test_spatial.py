from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import KFold, cross_val_score

from crosscohort.chapters.spatial_validation import operating
from crosscohort.chapters.spatial_validation.splitters import BlockKFold, Buffered, LatestOut
from crosscohort.datasets import listeria
from crosscohort.errors import UserError
from crosscohort.tables.grid import grid_cells
from tests.chapters.cells import run_cells

STUDY = {
    "outcome": "Listeria",
    "positive": "present",
    "predictors": ["Moisture", "pH", "Copper"],
    "split": {"repeats": 2},
    "grid": {"latitude": "Latitude", "longitude": "Longitude"},
    "model": {"name": "logistic", "params": {"C": 1}},
}


@pytest.fixture(scope="module")
def frame():
    """Half of the negative samples were assayed in a batch that reads zero for copper."""
    frame = listeria.simulate(listeria.Options()).frame
    frame["Copper"] = ((frame["Listeria"] == "present") | (frame.index % 2 == 0)).astype(float)
    return frame.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def soil(frame, tmp_path_factory):
    spatial = {"degrees": [10, 90], "buffers_km": [200, 9000], "suspect_zeros": ["Copper"]}
    spatial |= {"region": "State", "date": "Date"}
    folder = tmp_path_factory.mktemp("soil")
    return run_cells("11_spatial_validation", frame, folder, STUDY, spatial=spatial)


def test_a_buffer_keeps_its_distance_and_its_control_as_many_rows(soil):
    apart, control = soil.buffers[200]
    distances = 6371 * haversine_distances(np.radians(soil.coordinates))
    for fold, other in zip(apart.plan.folds, control.plan.folds, strict=True):
        assert distances[np.ix_(fold.train, fold.test)].min() > 200
        assert len(fold.train) == len(other.train) < len(soil.data) - len(fold.test)


def test_a_split_that_cannot_be_made_is_left_out_and_named(soil):
    assert "“A buffer of 9000 km” failed" in soil.text and "too few 90° cells" in soil.text


def test_kriging_loses_its_edge_as_cells_grow(soil):
    near, far = "Random rows (leaky)", "10° cells"
    assert soil.km[near] < 10 < 100 < soil.km[far]
    assert soil.baselines[near].headline.value > soil.baselines[far].headline.value + 0.1


def test_the_latest_rows_are_predicted_from_earlier_rows_of_other_cells(soil, frame):
    (fold,), dates = soil.forward.plan.folds, frame["Date"].astype(str).to_numpy()
    assert len(fold.test) == len(dates) / 5 and dates[fold.train].max() < dates[fold.test].min()
    (fold,) = LatestOut(soil.data.features["Moisture"]).plan(soil.data).folds
    assert not set(soil.data.cohort[fold.train]) & set(soil.data.cohort[fold.test])
    with pytest.raises(UserError, match="too little to train on"):
        LatestOut(pd.Series(2018, soil.data.features.index)).plan(soil.data)


def test_a_batch_of_zeros_inflates_the_auc_until_it_is_left_out(soil):
    names = "nothing", "those_assays", "those_rows", "both"
    declared, *others = (soil.facts[f"zeros_without_{name}_auc"] for name in names)
    assert declared > max(others) + 0.08 and "laboratory batch" in soil.answer


def test_the_splitters_serve_scikit_learn(frame):
    places, X, y = frame[["Latitude", "Longitude"]], frame[["Copper"]], frame["Listeria"]
    blocks, cells = BlockKFold(places, 5), grid_cells(*places.to_numpy().T, 5)
    assert all(not set(cells[train]) & set(cells[test]) for train, test in blocks.split(X, y))
    splitters = {blocks: 5, Buffered(KFold(20), places, 10): 20, LatestOut(frame["Date"]): 1}
    for cv, count in splitters.items():
        assert len(cross_val_score(LogisticRegression(), X, y, cv=cv)) == count


def test_cells_of_a_few_metres_stay_apart():
    longitude = -122.12005 + np.arange(10) / 10_000
    assert len(set(grid_cells(np.full(10, 45.0), longitude, 0.0001))) == 10


@pytest.mark.parametrize(
    ("spatial", "message"),
    [
        ({"date": "State"}, "'State' needs a year, or a date"),
        ({"surface": "State"}, "'State' must hold numbers"),
        ({"region": "Stat"}, "did you mean 'State'"),
        ({"region": "Sample"}, "2 to 60 regions"),
        ({"replication": "catboost"}, "early_stopping"),
    ],
)
def test_bad_settings_are_named(frame, tmp_path, spatial, message):
    with pytest.raises(UserError, match=message):
        run_cells("11_spatial_validation", frame, tmp_path, STUDY, spatial=spatial)


def test_positivity_and_f1_match_direct_counts(soil):
    result = soil.declared
    assert len(result.rows) == len(soil.data)  # A repeat would sit beside itself in a variogram.
    riskiest = np.argsort(-result.score)[:32]
    assert operating.positivity(result, [0.1])[0].value == result.outcome[riskiest].mean()
    best = max(f1_score(result.outcome, result.score >= cut) for cut in result.score)
    assert operating.f1_in_hindsight(result) == pytest.approx(best)
    assert soil.curves.loc[0.4, "F1"] == pytest.approx(
        f1_score(result.outcome, result.score >= 0.4)
    )
    tied = replace(result, probability=np.full_like(result.probability, 0.5))
    assert operating.positivity(tied, [0.1])[0].value == pytest.approx(result.outcome.mean())

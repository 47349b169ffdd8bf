from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import haversine_distances

from crosscohort.chapters.spatial_validation import operating
from crosscohort.chapters.spatial_validation.analysis import Survey
from crosscohort.datasets import listeria
from crosscohort.errors import UserError
from crosscohort.parameters import Parameters
from crosscohort.study import Study
from crosscohort.tables.grid import grid_cells


@pytest.fixture
def survey(tmp_path):
    """Half of the negative samples were assayed in a batch that reads zero for copper."""
    frame = listeria.simulate(listeria.Options()).frame
    frame["Copper"] = ((frame["Listeria"] == "present") | (frame.index % 2 == 0)).astype(float)
    frame["Year"] = 2018
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "soil.csv", index=False)

    def make(predictors=("Moisture", "pH"), repeats=1, **spatial):
        study = {
            "name": "mine",
            "data": {"path": "soil.csv"},
            "outcome": "Listeria",
            "positive": "present",
            "predictors": list(predictors),
            "split": {"repeats": repeats},
            "grid": {"latitude": "Latitude", "longitude": "Longitude"},
            "model": {"name": "logistic", "params": {"C": 1}},
            "spatial": spatial,
        }
        run = {"study": study, "folder": tmp_path, "output": tmp_path, "jobs": 1}
        return Survey(Study(Parameters.parse(run)).task())

    return make


def test_a_buffer_keeps_its_distance_and_its_control_as_many_rows(survey):
    soil = survey(buffers_km=[200, 9000])
    _, (km, apart, control) = soil.buffers()
    distances = 6371 * haversine_distances(np.radians(soil.coordinates))
    for fold, other in zip(apart.plan.folds, control.plan.folds, strict=True):
        assert distances[np.ix_(fold.train, fold.test)].min() > km
        assert len(fold.train) == len(other.train) < len(soil.data) - len(fold.test)
    assert "9000 km would leave too little" in soil.notes[0]


def test_kriging_loses_its_edge_as_cells_grow(survey):
    soil = survey(degrees=[10, 90])
    near, (far,) = soil.random_split(), soil.grid_sweep().values()
    assert near.km < 10 < 100 < far.km
    assert near.kriging.headline.value > far.kriging.headline.value + 0.1
    assert "90° cells" in soil.notes[0]


def test_no_region_is_on_both_sides(survey):
    result = survey(region="State").by_region().model
    assert len(result.plan.folds) == 10
    for fold in result.plan.folds:
        assert not set(result.data.cohort[fold.train]) & set(result.data.cohort[fold.test])


def test_the_latest_rows_are_predicted_from_earlier_rows_of_other_cells(survey):
    soil = survey(date="Date")
    forward, usual = soil.latest()
    (fold,), dates = forward.plan.folds, soil.task.frame["Date"].astype(str).to_numpy()
    assert len(fold.test) == len(dates) / 5 and np.array_equal(forward.rows, usual.rows)
    assert dates[fold.train].max() < dates[fold.test].min()
    by_moisture = survey(date="Moisture").latest()[0]
    (fold,), cells = by_moisture.plan.folds, by_moisture.data.cohort
    assert not set(cells[fold.train]) & set(cells[fold.test])
    one_year = survey(date="Year")
    assert one_year.latest() is None and "A split by date" in one_year.notes[0]


def test_a_batch_of_zeros_inflates_the_auc_until_it_is_left_out(survey):
    soil = survey(["Moisture", "pH", "Copper"], suspect_zeros=["Copper"])
    refits, zero = soil.without_zeros(), np.flatnonzero(soil.zero_readings())
    declared, *others = (result.headline.value for result in refits.values())
    assert len(others) == 3 and declared > max(others) + 0.08
    for fold in refits["Those rows"].plan.folds:
        assert not np.isin(zero, np.r_[fold.train, fold.test]).any()


def test_repeats_do_not_put_a_sample_beside_itself_in_the_variogram(survey):
    soil = survey(repeats=2)
    assert len(soil.held_out().rows) == len(soil.data)


def test_cells_of_a_few_metres_stay_apart():
    longitude = -122.12005 + np.arange(10) / 10_000
    assert len(set(grid_cells(np.full(10, 45.0), longitude, 0.0001))) == 10


def test_bad_settings_are_named(survey):
    with pytest.raises(UserError, match="'State' needs a year, or a date"):
        survey(date="State").latest()
    with pytest.raises(UserError, match="'State' must hold numbers"):
        survey().column("State")
    with pytest.raises(UserError, match="did you mean 'State'"):
        survey(region="Stat").by_region()
    with pytest.raises(UserError, match="2 to 60 regions"):
        survey(region="Sample").by_region()
    with pytest.raises(UserError, match="early_stopping"):
        survey(replication="catboost").replication()


def test_positivity_and_hindsight_match_direct_counts(survey):
    result = survey().held_out()
    riskiest = np.argsort(-result.score)[:32]
    assert operating.positivity(result, [0.1])[0].value == result.outcome[riskiest].mean()
    best = max(f1_score(result.outcome, result.score >= cut) for cut in result.score)
    assert operating.f1_in_hindsight(result) == pytest.approx(best)
    tied = replace(result, probability=np.full_like(result.probability, 0.5))
    assert operating.positivity(tied, [0.1])[0].value == pytest.approx(result.outcome.mean())

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from crosscohort.errors import UserError
from crosscohort.stats.variogram import EARTH_RADIUS_KM, nearest_km, positions, variogram


def test_distance_is_near_the_great_circle_across_the_date_line():
    coordinates = np.array([[-17.7, 178.1], [-13.8, -171.8]])
    places = positions(coordinates)
    great_circle = EARTH_RADIUS_KM * haversine_distances(np.radians(coordinates))[0, 1]
    assert nearest_km(places[:1], places[1:])[0] == pytest.approx(great_circle, rel=0.005)


@pytest.mark.parametrize("place", [(-120, 40), (np.nan, 3), (40, 500_000)])
def test_swapped_missing_and_projected_coordinates_are_refused(place):
    with pytest.raises(UserError, match="latitude"):
        positions([place])


def test_variogram_recovers_a_planted_range_and_nugget():
    rng = np.random.default_rng(0)
    places = positions(rng.uniform((30, -110), (45, -90), size=(800, 2)))
    root = np.linalg.cholesky(np.exp(-3 * cdist(places, places) / 300))
    fields = root @ rng.normal(size=(800, 9)) + 0.7 * rng.normal(size=(800, 9))
    fits = [variogram(places, field) for field in fields.T]
    assert np.median([fit.range_km for fit in fits]) == pytest.approx(300, rel=0.25)
    assert np.median([fit.nugget for fit in fits]) == pytest.approx(0.49, abs=0.15)


def test_a_trend_does_not_level_off():
    coordinates = np.random.default_rng(0).uniform((30, -110), (45, -90), size=(200, 2))
    assert not variogram(positions(coordinates), coordinates[:, 0]).levels_off


def test_one_place_has_no_variogram():
    with pytest.raises(UserError, match="more places"):
        variogram(positions([(40, -100)] * 9), np.arange(9))

import numpy as np
import pandas as pd

from crosscohort.chapters.spatial_validation.maps import square_means


def test_no_dot_stands_for_fewer_than_five_people():
    places = np.random.default_rng(0).uniform(10, 40, (200, 2)).repeat(2, axis=0)
    coordinates, people = (
        pd.DataFrame(places, columns=["Latitude", "Longitude"]),
        np.arange(400) // 2,
    )
    squares = square_means(coordinates, pd.DataFrame({"person": people}), people)
    assert squares["Samples"].min() >= 10 and squares["Samples"].sum() > 380

import numpy as np
import pandas as pd
import pytest

from crosscohort.datasets import listeria
from crosscohort.tables.table import Context


@pytest.fixture
def survey(real_data):
    return listeria.read(listeria.Options(), Context(offline=True))


def test_rows_match_the_published_table(survey, real_data):
    published = pd.read_csv(real_data / "listeria/ListeriaSoil_clean.csv").to_numpy()
    values = survey.frame[listeria.PREDICTORS].to_numpy()
    measured = ~np.isnan(values)
    assert [rows for _, rows in survey.flow] == [1004, 622]
    assert survey.frame["Date"].min() == pd.Timestamp("2017-11-02")
    assert (~measured).sum() == 33 * 4
    np.testing.assert_array_equal(values[measured], published[:, :-1][measured])
    np.testing.assert_array_equal(survey.frame["Listeria"] == "present", published[:, -1] > 0)


def test_twin_has_the_columns_of_the_survey(survey):
    assert list(listeria.simulate(listeria.Options()).frame) == list(survey.frame)


def test_twin_is_seeded_and_neighbours_resemble_each_other():
    twin = listeria.simulate(listeria.Options()).frame
    pd.testing.assert_frame_equal(twin, listeria.simulate(listeria.Options()).frame)
    present = (twin["Listeria"] == "present").to_numpy()
    assert (present[::2] == present[1::2]).mean() > 0.6

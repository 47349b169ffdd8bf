import numpy as np
import pandas as pd
import pytest

from crosscohort.engine.splitters import leave_one_cohort_out
from crosscohort.errors import UserError
from crosscohort.tables.copies import identical_rows, join_copies
from crosscohort.tables.dataset import Dataset


def dataset(values):
    rows = np.arange(len(values))
    cohort = np.where(rows < len(rows) / 2, "A", "B").astype(object)
    return Dataset(pd.DataFrame(values).add_prefix("x"), rows % 2, ("no", "yes"), cohort, rows)


def test_a_copy_in_another_cohort_is_not_trained_on():
    values = np.random.default_rng(0).normal(size=(40, 40))
    values[30], values[31] = values[0], values[1]
    values[31, 1] += 1
    data = join_copies(dataset(values))
    assert identical_rows(data).index.tolist() == [0, 30]
    assert set(range(20, 40)) - set(leave_one_cohort_out(data)[0].train) == {30}
    assert "2 rows are copies" in data.notes[0]


def test_rows_that_match_by_chance_stay_different_people():
    data = dataset(np.random.default_rng(0).integers(0, 3, (200, 4)).astype(float))
    assert len(identical_rows(data)) > 100
    assert not join_copies(data).subjects_repeat


def test_cohorts_that_copy_each_other_are_refused():
    with pytest.raises(UserError, match="copy in another cohort"):
        join_copies(dataset(np.tile(np.random.default_rng(0).normal(size=(20, 5)), (2, 1))))

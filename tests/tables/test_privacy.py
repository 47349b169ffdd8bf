import numpy as np
import pandas as pd
import pytest

from crosscohort.tables.privacy import (
    RARE,
    common_levels,
    merge_rare_levels,
    shareable_columns,
    shareable_quantiles,
    shareable_range,
)


def test_people_are_counted_and_not_rows():
    column = pd.Series(["a"] * 5 + ["one person's note"] * 20 + [None])
    people = [*range(5), *[5] * 20, 6]
    assert common_levels(column) == ["one person's note", "a"]
    assert common_levels(column, people) == ["a"]


def test_the_merged_level_has_five_people_too():
    few = merge_rare_levels(pd.Series(["a"] * 5 + ["b", "c", "c", None]))
    assert few.cat.categories.tolist() == ["a"]
    assert few.isna().sum() == 4
    enough = merge_rare_levels(pd.Series(["a"] * 5 + list("bccde") + [None]))
    assert enough.value_counts().to_dict() == {"a": 5, RARE: 5}


def test_shareable_columns_leave_numbers_alone():
    frame = pd.DataFrame({"age": np.arange(10.0), "note": list("abcdefghij")})
    shared = shareable_columns(frame)
    assert shared["age"].equals(frame["age"])
    assert set(shared["note"]) == {RARE}
    assert frame["note"].nunique() == 10


@pytest.mark.parametrize("seed", range(5))
def test_quantiles_are_nobodys_own_value(seed):
    values = np.random.default_rng(seed).lognormal(size=201)
    shared = shareable_quantiles(values, [0, 0.25, 0.5, 0.75, 1])
    assert not np.isin(shared, values).any()
    assert shared[1:4] == pytest.approx(np.quantile(values, [0.25, 0.5, 0.75]), rel=0.05)
    assert values.min() < shared[0] and shared[-1] < values.max()


def test_a_range_keeps_what_many_people_hold():
    assert shareable_range([0] * 6 + [1] * 6 + [np.nan]) == (0, 1)
    assert shareable_range([0] * 6 + [1000] * 6, [*range(6), *[6] * 6]) == (0, 200)
    assert np.isnan(shareable_range([1, 2, 3, 4, np.nan])).all()

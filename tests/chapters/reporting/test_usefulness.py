from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.reporting.usefulness import DecisionCurve, subgroups, worst_calibrated
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from tests.samples import dataset


@pytest.fixture(scope="module")
def result():
    data = dataset()
    return Engine(jobs=1).cross_validate(data, Recipe(name="majority"), make_plan(data, Split(), 0))


def scoring(result, score):
    return replace(result, probability=np.column_stack([1 - score, score]))


def test_numeric_subgroups_are_named_by_their_true_cuts_and_kept_in_order(result):
    years = pd.Series(2002.0 + np.arange(len(result.data)) % 13).mask(lambda y: y.index == 7)
    table = subgroups(result, years.to_frame("year"))
    assert [*zip(table["Subgroup"], table["Rows"], strict=True)] == [
        ("year: up to 2006", (years <= 2006).sum()),
        ("year: over 2006, up to 2010", years.between(2007, 2010).sum()),
        ("year: over 2010", (years > 2010).sum()),
        ("year: missing", 1),
    ]


def test_the_subgroup_with_shifted_probabilities_is_named(result):
    site = np.array(["a", "b", "c"])[np.arange(len(result.data)) % 3]
    shifted = scoring(result, np.where(site[result.rows] == "b", 0.99, result.score))
    table = subgroups(shifted, pd.DataFrame({"site": site}))
    assert "“site: b”: its probabilities average 99%" in worst_calibrated(table, "case")


def test_cuts_are_round_and_missing_values_are_never_the_worst_subgroup(result):
    age = pd.Series(np.random.default_rng(0).uniform(20, 80, len(result.data)))
    age[::3] = np.nan
    shifted = scoring(result, np.where(age.isna()[result.rows], 0.99, result.score))
    table = subgroups(shifted, age.to_frame("age_years"))
    cut = int(table["Subgroup"][0].removeprefix("age years: up to "))
    assert table["Rows"][0] == (age <= cut).sum()
    assert "missing" not in worst_calibrated(table, "case")


def test_a_model_helps_only_at_thresholds_between_its_two_probabilities(result):
    share = result.outcome.mean()
    sharp = scoring(result, np.where(result.outcome == 1, 0.705, 0.205))
    assert DecisionCurve([sharp], share).useful == pytest.approx((0.21, 0.70))
    assert DecisionCurve([scoring(result, np.full(len(result.rows), share))], share).useful is None

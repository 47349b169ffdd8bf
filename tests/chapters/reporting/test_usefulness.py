"""Decision curves and subgroups. The data are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.reporting.usefulness import (
    decision_finding,
    decision_rows,
    subgroup_labels,
    weakest_subgroups,
)
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate
from crosscohort.stats.measures import RATIO
from tests.samples import cohort_frame, dataset


@pytest.fixture(scope="module")
def result():
    frame = cohort_frame()
    data = dataset(frame[(frame.cohort != frame.cohort[0]) | (frame.label == "case")])
    return Engine(jobs=1).cross_validate(data, Recipe(name="majority"), make_plan(data, Split(), 0))


def test_a_decision_curve_rests_on_the_cohorts_behind_the_headline(result):
    scored = np.isin(result.cohort, list(result.scored))
    rows = decision_rows(result)
    assert len(rows) == scored.sum() < len(scored)
    assert rows["case"].sum() == pytest.approx(result.outcome[scored].mean())
    assert decision_rows(replace(result, ranks_only=True)).empty


def test_a_model_that_knows_only_its_training_prevalence_moves_to_the_stated_one(result):
    rows = decision_rows(result, 0.05)
    assert rows["case"].sum() == pytest.approx(0.05)
    assert rows["risk"].to_numpy() == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [
        (0.2, 0.7, "thresholds of 0.2 to 0.7"),
        (0.2, 1, "0.2 to 0.99 (the highest tried)"),
        (0, 0.3, "0.01 (the lowest tried) to 0.3"),
        (1, 1, "is no better than acting on everyone or on no one"),
    ],
)
def test_the_end_of_the_curve_is_not_called_a_limit(low, high, said):
    thresholds = np.arange(1, 100) / 100
    gain = 0.1 * ((thresholds >= low) & (thresholds <= high))
    curve = pd.DataFrame({"Model": gain, "Act on everyone": -1, "Act on no one": 0}, thresholds)
    assert decision_finding(curve, 0.3).endswith(said)


def test_the_worst_subgroup_may_be_the_unrecorded_and_the_unjudged_are_named():
    cells = {
        "AUC": [Estimate(0.7), Estimate(0.6), Estimate(0.8), None],
        RATIO: [Estimate(1.5), Estimate(1.0), Estimate(0.5), None],
    }
    table = pd.DataFrame(cells, ["drug: yes", "drug: no", "drug: not recorded", "site: ileum"])
    ranking, calibration, unjudged = weakest_subgroups(table, "AUC")
    assert "“drug: no”" in ranking and "“drug: not recorded”" in calibration
    assert "“site: ileum”" in unjudged


def test_no_row_is_lost_from_the_subgroups():
    plates = pd.Series([f"p{at % 20}" for at in range(205)] + [None] * 7, dtype="category")
    counts = subgroup_labels(plates).value_counts()
    assert (counts["(other values)"], counts["not recorded"], counts.sum()) == (80, 7, 212)

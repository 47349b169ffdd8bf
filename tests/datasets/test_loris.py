import numpy as np
import pandas as pd
import pytest

from crosscohort import HeldOut, Study
from crosscohort.datasets import loris
from crosscohort.tables.table import Context

# R's survival 3.8.12 on the published score: rows, C-index and its standard error.
R_CONCORDANCE = {
    "MSK1": (453, 0.6965, 0.0158),
    "MSK2": (100, 0.6815, 0.0291),
    "Kato": (35, 0.6409, 0.0746),
    "Shim": (190, 0.5928, 0.0314),
    "Vanguri": (150, 0.6305, 0.0264),
    "Ravi": (306, 0.6344, 0.0229),
    "Pradat": (57, 0.5836, 0.0413),
}


@pytest.fixture
def study(real_data, tmp_path):
    return Study.load("immunotherapy", offline=True, output=tmp_path)


def test_the_published_score_has_the_c_index_that_r_gives(study):
    task = study.task("survival")
    result = HeldOut.frozen(task.data, -task.frame["LORIS"], title="LORIS", ranks_only=True)
    for name, expected in R_CONCORDANCE.items():
        scored = result.scored[name]
        found = result.cohorts["n"][name], scored.value, np.sqrt(scored.variance)
        assert found == pytest.approx(expected, abs=5e-5)


def test_no_outcome_or_published_score_is_a_predictor_and_times_are_months(study):
    for task in study.tasks:
        assert sorted(task.data.features) == sorted(loris.PREDICTORS)
    assert study.task("response").data.counts()["responder"].sum() == 825
    assert study.task("survival").data.outcome["time"].max() < 100


def test_the_twin_has_the_columns_of_the_workbook(real_data):
    real = loris.read(loris.Options(), Context(offline=True))
    assert list(loris.simulate(loris.Options()).frame) == list(real.frame)


def test_the_twin_is_seeded_and_has_censoring():
    twin = loris.simulate(loris.Options()).frame
    pd.testing.assert_frame_equal(twin, loris.simulate(loris.Options()).frame)
    assert 0.4 < twin["OS_Event"].mean() < 0.9

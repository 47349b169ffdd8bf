from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn import metrics as oracle

from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate, auc, delong
from crosscohort.stats.bootstrap import bootstrap, resamples, weighted_auc
from crosscohort.stats.measures import of_calls
from crosscohort.stats.pooling import pool_aucs, pool_differences

REFERENCE = Path(__file__).parents[1] / "reference/pooling"
COHORTS = dict(list(pd.read_csv(REFERENCE / "predictions.csv").groupby("cohort")))


def area(rows, column="p_a"):
    return delong(rows.y.to_numpy(), rows[column].to_numpy())


@pytest.mark.parametrize("expected", [*pd.read_csv(REFERENCE / "per_cohort.csv").itertuples()])
def test_each_cohort_matches_proc_and_glm(expected):
    rows = COHORTS[expected.cohort]
    y, p, first, second = rows.y.to_numpy(), rows.p_a.to_numpy(), area(rows), area(rows, "p_b")
    z = (first.auc - second.auc) / np.linalg.norm(first.influence - second.influence)
    found = [first.auc, first.variance, second.auc, 2 * norm.sf(abs(z))]
    found += [*metrics.calibration_line(y, p), metrics.brier(y, np.c_[1 - p, p])]
    assert found == pytest.approx(expected[4:], abs=1e-6)


def test_pooling_matches_metafor():
    pooled = pool_aucs([area(rows) for rows in COHORTS.values()]).classical
    expected = pd.read_csv(REFERENCE / "pooled.csv").iloc[0]
    found = [*pooled.estimate, *pooled.new_cohort, pooled.tau2, pooled.standard_error]
    assert found == pytest.approx(expected.drop("i2").tolist(), abs=1e-5)
    assert pooled.i2 == pytest.approx(expected.i2, rel=1e-5)


def test_copies_of_a_subject_add_no_precision():
    rows = COHORTS["c1"]
    y, p = np.repeat(rows.y.to_numpy(), 4), np.repeat(rows.p_a.to_numpy(), 4)
    assert delong(y, p, np.arange(len(y)) // 4).variance == pytest.approx(area(rows).variance)
    assert delong(y, p).variance < area(rows).variance / 3


def test_a_perfect_small_cohort_neither_breaks_nor_rules_the_pool():
    perfect = delong(np.array([0, 0, 0, 1, 1]), np.arange(5.0))
    usual = [area(rows) for rows in COHORTS.values()]
    assert perfect.estimate().low < 0.6
    with_it, without = pool_aucs([*usual, perfect]), pool_aucs(usual)
    assert with_it.estimate.value == pytest.approx(without.estimate.value, abs=0.01)


def test_few_cohorts_give_no_classical_range_and_no_false_precision():
    twice = pool_aucs([area(COHORTS["c1"])] * 2)
    assert twice.classical.new_cohort is None
    assert twice.estimate.high - twice.estimate.low > 0.1
    assert np.isnan(pool_aucs([]).estimate.value)


def test_paired_difference_is_antisymmetric_and_zero_against_itself():
    first, second = ([area(rows, name) for rows in COHORTS.values()] for name in ("p_a", "p_b"))
    gain, loss = pool_differences(first, second), pool_differences(second, first)
    assert gain.low > 0
    assert gain == pytest.approx((-loss.value, -loss.high, -loss.low))
    assert pool_differences(first, first) == (0, 0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_measures_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=200)
    p = (0.3 * y + 0.7 * rng.random(200)).round(1)
    weights = next(resamples(np.arange(200) // 3, 1, seed))
    same = {"sample_weight": weights}
    assert weighted_auc(y, p)(weights) == pytest.approx(oracle.roc_auc_score(y, p, **same))
    precision = metrics.average_precision(*metrics.operating_points(y == 1, p)[1](weights))
    assert precision == pytest.approx(oracle.average_precision_score(y, p, **same))
    called = (p >= 0.5).astype(int)
    found = {name: one.statistic(weights) for name, one in of_calls(y, called, "ab").items()}
    assert found["F1"] == pytest.approx(oracle.f1_score(y, called, **same))
    assert found["NPV"] == pytest.approx(oracle.precision_score(y, called, pos_label=0, **same))
    three, scores = rng.integers(3, size=200), rng.dirichlet(np.ones(3), 200)
    assert auc(three, scores) == pytest.approx(
        oracle.roc_auc_score(three, scores, multi_class="ovr")
    )


def test_bootstrap_interval_agrees_with_delong():
    rows = COHORTS["c4"]
    found = bootstrap(weighted_auc(rows.y.to_numpy(), rows.p_a.to_numpy()), np.arange(len(rows)))
    assert found[0] == pytest.approx(area(rows).estimate(), abs=0.008)


def test_many_cohorts_with_few_cases_pool_without_bias():
    rng, y = np.random.default_rng(0), np.r_[np.ones(3, int), np.zeros(60, int)]
    truth, shift = 0.75, np.sqrt(2) * norm.ppf(0.75)
    runs = [
        pool_aucs([delong(y, shift * y + rng.normal(size=63)) for _ in range(20)]).estimate
        for _ in range(100)
    ]
    assert np.mean([run.value for run in runs]) == pytest.approx(truth, abs=0.012)
    assert sum(run.low < truth < run.high for run in runs) >= 91


def test_a_small_loss_keeps_its_sign():
    assert f"{Estimate(0.077, -0.00038, 0.154):+.3f}" == "+0.077 (-0.000 to +0.154)"
    assert f"{Estimate(-1e-17):+.3f}" == "+0.000"
    assert f"{Estimate(-0.00038):.2f}" == "0.00"

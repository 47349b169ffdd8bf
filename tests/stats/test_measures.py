import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import pearsonr
from sklearn import metrics as oracle
from statsmodels.stats.proportion import proportion_confint

from crosscohort.stats import measures
from crosscohort.stats.auc import Estimate
from crosscohort.stats.correlation import correlation, pool_correlations
from crosscohort.stats.resampled import pool, sample

CLASSES = ("control", "case")


def cohort(seed, size=300, level=0.0):
    rng = np.random.default_rng(seed)
    risk = expit(level + rng.normal(size=size))
    return (rng.random(size) < risk).astype(int), risk


def sampled(found, size, clusters=None):
    return sample(found, np.arange(size) if clusters is None else clusters, 0)


def test_values_match_scikit_learn():
    y, p = cohort(0)
    both, called = np.c_[1 - p, p], (p >= 0.4).astype(int)
    found = measures.of_calls(y, called, CLASSES) | measures.of_probabilities(y, both)
    found |= measures.of_precision(y, both) | measures.at_specificity(y == 1, p, 0.9)
    found = sampled(found, len(y))
    fallout, recall, _ = oracle.roc_curve(y, p)
    expected = {
        "Sensitivity": oracle.recall_score(y, called),
        "NPV": oracle.precision_score(y, called, pos_label=0),
        "F1": oracle.f1_score(y, called),
        "Brier score": oracle.brier_score_loss(y, p),
        "PR AUC": oracle.average_precision_score(y, p),
        "Sensitivity at 90% specificity": recall[fallout <= 0.1].max(),
        "Observed / expected": y.sum() / p.sum(),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)
    wilson = proportion_confint(called[y == 1].sum(), y.sum(), method="wilson")
    assert pool([found["Sensitivity"]]).estimate[1:] == pytest.approx(wilson, abs=0.01)
    line = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=0)
    slope = pool([found["Calibration slope"]]).estimate
    assert slope == pytest.approx((line.params[1], *line.conf_int()[1]), abs=0.04)


def test_sensitivity_at_a_specificity_that_the_sample_meets_exactly():
    y = np.r_[1, 0, 1, 1, np.zeros(9, int), 1]
    found = measures.at_specificity(y == 1, -np.arange(14.0), 0.9)
    assert found["Sensitivity at 90% specificity"].statistic(np.ones(14)) == pytest.approx(0.75)


def test_numbers_match_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=400)
    observed = 1 + 0.7 * predicted + rng.normal(size=400)
    found = sampled(measures.of_numbers(observed, predicted), 400)
    assert found["R²"].value == pytest.approx(oracle.r2_score(observed, predicted))
    assert found["RMSE"].value ** 2 == pytest.approx(oracle.mean_squared_error(observed, predicted))
    line = sm.OLS(observed, sm.add_constant(predicted)).fit()
    slope = pool([found["Calibration slope"]]).estimate
    assert slope == pytest.approx((line.params[1], *line.conf_int()[1]), abs=0.015)
    pearson = pearsonr(observed, predicted)
    expected = pearson.statistic, *pearson.confidence_interval()
    assert correlation(observed, predicted).estimate() == pytest.approx(expected, abs=0.005)


def test_a_difference_between_cohorts_is_no_correlation():
    rng = np.random.default_rng(0)
    cohorts = [correlation(*rng.normal(level, size=(2, 200))) for level in (0, 5, 10, 15)]
    pooled = pool_correlations(cohorts).estimate
    assert pooled.low < 0 < pooled.high < 0.2


def test_copies_of_a_person_add_no_precision():
    y, p = cohort(1, 100)
    rows = np.repeat(np.arange(100), 4)
    once = sampled(measures.of_probabilities(y, np.c_[1 - p, p]), 100)
    copied = sampled(measures.of_probabilities(y[rows], np.c_[1 - p, p][rows]), 400, rows)
    for name, measure in once.items():
        assert copied[name].variance == pytest.approx(measure.variance, rel=1e-6)
    assert correlation(y[rows], p[rows], rows).estimate() == pytest.approx(
        correlation(y, p).estimate()
    )


def test_clusters_of_independent_rows_cost_a_correlation_little_precision():
    observed, predicted = np.random.default_rng(0).normal(size=(2, 400))
    clustered = correlation(observed, predicted, np.arange(400) // 8).estimate()
    assert clustered == pytest.approx(correlation(observed, predicted).estimate(), abs=0.02)


def test_a_share_of_all_or_nothing_keeps_an_interval():
    y = np.r_[np.ones(6, int), np.zeros(20, int)]
    found = sampled(measures.of_calls(y, np.ones(26, int), CLASSES), 26)
    expected = proportion_confint(18, 18, method="wilson")
    assert pool([found["Sensitivity"]] * 3).estimate == pytest.approx((1, *expected))
    assert pool([found["Specificity"]]).estimate.high > 0.1
    assert np.isnan(pool([found["NPV"]]).estimate.value)


def test_pooled_calibration_covers_the_truth_whatever_the_prevalence():
    covered = []
    for seed in range(15):
        cohorts = [cohort([seed, at], 120, level) for at, level in enumerate([-2, -1, 0, 2])]
        found = [sampled(measures.of_probabilities(y, np.c_[1 - p, p]), 120) for y, p in cohorts]
        for name in ("Calibration slope", "Observed / expected"):
            _, low, high = pool([one[name] for one in found]).estimate
            covered.append(low < 1 < high)
    assert sum(covered) >= 27


def test_predictive_values_follow_bayes_rule_with_mercaldos_interval():
    shares = [(0.8, 200), (0.9, 400)]
    rates = [Estimate(p, *proportion_confint(p * n, n, method="wilson")) for p, n in shares]
    ppv, npv = measures.predictive_values(*rates, 0.05)
    assert (ppv.value, npv.value) == pytest.approx((0.04 / 0.135, 0.855 / 0.865))
    margin = 1.96 * np.sqrt(0.2 / (0.8 * 200) + 0.9 / (0.1 * 400))
    assert ppv[1:] == pytest.approx(expit(logit(ppv.value) + np.r_[-margin, margin]), abs=0.003)

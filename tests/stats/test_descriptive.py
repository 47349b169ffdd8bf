import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import survdiff
from statsmodels.stats.contingency_tables import StratifiedTable

from crosscohort.stats.descriptive import rank_tests, trend_tests, variance_share
from crosscohort.stats.survival import follow_up


@pytest.mark.parametrize("classes", [2, 3])
def test_one_stratum_gives_kruskal_wallis_with_ties_and_gaps(classes):
    rng = np.random.default_rng(0)
    groups = rng.integers(classes, size=90)
    values = (rng.normal(size=(90, 4)) + groups[:, None] / 3).round(1)
    values[rng.random(values.shape) < 0.2] = np.nan
    values[groups == 2, 0] = np.nan
    tests = rank_tests(values, groups, np.zeros(90))
    for column, (auc, p) in zip(values.T, tests[["auc", "p"]].to_numpy(), strict=True):
        known, labels = column[~np.isnan(column)], groups[~np.isnan(column)]
        assert p == pytest.approx(stats.kruskal(*(known[labels == g] for g in set(labels))).pvalue)
        assert classes > 2 or auc == pytest.approx(roc_auc_score(labels, known))


def test_equal_strata_of_a_binary_column_give_the_mantel_haenszel_test():
    rng = np.random.default_rng(1)
    strata = np.arange(200) // 50
    groups = rng.random(200) < 0.2 + strata / 5
    values = rng.random(200) < 0.2 + strata / 8 + groups / 5
    expected = StratifiedTable.from_data(0, 1, 2, np.c_[groups, values, strata]).test_null_odds()
    assert rank_tests(values[:, None] * 1.0, groups, strata).p[0] == pytest.approx(expected.pvalue)


def test_a_column_that_allows_no_comparison_has_no_p():
    groups = np.arange(20) % 2
    values = np.c_[np.ones(20), np.full(20, np.nan), np.where(groups, np.arange(20), np.nan)]
    assert rank_tests(values, groups, np.arange(20) // 10)[["p", "q"]].isna().all(axis=None)


def test_many_small_groups_explain_nothing_by_chance():
    noise = stats.zscore(np.random.default_rng(0).normal(size=(600, 30)))
    groups = np.arange(600) // 3
    assert variance_share(noise, groups) < 0.02
    shifted = stats.zscore(noise + stats.zscore(groups)[:, None])
    assert variance_share(shifted, groups) == pytest.approx(0.5, abs=0.02)


def test_the_trend_of_a_number_is_spearmans_correlation():
    rng = np.random.default_rng(0)
    outcome = rng.normal(size=200)
    values = np.c_[(outcome + rng.normal(size=200)).round(), np.ones(200)]
    found = trend_tests(values, outcome, np.zeros(200))
    assert found["correlation"][0] == pytest.approx(stats.spearmanr(values[:, 0], outcome)[0])
    assert found.loc[1].isna().all()


def test_the_trend_of_a_time_is_close_to_the_stratified_log_rank_test():
    rng = np.random.default_rng(0)
    site, treated = np.arange(900) % 3, rng.random(900) < 0.3 + 0.2 * (np.arange(900) % 3)
    time, lost = rng.exponential((1 + site) / (1 + 0.3 * treated)), rng.exponential(3, 900)
    outcome = follow_up(np.minimum(time, lost), time < lost)
    found = trend_tests(treated[:, None].astype(float), outcome, site)
    expected, _ = survdiff(outcome["time"], outcome["event"], treated, strata=site)
    assert found["correlation"][0] > 0
    assert stats.chi2.isf(found["p"][0], 1) == pytest.approx(expected, rel=0.1)

import numpy as np
import pytest
from scipy import stats

from crosscohort.stats.multiple_testing import benjamini_hochberg
from crosscohort.stats.two_groups import compare_groups


@pytest.mark.parametrize(("samples", "decimals"), [(12, 9), (12, 1), (90, 9), (90, 1)])
def test_matches_scipy_with_ties_and_gaps(samples, decimals):
    rng = np.random.default_rng(samples + decimals)
    values = rng.uniform(0.06, 1, (25, samples)).round(decimals)
    values[::2, :2] = np.nan
    values[1, :2] = 0.0, -0.0
    positive = rng.permutation(samples) < samples * 0.4
    table = compare_groups(values, positive, jobs=2)
    for row, ours in zip(values, table.itertuples(), strict=True):
        one, zero = (row[side & ~np.isnan(row)] for side in (positive, ~positive))
        assert (ours.u, ours.mann_whitney_p) == pytest.approx(tuple(stats.mannwhitneyu(one, zero)))
        assert ours.welch_p == pytest.approx(stats.ttest_ind(one, zero, equal_var=False).pvalue)
        assert ours.log2_fold_change == pytest.approx(np.log2(np.median(one) / np.median(zero)))


def test_neighbouring_floats_are_not_ties():
    values = 0.5 + np.spacing(0.5) * np.arange(20.0)[None]
    assert compare_groups(values, np.arange(20) >= 10)["u"][0] == 100


def test_constant_and_absent_groups():
    values = np.array([[0.5] * 4, [np.nan, np.nan, 0.1, 0.2], [np.nan] * 4])
    table = compare_groups(values, np.array([False, False, True, True]))
    np.testing.assert_equal(table["mann_whitney_p"].to_numpy(), [1, np.nan, np.nan])


def test_missing_p_values_are_not_tests():
    # R: p.adjust(c(0.01, NA, 0.04, 0.03), "BH")
    q = benjamini_hochberg([0.01, np.nan, 0.04, 0.03])
    np.testing.assert_allclose(q, [0.03, np.nan, 0.04, 0.04])


@pytest.mark.parametrize("spread", [1e-5, 1e-12])
def test_values_too_close_for_the_coarse_sort_are_still_ranked_exactly(spread):
    rng = np.random.default_rng(0)
    values, positive = 0.5 + spread * rng.random((5, 400)), np.arange(400) % 3 == 0
    expected = stats.mannwhitneyu(values[:, positive], values[:, ~positive], axis=1)
    assert compare_groups(values, positive)["u"].tolist() == expected.statistic.tolist()

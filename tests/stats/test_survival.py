from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from crosscohort.stats import cox, measures
from crosscohort.stats.survival import at_horizon, concordance, follow_up, kaplan_meier

REFERENCE = Path(__file__).parents[1] / "reference/survival"
ROWS = pd.read_csv(REFERENCE / "follow_up.csv")
R = pd.read_csv(REFERENCE / "expected.csv", index_col="name")["value"]
Y, A, B = follow_up(ROWS.time, ROWS.event), ROWS.a.to_numpy(), ROWS.b.to_numpy()


def test_harrells_c_matches_r_with_ties_and_clusters():
    plain, clustered = concordance(Y, A), concordance(Y, A, ROWS.person.to_numpy())
    difference = plain.influence - concordance(Y, B).influence
    found = [plain.auc, plain.variance, clustered.variance, difference @ difference]
    names = ["c", "c_variance", "c_clustered_variance", "c_difference_variance"]
    assert found == pytest.approx(R[names].tolist(), rel=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_harrells_c_equals_a_count_of_pairs(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 70)
    time, event = rng.integers(8, size=size), rng.random(size) < 0.6
    risk = rng.integers(1 + 3 * seed, size=size)
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    wins = (np.sign(risk[:, None] - risk) + 1) / 2
    found = concordance(follow_up(time, event), risk)
    assert found.auc == pytest.approx(wins[first].mean()) if first.any() else found is None


def test_times_that_differ_by_rounding_are_tied():
    assert concordance(follow_up([0.1 + 0.2, 0.3], [1, 1]), np.array([1, 2])) is None


def test_no_events_give_no_c_index():
    assert concordance(follow_up([1, 2, 3], [0, 0, 0]), np.arange(3)) is None


def test_penalised_cox_matches_r_with_weights_and_strata():
    settings = {"strata": ROWS.cohort.to_numpy(), "weights": ROWS.weight.to_numpy(), "alpha": 20}
    found = cox.fit_cox(np.c_[A, B], Y, **settings)
    assert found == pytest.approx(R[["ridge_a", "ridge_b"]].tolist(), abs=1e-6)


def test_cox_and_its_residuals_match_statsmodels():
    peer = PHReg(ROWS.time, ROWS[["a", "b"]], ROWS.event).fit()
    assert cox.fit_cox(np.c_[A, B], Y) == pytest.approx(peer.params, abs=1e-6)
    assert cox.martingale_residuals(Y).sum() == pytest.approx(0, abs=1e-9)


def test_slope_baseline_and_brier_score_match_r():
    (slope,) = cox.fit_cox(A[:, None], Y)
    scores, information = cox.slope_scores(Y, A, slope)
    baseline = cox.baseline_hazard(Y, slope * A, 6)
    at_six = measures.of_risks(Y, -np.expm1(-baseline * np.exp(slope * A)), 6)
    found = {
        "slope": slope,
        "slope_variance": 1 / information,
        "slope_robust_variance": scores @ scores / information**2,
        "baseline_at_6": baseline,
        "surviving_at_6": kaplan_meier(Y, 6),
        "brier_at_6": at_six["Brier score"].statistic(np.ones(len(Y))),
    }
    assert found == pytest.approx(R[list(found)].to_dict(), abs=1e-6)
    assert at_six["Calibration slope"].statistic(np.ones(len(Y))) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("horizon", [0.5, 6, 17.5, ROWS.time.max()])
def test_weighted_events_at_a_horizon_equal_kaplan_meier(horizon):
    happened, weights = at_horizon(Y, horizon)
    assert weights.mean() == pytest.approx(1)
    assert np.mean(weights * happened) == pytest.approx(1 - kaplan_meier(Y, horizon))


def test_nothing_is_known_beyond_follow_up_unless_all_have_had_the_event():
    assert np.isnan(at_horizon(follow_up([1, 2], [1, 0]), 3)[1]).all()
    assert at_horizon(follow_up([1, 2], [0, 1]), 3)[1].tolist() == [0, 2]

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from xgboost import XGBRegressor

from crosscohort.models.survival import Cox, log_hazard, target
from crosscohort.stats.survival import concordance, follow_up


def simulated(seed, size=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 3))
    lifetime, lost = rng.exponential(np.exp(-X[:, 0])), rng.exponential(2, size)
    return X, follow_up(np.minimum(lifetime, lost).round(1), lifetime <= lost)


@pytest.mark.parametrize(
    "estimator",
    [
        Cox(),
        XGBRegressor(objective="survival:cox", n_estimators=30, max_depth=2, n_jobs=1),
        ExtraTreesRegressor(30, min_samples_leaf=10, random_state=0),
    ],
)
def test_each_kind_of_estimator_comes_near_the_true_ranking(estimator):
    (X, y), (new_X, new_y) = simulated(0), simulated(1)
    estimator.fit(X, target(estimator, y))
    best = concordance(new_y, new_X[:, 0]).auc
    assert concordance(new_y, log_hazard(estimator, new_X)).auc > best - 0.04


def test_cox_does_not_learn_what_only_tells_cohorts_apart():
    X, y = simulated(0)
    cohorts = np.arange(len(y)) % 2
    y["time"] *= 1 + 9 * cohorts
    X[:, 1] = cohorts
    assert Cox().fit(X, y).coef_[1] < -1
    assert Cox().fit(X, y, cohorts=cohorts).coef_[1] == pytest.approx(0, abs=1e-6)

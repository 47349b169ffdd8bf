import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator
from crosscohort.models.fusion.late import LateFusion, subsets


def test_stacking_beats_each_block_and_gives_noise_little_weight(planted):
    X, y, blocks = planted(400)
    new, truth, _ = planted(2000, seed=1)
    model = LateFusion(blocks, n_estimators=30).fit(X, y)
    details = model.details(new)
    areas = [roc_auc_score(truth, scores) for scores in details["subsets"][:, :, 1].T]
    assert areas[-1] > max(areas[:3]) + 0.04
    # A stacker trained on in-sample predictions would trust the overfitted noise as well.
    a, b, noise = model.stackers_[-1].slope_
    assert noise < min(a, b) / 3
    probability = model.predict_proba(new)[:, 1]
    np.testing.assert_array_equal(details["subsets"][:, -1, 1], probability)
    assert np.ptp(logit(probability) - details["shap"].sum(axis=1)) < 1e-9


def test_a_subset_equals_a_fit_on_those_blocks_alone(planted):
    X, y, blocks = planted(80)
    whole = LateFusion(blocks, n_estimators=5).fit(X, y).details(X)["subsets"]
    two = X[blocks["a"] + blocks["c"]]
    alone = LateFusion({name: blocks[name] for name in "ac"}, n_estimators=5).fit(two, y)
    np.testing.assert_allclose(whole[:, subsets(3).index((0, 2))], alone.predict_proba(two))


def test_the_stacker_is_logistic_regression():
    rng = np.random.default_rng(0)
    y = (rng.random(5000) < 0.2).astype(int)
    odds = rng.normal(size=(5000, 2)) + np.outer(y, [1.2, 0.5])
    ours = Calibrator().fit(scores := np.stack([0 * odds, odds], axis=1), y)
    theirs = LogisticRegression(C=1e9).fit(odds, y)
    np.testing.assert_allclose(ours.predict_proba(scores), theirs.predict_proba(odds), atol=0.01)


def test_class_weights_do_not_inflate_probabilities(planted):
    X, y, blocks = planted(500, prevalence=0.2)
    model = LateFusion(blocks, n_estimators=25, min_samples_leaf=10).fit(X, y, np.where(y, 4, 1))
    new, _, _ = planted(2000, seed=1, prevalence=0.2)
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.2, abs=0.05)


def test_grouped_splits_stop_a_block_that_recognises_people_from_winning(planted):
    X, y, blocks = planted(60)
    X, y, person = X.loc[X.index.repeat(4)], y.repeat(4), np.arange(60).repeat(4)
    splits = [(np.flatnonzero(person % 3 != k), np.flatnonzero(person % 3 == k)) for k in range(3)]
    model = LateFusion(blocks, n_estimators=15)
    assert model.fit(X, y).stackers_[2].slope_ > 2
    assert model.fit(X, y, splits=splits).stackers_[2].slope_ < 0.5


def test_leaf_size_is_tuned_and_a_missing_block_abstains(planted):
    X, y, blocks = planted(120)
    X.loc[:20, blocks["b"]] = np.nan
    model = LateFusion(blocks, n_estimators=8, min_samples_leaf=[500, 3]).fit(X, y)
    assert model.forests_["a"].min_samples_leaf == 3
    absent = model.predict_proba(X.drop(columns=blocks["b"]))
    np.testing.assert_allclose(absent[:21], model.predict_proba(X)[:21])
    assert not np.allclose(absent[21:], model.predict_proba(X)[21:])
    X.loc[y == 1, blocks["b"]] = np.nan
    with pytest.raises(UserError, match="'b' is empty for a whole class"):
        model.fit(X, y)


def test_many_blocks_are_tried_alone_and_left_out():
    assert len(subsets(8)) == 255
    assert len(subsets(12)) == 25
    assert subsets(12)[-1] == tuple(range(12))

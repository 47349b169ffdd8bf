import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from crosscohort.errors import UserError
from crosscohort.models.fusion.cca import RegularisedCCA


@pytest.mark.parametrize(("method", "ridge"), [("ridge", (0.5, 0.1)), ("shrinkage", None)])
def test_matches_frozen_mixomics(frozen, assert_same_up_to_sign, method, ridge):
    inputs, expected = frozen("inputs"), frozen(f"rcc_{method}", index_col=0)
    model = RegularisedCCA(ridge=ridge).fit(inputs.filter(regex="^a"), inputs.filter(regex="^b"))
    np.testing.assert_allclose(model.correlations_, expected.iloc[0], atol=1e-8, rtol=0)
    assert_same_up_to_sign(np.vstack(model.loadings_), expected.iloc[1:])


@pytest.mark.parametrize(("method", "ridge"), [("ridge", (0.064, 0.008)), ("shrinkage", None)])
def test_matches_mixomics_on_nutrimouse(real_data, assert_same_up_to_sign, method, ridge):
    def read(name):
        return pd.read_csv(real_data / "reference" / "mixomics" / f"{name}.csv", index_col=0)

    blocks = read("inputs/nutrimouse_lipid"), read("inputs/nutrimouse_gene")
    model = RegularisedCCA(3, ridge=ridge).fit(*blocks)
    correlations = read(f"rcc_{method}/canonical_correlations")["cor"][:3]
    np.testing.assert_allclose(model.correlations_, correlations, atol=1e-8, rtol=0)
    np.testing.assert_allclose(model.regularisation_, read(f"rcc_{method}/lambda")["lambda"], 1e-8)
    assert_same_up_to_sign(np.vstack(model.loadings_), read(f"rcc_{method}/loadings").iloc[:, 1:])
    variates = np.vstack(model.transform(*blocks))
    assert_same_up_to_sign(variates, read(f"rcc_{method}/variates").iloc[:, 1:])


def test_wide_noise_correlates_only_in_the_training_rows():
    X, Y = np.random.default_rng(0).normal(size=(2, 440, 100))
    model = RegularisedCCA().fit(X[:40], Y[:40])
    assert model.score(X[:40], Y[:40]) > 0.9
    assert abs(model.score(X[40:], Y[40:])) < 0.15
    with pytest.raises(UserError, match="ridge above zero"):
        RegularisedCCA(ridge=(0, 0)).fit(X[:40], Y[:40])


def test_the_ridge_can_be_tuned_and_a_constant_column_gets_no_weight():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(2, 90, 40)) + rng.normal(size=(90, 1))
    X[:, 0] = 7
    search = GridSearchCV(RegularisedCCA(), {"ridge": [(1e-4, 1e-4), (10, 10)]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"ridge": (10, 10)}
    assert not search.best_estimator_.loadings_[0][0].any()

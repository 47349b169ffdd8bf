import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from sklearn.metrics import roc_auc_score

from crosscohort.errors import UserError
from crosscohort.models.kriging import Kriging
from crosscohort.stats.variogram import positions


@pytest.fixture
def patches():
    rng = np.random.default_rng(0)
    coordinates = rng.uniform((30, -110), (45, -80), size=(300, 2))
    return coordinates, np.sin(coordinates / 3).sum(axis=1) + rng.normal(scale=0.5, size=300)


def test_with_all_neighbours_it_is_a_gaussian_process(patches):
    coordinates, risk = patches
    train, test, present = coordinates[:120], coordinates[120:150], risk[:120] > 0
    model = Kriging(neighbours=500).fit(train, present)
    nugget, sill, range_km = model.variograms_[0]
    kernel = ConstantKernel(sill) * Matern(range_km / 3, nu=0.5)
    process = GaussianProcessRegressor(kernel, alpha=nugget, optimizer=None)
    process.fit(positions(train), present - present.mean())
    expected = present.mean() + process.predict(positions(test))
    np.testing.assert_allclose(model.predict_proba(test)[:, 1], expected.clip(0, 1), atol=2e-3)


def test_it_maps_three_classes_and_tolerates_repeated_places(patches):
    coordinates, risk = patches
    labels = np.array(["low", "middle", "peak"])[np.digitize(risk, [-0.5, 0.5])]
    model = Kriging().fit(coordinates[:200].repeat(2, axis=0), labels[:200].repeat(2))
    probabilities = model.predict_proba(coordinates[200:])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert roc_auc_score(labels[200:] == "peak", probabilities[:, 2]) > 0.8


def test_other_columns_are_refused(patches):
    coordinates, risk = patches
    with pytest.raises(UserError, match="not 3 columns"):
        Kriging().fit(np.column_stack([coordinates, risk]), risk > 0)

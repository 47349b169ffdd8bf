"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils import estimator_checks

from crosscohort.engine.nested import Predictor
from crosscohort.models.batch import CohortCorrection
from crosscohort.models.blend import BlendClassifier, BlendRegressor, BlendSurvival
from crosscohort.models.calibration import Calibrator
from crosscohort.models.clusters import ClusterProfiles, TetramerProfiles
from crosscohort.models.kriging import Kriging
from crosscohort.models.learner import Learner, Runtime
from crosscohort.models.linear import Quadratic, SparseLogistic
from crosscohort.models.recipe import Recipe

# The checks that fit a plain matrix cannot run on these.
OTHER_INPUT = {
    "times and events": BlendSurvival(),
    "a latitude and a longitude": Kriging(),
    "a matrix and each row's cohort": CohortCorrection(),
    "a score for each class": Calibrator(),
    "reads, to count": TetramerProfiles(),
    "reads, to cluster": ClusterProfiles(),
    "a dataset": Learner(Recipe(), Runtime()),
    "a dataset, to split": Predictor(Recipe(), Runtime()),
}


def expected_failures(estimator):
    if isinstance(estimator, SparseLogistic):
        return {"check_sample_weight_equivalence_on_dense_data": "liblinear stops at a tolerance"}
    if isinstance(estimator, BlendClassifier | BlendRegressor):
        return {"check_sample_weight_equivalence_on_dense_data": "a repeated row is another person"}
    return {}


@estimator_checks.parametrize_with_checks(
    [SparseLogistic(C=1.0), Quadratic(), BlendClassifier(), BlendRegressor()],
    expected_failed_checks=expected_failures,
)
def test_an_estimator_of_a_matrix_passes_every_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", OTHER_INPUT.values(), ids=OTHER_INPUT)
def test_any_other_passes_those_that_need_no_matrix(estimator):
    for check in (
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_mixin_order,
    ):
        check(type(estimator).__name__, estimator)

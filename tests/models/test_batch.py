import numpy as np
import pytest

from crosscohort.errors import UserError
from crosscohort.models.batch import CohortCorrection

ROW, COLUMN = np.indices((12, 6))
COHORTS = np.repeat([0, 1, 2], [3, 4, 5])
X = np.sin(ROW**2 + 3 * COLUMN * (ROW + 1)) * (1 + COHORTS[:, None])
X += COHORTS[:, None] * np.cos(COLUMN)
NEW = np.full(12, "new")


def test_combat_matches_neurocombat():
    rows_0_5_11 = [  # neuroCombat 0.2.12, with no covariates
        [0.2566, -0.31089, -1.08496, 0.61233, -1.20938, 1.79514],
        [0.91682, -1.40395, -3.01818, -1.59925, -0.23509, 1.99134],
        [3.52946, 0.80553, -2.38275, -0.89952, 0.99557, -0.55004],
    ]
    corrected = CohortCorrection().fit(X, COHORTS).transform(X, COHORTS)
    np.testing.assert_allclose(corrected[[0, 5, 11]], rows_0_5_11, atol=1e-4)


def test_centring_gives_every_cohort_the_common_mean():
    corrected = CohortCorrection("centre").fit(X, COHORTS).transform(X, COHORTS)
    for cohort in range(3):
        np.testing.assert_allclose(corrected[cohort == COHORTS].mean(axis=0), X.mean(axis=0))


@pytest.mark.parametrize("method", ["combat", "centre"])
def test_only_the_transductive_form_reads_a_new_cohort(method):
    plain = CohortCorrection(method).fit(X, COHORTS)
    np.testing.assert_array_equal(plain.transform(X + 5, NEW), X + 5)
    transductive = CohortCorrection(method, transductive=True).fit(X, COHORTS)
    assert abs(transductive.transform(X + 5, NEW).mean() - X.mean()) < 0.5


def test_absent_taxa_and_single_rows_stay_finite():
    sparse = np.c_[X, np.zeros(12), COHORTS == 1]
    cohorts = np.r_[9, COHORTS[1:]]
    corrected = CohortCorrection().fit(sparse, cohorts).transform(sparse, cohorts)
    assert np.isfinite(corrected).all()
    np.testing.assert_allclose(corrected[0], sparse[0], atol=1e-12)


def test_an_unknown_method_is_refused():
    with pytest.raises(UserError, match="did you mean 'centre'"):
        CohortCorrection("center").fit(X, COHORTS)

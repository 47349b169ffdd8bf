import numpy as np
import pytest

from crosscohort.stats.survey import weighted_prevalence

ROWS = np.arange(120)


# R 4, survey 4.1.1: svyciprop(method = "xlogit") with survey.lonely.psu = "adjust".
@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (ROWS % 3, (0.429763560501, 0.369154645955, 0.49255388433)),
        (np.where(ROWS >= 100, 0, ROWS % 3), (0.429763560501, 0.369044062924, 0.492672578516)),
    ],
)
def test_matches_r(cluster, expected):
    found = weighted_prevalence(ROWS**2 % 7 < 2, 1 + ROWS * 5 % 11, ROWS // 20, cluster)
    assert found == pytest.approx(expected, abs=1e-10)

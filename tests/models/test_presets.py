import numpy as np
import pytest

import crosscohort
from crosscohort.datasets.simulate import as_abundances
from tests.samples import ROLES, cohort_frame

TAXA = [f"Taxon {at}" for at in range(30)]


def test_the_microbiome_preset_ignores_units_and_depth_beside_covariates():
    frame, rng = cohort_frame(names=TAXA, cohorts=3), np.random.default_rng(0)
    frame[TAXA] = as_abundances(frame[TAXA].fillna(0))
    frame["age"] = rng.uniform(20, 80, len(frame))
    counts = frame.copy()
    counts[TAXA] = frame[TAXA].mul(2.0 ** rng.integers(10, 20, len(frame)), axis=0)
    as_fractions, as_counts = (
        crosscohort.evaluate(each, **ROLES, positive="case", model="microbiome", jobs=1)
        for each in (frame, counts)
    )
    assert as_fractions.headline.value > 0.7
    assert as_counts.held_out.score == pytest.approx(as_fractions.held_out.score)

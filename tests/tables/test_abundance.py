import numpy as np
import pandas as pd
import pytest

from crosscohort.tables.abundance import abundance_columns
from crosscohort.tables.taxa import fractions

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.poisson(RNG.lognormal(1, 2, (50, 60)))).add_prefix("Phage ")


@pytest.mark.parametrize("taxa", [COUNTS, fractions(COUNTS), 100 * fractions(COUNTS)])
def test_covariates_are_not_taxa(taxa):
    frame = taxa.assign(
        host_age=RNG.uniform(20, 80, 50), BMI=25.5, site="colon", z=RNG.normal(size=50)
    )
    assert abundance_columns(frame) == list(taxa)


def test_the_scale_gives_away_covariates_with_any_name():
    frame = fractions(COUNTS).assign(smoker=RNG.integers(0, 2, 50), albumin=RNG.uniform(30, 50, 50))
    assert abundance_columns(frame) == list(COUNTS)

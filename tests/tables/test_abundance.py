import numpy as np
import pandas as pd
import pytest

from crosscohort.models.preparation import Preparation
from crosscohort.tables.abundance import abundance_columns, taxon_columns
from crosscohort.tables.lineages import fractions

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.poisson(RNG.lognormal(1, 2, (50, 60))))
SCALES = {"counts": COUNTS, "fractions": fractions(COUNTS), "percent": 100 * fractions(COUNTS)}
NAMES = {
    "prefixed": [f"g__T{at}" for at in range(60)],
    "numbered": [f"Phage {at}" for at in range(60)],
    "plain": ["".join(RNG.choice(list("abcdefgh"), 9)) for _ in range(60)],
}
COVARIATES = {
    "host_age": RNG.uniform(20, 80, 50),
    "site": "colon",
    "z": RNG.normal(size=50),
    "smoker": RNG.integers(0, 2, 50),
    "albumin": RNG.uniform(30, 50, 50),
    "systolic": RNG.integers(100, 170, 50),
    "sequenced": COUNTS.sum(axis=1) + 100,
    "numOtus": 2488,
}


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize("scale", SCALES)
def test_covariates_are_not_taxa_whatever_they_are_called(scale, names):
    frame = SCALES[scale].set_axis(NAMES[names], axis=1).assign(**COVARIATES)
    assert taxon_columns(frame) == abundance_columns(frame) == NAMES[names]


def test_a_clinical_table_holds_no_abundances():
    labs = pd.DataFrame(RNG.lognormal(2, 0.4, (50, 30))).add_prefix("lab")
    flags = pd.DataFrame(RNG.integers(0, 2, (50, 30))).add_prefix("history")
    assert abundance_columns(labs) == abundance_columns(flags) == []


def test_a_constant_never_enters_a_total():
    few = pd.DataFrame(RNG.integers(200, 4000, (50, 4)), columns=list("abcd"))
    assert taxon_columns(few.assign(label=0.03, columns=4)) == list("abcd")


def test_covariates_change_no_fraction_and_are_named():
    taxa = COUNTS.set_axis(NAMES["prefixed"], axis=1)
    frame = taxa.assign(TotalReads=COUNTS.sum(axis=1), smoker=COVARIATES["smoker"])
    preparation = Preparation(relative=True, scale=False)
    np.testing.assert_allclose(preparation.fit_transform(frame)[:, :60], fractions(taxa), 1e-5)
    (note,) = preparation.notes
    assert note.startswith("60 columns were taken as taxa")
    assert note.endswith("'TotalReads', 'smoker'.")

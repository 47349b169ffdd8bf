from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosscohort.errors import UserError
from crosscohort.stats.design import design_matrix
from crosscohort.stats.moderated import fit_rows, moderate
from crosscohort.stats.multiple_testing import inflation

FROZEN = Path(__file__).with_name("limma")
LIMMA = ["logFC", "t", "P.Value", "adj.P.Val", "CI.L", "CI.R"]
PEOPLE = ["sexF", "age", "smoking_current", "smoking_ex", "smoking_occasional"]
CELLS = ["CD4", "CD8", "mono", "Bcells", "NK", "Eos"]


def logit(betas):
    return np.log2(betas / (1 - betas))


@pytest.mark.parametrize("case", ["complete", "gaps", "alike"])
def test_matches_frozen_limma(case):
    samples = pd.read_csv(FROZEN / "samples.csv", dtype={"batch": "category"})
    betas = pd.read_csv(FROZEN / f"{case}_betas.csv", index_col=0).to_numpy()
    design = design_matrix(samples[["age", "batch"]], samples["group"])
    expected = pd.read_csv(FROZEN / f"{case}_limma.csv", index_col=0)
    ours = moderate(fit_rows(logit(betas), design, jobs=2))
    np.testing.assert_allclose(ours, expected[ours.columns], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "covariates", "expected_inflation"),
    [
        ("gse42861_beta_unadjusted", [], 5.540007),
        ("gse42861_m_unadjusted", [], 5.526655),
        ("gse42861_m_covariates", PEOPLE, 5.316328),
        ("gse42861_m_covariates_cells", PEOPLE + CELLS, 1.221214),
        ("melon_beta_sex", [], 1.655591),
    ],
)
def test_matches_limma_on_public_data(real_data, name, covariates, expected_inflation):
    folder, source = real_data / "reference/limma", name.partition("_")[0]
    betas = pd.read_csv(next(folder.glob(f"inputs/{source}_beta*")), index_col=0).to_numpy()
    samples = pd.read_csv(folder / f"inputs/{source}_pheno.csv")
    design = design_matrix(samples[covariates], samples.iloc[:, 1])
    ours = moderate(fit_rows(logit(betas) if "_m_" in name else betas, design))
    expected = pd.read_csv(folder / f"{name}.csv")[LIMMA]
    np.testing.assert_allclose(ours, expected, rtol=1e-6, atol=1e-12)
    assert inflation(ours["p"]) == pytest.approx(expected_inflation, abs=1e-5)


def test_gaps_equal_a_fit_on_the_observed_samples():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(40), rng.normal(size=(40, 5)), np.arange(40) % 2])
    values = rng.normal(3, 1, (50, 40))
    values[rng.random(values.shape) < np.linspace(0, 0.6, 50)[:, None]] = np.nan
    for row, fit in zip(values, fit_rows(values, design).itertuples(), strict=True):
        seen = ~np.isnan(row)
        weights, (squares,), *_ = np.linalg.lstsq(design[seen], row[seen])
        assert (fit.effect, fit.variance) == pytest.approx(
            (weights[-1], squares / (seen.sum() - 7))
        )


def test_no_effect_where_gaps_confound_the_group_with_a_covariate():
    design = np.column_stack([np.ones(8), [0, 0, 0, 1, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1]])
    values = np.array([[1.0, 2, 3, np.nan, np.nan, 7, 8, 9]])
    assert np.isnan(fit_rows(values, design)["effect"][0])


def test_nothing_to_estimate():
    design = np.column_stack([np.ones(4), [0, 0, 1, 1]])
    with pytest.raises(UserError, match="usable readings"):
        moderate(fit_rows(np.full((3, 4), np.nan), design))

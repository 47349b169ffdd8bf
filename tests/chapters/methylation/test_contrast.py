import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.methylation.contrast import build_contrast
from crosscohort.chapters.methylation.scan import m_values
from crosscohort.errors import UserError

IDS = [f"{number:03d}" for number in range(40)]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet([5, 5, 5], 40).round(6)
    return pd.DataFrame(fractions, columns=["T", "B", "NK"]).assign(
        id=IDS,
        status=["case"] * 20 + ["control"] * 20,
        Sex=["M"] * 17 + ["F"] * 20 + ["M"] * 3,
        age=np.tile(np.linspace(20, 70, 20), 2),
        stage=np.arange(40.0),
        plate=["p1"] * 10 + ["p2"] * 10 + ["p3"] * 20,
        clinic="north",
    )


def contrast(table, *covariates, available=IDS, **options):
    models = {"model": covariates}
    return build_contrast(table, available, id="id", group="status", models=models, **options)


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (["age", "T", "B", "NK"], "'NK' is collinear with 'T', 'B'. Leave"),
        (["age", "plate"], "'status' is collinear with 'plate'"),
        (["clinic"], "'clinic' is constant"),
        (["status"], "both group and covariate"),
        (["id"], "'id' takes 39"),
    ],
)
def test_rank_deficiency_names_its_cause(table, covariates, message):
    with pytest.raises(UserError, match=f"rank-deficient.*{message}"):
        contrast(table, *covariates)


@pytest.mark.parametrize(
    ("available", "message"),
    [
        (["X" + name for name in IDS], "check.names"),
        ([f"cg00000{name}" for name in IDS], "transpose"),
        ([*IDS[1:], "0"], r"1 of 40.*'000'.*Unmatched.*'0'"),
        ([*IDS, "005"], "repeated.*'005'"),
    ],
)
def test_mismatched_ids_name_their_cause(table, available, message):
    with pytest.raises(UserError, match=message):
        contrast(table, available=available)


def test_control_is_the_reference_unless_told(table):
    assert contrast(table).levels == ("control", "case")
    assert contrast(table, positive="Control").levels == ("case", "control")


def test_every_sample_left_out_is_counted(table):
    table.loc[[0, 1], "age"] = np.nan
    table.loc[2, "status"] = None
    found = contrast(table.iloc[:-1], "age")
    assert found.samples == IDS[3:-1]
    assert [note.split(": ")[1][0] for note in found.notes] == ["1", "1", "2"]


def test_a_difference_in_sex_is_said(table):
    (warning,) = contrast(table).warnings()
    assert "Sex (15% against 85% F" in warning
    assert "does not adjust" in warning
    assert "does not adjust" not in contrast(table, "sex").warnings()[0]


def test_betas_at_the_bounds_stay_finite_and_in_order():
    m = m_values(np.array([[0, 0.0001, 0.2, 0.5, 1, np.nan]]))[0]
    assert (np.diff(m[:5]) > 0).all()
    assert m[2:5] == pytest.approx([-2, 0, np.log2(999)])
    assert np.isfinite(m[0]) and np.isnan(m[5])

import numpy as np
import pandas as pd
import pytest

from crosscohort.chapters.methylation.annotation import Arrays
from crosscohort.chapters.methylation.betas import BetaMatrix
from crosscohort.chapters.methylation.contrast import Groups
from crosscohort.chapters.methylation.scan import m_values, scan
from crosscohort.errors import UserError
from tests.methylation_files import random_betas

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
    return Groups(table, available, "id", "status", **options).contrast({"model": covariates})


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
        ([f"S{name}" for name in IDS], "'id' has '000'.*'S000'"),
        ([f"cg00000{name}" for name in IDS], "transpose"),
        ([*IDS[1:], "0"], r"1 of 40.*'000'.*Unmatched.*'0'"),
        ([*IDS, "005"], "repeat.*'005'"),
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


SLIDES = [(204_000_000_001 + row // 8, f"R0{row % 8 + 1}C01") for row in range(40)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "name",
    [
        "X{id}",
        "{id}_Grn.idat.gz",
        "{id}_beta",
        "{slide}_{position}",
        "X{slide}_{position}",
        "GSM7{id}_{slide}_{position}_Red.idat",
        "GSM7{id}",
        "GSM7{id}_blood",
        "{title}",
    ],
)
def test_each_row_finds_its_own_array_however_that_is_named(table, name, seed):
    table[["slide", "position"]] = SLIDES
    table = table.assign(accession="GSM7" + table["id"], title="blood " + table["id"])
    names = [name.format(**row) for row in table.to_dict("records")]
    found = contrast(table, available=list(np.random.default_rng(seed).permutation(names)))
    assert found.samples == names and "matched" in found.notes[0]


def test_names_that_differ_only_in_punctuation_are_never_guessed(table):
    table.loc[:1, "id"] = "a-1", "a_1"
    with pytest.raises(UserError, match="2 of 40.*'a-1'"):
        contrast(table, available=["a.1", "A.1", *IDS[2:]])


@pytest.fixture
def pairs(table):
    person = np.tile(np.arange(20), 2)
    return table.assign(person=person, Sex=np.where(person < 9, "F", "M")).sample(
        40, random_state=0
    )


def test_pairs_are_fitted_as_statsmodels_fits_a_term_for_each_person(pairs):
    from statsmodels.formula.api import ols

    betas = random_betas(IDS, probes=3)
    betas.iloc[1, 4] = np.nan
    paired = contrast(pairs[pairs["id"] != "000"], "Sex", "T", subject="person")
    fits = scan(Arrays(BetaMatrix(betas)), paired, two_groups=False, jobs=1).fits["model"]
    for probe, fit in fits.iterrows():
        beta = betas.loc[probe, pairs["id"]].to_numpy()
        data = pairs.assign(m=np.log2(beta / (1 - beta)), case=pairs["status"].eq("case") * 1)
        expected = ols("m ~ C(person) + T + case", data[data["id"] != "000"]).fit()
        ours = fit["effect"], fit["unscaled_sd"] * np.sqrt(fit["variance"]), fit["df"]
        assert ours == pytest.approx(
            (expected.params["case"], expected.bse["case"], expected.df_resid)
        )
    assert paired.describe() == "case (n = 19) against control (n = 19), within each person"
    assert "no pair: 1 " in paired.notes[1] and "already adjusts for 'Sex'" in paired.notes[2]


@pytest.mark.parametrize(
    ("person", "message"),
    [(np.arange(40) // 2, "several samples in one group"), (np.arange(40) % 38, "Only 4 of 40")],
)
def test_repeats_that_are_not_pairs_are_refused(table, person, message):
    with pytest.raises(UserError, match=message):
        contrast(table.assign(person=person), subject="person")

"""A model repeats its own conversion, takes another table's, and keeps the user's ids."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import crosscohort
from crosscohort.cli import app
from crosscohort.errors import UserError
from tests.samples import cohort_frame

ROLES = {"outcome": "label", "positive": "case", "cohort": "cohort", "model": "logistic", "jobs": 1}
STEPS = {
    "rename": {"Glu": "glucose"},
    "recode": {"sex": {1: "M", 2: "F"}, "flag": {1: 0, 2: 1}},
    "derive": {"glucose": "glucose * 18", "bmi": "mass / lookup(sex, {M: 3.2, F: 2.7})"},
}


@pytest.fixture(scope="module")
def raw():
    frame = cohort_frame(names=["Glu", "mass"], cohorts=3).drop(columns="subject")
    codes = np.random.default_rng(1).integers(1, 3, (2, len(frame)))
    ids = [f"{number:04}" for number in range(len(frame))]
    measured = {"Glu": frame.Glu / 4 + 5, "mass": frame.mass * 5 + 70}
    return frame.assign(**measured, sex=codes[0], flag=codes[1], sample=ids)


@pytest.fixture(scope="module")
def model_folder(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted") / "model"
    crosscohort.evaluate(raw, **ROLES, **STEPS, exclude=["mass", "sample"]).save(folder)
    return folder


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_model_repeats_its_conversion(raw, model_folder, tmp_path):
    by_hand = raw.rename(columns={"Glu": "glucose"}).assign(
        glucose=raw.Glu * 18,
        sex=raw.sex.map({1: "M", 2: "F"}),
        flag=raw.flag - 1,
        bmi=raw.mass / raw.sex.map({1: 3.2, 2: 2.7}),
    )
    plain = crosscohort.evaluate(by_hand, **ROLES, exclude=["mass", "sample"]).save(tmp_path / "m")
    expected = plain.score(by_hand).table.probability
    model = crosscohort.load_model(model_folder)
    assert [one.name for one in model.manifest.features] == ["sex", "glucose", "mass", "flag"]
    for table in (raw, raw.rename(columns={"Glu": "glucose"}), raw.head(1)):
        found = model.score(table).table.probability
        np.testing.assert_allclose(found, expected[: len(table)], atol=1e-6)
    with pytest.raises(UserError, match="'glucose' seems to have another unit"):
        model.score(raw.assign(Glu=raw.Glu * 18))


def test_another_laboratorys_table(raw, model_folder, tmp_path):
    model = crosscohort.load_model(model_folder)
    other = raw.assign(sex=raw.sex.map({1: "man", 2: "woman"}), mass=(raw.mass * 2.2).fillna(-99))
    other = other.rename(columns={"mass": "Weight (lb)"})
    other.to_csv(table := tmp_path / "t.csv", index=False)
    options = ["--rename", "Weight (lb)=mass", "--recode", "sex:man=1,woman=2"]
    options += ["--derive", "mass=mass/2.2", "--sentinel=-99", "--output", tmp_path / "p.csv"]
    command("predict", model_folder, table, *options)
    written = pd.read_csv(tmp_path / "p.csv", dtype={"sample": str})
    in_python = model.score(
        other,
        sentinels=[-99],
        recode={"sex": {"man": 1, "woman": 2}},
        derive={"mass": "`Weight (lb)` / 2.2"},
    )
    for found in (written, in_python.table):
        np.testing.assert_allclose(found.probability, model.score(raw).table.probability, atol=1e-6)
        assert found["sample"].tolist() == raw["sample"].tolist()


def test_a_word_among_numbers_is_recoded_as_in_training(raw, tmp_path):
    numbers = raw.assign(mass=raw.mass.fillna(70).round().mask(raw.index < 9, 50))
    words = numbers.assign(mass=numbers.mass.astype(object).mask(raw.index < 9, "too low"))
    steps = {"recode": {"mass": {"too low": 50}}}
    model = crosscohort.evaluate(words, **ROLES, **steps, id="sample").save(tmp_path / "a")
    plain = crosscohort.evaluate(numbers, **ROLES, id="sample").save(tmp_path / "b")
    scores = model.score(words.assign(mass=words.mass.mask(raw.index == 9, "<140")))
    expected = plain.score(numbers.assign(mass=numbers.mass.mask(raw.index == 9, 70)))
    np.testing.assert_allclose(scores.table.probability, expected.table.probability, atol=1e-6)
    assert "nseen" not in str(scores.notes)


def test_a_step_that_names_a_rare_value_is_not_shareable(raw, model_folder, tmp_path):
    rare = raw.assign(sex=raw.sex.mask(raw.index == 0, 3))
    result = crosscohort.evaluate(rare, **ROLES, recode={"sex": {3: 1}}, exclude=["sample"])
    assert "not shareable" in result.save(tmp_path / "m").notices[0]
    assert not crosscohort.load_model(model_folder).notices


def test_ids_are_carried_from_a_transposed_file_and_from_an_index(raw, model_folder, tmp_path):
    wide = raw.set_index("sample")[["Glu", "mass", "sex", "flag"]]
    wide.T.to_csv(table := tmp_path / "t.csv")
    command("predict", model_folder, table, "--transpose", "--output", tmp_path / "p.csv")
    scored = crosscohort.load_model(model_folder).score(wide).table
    for found in (pd.read_csv(tmp_path / "p.csv", dtype=str), scored):
        assert found.iloc[:, 1].tolist() == raw["sample"].tolist()


def test_evaluate_stacks_files_and_says_what_it_wrote(raw, tmp_path):
    for name, rows in raw.groupby("cohort"):
        rows.drop(columns="cohort").to_csv(tmp_path / f"{name}.csv", index=False)
    options = ["--outcome=label", "--positive=case", "--model=logistic", "--jobs=1", "--json"]
    options += ["--predictions", tmp_path / "p.tsv", "--save-model", tmp_path / "m"]
    done = command("evaluate", *sorted(tmp_path.glob("*.csv")), *options)
    written = pd.read_csv(tmp_path / "p.tsv", sep="\t", dtype={"sample": str})
    whole = crosscohort.evaluate(raw, **ROLES, id="sample").predictions
    pd.testing.assert_frame_equal(written, whole, check_dtype=False)
    assert "manifest.json" in done.stderr and "crosscohort predict" in done.stderr

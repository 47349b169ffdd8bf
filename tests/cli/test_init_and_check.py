from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from crosscohort.cli import app
from crosscohort.engine.nested import Predictor
from crosscohort.errors import UserError
from crosscohort.files import write_text
from crosscohort.study import Study

ROLES = ["--outcome", "sick: now", "--positive", "yes", "--cohort", "site", "--subject", "person"]


def command(*arguments):
    return " ".join(CliRunner().invoke(app, arguments, catch_exceptions=False).output.split())


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, rows = np.random.default_rng(0), np.arange(120)
    frame = pd.DataFrame(
        {
            "number": rows + 1,
            "person": [f"secret{row % 118}" for row in rows],
            "site": np.array(["NA", "007", "[red]", "D"])[rows // 30],
            "sick: now": np.where((rng.random(120) < 0.5) & (rows < 90), "yes", "no"),
            "crp": np.where(rows < 30, np.nan, rng.gamma(2, size=120)),
            "{{x}} # y": rng.normal(size=120),
            "sex": rng.choice(["f", "m"], 120),
        }
    )
    frame.to_csv("our data.csv", index=False)
    return frame


def test_init_writes_a_file_that_loads_from_another_folder(monkeypatch):
    said = command("init", "our data.csv", *ROLES, "--exclude", "{{x}} # y", "-o", "plans/my.yml")
    assert "Still to settle" not in said
    path = Path("plans/my.yml").resolve()
    assert "secret" not in path.read_text()
    monkeypatch.chdir("plans")
    data = Study.load(path).task().data
    assert data.classes == ("no", "yes")
    assert data.cohorts == ["007", "D", "NA", "[red]"]
    assert list(data.features) == ["crp", "sex"]


def test_init_guesses_nothing_and_overwrites_nothing():
    assert "Still to settle" in command("init", "our data.csv", "--outcome", "sick: now")
    spec = Study.load("our data.yml").spec
    assert (spec.positive, spec.cohort) == ([], None)
    with pytest.raises(UserError, match="exists already"):
        command("init", "our data.csv")


@pytest.mark.parametrize("wrong", [["--cohort", "sight"], [*ROLES[:2], "--positive", "ye"]])
def test_init_refuses_a_misspelt_name(wrong):
    with pytest.raises(UserError, match="did you mean"):
        command("init", "our data.csv", *wrong)
    assert not Path("our data.yml").exists()


def test_check_reports_and_fits_only_a_few_rows(monkeypatch):
    fit, sizes = Predictor.fit, []
    monkeypatch.setattr(
        Predictor,
        "fit",
        lambda self, data, **rest: sizes.append(len(data)) or fit(self, data, **rest),
    )
    command("init", "our data.csv", *ROLES, "-o", "my.yml")
    said = command("check", "my.yml")
    for statement in (
        "NA 30 30",
        "33.3% 1",
        "Numbers: 'crp', '{{x}} # y' - Categories: 'sex' - Not predictors: 'number',",
        "One class only: 'D'",
        "No two rows have the same predictors",
        "Subjects in several cohorts: 2",
        "Absent from a whole cohort, and imputed there: 'crp'",
        "[red] 90 30",
        "NA 88 30",
        "Rough run time",
    ):
        assert statement in said
    assert "secret" not in said and len(sizes) == 1 and sizes[0] <= 60


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": {"name": "random_forest", "params": {"max_depth": -1}}}, "max_depth"),
        ({"model": {"name": "knn", "early_stopping": 5}}, "early_stopping"),
        ({"model": {"name": "logistic", "columns": ["crpp"]}}, "did you mean 'crp'"),
        ({"tasks": {"main": {}, "b": {"auxiliary": True, "outcome": "ill"}}}, "'ill'"),
        ({"chapters": ["07"], "shap": {"task": "mian"}}, "did you mean 'main'"),
        ({"chapters": ["04"], "audit": {"model": "linear"}}, "cannot predict"),
        ({"name": "taken"}, "report.html was not written by a run"),
    ],
)
def test_check_refuses_what_a_run_would(keys, message):
    write_text(Path("runs/taken/report.html"), "Mine.")
    command("init", "our data.csv", *ROLES, "-o", "my.yml")
    study = yaml.safe_load(Path("my.yml").read_text())["study"] | {"model": "logistic"} | keys
    Path("my.yml").write_text(yaml.safe_dump({"study": study}))
    with pytest.raises(UserError, match=message):
        command("check", "my.yml")


def test_check_stops_at_a_leak(table):
    table.assign(stage=table["sick: now"].map({"yes": "II"})).to_csv("leak.csv", index=False)
    assert "'stage' all but equals" in command("init", "leak.csv", *ROLES)
    with pytest.raises(UserError, match="'stage' all but equals"):
        command("check", "leak.yml")


def test_init_takes_the_advice_of_its_own_errors(table):
    table.assign(crp=table["crp"].fillna(-999)).to_csv("coded.csv", index=False)
    assert "--sentinel -999" in command("init", "coded.csv", *ROLES, "-o", "first.yml")
    for name, option in {"a.yml": ["--sentinel", "-999"], "b.yml": ["--allow", "crp"]}.items():
        assert "Still to settle" not in command("init", "coded.csv", *ROLES, *option, "-o", name)
    assert Study.load("a.yml").task().data.features["crp"].isna().sum() == 30


def test_init_quotes_no_rare_value(table):
    table.assign(sex=["Zzyzx", *table["sex"][1:]]).to_csv("rare.csv", index=False)
    command("init", "rare.csv", *ROLES)
    assert "'sex': text: 'f', 'm' and rarer values" in Path("rare.yml").read_text()


def test_init_takes_the_stacked_tables_and_conversions_of_evaluate(table, monkeypatch):
    table[:45].to_csv("north.csv", index=False)
    table[45:90].to_csv("south.csv", index=False)
    options = ["--derive", "marker=crp*2", "--against", "marker", "--predictor", "sex"]
    command("init", "north.csv", "south.csv", *ROLES[:4], *options, "-o", "plans/my.yml")
    monkeypatch.chdir("plans")
    task = Study.load("my.yml").task()
    assert task.data.cohorts == ["north", "south"]
    assert (list(task.data.features), task.spec.against) == (["sex"], ["marker"])
    assert task.frame["marker"].tolist() == pytest.approx(list(2 * table.crp[:90]), nan_ok=True)

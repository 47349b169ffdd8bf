"""A run loses none of the user's files, and leaves no stale one of its own."""

import json
from pathlib import Path

import nbformat
import pytest
import yaml
from typer.testing import CliRunner

from crosscohort import resources, results
from crosscohort.book.execute import _stamp, is_current
from crosscohort.book.runner import run_studies
from crosscohort.cli import app
from crosscohort.files import read_json, write_text
from crosscohort.outputs import Outputs
from crosscohort.study import Study
from tests.samples import ROLES, cohort_frame

CHAPTER = "03_grouped_cv"
MINE = ["my/data/03-samples.csv", "my/tables/03-clean.R", "_build/html/mine.html"]


def write_study(path, **changes):
    spec = ROLES | {"name": "my", "data": {"path": path}, "positive": "case", "model": "logistic"}
    write_text(Path("my.yml"), yaml.safe_dump({"study": spec | {"chapters": ["03"]} | changes}))
    return Study.load("my.yml", output=Path(), offline=True, quick=True, jobs=1)


def run(study):
    return run_studies([study], lambda *_: None).get(study.name)


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def run_command():
    return command("run", "my.yml", "--output", ".", "--offline", "--quick", "--jobs", "1")


def table(seed):
    return cohort_frame(cohorts=3, subjects=30, seed=seed).to_csv(index=False)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_current_folder_is_safe_and_a_failed_run_leaves_nothing_stale():
    for name in MINE:
        write_text(Path(name), table(0))
    write_study(MINE[0])
    assert run_command().exit_code == 0
    assert Path("my/report.html").is_file() and Path("_build/html/index.html").is_file()

    write_study(MINE[0], outcome="misspelt")
    assert run_command().exit_code == 2
    left = {path for folder in ("my", "_build") for path in Path(folder).rglob("*")}
    left = {path for path in left if path.is_file() and ".crosscohort" not in path.parts}
    assert {path.as_posix(): path.read_text() for path in left} == dict.fromkeys(MINE, table(0))


def test_a_rerun_follows_a_link_and_code_but_not_prose(tmp_path, monkeypatch):
    for seed in (1, 2):
        write_text(Path(f"v{seed}.csv"), table(seed))
    Path("current.csv").symlink_to("v1.csv")
    Outputs(Path("my")).write_text(unlisted := Path("my/tables/07-a.csv"), "", "07_shap")
    assert run(write_study("current.csv", tasks={"main": {}})) is None
    first = read_json(Path("my/summary.json"))["tasks"]["main"]["headline"]["auc"]
    assert not unlisted.exists()

    Path("current.csv").unlink()
    Path("current.csv").symlink_to("v2.csv")
    assert not is_current(write_study("current.csv", tasks={"main": {}}), CHAPTER)
    assert run(study := write_study("current.csv", tasks={"renamed": {}})) is None
    second = read_json(Path("my/summary.json"))["tasks"]["renamed"]["headline"]["auc"]
    roles = [word for key, column in ROLES.items() for word in (f"--{key}", column)]
    options = "--positive", "case", "--model", "logistic", "--jobs", "1", "--json"
    evaluated = json.loads(command("evaluate", "current.csv", *roles, *options).stdout)
    assert second == pytest.approx(evaluated["headline"]["auc"]) != first
    assert not list(Path("my").glob("*/03-main*"))

    notebook = nbformat.read(resources.notebooks()[CHAPTER], 4)
    notebooks = resources.notebooks() | {CHAPTER: tmp_path / "edited.ipynb"}
    with monkeypatch.context() as patch:
        patch.setattr(resources, "notebooks", lambda: notebooks)
        for cell in (nbformat.v4.new_markdown_cell("Prose."), nbformat.v4.new_code_cell("1")):
            notebook.cells.insert(1, cell)
            nbformat.write(notebook, notebooks[CHAPTER])
            assert is_current(study, CHAPTER) == (cell.cell_type == "markdown")

    assert is_current(study, CHAPTER)
    next(Path("my/figures").iterdir()).unlink()
    assert not is_current(study, CHAPTER)


def test_a_chapter_that_is_not_reusable_is_never_current():

    study = write_study("t.csv")
    record = dict.fromkeys(["answer", "facts", "tasks", "shown", "run", "inputs"], {})
    for reusable in (True, False):
        text = json.dumps(record | {"reusable": reusable})
        write_text(results.record_path(study.folder, CHAPTER), text)
        assert bool(_stamp(study, CHAPTER)) == reusable


@pytest.mark.parametrize("name", ["summary.json", "report.html", f"notebooks/{CHAPTER}.ipynb"])
def test_a_users_file_at_a_runs_path_stops_it_before_any_work(name):
    write_text(Path("t.csv"), table(0))
    write_text(mine := Path("my", name), "mine")
    write_study("t.csv")
    result = run_command()
    assert (
        result.exit_code == 2 and mine.name in result.stderr and CHAPTER + "\n" not in result.stderr
    )
    assert mine.read_text() == "mine"

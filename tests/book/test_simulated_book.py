"""The bundled studies' notebooks, offline and without the data."""

import json
import os
import shutil

import pytest

from crosscohort import resources
from tests import live
from tests.pages import command, faults, read_page

pytestmark = pytest.mark.xdist_group("simulated_book")

# These repeat other studies' chapters, so they are only checked unless CROSSCOHORT_SLOW is set.
REPEATS = [] if os.environ.get("CROSSCOHORT_SLOW") else ["brecol", "ibd_shotgun"]
NAMES = [name for name in resources.bundled_studies() if name not in REPEATS]


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    nothing = {"CROSSCOHORT_DATA": str(folder), "CROSSCOHORT_CACHE": str(folder)}
    done = command("run", *NAMES, "--offline", cwd=folder, **nothing)
    assert done.returncode == 0, done.stderr
    assert [path.name for path in folder.iterdir()] == ["runs"]
    return folder / "runs", done.stdout, nothing


@pytest.mark.parametrize("name", NAMES)
def test_everything_says_simulated(book, name):
    runs, printed, _ = book
    assert f"{name} is SIMULATED" in printed
    assert json.loads((runs / name / "summary.json").read_bytes())["data"] == "simulated"
    for path in [
        *runs.glob(f"_build/html/book/studies/{name}/*.html"),
        runs / name / "report.html",
    ]:
        page = read_page(path)
        assert "SIMULATED" in page.select_one(".cc-banner").text
        assert "Published vs. ours" not in page.text
    figures = list(runs.glob(f"{name}/figures/*.svg"))
    assert figures
    assert all("SIMULATED" in path.read_text(encoding="utf-8") for path in figures)


@pytest.mark.parametrize("name", REPEATS)
def test_the_other_twins_would_run(book, name):
    done = command("check", name, "--offline", cwd=book[0].parent, **book[2])
    assert done.returncode == 0 and "SIMULATED" in done.stdout + done.stderr, done.stderr


def test_the_site_stands_alone(book):
    assert not faults(book[0] / "_build/html")


def test_a_simulated_run_cannot_be_published(book):
    runs, _, nothing = book
    done = command("publish", "listeria", "--output", runs, **nothing)
    assert done.returncode == 2 and "simulated" in done.stderr


@pytest.fixture(scope="module")
def kernel(book, tmp_path_factory):
    folder = tmp_path_factory.mktemp("twice")
    shutil.copytree(book[0] / ".cache", folder / "runs/.cache")
    with live.kernel(folder, **book[2]) as run:
        yield run, folder / "runs"


@pytest.mark.parametrize("chapter", resources.notebooks())
def test_any_cell_can_be_run_twice(book, kernel, chapter):
    (run, runs), record = kernel, f"results/{chapter}.json"
    # The study with the least to show is the quickest.
    first = min(book[0].glob(f"*/{record}"), key=lambda path: (path.stat().st_size, path))
    study = first.parts[-3]
    seed = json.loads(first.read_bytes())["run"]["seed"]
    code = live.cells(chapter, study=study, seed=seed, offline=True)
    run([cell for cell in code for _ in range(2)])
    once, twice = (json.loads(path.read_bytes()) for path in (first, runs / study / record))
    assert twice["answer"] == once["answer"]
    assert twice["facts"] == pytest.approx(once["facts"], abs=1e-6)

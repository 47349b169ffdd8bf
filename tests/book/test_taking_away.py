"""A chapter's download, its Colab link and set-up, and the wheel."""

import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from types import SimpleNamespace

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell

from crosscohort import resources
from crosscohort.book import cells, extension
from crosscohort.book.pages import shareable_study
from crosscohort.parameters import Parameters
from crosscohort.study import Study
from tests.pages import command, read_page
from tests.samples import ROLES


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    for name in ("GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "CROSSCOHORT_SITE"):
        monkeypatch.delenv(name, raising=False)


def git(root, *arguments):
    subprocess.run(["git", "-C", root, *arguments], check=True, capture_output=True)


def notebook(prose="Old words.", code="1 + 1"):
    body = [new_markdown_cell("# Title"), new_markdown_cell(prose), new_code_cell(code)]
    return cells.with_header(cells.notebook_of(body), cells.parameters_text("ibd"))


def page():
    body = cells.body(notebook())
    body[-1].outputs = [cells.html_output("<p>two</p>")]
    answer, parameters = cells.html_cell("<p>Yes</p>"), cells.parameters_text({"name": "a"}, 7)
    return cells.page_of(body, [answer], parameters, subtitle="A study", skipped=False)


@pytest.fixture
def checkout(tmp_path):
    """A repository with one chapter published, whose prose has been edited since."""
    root, chapter = tmp_path / "clone", "book/studies/a/03_one"
    for name in (
        "pyproject.toml",
        "hatch_build.py",
        "README.md",
        "_config.yml",
        "book/static/book.css",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(resources.ROOT / name, root / name)
    for folder in ("src/crosscohort", "notebooks", "params", "book/studies/a"):
        (root / folder).mkdir(parents=True)
    shutil.copy(resources.ROOT / "src/crosscohort/__init__.py", root / "src/crosscohort")
    (root / "_toc.yml").write_text(f"format: jb-book\nroot: {chapter}\n")
    edited = notebook("New words.")
    edited.cells[-1].outputs = [cells.html_output("a patient's row")]
    nbformat.write(edited, root / "notebooks/03_one.ipynb")
    nbformat.write(page(), root / f"{chapter}.ipynb")
    git(root, "init")
    git(root, "add", ".")
    return root


@pytest.mark.parametrize(
    "remote, expected",
    [
        ("https://ada:secret@github.com/lab/book.git", "lab/book"),
        ("git@github.com:lab/book.v2.git", "lab/book.v2"),
        ("ssh://git@github.com:22/lab/book/", "lab/book"),
        ("https://example.org/github.com/lab/book", ""),
        ("/home/ada/book", ""),
    ],
)
def test_the_address_comes_from_the_remote_or_else_from_ci(checkout, monkeypatch, remote, expected):
    git(checkout, "remote", "add", "origin", remote)
    assert extension.repository(checkout) == expected
    monkeypatch.setenv("GITHUB_REPOSITORY", "ci/book")
    assert extension.repository(checkout) == (expected or "ci/book")
    assert extension.repository(checkout / "src") == ""


def test_a_plain_build_offers_the_chapter_with_a_colab_link_once_there_is_an_address(checkout):
    def build(**environment):
        start = "from jupyter_book.cli.main import main; main()"
        done = command("-c", start, "build", "-W", checkout, module=None, **environment)
        assert done.returncode == 0, done.stderr
        shown = read_page(site / "book/studies/a/03_one.html").article
        links = [link["href"] for link in shown.select(".cc-links a")]
        return shown.text, links, nbformat.read(site / "book/studies/a" / links[0], 4)

    site = checkout / "_build/html"
    (checkout / "params/mine.yml").write_text("A patient's id.")
    text, links, download = build()
    assert all(part in text for part in ("Yes", "seed = 7", "New words.", "1 + 1", "two"))
    assert links == ["03_one.ipynb", f"../../../{extension.WHEEL}"]
    assert [cell.source for cell in download.cells[3:]] == ["New words.", "1 + 1"]
    assert "seed = 7" in cells.parameters_of(download) and not download.cells[-1].outputs
    with zipfile.ZipFile(site / extension.WHEEL) as wheel:
        assert "crosscohort/bundled/notebooks/03_one.ipynb" in wheel.namelist()
        bundled = [name for name in wheel.namelist() if "/bundled/" in name]
        assert not any(b"patient" in wheel.read(name) for name in bundled)

    _, links, download = build(GITHUB_REPOSITORY="lab/b", CROSSCOHORT_SITE="https://lab.example/b/")
    assert links[1].endswith("google.com/github/lab/b/blob/main/book/studies/a/03_one.ipynb")
    assert f'"https://lab.example/b/{extension.WHEEL}"' in download.cells[1].source


def test_an_installed_copy_gives_its_wheel_back(checkout, tmp_path, monkeypatch):
    extension.write_wheel(checkout, tmp_path)
    target, again = tmp_path / "installed", tmp_path / "again"
    options = ["--no-deps", "--no-index", "--target", target]
    assert not command("install", *options, tmp_path / extension.WHEEL, module="pip").returncode
    monkeypatch.syspath_prepend(target)
    again.mkdir()
    extension.write_wheel(target / "crosscohort/bundled", again)
    contents = []
    for folder in (tmp_path, again):
        with zipfile.ZipFile(folder / extension.WHEEL) as wheel:
            contents.append({n: sorted(wheel.read(n).splitlines()) for n in wheel.namelist()})
    assert contents[0] == contents[1]


def test_outputs_are_never_shown_under_code_that_did_not_make_them():
    assert cells.with_prose(page(), notebook("New words.", "1 + 2")) == page()
    last = cells.with_prose(page(), notebook(code="# A sum.\n1 + 1")).cells[-1]
    assert last.source.startswith("# A sum.") and last.outputs == page().cells[-1].outputs


@pytest.mark.parametrize("source, installed", [("", "up.whl"), ("https://a.example/b.whl",) * 2])
def test_colab_installs_from_the_address_or_from_an_upload(monkeypatch, source, installed):
    setup, calls = cells.header("", source)[0].source, []
    monkeypatch.setattr(subprocess, "run", lambda command, check: calls.append(command[-1]))
    monkeypatch.setattr(metadata, "distributions", lambda name: [])
    exec(setup, {})
    assert not calls
    colab = SimpleNamespace(files=SimpleNamespace(upload=lambda: {"up.whl": b""}))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    exec(setup, {})
    assert calls == [installed, "crosscohort.colab"]


def study_in(text):
    exec(text, given := {})
    return given["study"]


@pytest.mark.parametrize("name", resources.bundled_studies())
def test_a_bundled_studys_whole_mapping_is_still_that_study(name):
    mapping = study_in(cells.parameters_text(shareable_study(Study.load(name))))
    assert mapping["name"] == name and Study(Parameters.parse({"study": mapping})).bundled


def test_any_text_survives_the_parameters_cell():
    mapping = yaml.safe_load("{1: [.inf, null, true, 1.0e-5], '': {}}")
    mapping["text"] = ' "quotes" \\ {x}\t😀\n\n' * 20 + "x" * 200
    assert study_in(cells.parameters_text(mapping)) == mapping


@pytest.mark.parametrize(
    "private",
    [
        {"data": {"path": "/home/ada/t.csv"}},
        {"data": {"path": "~/t.csv"}},
        {"data": {"path": "C:\\Users\\ada\\t.csv"}},
        {"split": {"kind": "holdout", "column": "sample", "holdout": ["sample-1"]}},
        {"tasks": {"few": {"where": {"subject": ["person-1"]}}}},
    ],
)
def test_a_mapping_that_could_name_a_person_or_a_folder_is_not_shared(private):
    def shared(mapping):
        return shareable_study(Study(Parameters.parse({"study": mapping})))

    mapping = ROLES | {"name": "mine", "data": {"path": "data/t.csv"}}
    assert shared(mapping) == mapping
    assert shared(mapping | private) == "mine.yml"

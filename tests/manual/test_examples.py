"""Every example in the README and the manual runs on simulated files, or else parses."""

import shutil
from pathlib import Path

import pytest
from typer import TyperException

from crosscohort import UserError
from tests.manual.examples import PAGES, blocks, run_page
from tests.manual.files import write_examples

WITH_EXAMPLES = [page for page in PAGES if blocks(page) and page.stem != "worked-example"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_examples(folder := tmp_path_factory.mktemp("examples"))
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.delenv("CROSSCOHORT_DATA", raising=False)


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_a_pages_examples_work(page):
    commands = str(blocks(page))
    if "crosscohort init" in commands:
        Path("my.yml").unlink()
    if "--save-model" in commands or ".save(" in commands:
        shutil.rmtree("model")
    run_page(page)


@pytest.mark.parametrize(
    ("language", "text", "error"),
    [
        ("bash", "crosscohort serve model --prot 80", TyperException),
        ("bash", "crosscohort evaluate samples.csv \\\n --outcome status --cohort site", UserError),
        ("bash", "./run_all.sh lysteria", UserError),
        ("yaml", "shap: {topk: 3}", UserError),
        ("python", "from crosscohort import evalute", ImportError),
    ],
)
def test_a_stale_example_is_noticed(language, text, error):
    (page := Path("page.md")).write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises(error):
        run_page(page)

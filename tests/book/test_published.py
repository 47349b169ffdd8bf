"""The committed book agrees with its summaries, and generated files with their sources."""

import json
import re

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from crosscohort import resources
from crosscohort.book.cells import with_header
from crosscohort.book.overview import contrast
from crosscohort.book.pages import headline_of, opening_page, ours
from crosscohort.book.reference import parameter_reference, source_reference
from crosscohort.study import Study

ROOT, NAMES = resources.ROOT, list(resources.bundled_studies())
STUDIES = ROOT / "book/studies"


def summary(name):
    return json.loads((STUDIES / name / "summary.json").read_bytes())


def shown(path):
    cells = nbformat.read(path, 4).cells
    outputs = [output.data["text/html"] for cell in cells for output in cell.get("outputs", [])]
    return BeautifulSoup("".join(outputs), "html.parser")


@pytest.mark.parametrize("name", NAMES)
def test_a_study_page_is_derived_from_its_summary(name):
    spec, published = Study.load(name).spec, summary(name)
    assert (published["data"], published["quick"]) == ("real", False)
    assert nbformat.read(STUDIES / name / "index.ipynb", 4) == opening_page(spec, published)
    assert list(published["answers"]) == spec.chapters
    absent = [row for row in spec.published if ours(published, row) is None]
    assert all("Needs the reads" in row.why for row in absent)
    for chapter, answer in published["answers"].items():
        page = shown(STUDIES / name / f"{chapter}.ipynb")
        assert answer and answer in page.select_one(".cc-answer").text
        assert not re.search(r"\bnan\b|np\.float|Warning|\d{4}-\d\d-\d\dT", page.get_text(" "))


def test_the_readme_is_derived_from_the_summaries():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    findings = readme.split("## Findings")[1].split("\n## ")[0]
    for name in NAMES:
        if pair := contrast(summary(name)):
            task = next(iter(summary(name)["tasks"].values()))
            span = task["headline"]["new_cohort"]
            expected = f"{span[0]:.2f} to {span[1]:.2f}" if span else "–"
            row = next(line for line in findings.splitlines() if f"`{name}`" in line)
            numbers = f"| {task['n']:,} | {pair[0].value:.2f} | {headline_of(task)} | {expected} |"
            assert row.endswith(numbers)
            findings = findings.replace(numbers, "")
    facts = summary("methylation")["facts"]
    hits = f"{facts['hits_unadjusted']} hits fall to {facts['hits_cell_adjusted']}"
    assert hits in findings
    assert not re.search(r"\d", re.sub(f"{hits}|95%|16S", "", findings))


def test_the_front_figure_is_derived_from_the_summaries():
    drawn = pd.read_csv(STUDIES / "overview.csv", index_col="Study")
    pairs = {Study.load(name).title: contrast(summary(name)) for name in NAMES}
    assert len(drawn) >= 5
    for title, row in drawn.iterrows():
        optimistic, sound = pairs[title]
        assert row.tolist() == pytest.approx([*sound, optimistic.value], abs=1e-4)


def test_generated_pages_are_current():
    for page, write in (("parameters", parameter_reference), ("data-sources", source_reference)):
        assert (ROOT / f"book/manual/{page}.md").read_text(encoding="utf-8") == write()


def test_every_notebook_links_to_colab_at_the_configured_address():
    for path in [*resources.notebooks().values(), *STUDIES.glob("*/[0-9]*.ipynb")]:
        notebook, where = nbformat.read(path, 4), path.relative_to(ROOT).as_posix()
        assert notebook == with_header(notebook, where, **notebook.metadata["crosscohort"]), where
        if where.startswith("notebooks"):
            assert not any(cell.get("outputs") for cell in notebook.cells)

"""The committed book agrees with its summaries, and generated files with their sources."""

import json
import os
import re
from copy import deepcopy

import nbformat
import pandas as pd
import pytest

from crosscohort import resources
from crosscohort.book.cells import code_of, parameters_of, with_header
from crosscohort.book.opening import headline_of, opening_page, ours, range_of, rows_behind_headline
from crosscohort.book.overview import splits_of
from crosscohort.book.python_reference import python_reference
from crosscohort.book.reference import parameter_reference, source_reference
from crosscohort.study import Study
from tests import tracing
from tests.pages import command, read_page

ROOT, NAMES = resources.ROOT, list(resources.bundled_studies())
STUDIES = ROOT / "book/studies"


def summary(name):
    return json.loads((STUDIES / name / "summary.json").read_bytes())


def chapters(name):
    return json.loads((STUDIES / name / "chapters.json").read_bytes())["chapters"]


@pytest.mark.parametrize("name", NAMES)
def test_a_study_page_is_derived_from_its_summary(name):
    spec, published = Study.load(name).spec, summary(name)
    assert (published["data"], published["quick"]) == ("real", False)
    pages = nbformat.read(STUDIES / name / "index.ipynb", 4), opening_page(spec, published)
    # Chapters' titles are the notebooks' prose, which may have been edited since.
    committed, derived = (re.sub("<dt>.*?</dt>", "", nbformat.writes(page)) for page in pages)
    assert committed == derived
    assert list(published["answers"]) == spec.chapters
    absent = [row for row in spec.published if ours(published, row) is None]
    assert all("Needs the reads" in row.why for row in absent)
    records = chapters(name)
    assert published["answers"] == {chapter: one["answer"] for chapter, one in records.items()}
    for part in ("facts", "tasks"):
        assert published[part] == {k: v for one in records.values() for k, v in one[part].items()}


@pytest.mark.parametrize("name", NAMES)
def test_each_chapter_is_derived_from_its_summary(name):
    settings = Study.load(name).spec.model_dump(mode="json")
    for chapter, record in chapters(name).items():
        page = tracing.outputs(STUDIES / name / f"{chapter}.ipynb")
        assert page.select(".cc-answer") and record["answer"], chapter
        assert not tracing.departures(page, record), chapter
        assert not tracing.untraced(page, record, settings), chapter
        text = " ".join(
            part.get_text(" ") for part in page.select(".cc-output:not(:has(.cc-result))")
        )
        assert not re.search(r"\bnan\b|\bNone\b[,)]|np\.float|Warning|\d{4}-\d\d-\d\dT", text)


def test_a_changed_number_is_noticed():
    record = chapters("listeria")["03_grouped_cv"]
    page = tracing.outputs(STUDIES / "listeria/03_grouped_cv.ipynb")
    for selector in (".cc-answer p + p", ".cc-output > p", ".cc-table:not(.cc-result *) td + td"):
        edited = deepcopy(page)
        place = next(found for found in edited.select(selector) if re.search("[0-6]", found.text))
        place.string = re.sub(r"\d", "7", place.text)
        assert tracing.departures(edited, record), selector
    for claim in ("The AUC is 0.93 (0.50 to 0.95).", "The AUC is 0.99871."):
        assert tracing.untraced(page, record | {"answer": claim}, {})


@pytest.mark.parametrize("name", NAMES)
def test_published_chapters_hold_their_notebooks_code_and_their_studys_parameters(name):
    values = resources.read_parameters(resources.bundled_studies()[name])
    for chapter in chapters(name):
        page = nbformat.read(STUDIES / name / f"{chapter}.ipynb", 4)
        assert code_of(page) == code_of(nbformat.read(resources.notebooks()[chapter], 4)), chapter
        exec(parameters_of(page), given := {})
        assert {key: given[key] for key in values} == values, chapter


def test_no_result_is_typed_into_a_notebook():
    for name, path in resources.notebooks().items():
        cells = nbformat.read(path, 4).cells
        prose = " ".join(cell.source for cell in cells if cell.cell_type == "markdown")
        numbers = re.findall(tracing.NUMBER, re.sub(r"(?s)```.*?```|`.*?`|\]\(.*?\)", "", prose))
        assert {n for n in numbers if re.search("[.%]", n)} <= tracing.CONVENTIONS, name


@pytest.mark.parametrize("name", NAMES)
def test_a_rerun_gives_the_published_numbers(name, real_data, tmp_path):
    if name not in ("methylation", "brecol") and not os.environ.get("CROSSCOHORT_SLOW"):
        pytest.skip("CROSSCOHORT_SLOW is not set")
    done = command("run", name, "--offline", "--output", tmp_path)
    assert done.returncode == 0, done.stderr
    for chapter, published in chapters(name).items():
        record = json.loads((tmp_path / name / f"results/{chapter}.json").read_bytes())
        again = tracing.numbers_in({part: record[part] for part in published})
        assert again == pytest.approx(tracing.numbers_in(published), rel=1e-4, abs=1e-9), chapter


def test_a_readme_auc_is_recomputed_from_the_real_data(real_data, tmp_path):
    study = Study.load("ibd_shotgun", offline=True, jobs=1, output=tmp_path)
    assert not study.simulated
    found = study.task().held_out().summary()
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    row = next(line for line in readme.splitlines() if line.startswith("| `ibd_shotgun`"))
    assert f"| {rows_behind_headline(found):,} |" in row
    assert row.endswith(f"| {headline_of(found)} | {range_of(found)} |")


def test_the_readme_is_derived_from_the_summaries():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    findings = readme.split("## Findings")[1].split("\n## ")[0]
    for name in NAMES:
        rows = [line for line in findings.splitlines() if line.startswith(f"| `{name}`")]
        if not (splits := splits_of(summary(name))):
            assert not rows
            continue
        task = next(iter(summary(name)["tasks"].values()))
        numbers = f"| {rows_behind_headline(task):,} | {splits.random.value:.2f} "
        numbers += f"| {splits.held_out} | {range_of(task) or '–'} |"
        assert rows[0].endswith(numbers)
        findings = findings.replace(numbers, "")
    assert not re.search(r"\d", re.sub("95%|16S", "", findings))


def test_the_front_page_is_derived_from_the_summaries():
    drawn = pd.read_csv(STUDIES / "overview.csv", index_col="Study")
    page = read_page(STUDIES / "overview.html")
    for name in NAMES:
        title, splits = Study.load(name).title, splits_of(summary(name))
        quoted = page.select_one(f'dt:has(a[href="studies/{name}/index.html"]) + dd').text
        assert quoted.endswith(tuple(summary(name)["answers"].values()))
        assert (title in drawn.index) == bool(splits)
        if splits:
            expected = [*splits.together, *splits.random, *splits.held_out]
            assert drawn.loc[title].tolist() == pytest.approx(expected, abs=1e-4)
            assert (
                f"{splits.held_out.value:.2f}" in quoted and f"{splits.random.value:.2f}" in quoted
            )


def test_generated_pages_are_current():
    pages = {"parameters": parameter_reference, "data-sources": source_reference}
    for page, write in (pages | {"reference": python_reference}).items():
        assert (ROOT / f"book/manual/{page}.md").read_text(encoding="utf-8") == write()


def test_every_notebook_has_the_current_header_and_no_outputs():
    for name, path in resources.notebooks().items():
        notebook = nbformat.read(path, 4)
        assert notebook == with_header(notebook), name

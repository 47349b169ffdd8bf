"""A user's own study, with awkward names, through the runner and through plain papermill."""

import json
import re
import zipfile
from pathlib import Path

import nbformat
import numpy as np
import openpyxl
import pytest
import yaml

from crosscohort import resources
from crosscohort.book.execute import is_current
from crosscohort.book.extension import WHEEL
from crosscohort.book.runner import run_studies
from crosscohort.book.site import build_site
from crosscohort.study import Study
from tests.pages import command, faults, read_page
from tests.samples import ROLES, cohort_frame

pytestmark = pytest.mark.xdist_group("own_study")

AWKWARD = ["<script>alert(1)</script>", "{{x}}", "```{include} nothing", "$x_$", "=1+1"]
NOTEBOOK = resources.notebooks()["03_grouped_cv"]
SUBGROUPS = ["sex", "job"]
# Free text and rare levels, the start of every phone number, and one person's measurement.
MARKERS = ["MARKER", "4477009", "7.6543", "person-1", "sample-1"]


def with_markers(frame):
    rng, person = np.random.default_rng(1), frame.subject.factorize()[0]
    # Four people, who have eight rows between them, and one more who is the oldest.
    few, oldest = np.isin(person, [3, 30, 60, 90]), person == 7
    return frame.assign(
        comment=[f"MARKER seen at home by nurse {at}" for at in person],
        contact=447700900000 + rng.permutation(99999)[person],
        job=np.where(few, "MARKER astronaut", rng.choice(["clerk", "farmer"], 999)[person]),
        ward=np.where(few, "MARKER ward", rng.choice(["east", "west"], 999)[person]),
        age=frame.age.mask(oldest, 7.6543),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    frame = cohort_frame(names=[*AWKWARD, "age", "x"], cohorts=5, subjects=25, visits=2)
    frame["cohort"] = frame.cohort.map(dict(zip(frame.cohort.unique(), AWKWARD, strict=True)))
    with_markers(frame).to_csv(folder / "t.csv", index=False)
    study = ROLES | {"name": "mine", "title": " ".join(AWKWARD), "data": {"path": "t.csv"}}
    study |= {"positive": "case", "reporting": {"target_prevalence": 0.05, "subgroups": SUBGROUPS}}
    study |= {"describe": ["ward"]}
    broken = study | {"name": "broken", "outcome": "lable"}
    for name, values in (("my", study), ("broken", broken)):
        (folder / f"{name}.yml").write_text(yaml.safe_dump({"study": values, "quick": True}))
    return folder


@pytest.fixture(scope="module")
def ran(folder):
    (folder / "runs/_build/html").mkdir(parents=True)
    (folder / "runs/_build/html/CNAME").write_text("example.org")
    (folder / "sphinx_comments.py").write_text("raise SystemExit('A script of mine was run.')")
    return command("run", "broken.yml", "my.yml", "--offline", cwd=folder)


def shared_pages(folder):
    return [folder / "runs/mine/report.html", *folder.glob("runs/_build/html/book/studies/*/*")]


def test_one_failed_study_does_not_lose_the_other(folder, ran):
    assert ran.returncode == 2
    assert "study broken, notebook" in ran.stderr and "Unknown column 'lable'" in ran.stderr
    assert "Traceback" not in ran.stderr
    assert "runs/_build/html/index.html" in ran.stdout
    assert not faults(folder / "runs/_build/html")


def test_the_site_keeps_a_users_file_and_serves_the_wheel(folder, ran):
    assert (folder / "runs/_build/html/CNAME").read_text() == "example.org"
    assert zipfile.is_zipfile(folder / "runs/_build/html" / WHEEL)


def test_names_stay_text(folder, ran):
    for path in shared_pages(folder):
        assert path.suffix == ".ipynb" or AWKWARD[0] not in path.read_text(encoding="utf-8")
    report = read_page(folder / "runs/mine/report.html")
    assert all(name in report.text for name in AWKWARD)
    assert not report.select("script, link, img:not([src^='data:'])")
    sheets = openpyxl.load_workbook(folder / "runs/mine/tables/15-tables.xlsx")
    cells = [cell for sheet in sheets for row in sheet.iter_rows() for cell in row]
    assert any(cell.value == "=1+1" for cell in cells)
    assert not any(cell.data_type == "f" for cell in cells)
    assert r"\$x\_\$" in (folder / "runs/mine/tables/15-cohorts.tex").read_text(encoding="utf-8")


def test_the_reports_contents_lead_to_each_of_its_headings(folder, ran):
    report = read_page(folder / "runs/mine/report.html")
    linked = [report.find(id=link["href"][1:]) for link in report.select("nav a")]
    assert linked == [one for one in report.select("h1, h2") if one.text != "Contents"]


def test_nothing_shareable_holds_an_individual(folder, ran):
    assert all(marker in (folder / "t.csv").read_text(encoding="utf-8") for marker in MARKERS)
    shared = [path for path in folder.glob("runs/mine/**/*.*") if "row_level" not in path.parts]
    for path in [*shared_pages(folder), *filter(Path.is_file, shared)]:
        content = path.read_bytes()
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as workbook:
                content = b"".join(map(workbook.read, workbook.namelist()))
        if path.suffix != ".png":
            text = re.sub(r'base64,[^"]*|"image/png": "[^"]*| d="[^"]*', "", content.decode())
            assert not [m for m in MARKERS if re.search(rf"(?<![\d.]){re.escape(m)}", text)], path
    for path in shared_pages(folder):
        assert str(folder) not in path.read_text(encoding="utf-8")
    aggregates = [*folder.glob("runs/mine/figures/*.csv"), *folder.glob("runs/mine/tables/*.csv")]
    assert not any(path.read_text(encoding="utf-8").startswith("row,") for path in aggregates)
    assert (folder / "runs/mine/row_level/03-main-predictions.csv").is_file()


def test_each_chapter_opens_with_its_answer_and_claims_no_compliance(folder, ran):
    for path in folder.glob("runs/_build/html/book/studies/mine/[0-9]*.html"):
        article = read_page(path).article
        assert article.select_one(".cc-answer, h2").name == "div"
        assert "compliant" not in article.text and "leak-free" not in article.text


def test_search_finds_a_word_that_fills_a_table_cell(folder, ran):
    script = (folder / "runs/_build/html/searchindex.js").read_text(encoding="utf-8")
    index = json.loads(script.removeprefix("Search.setIndex(").removesuffix(")"))
    pages = {index["docnames"][at] for at in np.atleast_1d(index["terms"]["npv"])}
    assert "book/studies/mine/03_grouped_cv" in pages


def test_papermill_agrees_with_the_runner(folder, ran):
    options = ["-f", "my.yml", "-p", "output", "alone"]
    command(NOTEBOOK, "out.ipynb", *options, module="papermill", cwd=folder)
    alone, run = (
        json.loads((folder / f"{at}/mine/summary.json").read_bytes()) for at in ("alone", "runs")
    )
    assert alone["tasks"] == run["tasks"] != {}


def test_a_downloaded_chapter_runs_as_it_is(folder, ran):
    page = folder / "runs/_build/html/book/studies/mine/03_grouped_cv.html"
    download = page.with_name(read_page(page).select_one(".cc-links a[download]")["href"])
    done = command(download, "own.ipynb", "-p", "output", "own", module="papermill", cwd=folder)
    assert done.returncode == 0, done.stderr
    own, run = (
        json.loads((folder / at / "mine/summary.json").read_bytes()) for at in ("own", "runs")
    )
    assert own["tasks"] == run["tasks"] != {}


def test_papermill_refuses_a_misspelt_parameter(folder):
    options = ["-f", "my.yml", "-p", "sede", "7"]
    done = command(NOTEBOOK, "bad.ipynb", *options, module="papermill", cwd=folder)
    assert done.returncode and "did you mean 'seed'" in done.stderr


def test_a_rerun_executes_only_what_changed(folder, ran):
    before = {path: path.stat().st_mtime_ns for path in shared_pages(folder)}
    again = command("run", "my.yml", "--offline", cwd=folder)
    assert again.returncode == 0 and "grouped_cv" not in again.stderr
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_an_added_plot_is_in_the_book_and_new_prose_needs_no_run(folder, tmp_path, monkeypatch):
    notebook, edited = nbformat.read(NOTEBOOK, 4), tmp_path / NOTEBOOK.name
    plot = "import matplotlib.pyplot as plt\nplt.subplots()[1].plot([1, 3, 2])"
    notebook.cells.append(nbformat.v4.new_code_cell(plot))
    nbformat.write(notebook, edited)
    notebooks = resources.notebooks() | {NOTEBOOK.stem: edited}
    monkeypatch.setattr(resources, "notebooks", lambda: notebooks)
    mapping = ROLES | {"name": "plot", "data": {"path": "t.csv"}, "positive": "case"}
    mapping |= {"model": "logistic", "chapters": ["03"]}
    (folder / "plot.yml").write_text(yaml.safe_dump({"study": mapping}))
    study = Study.load(folder / "plot.yml", output=tmp_path, offline=True, jobs=1)
    assert not run_studies([study], lambda *_: None)
    notebook.cells.append(nbformat.v4.new_markdown_cell("A later thought."))
    nbformat.write(notebook, edited)
    assert is_current(study, NOTEBOOK.stem)

    site = build_site([study], tmp_path).parent
    article = read_page(site / "book/studies/plot/03_grouped_cv.html").article
    last = article.select("div.cell")[-1]
    assert "[1, 3, 2]" in last.text and "Line2D" not in last.text
    assert last.img["src"].startswith("data:image/png") and "A later thought." in article.text


def test_a_chapter_goes_out_of_date_with_its_seed_or_its_table(folder, ran):
    def current(**changes):
        study = Study.load(folder / "my.yml", output=folder / "runs", **changes)
        return is_current(study, NOTEBOOK.stem)

    assert current() and not current(seed=1)
    with (folder / "t.csv").open("a") as table:
        table.write("\n")
    assert not current()

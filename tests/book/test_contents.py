"""The table of contents and the front page."""

import json

import yaml

from crosscohort import resources
from crosscohort.book.overview import FIRST_LESSON
from crosscohort.book.site import write_contents
from crosscohort.study import Study
from tests.pages import read_page


def test_the_first_lesson_comes_first_and_is_not_quoted_as_a_finding(tmp_path, monkeypatch):
    notebooks = resources.notebooks()
    lesson = {FIRST_LESSON: notebooks["03_grouped_cv"]}
    monkeypatch.setattr(resources, "notebooks", lambda: lesson | notebooks)
    spec = Study.load("ibd").spec.model_copy(update={"chapters": [FIRST_LESSON, "07_shap"]})
    summary = json.loads((resources.ROOT / "book/studies/ibd/summary.json").read_bytes())
    summary["answers"] = {FIRST_LESSON: "A lesson.", "07_shap": "A finding."}
    write_contents({"a": (spec, summary), "b": (spec, summary)}, tmp_path)

    start, a, b, _ = yaml.safe_load((tmp_path / "_toc.yml").read_bytes())["parts"]
    files = [entry["file"] for entry in start["chapters"]]
    assert files == [f"book/studies/a/{FIRST_LESSON}", "book/start"]
    assert [len(part["chapters"][0]["sections"]) for part in (a, b)] == [1, 2]
    front = read_page(tmp_path / "book/studies/overview.html")
    assert front.select(f'a[href="studies/a/{FIRST_LESSON}.html"]')
    assert [quoted.text.split("? ")[1] for quoted in front("dd")] == ["A finding."] * 2

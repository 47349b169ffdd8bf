"""What the manual names exists."""

import re

import pytest
import yaml
from myst_parser.mdit_to_docutils.base import default_slugify

from crosscohort import resources
from crosscohort.book.opening import chapter_title
from tests.manual.examples import COMMANDS, MANUAL, PAGES, ROOT, options_of

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def test_every_page_is_in_the_contents():
    manual = yaml.safe_load((ROOT / "_toc.yml").read_bytes())["parts"][-1]
    listed = re.findall(r"book/manual/([\w-]+)", str(manual))
    assert sorted(listed) == sorted(page.stem for page in MANUAL)


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert anchor in map(default_slugify, re.findall(r"(?m)^#+ (.*)", prose(target)))


@each_page
def test_options_and_notebooks_exist(page):
    text, options = prose(page), {"--help"}.union(*map(options_of, COMMANDS))
    for command, rest in re.findall(r"`crosscohort ([a-z]+)([^`]*)`", text):
        assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(command), rest
    if page.stem != "benchmarks":  # It names other programs' options.
        assert set(re.findall(r"`(--[a-z-]+)", text)) <= options
    assert set(re.findall(r"`(\d\d_[a-z_]+)`", text)) <= set(resources.notebooks())
    assert not re.search(r"(?i)\bchapters?\s+\d", text), "The site shows no chapter numbers"


def test_each_notebook_is_listed_under_its_title():
    rows = re.findall(r"(?m)^\| `(\w+)`.*? \| (.*?) \|", prose(ROOT / "book/manual/chapters.md"))
    assert dict(rows) == {name: chapter_title(name) for name in resources.notebooks()}

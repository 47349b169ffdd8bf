"""Lay finished studies out as a Jupyter Book, and build it."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import yaml

from crosscohort import resources
from crosscohort.book.execute import executed_path, software_digest
from crosscohort.book.extension import install_source, repository
from crosscohort.book.opening import Summary, chapter_title, opening_page
from crosscohort.book.overview import FIRST_LESSON, prominence, write_overview
from crosscohort.book.pages import chapter_pages
from crosscohort.cache import digest, file_digest, source_digest
from crosscohort.files import read_json, write_bytes, write_json, write_text
from crosscohort.outputs import Outputs
from crosscohort.parameters import StudySpec
from crosscohort.study import Study

STUDIES = "book/studies"
_SOURCES = (
    "_config.yml",
    "_toc.yml",
    "book/*.md",
    "book/manual/*.md",
    "book/static/*.css",
    "book/static/*.svg",
)
_OWN_FRONT_PAGE = """\
# Will it work in a cohort it has never seen?

This site reports one run of crosscohort, which tests a model on whole cohorts (studies, hospitals
or areas) that were kept out of its training. The AUC is the chance that the model scores a case
above a non-case: 0.5 is guessing and 1 is perfect.

```{raw} html
:file: studies/overview.html
```

[Methods](manual/methods.md) says how the numbers are made, [Limits](manual/limits.md) what they
cannot show, and the [glossary](manual/glossary.md) what the terms mean.
"""


class BuildFailed(Exception):
    pass


def summary_of(study: Study) -> Summary:
    return dict(read_json(study.folder / "summary.json"))


def pages_digest(study: Study) -> str:
    executed = [file_digest(executed_path(study, chapter)) for chapter in study.spec.chapters]
    prose = [file_digest(resources.notebooks()[chapter]) for chapter in study.spec.chapters]
    style = source_digest(resources.ROOT, "book/static/*.css")
    return digest(executed, prose, software_digest(), style)


def write_study(study: Study, folder: Path) -> None:
    summary = summary_of(study)
    pages = {"index": opening_page(study.spec, summary)} | chapter_pages(study)
    for name, page in pages.items():
        write_text(folder / f"{name}.ipynb", nbformat.writes(page) + "\n")
    write_json(folder / "summary.json", summary)


def write_contents(studies: Mapping[str, tuple[StudySpec, Summary]], root: Path) -> None:
    """The front page's overview, and a part per study after the first part of `_toc.yml`."""
    studies = dict(sorted(studies.items(), key=lambda one: prominence(one[1][1]), reverse=True))
    # The most prominent study that has the first lesson lends it to the first part.
    taught = [name for name, (spec, _) in studies.items() if FIRST_LESSON in spec.chapters][:1]
    write_overview(studies, root / STUDIES, *taught)
    first, *rest = yaml.safe_load((resources.ROOT / "_toc.yml").read_bytes())["parts"]
    first["chapters"] = [
        *(_entry(name, FIRST_LESSON) for name in taught),
        *(entry for entry in first["chapters"] if STUDIES not in entry["file"]),
    ]
    parts: list[dict[str, Any]] = [
        {
            "caption": spec.title or name,
            "chapters": [
                {
                    "file": f"{STUDIES}/{name}/index",
                    "title": "Question and findings",
                    "sections": [
                        entry
                        for page in spec.chapters
                        if (entry := _entry(name, page)) not in first["chapters"]
                    ],
                }
            ],
        }
        for name, (spec, _) in studies.items()
    ]
    for part in parts:
        if not part["chapters"][0]["sections"]:
            del part["chapters"][0]["sections"]
    manual = [part for part in rest if STUDIES not in str(part)]
    toc = {"format": "jb-book", "root": "book/index", "parts": [first, *parts, *manual]}
    write_text(root / "_toc.yml", yaml.safe_dump(toc, sort_keys=False, allow_unicode=True))


def _entry(study: str, chapter: str) -> dict[str, str]:
    return {"file": f"{STUDIES}/{study}/{chapter}", "title": chapter_title(chapter)}


def build_site(studies: Sequence[Study], output: Path) -> Path:
    """Build `output/_build/html` from these studies and the manual, unless it is up to date."""
    outputs, site, home = Outputs(output / "_build"), output / "_build/html", resources.ROOT
    sources = [path for pattern in _SOURCES for path in sorted(home.glob(pattern))]
    pages = [(study.name, pages_digest(study)) for study in studies]
    stamp = digest(pages, list(map(file_digest, sources)), repository(home), install_source(home))
    if (site / f".{stamp}").exists() and outputs.is_complete("site"):
        return site / "index.html"
    with tempfile.TemporaryDirectory(dir=output.resolve(), prefix=".book-") as scratch:
        root = Path(scratch)
        for path in sources:
            write_bytes(root / path.relative_to(home), path.read_bytes())
        for study in studies:
            write_study(study, root / STUDIES / study.name)
        # The published front page states findings that only the whole book, in full, bears out.
        if {s.name for s in studies if s.bundled and not s.quick} != {*resources.bundled_studies()}:
            write_text(root / "book/index.md", _OWN_FRONT_PAGE)
        write_contents({study.name: (study.spec, summary_of(study)) for study in studies}, root)
        # -P keeps the working folder off the import path, so no script of the user's is run.
        start = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
        command = [*start, "build", "-q", "-W", "--keep-going", "."]
        built = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
        if built.returncode:
            raise BuildFailed(built.stderr.split("Traceback")[0].strip() or built.stderr)
        (root / "_build/html" / f".{stamp}").touch()
        outputs.install(root / "_build/html", site, "site")
    return site / "index.html"

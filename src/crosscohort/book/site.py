"""Lay finished studies out as a Jupyter Book, and build it."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import nbformat
import yaml

from crosscohort import resources
from crosscohort.book.execute import executed_path, software_digest
from crosscohort.book.overview import prominence, write_overview
from crosscohort.book.pages import Summary, chapter_pages, chapter_title, opening_page
from crosscohort.cache import digest, file_digest, source_digest
from crosscohort.files import read_json, write_json, write_text
from crosscohort.parameters import StudySpec
from crosscohort.study import Study

STUDIES = "book/studies"


class BuildFailed(Exception):
    pass


def summary_of(study: Study) -> Summary:
    return dict(read_json(study.folder / "summary.json"))


def pages_digest(study: Study) -> str:
    executed = [file_digest(executed_path(study, chapter)) for chapter in study.spec.chapters]
    return digest(executed, software_digest(), source_digest(resources.ROOT, "book/static/*"))


def write_study(study: Study, folder: Path) -> None:
    summary = summary_of(study)
    pages = {"index": opening_page(study.spec, summary)} | chapter_pages(study)
    for name, page in pages.items():
        write_text(folder / f"{name}.ipynb", nbformat.writes(page) + "\n")
    write_json(folder / "summary.json", summary)


def write_contents(studies: Mapping[str, tuple[StudySpec, Summary]], root: Path) -> None:
    """The front page's overview, and a part per study after the first part of `_toc.yml`."""
    studies = dict(sorted(studies.items(), key=lambda study: prominence(*study[1]), reverse=True))
    write_overview(studies, root / STUDIES)
    toc = yaml.safe_load((resources.ROOT / "_toc.yml").read_bytes())
    first, *rest = [part for part in toc["parts"] if STUDIES not in str(part)]
    parts = [
        {
            "caption": spec.title or name,
            "chapters": [
                {
                    "file": f"{STUDIES}/{name}/index",
                    "title": "Question and findings",
                    "sections": [
                        {"file": f"{STUDIES}/{name}/{page}", "title": chapter_title(page)}
                        for page in spec.chapters
                    ],
                }
            ],
        }
        for name, (spec, _) in studies.items()
    ]
    toc["parts"] = [first, *parts, *rest]
    write_text(root / "_toc.yml", yaml.safe_dump(toc, sort_keys=False, allow_unicode=True))


def build_site(studies: Sequence[Study], output: Path) -> Path:
    """Build `output/_build/html` from these studies and the manual, unless it is up to date."""
    site = output / "_build" / "html"
    manual = [source_digest(resources.ROOT, pattern) for pattern in ("book/**/*.md", "_*.yml")]
    stamp = digest([(study.name, pages_digest(study)) for study in studies], manual)
    if (site / f".{stamp}").exists():
        return site / "index.html"
    with tempfile.TemporaryDirectory(dir=output, prefix=".book-") as scratch:
        root = Path(scratch, "source")
        shutil.copytree(resources.ROOT / "book", root / "book", ignore=lambda *_: ["studies"])
        shutil.copyfile(resources.ROOT / "_config.yml", root / "_config.yml")
        for study in studies:
            write_study(study, root / STUDIES / study.name)
        write_contents({study.name: (study.spec, summary_of(study)) for study in studies}, root)
        start = "from jupyter_book.cli.main import main; main()"
        command = [sys.executable, "-c", start, "build", "-q", "-W", "--keep-going", str(root)]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode:
            raise BuildFailed(built.stderr.split("Traceback")[0].strip() or built.stderr)
        (root / "_build/html" / f".{stamp}").touch()
        site.parent.mkdir(exist_ok=True)
        if site.exists():
            site.rename(Path(scratch, "previous"))
        (root / "_build/html").rename(site)
    return site / "index.html"

"""A Sphinx extension that lets a reader take a chapter away: as a notebook, or on Colab.

It also gives each chapter its notebook's present wording, so that prose needs no new run.
"""

import os
import re
import shutil
import subprocess
import zipfile
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import nbformat

from crosscohort import __version__, resources
from crosscohort.book.cells import html_cell, with_header, with_prose

if TYPE_CHECKING:
    from sphinx.application import Sphinx

WHEEL = f"crosscohort-{__version__}-py3-none-any.whl"
BRANCH = "main"
_CHAPTER = re.compile(r"book/studies/[^/]+/(\d\d_[^/]+)")
_GITHUB = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?github\.com(?::\d+/|[:/])([\w-]+/[\w.-]+?)(?:\.git)?/?"
)
# Sphinx cuts each result's excerpt from the page's text, code and all.
_SEARCH_WITHOUT_CODE = """
document.addEventListener("DOMContentLoaded", () => {
  const toText = Search.htmlToText;
  Search.htmlToText = (markup, anchor) => {
    const page = new DOMParser().parseFromString(markup, "text/html");
    const code = ".cell_input, details.hide, .cc-result, .cc-links, .highlight, .onlyprint";
    page.querySelectorAll(code).forEach((element) => element.remove());
    return toText(page.documentElement.outerHTML, anchor);
  };
});
"""


def is_checkout(root: Path) -> bool:
    return (root / "pyproject.toml").is_file()


def repository(root: Path) -> str:
    """GitHub's `owner/name` for a checkout, from its remote or else from CI; empty if unknown.

    An installed copy has none: the repository or workflow around it is its user's.
    """
    if not is_checkout(root):
        return ""
    addresses = []
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(root), "config", "remote.origin.url"]
        addresses.append(subprocess.run(command, capture_output=True, text=True).stdout.strip())
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    addresses.append(f"{server}/{os.environ.get('GITHUB_REPOSITORY', '')}")
    return next((found[1] for one in addresses if (found := _GITHUB.fullmatch(one))), "")


def repository_source(root: Path) -> str:
    """What pip is given to install from the repository, if its address is known."""
    name = repository(root)
    return f"git+https://github.com/{name}@{BRANCH}" if name else ""


def install_source(root: Path) -> str:
    """What a downloaded notebook installs on Colab: the site's wheel, or else the repository."""
    site = os.environ.get("CROSSCOHORT_SITE", "").rstrip("/")
    return f"{site}/{WHEEL}" if site else repository_source(root)


def write_wheel(root: Path, folder: Path) -> None:
    """Build a checkout's wheel, or pack an installed copy up again."""
    if is_checkout(root):
        from hatchling.builders.wheel import WheelBuilder

        list(WheelBuilder(str(root)).build(directory=str(folder), versions=["standard"]))
        return
    installed = distribution("crosscohort")
    info = f"crosscohort-{__version__}.dist-info"
    # The installer's own notes are left out: they name folders on this machine.
    shipped = re.compile(rf"crosscohort/.*(?<!\.pyc)|{info}/(METADATA|WHEEL|entry_p.*|licenses/.*)")
    rows = (installed.read_text("RECORD") or "").splitlines()
    record = {name: row for row in rows if shipped.fullmatch(name := row.split(",")[0])}
    with zipfile.ZipFile(folder / WHEEL, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name in record:
            wheel.write(str(installed.locate_file(name)), name)
        wheel.writestr(f"{info}/RECORD", "\n".join([*record.values(), f"{info}/RECORD,,\n"]))


def _root(app: "Sphinx") -> Path:
    """`crosscohort run` builds from a scratch folder, and `jupyter-book build` from a checkout."""
    return Path(app.srcdir) if is_checkout(Path(app.srcdir)) else resources.ROOT


def _has_wheel(root: Path) -> bool:
    # The published book can be read with Jupyter Book alone.
    return not is_checkout(root) or find_spec("hatchling") is not None


def _page(app: "Sphinx", name: str) -> nbformat.NotebookNode:
    page = nbformat.read(Path(app.srcdir, f"{name}.ipynb"), 4)
    notebook = _root(app) / "notebooks" / f"{Path(name).name}.ipynb"
    return with_prose(page, nbformat.read(notebook, 4)) if notebook.is_file() else page


def _links(root: Path, name: str) -> str:
    links = [f'<a download href="{Path(name).name}.ipynb">Download this notebook</a>']
    # Colab opens only what is in a repository.
    if (where := repository(root)) and (root / f"{name}.ipynb").is_file():
        address = f"https://colab.research.google.com/github/{where}/blob/{BRANCH}/{name}.ipynb"
        links.append(f'<a href="{address}">Open in Colab</a>')
    if _has_wheel(root):
        links.append(f'<a download href="../../../{WHEEL}">Download the package (wheel)</a>')
    return f'<div class="cc-output"><p class="cc-links">{" ".join(links)}</p></div>'


def _read_chapter(app: "Sphinx", name: str, source: list[str]) -> None:
    if _CHAPTER.fullmatch(name):
        page = _page(app, name)
        saved = sum("saved-output" in cell.metadata.get("tags", []) for cell in page.cells)
        page.cells.insert(1 + saved, html_cell(_links(_root(app), name)))
        source[0] = nbformat.writes(page)
        # The wording and the address come from outside the page's file.
        app.env.note_reread()


def _write_downloads(app: "Sphinx", error: Exception | None) -> None:
    if error or app.builder.name != "html":
        return
    root = _root(app)
    source = install_source(root)
    for name in filter(_CHAPTER.fullmatch, app.env.found_docs):
        notebook = with_header(_page(app, name), source=source)
        nbformat.write(notebook, Path(app.outdir, f"{name}.ipynb"))
    if _has_wheel(root):
        write_wheel(root, Path(app.outdir))


def _keep_code_out_of_search(app: "Sphinx", name: str, *_: object) -> None:
    if name == "search":
        app.add_js_file(None, body=_SEARCH_WITHOUT_CODE)


def setup(app: "Sphinx") -> dict[str, bool]:
    app.connect("source-read", _read_chapter)
    app.connect("html-page-context", _keep_code_out_of_search)
    app.connect("build-finished", _write_downloads)
    return {"parallel_read_safe": True, "parallel_write_safe": True}

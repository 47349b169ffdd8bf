"""The cells that every notebook starts with, and the form in which a page shows the rest."""

from copy import deepcopy
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from crosscohort import resources

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_HEADER_TAGS = {"colab-link", "colab-setup", "parameters", "injected-parameters"}

_SETUP = """\
# On Colab, this installs what is missing. Anywhere else, it does nothing.
import subprocess
import sys

if "google.colab" in sys.modules:
    _source = "git+{url}@{branch}"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", _source], check=True)
    subprocess.run([sys.executable, "-m", "crosscohort.colab"], check=True)"""

_PARAMETERS = """\
study = "{study}"
seed = {seed}
quick = False
offline = False
jobs = None
device = "auto"
scheduler = None
output = "runs"
folder = ".\""""


def repository() -> dict[str, str]:
    return dict(yaml.safe_load((resources.ROOT / "_config.yml").read_bytes())["repository"])


def _tagged(cell: NotebookNode, *tags: str) -> NotebookNode:
    cell.metadata["tags"] = list(tags)
    return cell


def _numbered(cells: list[NotebookNode], **metadata: Any) -> NotebookNode:
    """Cell ids that follow position, so that the same content gives the same file."""
    for position, cell in enumerate(cells):
        cell["id"] = f"cell-{position}"
    language = {"name": "python", "pygments_lexer": "ipython3"}
    return new_notebook(
        cells=cells, metadata={"kernelspec": KERNEL, "language_info": language, **metadata}
    )


def _body(notebook: NotebookNode) -> list[NotebookNode]:
    return [
        deepcopy(cell)
        for cell in notebook.cells
        if not _HEADER_TAGS.intersection(cell.metadata.get("tags", []))
    ]


def with_header(notebook: NotebookNode, path: str, study: str, seed: int = 0) -> NotebookNode:
    """Put the Colab link, set-up and parameters after the title. `path` is in the repository."""
    where = repository()
    address = f"{where['url'].removeprefix('https://github.com/')}/blob/{where['branch']}/{path}"
    link = f"[Open in Colab](https://colab.research.google.com/github/{address})"
    title, *rest = _body(notebook)
    leading = [cell for cell in rest if "remove-input" in cell.metadata.get("tags", [])]
    header = [
        *leading,
        _tagged(new_markdown_cell(link), "colab-link"),
        _tagged(new_code_cell(_SETUP.format(**where)), "colab-setup", "remove-cell"),
        _tagged(
            new_code_cell(_PARAMETERS.format(study=study, seed=seed)), "parameters", "remove-cell"
        ),
    ]
    return _numbered(
        [title, *header, *rest[len(leading) :]], crosscohort={"study": study, "seed": seed}
    )


def as_page(executed: NotebookNode) -> NotebookNode:
    """The answer first and the code folded, with no trace of when or where it ran."""
    title, *rest = _body(executed)
    title.metadata, leading = {}, []
    for cell in rest:
        cell.metadata = {}
        if cell.cell_type != "code":
            continue
        shown = [output for output in cell.outputs if "text/html" in output.get("data", {})]
        first = [output for output in shown if _leads(output.data["text/html"])]
        leading += [output.data["text/html"] for output in first]
        cell.outputs = [output for output in shown if output not in first]
        cell.execution_count = None
        _tagged(cell, "remove-cell" if cell.source == "chapter.close()" else "hide-input")
    if any('cc-skipped cc-answer"' in markup for markup in leading):
        rest = [cell for cell in rest if cell.cell_type == "code"]
        rest = [_tagged(cell, "remove-cell") for cell in rest]
    return _numbered([title, *map(html_cell, leading), *_joined(rest)])


def _joined(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Code that shows nothing shares a fold with the code beside it."""
    joined: list[NotebookNode] = []
    for cell in cells:
        pair = [*joined[-1:], cell]
        folded = [one for one in pair if one.metadata.get("tags") == ["hide-input"]]
        if len(folded) == 2 and not all(one.outputs for one in pair):
            joined[-1].source += f"\n\n{cell.source}"
            joined[-1].outputs += cell.outputs
        else:
            joined.append(cell)
    return joined


def _leads(markup: str) -> bool:
    # Quotation marks in users' text are escaped, so only the boxes' own classes can match.
    return 'cc-answer"' in markup or 'cc-banner"' in markup


def html_cell(markup: str) -> NotebookNode:
    """HTML as a cell's output, where no Markdown or MyST is ever read."""
    output = nbformat.v4.new_output("display_data", {"text/html": markup})
    return _tagged(
        new_code_cell("# Saved from the published run.", outputs=[output]), "remove-input"
    )


def page_of(cells: list[NotebookNode]) -> NotebookNode:
    return _numbered(cells)

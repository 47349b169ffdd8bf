"""The cells that every notebook starts with, and a page's way back to a notebook that runs.

The Sphinx extension imports this module, so it needs nothing that Jupyter Book does not bring.
"""

import json
import math
import re
from collections.abc import Iterable
from copy import deepcopy
from textwrap import wrap
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_HEADER_TAGS = {"colab-link", "colab-setup", "parameters", "injected-parameters", "saved-output"}
_WIDTH = 80

_SETUP = """\
# On Colab, this installs what is missing. Anywhere else, it does nothing.
import subprocess
import sys
from importlib.metadata import distributions

if "google.colab" in sys.modules:
    if not any(distributions(name="crosscohort")):
        from google.colab import files

        # A wheel's address, or git+ and a repository's.
        source = {source}
        if not source:
            print("Upload crosscohort's wheel. Every chapter of the book links to it.")
            (source,) = files.upload()
        subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", source], check=True)
    subprocess.run([sys.executable, "-m", "crosscohort.colab"], check=True)"""

_PARAMETERS = """\
# The parameters. `study` is a mapping, a bundled study's name or a parameter file's path.
seed = {seed}
quick = {quick}
offline = False
jobs = None
device = "auto"
scheduler = None
output = "runs"
folder = "."
study = {study}"""


def parameters_text(study: str | dict[str, Any], seed: int = 0, quick: bool = False) -> str:
    """The parameters cell of a study, which is a bundled name, a path or a whole mapping."""
    return _PARAMETERS.format(study=_literal(study), seed=seed, quick=quick)


def _literal(value: Any, indent: str = "", taken: int = 0) -> str:
    """Python source for what YAML can hold, with an item to a line where one line is too short."""
    inner = indent + "    "
    if isinstance(value, dict):
        keys = [f"{_literal(key)}: " for key in value]
        pairs = zip(keys, value.values(), strict=True)
        items, ends = [key + _literal(item, inner, len(key)) for key, item in pairs], "{}"
    elif isinstance(value, list):
        items, ends = [_literal(item, inner) for item in value], "[]"
    elif isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    elif value is None or isinstance(value, int | float):
        return repr(value)
    else:
        kept = {"expand_tabs": False, "replace_whitespace": False, "drop_whitespace": False}
        parts = wrap(str(value), _WIDTH - len(inner) - 2, **kept) or [""]  # type: ignore[arg-type]
        lines = [json.dumps(part, ensure_ascii=False) for part in parts]
        if len(lines) == 1:
            return lines[0]
        return "(\n" + "".join(f"{inner}{line}\n" for line in lines) + f"{indent})"
    if len(line := ", ".join(items)) + len(indent) + taken < _WIDTH - 2:
        return ends[0] + line + ends[1]
    return f"{ends[0]}\n" + "".join(f"{inner}{item},\n" for item in items) + indent + ends[1]


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def tagged(cell: NotebookNode, *names: str) -> NotebookNode:
    cell.metadata = {"tags": list(names)} if names else {}
    return cell


def notebook_of(cells: Iterable[NotebookNode], **metadata: Any) -> NotebookNode:
    """Cell ids follow position, so that the same content gives the same file."""
    cells = list(cells)
    for position, cell in enumerate(cells):
        cell["id"] = f"cell-{position}"
    language = {"name": "python", "pygments_lexer": "ipython3"}
    return new_notebook(
        cells=cells, metadata={"kernelspec": KERNEL, "language_info": language, **metadata}
    )


def body(notebook: NotebookNode) -> list[NotebookNode]:
    """Copies of the title and of every cell after the header."""
    return [deepcopy(cell) for cell in notebook.cells if not _HEADER_TAGS.intersection(tags(cell))]


def code_of(notebook: NotebookNode) -> list[str]:
    """What decides a notebook's results: its code cells, less the header and comment lines."""
    cells = [cell for cell in body(notebook) if cell.cell_type == "code"]
    return [re.sub(r"(?m)^ *#.*\n?", "", cell.source) for cell in cells]


def parameters_of(notebook: NotebookNode) -> str:
    return next(cell.source for cell in notebook.cells if "parameters" in tags(cell))


def header(parameters: str, source: str = "") -> list[NotebookNode]:
    """`source` is what pip installs on Colab. Without one, the reader is asked for the wheel."""
    return [
        tagged(new_code_cell(_SETUP.format(source=json.dumps(source))), "colab-setup"),
        tagged(new_code_cell(parameters), "parameters"),
    ]


def with_header(notebook: NotebookNode, parameters: str = "", source: str = "") -> NotebookNode:
    """A notebook to run: title, set-up, parameters (by default its own), and no outputs."""
    title, *rest = cells = body(notebook)
    for cell in cells:
        tagged(cell, *(tag for tag in tags(cell) if tag != "remove-cell"))
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return notebook_of([title, *header(parameters or parameters_of(notebook), source), *rest])


def page_of(
    cells: list[NotebookNode],
    leading: list[NotebookNode],
    parameters: str,
    *,
    subtitle: str,
    skipped: bool,
    source: str = "",
) -> NotebookNode:
    """A chapter as the book shows it. `leading` goes under the title; a skipped one ends there."""
    title, *rest = cells
    heading, newline, introduction = title.source.partition("\n")
    title.source = f"{heading} *{subtitle}*{newline}{introduction}"
    setup, settings = header(parameters, source)
    rest = [tagged(setup, "colab-setup", "remove-cell"), settings, *rest]
    ended = skipped
    for cell in rest:
        if ended or cell.source == "chapter.close()":
            tagged(cell, *dict.fromkeys([*tags(cell), "remove-cell"]))
        ended = ended or 'class="admonition note cc-end"' in str(cell.get("outputs"))
    layout = {"subtitle": subtitle, "skipped": skipped}
    return notebook_of([title, *leading, *rest], crosscohort=layout)


def with_prose(page: NotebookNode, notebook: NotebookNode, source: str = "") -> NotebookNode:
    """A page's outputs in its notebook's present wording. If the code differs, the page stays."""
    if code_of(page) != code_of(notebook):
        return page
    cells = body(with_header(notebook))
    ours, saved = ([c for c in group if c.cell_type == "code"] for group in (cells, body(page)))
    for cell, ran in zip(ours, saved, strict=True):
        cell.outputs = ran.outputs
    leading = [deepcopy(cell) for cell in page.cells if "saved-output" in tags(cell)]
    return page_of(cells, leading, parameters_of(page), source=source, **page.metadata.crosscohort)


def html_output(markup: str) -> NotebookNode:
    return new_output("display_data", {"text/html": markup})


def html_cell(markup: str) -> NotebookNode:
    """HTML as a cell's output, where no Markdown or MyST is ever read."""
    cell = new_code_cell("# Saved from the published run.", outputs=[html_output(markup)])
    return tagged(cell, "saved-output", "remove-input")

"""An executed notebook's outputs as HTML that runs nothing and names no machine or time."""

import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

from bs4 import BeautifulSoup
from nbformat import NotebookNode

from crosscohort.book.cells import html_output
from crosscohort.report import html

_PICTURES = ("image/png", "image/jpeg")
_CAPTION = re.compile(
    r'<p class="cc-caption cc-figure-caption"(?: data-alt="(.*?)")?>(.*)</p>', re.DOTALL
)
# What a plotting call returns, such as `<Axes: >` or `[Text(0.5, 0, 'AUC')]`.
_ARTISTS = re.compile(r"<.*>|\bText\(", re.DOTALL)
_ONLY_A_NAME = re.compile(r"<[\w.]+ (object )?at 0x\w+>|<Figure size.*>|<[\w.]+ object>")
# statsmodels dates its summaries.
_CLOCK = re.compile(
    r"(?<=Date:) +(\w{3}, \d\d \w{3} \d{4}|\d{4}-\d\d-\d\d \d\d:\d\d)|(?<=Time:) +\d\d:\d\d:\d\d"
)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[^\n\r]*\r(?!\n)")
_TAGS = "a b br caption code details div em i input label li p pre small span strong summary ul"
_TABLE_TAGS = "table tbody td th thead tr"
_ATTRIBUTES = {"checked", "class", "colspan", "for", "id", "rowspan", "type"}
# A fitted estimator's diagram lists levels and fitted values, which may be one person's.
_LEFT_OUT = (
    "script, style, .features, details:has(.fitted-att-type), .param-doc-description, "
    ".sk-estimator-doc-link, .sk-text-repr-fallback"
)


def render_outputs(cells: Iterable[NotebookNode], private: Iterable[Path]) -> None:
    """Replace each output with its HTML, joining a caption to the picture that it follows.

    Paths under the `private` folders are shown from there down.
    """
    folders = sorted({str(path) for path in private if path.name}, key=len, reverse=True)
    paths = re.compile(rf"(?<![\w/.+])({'|'.join(map(re.escape, folders))})(?![\w-])")
    # By cell, the latest first: each picture's output, and the figure that the page shows for it.
    uncaptioned: list[list[tuple[NotebookNode, NotebookNode]]] = []
    for cell in (cell for cell in cells if cell.cell_type == "code"):
        drawn = any(map(_picture_kind, cell.outputs))
        outputs, cell.outputs, cell.execution_count = _coalesced(cell.outputs), [], None
        uncaptioned.insert(0, [])
        for output in outputs:
            caption = _CAPTION.search(output.get("data", {}).get("text/html", ""))
            if _picture_kind(output):
                cell.outputs.append(shown := html_output(_figure(output)))
                uncaptioned[0].append((output, shown))
            elif caption and _add_caption(uncaptioned, *caption.groups()):
                continue
            elif markup := _markup(output, beside_picture=drawn):
                cell.outputs.append(html_output(paths.sub(".", markup)))


def _add_caption(
    uncaptioned: list[list[tuple[NotebookNode, NotebookNode]]], title: str | None, caption: str
) -> bool:
    """Give the caption to the nearest picture with its title, if there is one."""
    for pictures in uncaptioned:
        for position, (output, shown) in enumerate(pictures):
            if title in (None, _title(output)):
                shown.data["text/html"] = _figure(output, caption)
                del pictures[position]
                return True
    return False


def _coalesced(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Printed text arrives in pieces that depend on timing. Warnings are left out."""
    kept: list[NotebookNode] = []
    for output in outputs:
        if output.get("name") == "stdout" and kept and "text" in kept[-1]:
            kept[-1].text += output.text
        elif output.get("name") != "stderr":
            kept.append(output)
    return kept


def _picture_kind(output: NotebookNode) -> str | None:
    return next((kind for kind in _PICTURES if kind in output.get("data", {})), None)


def _title(output: NotebookNode) -> str:
    return escape(output.metadata.get(_picture_kind(output), {}).get("alt") or "")


def _figure(output: NotebookNode, caption: str = "") -> str:
    """`caption` is HTML. On a phone the title is repeated as text, and focus enlarges."""
    kind, title = _picture_kind(output), _title(output)
    content = "".join(output.data[kind].split())
    alt = title or "A plot drawn by the code above"
    picture = f'<img alt="{alt}" src="data:{kind};base64,{content}">'
    repeated = f'<b class="cc-title" aria-hidden="true">{title}. </b>' if title else ""
    return html.output(
        f'<figure class="cc-figure"><div class="cc-picture" tabindex="0">{picture}</div>'
        f"<figcaption>{repeated}{caption}</figcaption></figure>"
    )


def _markup(output: NotebookNode, *, beside_picture: bool) -> str:
    data = output.get("data", {})
    markup, text = data.get("text/html", ""), data.get("text/plain", output.get("text", ""))
    if markup.startswith('<div class="cc-output">'):
        return markup
    unnamed = not text.strip() or _ONLY_A_NAME.fullmatch(text)
    # pandas and scikit-learn escape users' text. statsmodels does not, so its text form is shown.
    if markup and (unnamed or 'class="dataframe"' in markup or "sk-top-container" in markup):
        return _result(_inert(markup))
    if unnamed or (beside_picture and data and _ARTISTS.search(text)):
        return ""
    text = _CLOCK.sub(lambda match: " " * len(match[0]), _TERMINAL_CODES.sub("", text))
    text = re.sub(r"\A<class '[\w.]+'>\n\"\"\"\n|\n\"\"\"\Z", "", text)
    return _result(f"<pre>{escape(text.rstrip())}</pre>")


def _result(markup: str) -> str:
    markup = re.sub(r" at 0x[0-9a-f]+", "", markup)
    return html.output(f'<div class="cc-result">{markup}</div>')


def _inert(markup: str) -> str:
    """Only text and its layout. The book's own style sheet draws tables and diagrams."""
    soup = BeautifulSoup(markup, "html.parser")
    for tag in soup.select(_LEFT_OUT):
        tag.extract()
    for tag in soup(True):
        tag.attrs = {name: value for name, value in tag.attrs.items() if name in _ATTRIBUTES}
        if tag.name not in f"{_TAGS} {_TABLE_TAGS}".split():
            tag.unwrap()
    for table in soup.select("table:not(.parameters-table)"):
        table.attrs = {}
        table.wrap(soup.new_tag("div", attrs={"class": "cc-table"}))
    return str(soup)

"""A finished study as pages: its chapters, and the single-file report."""

import re
import sys
from html import escape
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from nbformat import NotebookNode

from crosscohort import resources
from crosscohort.book import cells
from crosscohort.book.execute import executed_path
from crosscohort.book.opening import Summary, opening_page, plain_title
from crosscohort.book.rendering import render_outputs
from crosscohort.engine.design import reader_options
from crosscohort.study import Study

# These come last in the parameters cell, after what decides the analysis.
_PROSE = ("question", "original", "background", "limits", "left_out", "published", "contrast")


def chapter_pages(study: Study) -> dict[str, NotebookNode]:
    """Each chapter with its answer first, its parameters, and no trace of when or where it ran."""
    run, pages = study.parameters, {}
    parameters = cells.parameters_text(shareable_study(study), run.seed, run.quick)
    places = [run.output, run.folder, Path.cwd(), Path.home(), resources.ROOT, Path(sys.prefix)]
    for chapter in study.spec.chapters:
        body = cells.body(nbformat.read(executed_path(study, chapter), 4))
        render_outputs(body, [place.resolve() for place in places])
        leading = [markup for cell in body for markup in _take_leading(cell)]
        page = cells.page_of(
            body,
            list(map(cells.html_cell, leading)),
            parameters,
            subtitle=plain_title(study.title),
            skipped=any('cc-skipped cc-answer"' in markup for markup in leading),
        )
        pages[chapter] = cells.with_prose(page, nbformat.read(resources.notebooks()[chapter], 4))
    return pages


def _take_leading(cell: NotebookNode) -> list[str]:
    # Users' text is escaped, so only the boxes' own tags can match.
    box = re.compile(r'<div class="admonition [^"]*cc-(answer|banner)"')
    leading = [one for one in cell.get("outputs", []) if box.search(one.data["text/html"])]
    for output in leading:
        cell.outputs.remove(output)
    return [output.data["text/html"] for output in leading]


def shareable_study(study: Study) -> str | dict[str, Any]:
    """The study's mapping, or only a name for it if it could name a person or a folder."""
    mapping, spec = study.parameters.study, study.spec
    readers = [reader_options(spec.task(name).data)[0] for name in spec.task_names]
    public = study.bundled and all(hasattr(reader, "simulate") for reader in readers)
    if isinstance(mapping, dict) and (public or not _is_private(mapping)):
        return dict(sorted(mapping.items(), key=lambda item: item[0] in _PROSE))
    return study.name if study.bundled else f"{study.name}.yml"


def _is_private(value: Any) -> bool:
    """Whether it names rows' values, or holds an address or a path out of its folder."""
    if isinstance(value, dict):
        picks_rows = value.get("where") or (value.get("column") and value.get("holdout"))
        names_values = value.get("recode") or "lookup" in str(value.get("derive"))
        return bool(picks_rows or names_values) or _is_private([*value, *value.values()])
    if isinstance(value, list):
        return any(map(_is_private, value))
    text = str(value)
    rooted = PurePosixPath(text).is_absolute() or PureWindowsPath(text).anchor
    return bool(rooted or re.match(r"~|\.\.[/\\]|\w+://", text))


def report(study: Study, summary: Summary) -> str:
    """One HTML file, with no code, no script and nothing to fetch."""
    from nbconvert import HTMLExporter

    pages = [opening_page(study.spec, summary, links=False), *chapter_pages(study).values()]
    shown = [cell for page in pages for cell in page.cells if "remove-cell" not in cells.tags(cell)]
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    body = exporter.from_notebook_node(cells.notebook_of(shown))[0]
    body = _with_contents(body)
    style = (resources.ROOT / "book/static/book.css").read_text(encoding="utf-8")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(study.title)}</title><style>{style}</style></head>"
        f'<body class="cc-report">{body}</body></html>'
    )


def _with_contents(body: str) -> str:
    """Put a list of the chapters, each with its sections, under the report's title."""
    page, chapters = BeautifulSoup(body, "html.parser"), []
    for number, heading in enumerate(page.select("h1, h2")):
        heading["id"] = f"section-{number}"
        for subtitle in heading.select("em:last-child") if heading.name == "h1" else ():
            subtitle.extract()
        link = f'<a href="#section-{number}">{escape(heading.text.strip())}</a>'
        if heading.name == "h1":
            chapters.append([link])
        else:
            chapters[-1].append(link)
    items = (f"<li>{title}<p>{' · '.join(sections)}</p></li>" for title, *sections in chapters)
    contents = f'<nav aria-label="Contents"><h2>Contents</h2><ul>{"".join(items)}</ul></nav>'
    page.select("h1")[0].insert_after(BeautifulSoup(contents, "html.parser"))
    return str(page)

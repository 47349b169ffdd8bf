"""A finished study as pages: its opening page, its chapters, and the single-file report."""

import re
import sys
from html import escape
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import nbformat
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from crosscohort import resources
from crosscohort.book import cells
from crosscohort.book.execute import executed_path
from crosscohort.book.rendering import render_outputs
from crosscohort.engine.design import reader_options
from crosscohort.parameters import Published, StudySpec
from crosscohort.report import html
from crosscohort.stats.auc import Estimate
from crosscohort.study import Study

Summary = dict[str, Any]
# These come last in the parameters cell, after what decides the analysis.
_PROSE = ("question", "background", "limits", "published", "contrast")


def headline_of(task: dict[str, Any]) -> Estimate:
    headline = task["headline"]
    return Estimate(
        float("nan") if headline["auc"] is None else headline["auc"], *(headline["ci"] or ())
    )


def range_of(task: dict[str, Any]) -> str | None:
    """What to expect in a new cohort, if that was estimated."""
    span = task["headline"]["new_cohort"]
    return f"{span[0]:.2f} to {span[1]:.2f}" if span else None


def fact_of(summary: Summary, name: str) -> Estimate | None:
    keys = [key for key in (name, f"{name}_low", f"{name}_high") if key in summary["facts"]]
    return Estimate(*(summary["facts"][key] for key in keys)) if name in keys else None


def ours(summary: Summary, row: Published) -> str | None:
    """Our figure for a published one, with a sign if that has one."""
    task = summary["tasks"].get(row.task)
    if not (found := headline_of(task) if task else fact_of(summary, row.fact or "")):
        return None
    if isinstance(found.value, int):
        return f"{found.value:,}"
    sign = "+" if row.value.startswith(("+", "-")) else ""
    return format(found, f"{sign}.{3 if abs(found.value) <= 1 else 1}f")


def chapter_title(chapter: str) -> str:
    return nbformat.read(resources.notebooks()[chapter], 4).cells[0].source.split("\n")[0][2:]


def _plain(text: str) -> str:
    """A title that Markdown will show as it is. The theme's print header would run a tag."""
    text = text.replace("<", "\uff1c").replace(">", "\uff1e")
    return re.sub(r"[^\w\s]|_", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def opening_page(spec: StudySpec, summary: Summary, *, links: bool = True) -> NotebookNode:
    """Question, findings, data and the comparison with the published study."""
    simulated = summary["data"] == "simulated"
    sections: dict[str, str] = {}
    lead = html.banner(simulated, summary["quick"])
    if spec.question:
        lead += html.box("Question", html.paragraphs(spec.question))
    sections[f"# {_plain(spec.title or spec.name)}"] = lead + _task_table(summary)
    findings = []
    for chapter, answer in summary["answers"].items():
        title = escape(chapter_title(chapter))
        title = f'<a href="{chapter}.html">{title}</a>' if links else title
        findings.append(f"<dt>{title}</dt><dd>{escape(answer)}</dd>")
    sections["## Findings"] = f'<dl class="cc-findings">{"".join(findings)}</dl>'
    real = "The text below describes the real study, which this run imitates." if simulated else ""
    sections["## Data and design"] = spec.background and html.paragraphs(
        f"{real}\n\n{spec.background}"
    )
    if spec.published and not simulated:
        rows = [(row.measure, row.value, ours(summary, row)) for row in spec.published]
        table = pd.DataFrame(rows, columns=["Measure", "Published", "Ours"])
        caption = "Brackets after our figures hold 95% intervals"
        reasons = [row.why for row in spec.published]
        sections["## Published vs. ours"] = html.table(table, caption, folded=False, notes=reasons)
    sections["## Limits"] = html.bullets(spec.limits) if spec.limits else ""
    return cells.notebook_of(
        [
            cell
            for heading, body in sections.items()
            if body or heading.startswith("# ")
            for cell in (new_markdown_cell(heading), cells.html_cell(html.output(body)))
        ]
    )


def _task_table(summary: Summary) -> str:
    rows = [
        (task["title"], headline_of(task), range_of(task), task["n"], task["model_title"])
        for task in summary["tasks"].values()
    ]
    columns = ["Task", "Held-out AUC", "Expect in a new cohort", "Rows", "Model"]
    table = pd.DataFrame(rows, columns=columns).dropna(axis=1, how="all")
    return html.table(table, "Headlines, with 95% intervals") if rows else ""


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
            subtitle=_plain(study.title),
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
    style = (resources.ROOT / "book/static/book.css").read_text(encoding="utf-8")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(study.title)}</title><style>{style}</style></head>"
        f'<body class="cc-report">{body}</body></html>'
    )

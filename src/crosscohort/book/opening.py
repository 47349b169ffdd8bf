"""A study's opening page: its question, what was run, what was found, and where to read on."""

import re
from html import escape
from typing import Any

import nbformat
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from crosscohort import resources
from crosscohort.book import cells
from crosscohort.parameters import Published, StudySpec
from crosscohort.report import html
from crosscohort.report.words import sentence_case
from crosscohort.stats.auc import Estimate

Summary = dict[str, Any]
# Each headline measure's name, and its value by chance.
MEASURES = {"auc": ("AUC", 0.5), "c_index": ("C-index", 0.5), "correlation": ("Correlation", 0.0)}
_MANUAL = (
    '<p>The manual has a <a href="../../manual/glossary.html">glossary</a>, and the '
    '<a href="../../manual/limits.html">limits that hold for every study</a>.</p>'
)


def measure_of(task: dict[str, Any]) -> str:
    return str(task["headline"].get("measure", "auc"))


def rows_behind_headline(task: dict[str, Any]) -> int:
    """A cohort that has no figure of its own adds nothing to a pooled one."""
    if task["headline"]["method"] != "within_cohort":
        return int(task["n"])
    return sum(one["n"] for one in task["cohorts"] if one.get("value", one.get("auc")) is not None)


def headline_of(task: dict[str, Any]) -> Estimate:
    headline = task["headline"]
    value = headline.get("value", headline.get("auc"))
    return Estimate(float("nan") if value is None else value, *(headline["ci"] or ()))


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


def plain_title(text: str) -> str:
    """A title that Markdown will show as it is. The theme's print header would run a tag."""
    text = text.replace("<", "\uff1c").replace(">", "\uff1e")
    return re.sub(r"[^\w\s]|_", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def opening_page(spec: StudySpec, summary: Summary, *, links: bool = True) -> NotebookNode:
    """Without `links`, it points to no other page of the book."""
    simulated = summary["data"] == "simulated"
    lead, design = html.banner(simulated, summary["quick"]), spec.background
    if spec.question:
        lead += html.box("Question", html.paragraphs(spec.question))
    if simulated and design:
        design = f"This describes the real study, which this run imitates.\n\n{design}"
    ran = "## What we ran in its place, and why" if spec.original else "## Data and design"
    sections = {
        f"# {plain_title(spec.title or spec.name)}": lead + _task_table(summary),
        "## What the original did": html.paragraphs(spec.original),
        ran: html.paragraphs(design),
        "## What we found": _findings(summary, links) + _contrast(spec, summary),
        "## Published vs. ours": "" if simulated else _published(spec, summary),
        "## Limits": _limits(spec) + (_MANUAL if links else ""),
        "## Data sources and terms": _sources(summary),
    }
    return cells.notebook_of(
        cell
        for heading, body in sections.items()
        if body or heading.startswith("# ")
        for cell in (new_markdown_cell(heading), cells.html_cell(html.output(body)))
    )


def _task_table(summary: Summary) -> str:
    rows = [
        {
            "Task": task["title"],
            "Measure": MEASURES[measure_of(task)][0],
            "Held out": headline_of(task),
            "Expect in a new cohort": range_of(task),
            "Rows tested": rows_behind_headline(task),
            "Model": task["model_title"],
        }
        for task in summary["tasks"].values()
    ]
    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    return html.table(table, "Headlines, with 95% intervals") if rows else ""


def _findings(summary: Summary, links: bool) -> str:
    findings = ""
    for chapter, answer in summary["answers"].items():
        title = escape(chapter_title(chapter))
        title = f'<a href="{chapter}.html">{title}</a>' if links else title
        findings += f"<dt>{title}</dt><dd>{escape(answer)}</dd>"
    return f'<dl class="cc-findings">{findings}</dl>'


def _contrast(spec: StudySpec, summary: Summary) -> str:
    if (contrast := spec.contrast) is None:
        return ""
    published = {row.fact: f"{row.value}, as published" for row in spec.published}
    row = {"Measure": contrast.measure or "AUC"} | {
        side: fact_of(summary, fact) or published.get(fact)
        for side, fact in (("Optimistic", contrast.optimistic), ("Sound", contrast.sound))
    }
    return html.table(pd.DataFrame([row]), contrast.note)


def _published(spec: StudySpec, summary: Summary) -> str:
    rows = [(row.measure, row.value, ours(summary, row)) for row in spec.published]
    table = pd.DataFrame(rows, columns=["Measure", "Published", "Ours"])
    caption = "Brackets after our figures hold 95% intervals"
    reasons = [row.why for row in spec.published]
    return html.table(table, caption, folded=False, notes=reasons) if rows else ""


def _limits(spec: StudySpec) -> str:
    markup = html.bullets(spec.limits) if spec.limits else ""
    if spec.left_out:
        markup += html.paragraphs("The original also did or proposed these, which we left out:")
        markup += html.bullets(spec.left_out)
    return markup


def _sources(summary: Summary) -> str:
    items = [
        f'<li><a href="https://github.com/{escape(name)}">{escape(name)}</a>. '
        f"{escape('. '.join(map(sentence_case, terms)))}.</li>"
        for name, terms in summary.get("sources", {}).items()
    ]
    credit = "The data are the work of those who collected them. Each source names its papers."
    return f"{html.paragraphs(credit)}<ul>{''.join(items)}</ul>" if items else ""

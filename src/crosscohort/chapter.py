"""A notebook's link to its study: parameters in; sentences, tables, figures and facts out."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from crosscohort import results
from crosscohort.engine.held_out import HeldOut
from crosscohort.files import write_bytes, write_json, write_text
from crosscohort.parameters import Parameters
from crosscohort.report import html, style
from crosscohort.report.latex import latex_table
from crosscohort.report.words import slug
from crosscohort.stats.auc import Estimate
from crosscohort.study import Study
from crosscohort.tables.frames import write_frame, write_workbook

_PLAIN = (str, int, float, list, dict, type(None))
_NOT_OURS = ("In", "Out", "PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")
# A figure with more rows is a curve or a cloud. Its CSV holds them.
MOST_FIGURE_ROWS_RECORDED = 60


class Chapter:
    """`namespace` is the notebook's `globals()`, just after papermill has set its parameters."""

    def __init__(self, name: str, namespace: Mapping[str, Any]) -> None:
        # papermill only warns about a misspelt parameter, so on the first run every plain value
        # is checked. A later run of the cell would also meet the notebook's own variables.
        first = "chapter" not in namespace
        given = {
            key: value
            for key, value in namespace.items()
            if key in Parameters.model_fields
            or (first and isinstance(value, _PLAIN) and key[0] != "_" and key not in _NOT_OURS)
        }
        self.name = name
        self.study = study = Study(Parameters.parse(given))
        threadpool_limits(study.jobs)
        self._record: dict[str, Any] = {"answer": "", "tasks": {}, "facts": {}, "shown": []}
        results.record_path(study.folder, name).unlink(missing_ok=True)
        for old in study.folder.glob(f"*/{name[:2]}-*"):
            old.unlink()
        if banner := html.banner(study.simulated, study.parameters.quick):
            _display(banner)

    def _show(self, markup: str, **content: Any) -> None:
        """Display a piece of the page, and record what it was made from."""
        self._record["shown"].append(content)
        _display(markup)

    def say(self, *sentences: str) -> None:
        """A paragraph of plain text. Empty sentences are skipped."""
        if text := _sentences(sentences):
            self._show(html.paragraphs(text), text=text)

    def warn(self, title: str, *sentences: str) -> None:
        """A paragraph in a box, for what a reader must not miss."""
        text = _sentences(sentences)
        self._show(html.box(title, html.paragraphs(text), "warning"), title=title, text=text)

    def bullets(self, items: Iterable[str]) -> None:
        if items := list(dict.fromkeys(filter(None, items))):
            self._show(html.bullets(items), items=items)

    def answer(self, *sentences: str) -> None:
        """The chapter's finding. The book moves it to the top of the page."""
        self._record["answer"] = text = _sentences(sentences)
        title = "Answer (SIMULATED data)" if self.study.simulated else "Answer"
        _display(html.box(title, html.paragraphs(text), "tip cc-answer"))

    def skip(self, reason: str) -> None:
        """In place of `answer`, when there is nothing to run. The page then holds this alone."""
        self._record["answer"] = reason
        _display(html.box("Skipped", html.paragraphs(reason), "note cc-skipped cc-answer"))

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        caption: str,
        *,
        digits: int = 2,
        first: int | None = None,
        folded: bool | None = None,
    ) -> None:
        """Show aggregates, without their index, and save them. Cells may be Estimates.

        A folded table opens from its caption. By default, only long ones are folded.
        """
        write_frame(_spelt_out(frame), self.path("tables", f"{name}.csv"))
        if first is not None and first < len(frame):
            frame, caption = frame.head(first), f"{caption} (the first {first} of {len(frame):,})"
        values = _values(frame.head(html.MOST_ROWS_SHOWN))
        self._show(html.table(frame, caption, digits, folded=folded), caption=caption, table=values)

    def figure(
        self,
        name: str,
        figure: Figure,
        numbers: pd.DataFrame,
        caption: str,
        *,
        row_level: bool = False,
    ) -> None:
        """Show a figure and save it with its numbers. Row-level ones stay out of the site."""
        style.finish(figure, "SIMULATED" if self.study.simulated else None)
        path = self.path("row_level" if row_level else "figures", f"{name}.csv")
        write_frame(numbers if row_level else _rounded(numbers), path)
        write_bytes(self.path("figures", f"{name}.png"), picture := style.png(figure))
        write_bytes(self.path("figures", f"{name}.svg"), style.svg(figure))
        title = " ".join(figure.get_suptitle().split())
        linked = None if row_level else path.read_bytes()
        brief = not row_level and len(numbers) <= MOST_FIGURE_ROWS_RECORDED
        markup = html.image(picture, title, caption, path.stem, linked)
        self._show(markup, title=title, caption=caption, figure=_values(numbers) if brief else None)

    def rows(self, name: str, frame: pd.DataFrame) -> None:
        """Save a table with a row per person. It is never shown."""
        write_frame(frame, self.path("row_level", f"{name}.csv"))

    def export(self, tables: Mapping[str, pd.DataFrame], *, methods: str) -> None:
        """Save a paper's tables as one workbook and as LaTeX, and its methods as text."""
        mark = "SIMULATED " * self.study.simulated
        sheets = {mark + name: _spelt_out(table) for name, table in tables.items()}
        write_workbook(sheets, self.path("tables", "tables.xlsx"))
        for name, table in tables.items():
            write_text(self.path("tables", f"{slug(name)}.tex"), latex_table(table, mark + name))
        write_text(self.path("tables", "methods.txt"), mark + methods + "\n")

    def fact(self, name: str, value: float | Estimate) -> None:
        """A number for `summary.json`. An Estimate also gives `NAME_low` and `NAME_high`."""
        values = value if isinstance(value, Estimate) else [value]
        for suffix, number in zip(("", "_low", "_high"), values, strict=False):
            if np.isfinite(number):
                self._record["facts"][name + suffix] = np.asarray(number).item()

    def result(self, task: str, held_out: HeldOut) -> None:
        """A task's entry in `summary.json`, and its row-level predictions."""
        self._record["tasks"][task] = held_out.summary() | {"title": self.study.task(task).title}
        predictions = held_out.predictions()
        predictions["row"] = self.study.task(task).row_numbers(predictions["row"])
        self.rows(f"{task}-predictions", predictions)

    def path(self, kind: str, name: str) -> Path:
        """Where this chapter keeps a file: `figures`, `tables` or `row_level`."""
        return self.study.folder / kind / f"{self.name[:2]}-{name}"

    def close(self) -> None:
        """Record the chapter's results, and bring `summary.json` up to date."""
        study = self.study
        files = [*study.context.public.values(), *study.context.private]
        record = self._record | {"run": study.identity, "inputs": results.fingerprints(files)}
        write_json(results.record_path(study.folder, self.name), record)
        results.write_summary(study.folder, {*study.spec.chapters, self.name}, study.identity)


def _display(markup: str) -> None:
    display({"text/html": html.output(markup)}, raw=True)


def _sentences(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _values(frame: pd.DataFrame) -> dict[str, Any]:
    """Column names and unrounded rows. An Estimate is a list of three."""
    return dict(json.loads(frame.to_json(orient="split", index=False, double_precision=15)))


def _spelt_out(frame: pd.DataFrame) -> pd.DataFrame:
    """Each column of Estimates as three of numbers."""
    parts = []
    for name, column in frame.items():
        if column.dtype == object and any(isinstance(cell, Estimate) for cell in column):
            cells = [cell if isinstance(cell, Estimate) else (cell, None, None) for cell in column]
            column = pd.DataFrame(cells, column.index, [name, f"{name}: low", f"{name}: high"])
        parts.append(column)
    return pd.concat(parts, axis=1)


def _rounded(numbers: pd.DataFrame) -> pd.DataFrame:
    return numbers.map(lambda value: float(f"{value:.5g}") if isinstance(value, float) else value)

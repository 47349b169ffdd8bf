"""A notebook's link to its study: parameters in; sentences, tables, figures and facts out."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from crosscohort import results
from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError
from crosscohort.outputs import Outputs
from crosscohort.parameters import NAME, Parameters
from crosscohort.report import html, kernel, style
from crosscohort.report.journal import journal_files
from crosscohort.report.latex import latex_table
from crosscohort.report.words import slug
from crosscohort.stats.auc import Estimate
from crosscohort.study import Study, Task
from crosscohort.tables.frames import write_frame, write_workbook

# A figure with more rows is a curve or a cloud. Its CSV holds them.
MOST_FIGURE_ROWS_RECORDED = 60


def open_chapter(
    name: str,
    study: str | dict[str, Any],
    seed: int = 0,
    quick: bool = False,
    offline: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    output: str | Path = "runs",
    folder: str | Path = ".",
    *,
    frame: pd.DataFrame | None = None,
) -> "Chapter":
    """Load a study for a notebook, and apply its seed, cores, device and cache to what follows.

    It also sets the figure style, and removes the files that this chapter wrote last time.

    Parameters
    ----------
    name : str
        The notebook's name, such as `"03_grouped_cv"`. Its number starts each saved file's name.
    study : dict or str
        The study's mapping, a bundled study's name or a parameter file's path.
    seed, quick, offline, jobs, device, scheduler, output, folder
        The other top-level keys of a parameter file.
    frame : DataFrame, optional
        Your own table, in place of the study's `data`.

    Returns
    -------
    Chapter

    Examples
    --------
    >>> roles = {"outcome": "status", "positive": "case", "cohort": "site"}
    >>> chapter = open_chapter("03_grouped_cv", roles, frame=pd.read_csv("samples.csv"))
    >>> chapter.task.data.counts()
    """
    run = {"seed": seed, "quick": quick, "offline": offline, "jobs": jobs, "device": device}
    places = {"scheduler": scheduler, "output": output, "folder": folder}
    # papermill only warns about a misspelt parameter, which would then be ignored.
    injected = dict.fromkeys(kernel.injected_names())
    return Chapter(name, Study(Parameters.parse(injected | {"study": study} | run | places), frame))


class Chapter:
    """A notebook's link to its study, and the way that its results reach the book.

    Parameters
    ----------
    name : str
        The notebook's name.
    study : Study
        Its tasks and settings. `open_chapter` makes both.

    Examples
    --------
    >>> chapter.fact("auc", held_out.headline)
    >>> chapter.answer(f"The AUC is {held_out.headline}.")
    >>> chapter.close()
    """

    def __init__(self, name: str, study: Study) -> None:
        if not re.fullmatch(NAME, name):
            raise UserError(f"Name the chapter with letters, digits, `_` and `-`, not {name!r}.")
        self.name, self.study = name, study
        self._outputs = Outputs(study.folder)
        self._record: dict[str, Any] = {"answer": "", "tasks": {}, "facts": {}, "shown": []}
        self._figures = kernel.FigureDisplay("SIMULATED" if study.simulated else None)
        threadpool_limits(study.jobs)
        study.engine.make_current()
        pd.set_option("display.precision", 3)
        results.clear_chapter(study.folder, name)
        if banner := html.banner(study.simulated, study.parameters.quick):
            _display(banner)

    @property
    def task(self) -> Task:
        """The study's primary task: its `data`, `model` and `cv`."""
        return self.study.task()

    def _show(self, markup: str, **content: Any) -> None:
        """Display a piece of the page, and record what it was made from."""
        if content not in self._record["shown"]:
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
        """A list of plain text, without empty or repeated items."""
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

    def stop(self, reason: str) -> NoReturn:
        """Skip the chapter, and run none of its later cells. papermill takes this for success."""
        self.skip(reason)
        self._leave()

    def end(self, reason: str) -> NoReturn:
        """Like `stop`, after an `answer`: the page keeps all that came before."""
        _display(html.box("The page ends here", html.paragraphs(reason), "note cc-end"))
        self._leave()

    def _leave(self) -> NoReturn:
        self.close()
        warnings.filterwarnings("ignore", "To exit: use")  # IPython's advice on leaving a shell.
        raise SystemExit(0)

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
        """Show aggregates, and save them. Cells may be Estimates, and a named index is kept.

        A folded table opens from its caption. By default, only long ones are folded.
        """
        self.save_table(name, frame := _with_index(frame))
        if first is not None and first < len(frame):
            frame, caption = frame.head(first), f"{caption} (the first {first} of {len(frame):,})"
        values = _values(frame.head(html.MOST_ROWS_SHOWN))
        self._show(html.table(frame, caption, digits, folded=folded), caption=caption, table=values)

    def save_table(self, name: str, frame: pd.DataFrame) -> None:
        """Save aggregates that a cell has already shown. A named index becomes a column."""
        self.write_table("tables", name, spelt_out(_with_index(frame)))

    def figure(
        self,
        name: str,
        drawn: Axes | Figure,
        numbers: pd.DataFrame,
        caption: str,
        *,
        row_level: bool = False,
    ) -> None:
        """Caption a figure, and save it with its numbers. It is shown if no cell has shown it.

        Numbers with a row per person are `row_level`, and stay out of the site.
        """
        figure = style.figure_of(drawn)
        self.write("figures", f"{name}.png", self._figures.picture(figure))
        self.write("figures", f"{name}.svg", style.svg(figure))
        if self.study.spec.journal_figures:
            for ending, content in journal_files(figure).items():
                self.write("figures/journal", f"{name}-{ending}", content)
        numbers, title = _with_index(numbers), style.title_of(figure)
        if row_level:
            self.rows(name, numbers)
            markup = html.figure_caption(title, caption)
        else:
            path = self.write_table("figures", name, _rounded(spelt_out(numbers)))
            markup = html.figure_caption(title, caption, path.name, path.read_bytes())
        brief = not row_level and len(numbers) <= MOST_FIGURE_ROWS_RECORDED
        self._show(markup, title=title, caption=caption, figure=_values(numbers) if brief else None)

    def rows(self, name: str, frame: pd.DataFrame) -> None:
        """Save a table with a row per person. It is never shown."""
        self.write_table("row_level", name, frame)

    def export(self, tables: Mapping[str, pd.DataFrame], *, methods: str) -> None:
        """Save a paper's tables as one workbook and as LaTeX, and its methods as text."""
        mark = "SIMULATED " if self.study.simulated else ""
        tables = {name: _with_index(table) for name, table in tables.items()}
        sheets = {mark + name: spelt_out(table) for name, table in tables.items()}
        with self._outputs.writing(self.path("tables", "tables.xlsx"), self.name) as scratch:
            write_workbook(sheets, scratch)
        for name, table in tables.items():
            self.write("tables", f"{slug(name)}.tex", latex_table(table, mark + name).encode())
        self.write("tables", "methods.txt", f"{mark}{methods}\n".encode())

    def write(self, kind: str, name: str, content: bytes) -> None:
        """Save any file under `figures`, `tables` or `row_level`."""
        self._outputs.write_bytes(self.path(kind, name), content, self.name)

    def write_table(self, kind: str, name: str, frame: pd.DataFrame) -> Path:
        """Save a table that is too long to show, in a folder of its own such as `probes`."""
        with self._outputs.writing(path := self.path(kind, f"{name}.csv"), self.name) as scratch:
            write_frame(frame, scratch)
        return path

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
        record = self._record | {"run": study.identity, "inputs": study.context.inputs}
        record["reusable"] = not study.engine.ran_own_code
        self._outputs.write_json(results.record_path(study.folder, self.name), record, self.name)
        results.write_summary(study.folder, {*study.spec.chapters, self.name}, study.identity)


class Page:
    """A chapter's bookkeeping: the sentences, captions and facts computed from its results.

    Each method takes the objects that the cells above it made.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> page = Page(chapter)
    """

    def __init__(self, chapter: Chapter) -> None:
        self.chapter, self.study = chapter, chapter.study

    @property
    def task(self) -> Task:
        return self.chapter.task

    @contextmanager
    def unless_it_fails(self, title: str) -> Iterator[None]:
        """Around one of several comparators: if it fails, the page says so and goes on."""
        try:
            yield
        except Exception as error:
            # Another library's message may quote a person's value.
            cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}."
            self.chapter.warn(f"“{title}” failed, and is left out", cause)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Row labels become a column, unless they are only the rows' numbers."""
    if any(frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    if frame.empty or frame.index.inferred_type == "integer":
        return frame
    names = [f"Row {at + 1}" if at else "Row" for at in range(frame.index.nlevels)]
    return frame.reset_index(names=names, allow_duplicates=True)


def _display(markup: str) -> None:
    display({"text/html": html.output(markup)}, raw=True)


def _sentences(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _values(frame: pd.DataFrame) -> dict[str, Any]:
    """Column names and unrounded rows. An Estimate is a list of three."""
    return dict(json.loads(frame.to_json(orient="split", index=False, double_precision=15)))


def spelt_out(frame: pd.DataFrame) -> pd.DataFrame:
    """Each column of Estimates as three of numbers."""
    parts = []
    for name, column in frame.items():
        if column.dtype == object and any(isinstance(cell, Estimate) for cell in column):
            cells = [cell if isinstance(cell, Estimate) else (cell, None, None) for cell in column]
            column = pd.DataFrame(cells, column.index, [name, f"{name}: low", f"{name}: high"])
        parts.append(column)
    return pd.concat(parts, axis=1) if parts else frame


def _rounded(numbers: pd.DataFrame) -> pd.DataFrame:
    return numbers.map(lambda value: float(f"{value:.5g}") if isinstance(value, float) else value)

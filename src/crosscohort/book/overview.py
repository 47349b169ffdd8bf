"""The front page's findings: each study under a random split, and with cohorts held out."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from crosscohort.book.opening import MEASURES, Summary, fact_of, headline_of, measure_of
from crosscohort.files import write_bytes, write_text
from crosscohort.parameters import StudySpec
from crosscohort.report import html, style
from crosscohort.report.plots import draw_intervals
from crosscohort.stats.auc import Estimate
from crosscohort.tables.frames import write_frame

FIRST_LESSON = "00_by_hand"
SERIES = ("Random split, all rows scored together", "Random split", "Cohorts held out")


class Splits(NamedTuple):
    """One model's score three ways. The last two are the same measure, so only they compare."""

    together: Estimate
    random: Estimate
    held_out: Estimate
    measure: str


def splits_of(summary: Summary) -> Splits | None:
    """For the study's first task, if it was tested in unseen cohorts."""
    for name, task in list(summary["tasks"].items())[:1]:
        ends = (measure_of(task), "headline")
        together, random = (fact_of(summary, f"{name}_random_split_{end}") for end in ends)
        if together and random and not task["internal_validation"]:
            return Splits(together, random, headline_of(task), measure_of(task))
    return None


def prominence(summary: Summary) -> tuple[bool, float]:
    """Studies are listed by how much a random split adds, and those without one come last."""
    splits = splits_of(summary)
    return (True, splits.random.value - splits.held_out.value) if splits else (False, 0.0)


def write_overview(
    studies: Mapping[str, tuple[StudySpec, Summary]], folder: Path, taught: str = ""
) -> None:
    """`taught` is the study whose first lesson the page links to."""
    summaries = [summary for _, summary in studies.values()]
    simulated = any(summary["data"] == "simulated" for summary in summaries)
    markup = html.banner(simulated, any(summary["quick"] for summary in summaries))
    drawn: dict[str, Splits] = {}
    in_figure, others = "", ""
    for name, (spec, summary) in studies.items():
        title = spec.title or name
        if summary["data"] == "simulated":
            title += " (SIMULATED)"
        answers = {key: text for key, text in summary["answers"].items() if key != FIRST_LESSON}
        answer = answers.get(spec.key_chapter) or next(iter(answers.values()), "")
        link = f'<a href="studies/{name}/index.html">{escape(title)}</a>'
        item = f"<dt>{link}</dt><dd>{escape(f'{spec.question} {answer}'.strip())}</dd>"
        if splits := splits_of(summary):
            drawn[title] = splits
            in_figure += item
        else:
            others += item
    if drawn:
        markup += _figure(drawn, folder, simulated)
    if taught:
        link = f'<a href="studies/{taught}/{FIRST_LESSON}.html">The first lesson</a>'
        markup += f"<p>{link} makes this comparison by hand, in pandas and scikit-learn.</p>"
    if in_figure:
        markup += f'<dl class="cc-findings">{in_figure}</dl>'
    if in_figure and others:
        markup += "<p>These are not in the figure, as we tested no model in an unseen cohort:</p>"
    if others:
        markup += f'<dl class="cc-findings">{others}</dl>'
    write_text(folder / "overview.html", html.output(markup) + "\n")


def _figure(drawn: dict[str, Splits], folder: Path, simulated: bool) -> str:
    by_measure: dict[str, dict[str, Splits]] = {}
    for name, splits in drawn.items():
        by_measure.setdefault(splits.measure, {})[name] = splits
    heights = [len(group) + 0.2 for group in by_measure.values()]
    height = 0.9 + 0.62 * sum(heights) + 0.5 * len(heights)
    title = "The same model, tested on a random share of rows and in cohorts that it never saw"
    figure, panels = style.panels(title, len(heights), height=height, height_ratios=heights)
    for axes, (measure, group) in zip(panels, by_measure.items(), strict=True):
        _draw(axes, group, measure)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    style.finish(figure, "SIMULATED" if simulated else None)
    ends = [f"{series}{end}" for series in SERIES for end in ("", ": low", ": high")]
    rows = [(name, *one.together, *one.random, *one.held_out) for name, one in drawn.items()]
    write_frame(pd.DataFrame(rows, columns=["Study", *ends]).round(4), folder / "overview.csv")
    write_bytes(folder / "overview.png", picture := style.png(figure))
    caption = (
        "Squares and circles are measured in the same way, so the gap between them is what a "
        "random split adds. Triangles score all cohorts' rows together, as most papers do, which "
        "also rewards a model for recognising each row's cohort. Bars are 95% intervals."
    )
    return html.image(picture, title, caption, "overview", (folder / "overview.csv").read_bytes())


def _draw(axes: Axes, studies: dict[str, Splits], measure: str) -> None:
    name, chance = MEASURES[measure]
    cues = ({"color": style.GREY, "marker": "^"}, style.cue(1), style.cue(0))
    for at, (label, cue) in enumerate(zip(SERIES, cues, strict=True)):
        estimates, offset = [one[:3][at] for one in studies.values()], 0.27 * (at - 1)
        draw_intervals(axes, estimates, reference=chance, offset=offset, label=label, **cue)
        for row, (value, *_, high) in enumerate(estimates):
            place = {"xytext": (4, 0), "textcoords": "offset points", "va": "center"}
            axes.annotate(f"{value:.2f}", (high, row + offset), size=8, **place)  # type: ignore[arg-type]
    axes.set_yticks(range(len(studies)), [fill(style.short(title, 88), 30) for title in studies])
    for row in range(1, len(studies)):
        axes.axhline(row - 0.5, color=style.GREY, alpha=0.25, linewidth=0.6)
    axes.set_xlabel(f"{name} (dotted: chance)")

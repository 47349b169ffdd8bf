"""The front page's figure and list: each study's optimistic score beside its sound one."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from crosscohort.book.pages import Summary, fact_of, headline_of
from crosscohort.files import write_bytes, write_text
from crosscohort.parameters import StudySpec
from crosscohort.report import html, style
from crosscohort.report.plots import AUC_AXIS, draw_intervals
from crosscohort.stats.auc import Estimate
from crosscohort.tables.frames import write_frame

FIRST_LESSON = "00_by_hand"


class Pair(NamedTuple):
    optimistic: Estimate
    sound: Estimate
    note: str = ""
    """Empty for the usual pair: a random split, and the headline in unseen cohorts."""
    measure: str = AUC_AXIS


def pair_of(spec: StudySpec, summary: Summary) -> Pair | None:
    if (contrast := spec.contrast) is None:
        return _random_split_and_headline(summary)
    names, note = (contrast.optimistic, contrast.sound), contrast.note
    found = [fact_of(summary, name) for name in names]
    if None in found and summary["data"] == "real":
        published = {row.fact: row.value for row in spec.published}
        numbers = pd.to_numeric(pd.Series(published).reindex(names), errors="coerce").dropna()
        found, note = [Estimate(number) for number in numbers], f"as published: {note}"
    if len(estimates := list(filter(None, found))) < 2:
        return None
    return Pair(estimates[0], estimates[1], note, contrast.measure or AUC_AXIS)


def _random_split_and_headline(summary: Summary) -> Pair | None:
    for name, task in list(summary["tasks"].items())[:1]:
        optimistic = fact_of(summary, f"{name}_random_split_auc")
        if optimistic and task["headline"]["auc"] is not None:
            note = "rows mixed, or people kept apart; one cohort"
            return Pair(optimistic, headline_of(task), note if task["internal_validation"] else "")
    return None


def prominence(spec: StudySpec, summary: Summary) -> tuple[bool, bool, float]:
    """Studies are listed from the highest: usual pairs first, then by how far the AUC falls."""
    if (pair := pair_of(spec, summary)) is None or pair.measure != AUC_AXIS:
        return False, False, 0.0
    return True, not pair.note, pair.optimistic.value - pair.sound.value


def write_overview(
    studies: Mapping[str, tuple[StudySpec, Summary]], folder: Path, taught: str = ""
) -> None:
    """`taught` is the study whose first lesson the page links to."""
    summaries = [summary for _, summary in studies.values()]
    simulated = any(summary["data"] == "simulated" for summary in summaries)
    markup = html.banner(simulated, any(summary["quick"] for summary in summaries))
    pairs, items = {}, []
    for name, (spec, summary) in studies.items():
        title = spec.title or name
        if summary["data"] == "simulated":
            title += " (SIMULATED)"
        if pair := pair_of(spec, summary):
            pairs[title] = pair
        answers = {key: text for key, text in summary["answers"].items() if key != FIRST_LESSON}
        answer = answers.get(spec.key_chapter) or next(iter(answers.values()), "")
        link = f'<a href="studies/{name}/index.html">{escape(title)}</a>'
        items.append(f"<dt>{link}</dt><dd>{escape(answer)}</dd>")
    if pairs:
        markup += _figure(pairs, folder, simulated)
    if taught:
        link = f'<a href="studies/{taught}/{FIRST_LESSON}.html">The first lesson</a>'
        markup += f"<p>{link} makes this comparison by hand, in pandas and scikit-learn.</p>"
    markup += f'<dl class="cc-findings">{"".join(items)}</dl>'
    write_text(folder / "overview.html", html.output(markup) + "\n")


def _figure(pairs: dict[str, Pair], folder: Path, simulated: bool) -> str:
    by_measure: dict[str, dict[str, Pair]] = {}
    for name, pair in pairs.items():
        by_measure.setdefault(pair.measure, {})[name] = pair
    heights = [len(group) + 0.2 for group in by_measure.values()]
    height = 0.9 + 0.52 * sum(heights) + 0.5 * len(heights)
    title = _finding([pair for pair in pairs.values() if not pair.note])
    figure, panels = style.panels(title, len(heights), height=height, height_ratios=heights)
    for axes, (measure, group) in zip(panels, by_measure.items(), strict=True):
        _draw_pairs(axes, group, measure)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    style.finish(figure, "SIMULATED" if simulated else None)
    ends = [f"{side}{end}" for side in ("Optimistic", "Sound") for end in ("", ": low", ": high")]
    rows = [(name, pair.note, *pair.optimistic, *pair.sound) for name, pair in pairs.items()]
    numbers = pd.DataFrame(rows, columns=["Study", "Note", *ends])
    write_frame(numbers.round(4), folder / "overview.csv")
    write_bytes(folder / "overview.png", picture := style.png(figure))
    caption = (
        "Each study's first task. Unless noted, the optimistic score is a random split's, over all "
        "rows together, and the sound one is the same model's in cohorts that it never saw."
    )
    return html.image(picture, title, caption, "overview", (folder / "overview.csv").read_bytes())


def _finding(usual: list[Pair]) -> str:
    if not usual:
        return "The optimistic result beside the sound one"
    loss = max(pair.optimistic.value - pair.sound.value for pair in usual)
    if loss < 0.005:
        return "A random split does not overstate the AUC in unseen cohorts here"
    bound = "up to " if len(usual) > 1 else ""
    return f"A random split overstates the AUC in unseen cohorts by {bound}{loss:.2f}"


def _draw_pairs(axes: Axes, pairs: dict[str, Pair], measure: str) -> None:
    chance, digits = (0.5, ".2f") if measure == AUC_AXIS else (None, "g")
    for side, offset, label, cue in (
        (0, -0.13, "Optimistic: cohorts mixed, unless noted", style.cue(1)),
        (1, 0.13, "Sound: in unseen cohorts, unless noted", style.cue(0)),
    ):
        estimates = [(pair.optimistic, pair.sound)[side] for pair in pairs.values()]
        draw_intervals(axes, estimates, reference=chance, offset=offset, label=label, **cue)
        for row, (value, *_) in enumerate(estimates):
            place = value, row + 2.6 * offset, format(value, digits)
            axes.text(*place, ha="center", va="center", size=8, bbox=style.CLEARING)
    labels = [
        fill(style.short(name, 88), 46) + (f"\n({style.short(pair.note, 50)})" if pair.note else "")
        for name, pair in pairs.items()
    ]
    axes.set_yticks(range(len(pairs)), labels)
    for row in range(1, len(pairs)):
        axes.axhline(row - 0.5, color=style.GREY, alpha=0.25, linewidth=0.6)
    axes.set_xlabel(measure)

"""A validation's figures and tables, for chapter 08 and for one HTML file."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from crosscohort import __version__, resources
from crosscohort.chapter import spelt_out
from crosscohort.engine.breakdowns import calibration_points, survival_curves
from crosscohort.errors import UserError
from crosscohort.files import write_text
from crosscohort.report import against, html, measures, performance, style, words
from crosscohort.report.plots import estimates_frame, interval_plot, new_axes
from crosscohort.stats.benefit import useful_runs
from crosscohort.tables.frames import write_frame
from crosscohort.validation.result import Validation


class Exhibit(NamedTuple):
    name: str
    ax: Axes
    numbers: pd.DataFrame
    caption: str


def exhibits(validation: Validation) -> Iterator[Exhibit]:
    """Every figure that the kind of outcome, and what was declared of the score, allow."""
    result, data = validation.held_out, validation.held_out.data
    rows, overall = performance.forest_rows(result)
    rows = (rows if len(rows) > 1 else {}) | overall
    rows |= {"Development": validation.development} if validation.development else {}
    ax = interval_plot(rows, reference=result.kind.chance)
    title = (
        f"{style.short(result.title)} has {words.a_measure(result)} of {result.headline.value:z.2f}"
    )
    ax.set(title=title, xlabel=performance.axis_label(result))
    yield Exhibit(
        "forest", ax, estimates_frame(rows), words.heterogeneity(result, data.cohort_word)
    )
    if not result.scored and result.within_cohorts:
        return
    suited = performance.suitable_plots(result)
    if performance.roc_plot in suited:
        numbers = performance.curve_numbers(result).query("Panel == 'ROC'")
        yield Exhibit("roc", performance.roc_plot(result), numbers, words.calls(result))
    if performance.calibration_plot in suited:
        caption = words.calibration(result, data.cohort_word)
        if len(points := calibration_points(result)):
            yield Exhibit("calibration", performance.calibration_plot(result), points, caption)
    if performance.survival_plot in suited:
        caption = "The risk groups were cut in training. All cohorts are drawn together."
        yield Exhibit(
            "survival", performance.survival_plot(result), survival_curves(result), caption
        )
    if (benefit := validation.net_benefit) is not None:
        caption = (
            "Net benefit counts the true positives per person, less the false positives weighted "
            "by the odds of the threshold. Acting on no one scores zero."
        )
        yield Exhibit("net-benefit", _benefit_plot(benefit), benefit.reset_index(), caption)
    for at, found in enumerate(validation.against.values(), 1):
        ax, numbers = against.against_plot(found)
        yield Exhibit(f"against-{at}", ax, numbers.reset_index(), against.sentence(found))


def usefulness(benefit: pd.DataFrame) -> str:
    """The widest unbroken range of thresholds at which the model beats both fixed policies."""
    runs = useful_runs(benefit["model"] - benefit["all"].clip(lower=0), benefit["all"].max())
    if not runs:
        return "Using it never clearly beats acting on everyone or on no one"
    low, high = max(runs, key=len)[[0, -1]]
    start = "the lowest examined" if low == benefit.index[0] else f"{low:.0%}"
    end = "the highest examined" if high == benefit.index[-1] else f"{high:.0%}"
    return (
        f"Using it beats acting on everyone or on no one at risk thresholds from {start} to {end}"
    )


def _benefit_plot(benefit: pd.DataFrame) -> Axes:
    ax, most = new_axes(None), benefit.max(axis=None)
    for at, (column, label) in enumerate({"model": "Use it", "all": "Act on everyone"}.items()):
        ax.plot(benefit[column], label=label, **style.cue(at, line=True))
    ax.axhline(0, color=style.GREY, linestyle=":", label="Act on no one")
    ax.set(title=usefulness(benefit), xlabel="Risk at which one would act", ylabel="Net benefit")
    ax.set_ylim(-0.25 * max(most, 0.01), 1.1 * max(most, 0.01))
    ax.legend()
    return ax


def tables(validation: Validation) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Each table's name, content and caption."""
    result, word = validation.held_out, validation.held_out.data.cohort_word
    caption = "Measures with 95% intervals"
    if validation.threshold is not None:
        caption += f"; a row is called positive from {validation.threshold:.3g}"
    yield "measures", validation.measures().reset_index(), caption
    if result.within_cohorts:
        table = measures.cohort_table(result).rename(columns={"Held out": word.capitalize()})
        yield "cohorts", table, f"In each {word}"
    if validation.against:
        caption = f"The {result.kind.measure_name} beside existing scores, on rows that have both"
        yield "against", against.against_table(validation.against.values()), caption


def _csv(numbers: pd.DataFrame) -> bytes:
    with TemporaryDirectory() as folder:
        write_frame(spelt_out(numbers), path := Path(folder, "numbers.csv"))
        return path.read_bytes()


def check_report_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UserError(f"The report is one HTML file: name it like validation.html, not {path}.")


def write_report(validation: Validation, path: Path) -> None:
    check_report_path(path)
    result, model = validation.held_out, validation.model
    stamp = "SIMULATED" if model and model.manifest.simulated else None
    title = escape(f"Validation of {result.title} for {result.data.outcome_name}")
    answer = [validation.verdict, *map(against.sentence, validation.against.values())]
    body = [f"<h1>{title}</h1>", html.box("Answer", html.paragraphs("\n\n".join(answer)), "tip")]
    body += [html.paragraphs("Nothing was fitted, recalibrated or tuned on these rows.")]
    body += ["<h2>Measures</h2>", *(html.table(t, caption) for _, t, caption in tables(validation))]
    body += ["<h2>Figures</h2>"]
    for name, ax, numbers, caption in exhibits(validation):
        style.finish(figure := style.figure_of(ax), stamp)
        picture, heading = style.png(figure), style.title_of(figure)
        plt.close(figure)
        body.append(html.image(picture, heading, caption, name, _csv(numbers)))
    body += ["<h2>Notes</h2>", html.bullets([*validation.notes, f"crosscohort {__version__}."])]
    css = (resources.ROOT / "book/static/book.css").read_text(encoding="utf-8")
    write_text(
        path,
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{css}</style></head>"
        f'<body class="cc-report">{html.output("".join(body))}</body></html>',
    )

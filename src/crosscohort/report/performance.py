"""Figures of held-out performance. Each takes axes, or makes them, and returns them."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.engine.breakdowns import calibration_points, survival_curves
from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError
from crosscohort.report import words
from crosscohort.report.plots import draw_heatmap, draw_intervals, new_axes
from crosscohort.report.style import GREY, VERMILION, WIDTH, cue, short
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate

MOST_FOREST_ROWS, MOST_NAMED_LINES = 40, 8
DOTTED: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1, "zorder": 0}
GRID = np.linspace(0, 1, 101)


def forest_rows(result: HeldOut) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """A forest plot's rows for the cohorts or folds, and those that sum them up."""
    if result.within_cohorts:
        table = result.by_cohort().dropna(subset=result.measure)
        table = table.nlargest(MOST_FOREST_ROWS, "n").sort_index()
        rows = {
            f"{short(name, 30)} ({_size(n, events)})": Estimate(*area)
            for name, n, events, *area in table.itertuples(index=False)
        }
    else:
        folds = list(enumerate(result.plan.folds))[:MOST_FOREST_ROWS]
        rows = {fold.name: result.where(result.fold == at).out_of_fold for at, fold in folds}
    pooled = result.pooled
    spread = f" (τ = {pooled.tau:.2f}, I² = {pooled.i2:.0f}%)" if np.isfinite(pooled.tau) else ""
    summary = {f"{'Pooled' if result.within_cohorts else 'All folds'}{spread}": result.headline}
    if (span := result.pooled.new_cohort) and not result.plan.internal:
        label = f"Expected in a new {result.data.cohort_word}"
        summary[label] = Estimate(result.headline.value, *span)
    return rows, summary


def _size(rows: int, events: int | None) -> str:
    return f"n = {rows:,}" if events is None or pd.isna(events) else f"{events:,} of {rows:,}"


def forest_plot(held_out: HeldOut, ax: Axes | None = None) -> Axes:
    """Draw the measure in each held-out cohort, the headline, and the range for a new cohort.

    Each label gives the cohort's events and rows, and the pooled one the heterogeneity. Cohorts
    that are too small to score alone are shown by fold.

    Parameters
    ----------
    held_out : HeldOut
    ax : Axes, optional
        By default, a new figure of a height to suit.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = forest_plot(held_out)
    >>> ax.set_xlim(0.3, 1)
    """
    rows, summary = forest_rows(held_out)
    data, everything, blank = held_out.data, rows | summary, Estimate(np.nan)
    unit, kind = data.cohort_word if held_out.within_cohorts else "fold", held_out.kind
    finding = f"each held-out {unit} has {kind.unscorable}, and so no {kind.measure_name}"
    if areas := [area.value for area in rows.values() if np.isfinite(area.value)]:
        units = words.plural(unit) if held_out.plan.internal else f"held-out {words.plural(unit)}"
        finding = (
            f"{kind.measure_name} runs from {min(areas):.2f} to {max(areas):.2f} across {units}"
        )
    ax = new_axes(ax, 1.3 + 0.26 * len(everything))
    draw_intervals(ax, [*rows.values(), *[blank] * len(summary)], reference=kind.chance)
    draw_intervals(ax, [*[blank] * len(rows), *summary.values()], color=VERMILION, marker="D")
    draw_intervals(ax, [*everything.values()], numbers=".2f", color="none")
    ax.set_yticks(range(len(everything)), everything)
    if held_out.within_cohorts and data.events is not None:
        ax.set_ylabel(f"{words.sentence_case(unit)} (events of rows)")
    ax.axhline(len(rows) - 0.5, color=GREY, linewidth=0.5)
    ax.set(title=f"{data.title}: {finding}", xlabel=axis_label(held_out))
    return ax


def axis_label(held_out: HeldOut) -> str:
    name = words.sentence_case(held_out.kind.measure_name)
    return f"{name} with 95% interval (dotted: chance)"


def roc_plot(held_out: HeldOut, ax: Axes | None = None) -> Axes:
    """Draw each held-out cohort's ROC curve, or one curve if rows are measured together.

    Parameters
    ----------
    held_out : HeldOut
        With more than two classes, each is set against the rest, and averaged over cohorts.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> roc_plot(held_out).set_aspect("equal")
    """
    ax = new_axes(ax)
    curves = _roc_curves(held_out)
    for at, (name, height) in enumerate(curves.items()):
        look = cue(at, line=True) if len(curves) <= MOST_NAMED_LINES else {"color": GREY}
        ax.plot(np.r_[0, GRID], np.r_[0, height], label=short(name, 18), lw=1.1, **look)
    ax.plot([0, 1], [0, 1], **DOTTED)
    if 1 < len(curves) <= MOST_NAMED_LINES:
        ax.legend(loc="lower right", fontsize="x-small")
    title, cohort = "ROC", held_out.data.cohort_word
    if held_out.within_cohorts:
        title += f" in each {cohort}" if held_out.data.binary else f", averaged by {cohort}"
    ax.set(title=title, xlabel="1 − specificity", ylabel="Sensitivity")
    return ax


def precision_recall_plot(held_out: HeldOut, ax: Axes | None = None) -> Axes:
    """Draw precision against recall for all predictions together, with the prevalence dotted.

    Parameters
    ----------
    held_out : HeldOut
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> precision_recall_plot(held_out)
    """
    ax = new_axes(ax)
    for at, (_, positive, score) in enumerate(_contrasts(held_out)):
        ax.plot(*_curves(positive, score)["Precision-recall"], **cue(at, line=True))
        ax.axhline(positive.mean(), color=cue(at)["color"], linestyle=":", linewidth=0.8)
    ax.set(title="Precision and recall (dotted: prevalence)", xlabel="Recall")
    ax.set(ylabel="Precision", ylim=(0, 1.02))
    return ax


def calibration_plot(held_out: HeldOut, ax: Axes | None = None) -> Axes:
    """Draw observed against predicted values, with a line for each held-out cohort.

    Parameters
    ----------
    held_out : HeldOut
        For classes, a number, or a time to an event with a horizon.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> calibration_plot(held_out)
    """
    ax, data, lines = new_axes(ax), held_out.data, calibration_points(held_out).groupby("cohort")
    for at, (name, points) in enumerate(lines):
        look = cue(at) if lines.ngroups <= MOST_NAMED_LINES else {"color": GREY, "marker": "."}
        ax.plot(points["predicted"], points["observed"], label=short(name, 18), lw=0.8, **look)
    ax.axline((0, 0) if data.kind != "number" else (data.outcome.mean(),) * 2, slope=1, **DOTTED)
    if 1 < lines.ngroups <= MOST_NAMED_LINES:
        ax.legend(fontsize="x-small")
    what = {
        "classes": "share",
        "number": data.outcome_name,
        "time": f"risk by time {data.horizon or 0:g}",
    }
    title = f"Calibration in each {data.cohort_word}" if held_out.within_cohorts else "Calibration"
    ax.set(title=title, xlabel=f"Predicted {what[data.kind]}", ylabel=f"Observed {what[data.kind]}")
    return ax


def survival_plot(held_out: HeldOut, ax: Axes | None = None) -> Axes:
    """Draw Kaplan-Meier curves of the held-out rows, by thirds of risk that were cut in training.

    Parameters
    ----------
    held_out : HeldOut
        For a time to an event.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> survival_plot(held_out.where(held_out.cohort == "north"))
    """
    ax, data = new_axes(ax), held_out.data
    for at, (name, curve) in enumerate(survival_curves(held_out).groupby("risk_group", sort=False)):
        label = f"{name.capitalize()} risk (n = {curve['at_risk'].max():,})"
        ax.step(curve["time"], curve["event_free"], where="post", label=label, **cue(at, line=True))
    if data.horizon:
        ax.axvline(data.horizon, label="Horizon", **DOTTED)
    ax.legend()
    ax.set(title="Kaplan-Meier curves by predicted risk", xlabel=data.time_name, ylim=(0, 1.02))
    ax.set(ylabel="Share without the event")
    return ax


def confusion_plot(held_out: HeldOut, ax: Axes | None = None) -> Axes:
    """Draw how many predictions of each observed class were called each class.

    Parameters
    ----------
    held_out : HeldOut
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> confusion_plot(held_out)
    """
    ax = new_axes(ax)
    draw_heatmap(ax, _confusion(held_out), numbers=",.0f", cmap="Blues", vmin=0)
    ax.set(title="Confusion (predictions)", xlabel="Called", ylabel="Observed")
    return ax


def diagnostic_plots(held_out: HeldOut) -> list[Axes]:
    """Draw, side by side in a new figure, the plots that suit the kind of outcome.

    They are `roc_plot` for classes or `survival_plot` for a time, and `calibration_plot`. Where
    rows are measured together, classes also get `precision_recall_plot` and `confusion_plot`.

    Parameters
    ----------
    held_out : HeldOut

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> roc, calibration = diagnostic_plots(held_out)
    >>> calibration.set(xlim=(0, 1), ylim=(0, 1))
    """
    plots = suitable_plots(held_out)
    rows, columns = (2, 2) if len(plots) > 2 else (1, max(len(plots), 1))
    figure = plt.figure(figsize=(WIDTH, 0.4 + 3 * rows), layout="constrained")
    if not plots:
        figure.set_figheight(0.6)
        figure.suptitle("These scores only rank people, so there is no calibration to draw")
    return [
        plot(held_out, figure.add_subplot(rows, columns, at)) for at, plot in enumerate(plots, 1)
    ]


def suitable_plots(result: HeldOut) -> list[Callable[[HeldOut, Axes], Axes]]:
    data, together = result.data, not result.within_cohorts
    suits = {
        roc_plot: bool(data.classes),
        survival_plot: data.kind == "time" and result.called is not None,
        calibration_plot: not result.ranks_only and (data.kind != "time" or bool(data.horizon)),
        precision_recall_plot: bool(data.classes) and together,
        confusion_plot: bool(data.classes) and together and result.called is not None,
    }
    return [plot for plot, suited in suits.items() if suited]


def curve_numbers(result: HeldOut) -> pd.DataFrame:
    """The numbers behind `diagnostic_plots`: a `Panel`, a `Line`, `x` and `y`."""
    plots, lines = suitable_plots(result), []
    if roc_plot in plots:
        lines += [("ROC", name, GRID, height) for name, height in _roc_curves(result).items()]
    if survival_plot in plots:
        groups = survival_curves(result).groupby("risk_group", sort=False)
        lines += [("Kaplan-Meier", name, one["time"], one["event_free"]) for name, one in groups]
    if calibration_plot in plots:
        groups = calibration_points(result).groupby("cohort")
        lines += [("Calibration", name, one["predicted"], one["observed"]) for name, one in groups]
    if precision_recall_plot in plots:
        for name, positive, score in _contrasts(result):
            lines.append(("Precision-recall", name, *_curves(positive, score)["Precision-recall"]))
    if confusion_plot in plots:
        lines += [
            ("Confusion", name, row.index, row) for name, row in _confusion(result).iterrows()
        ]
    points = [(*line[:2], x, y) for line in lines for x, y in zip(*line[2:], strict=True)]
    return pd.DataFrame(points, columns=["Panel", "Line", "x", "y"])


def _roc_curves(result: HeldOut) -> dict[str, np.ndarray]:
    """Sensitivity along `GRID`: by cohort for two classes, or else by class."""
    parts = {"All": result}
    if result.within_cohorts:
        parts = {name: result.where(result.cohort == name) for name in result.scored}
    heights: dict[str, list[np.ndarray]] = {}
    for cohort, own in parts.items():
        for name, positive, score in _contrasts(own):
            line = cohort if result.data.binary else name
            heights.setdefault(line, []).append(_curves(positive, score)["ROC"][1])
    return {line: np.mean(each, axis=0) for line, each in heights.items()}


def _confusion(result: HeldOut) -> pd.DataFrame:
    return pd.DataFrame(result.confusion, result.data.classes, result.data.classes)


def _contrasts(result: HeldOut) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """The positive class, or each of several: its name, who has it, and its probability."""
    if not result.data.classes:
        raise UserError("This plot needs an outcome with classes.")
    return [
        (
            result.data.classes[code],
            result.outcome == code,
            result.probability[:, code - len(result.data.classes)],
        )
        for code in ([1] if result.data.binary else np.unique(result.outcome))
    ]


def _curves(positive: np.ndarray, score: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """On a fixed grid, so that no point stands for one person."""
    true, false = metrics.operating_points(positive, score)[1](np.ones(len(score)))
    recall, fallout = true / max(true[-1], 1), false / max(false[-1], 1)
    reached = np.minimum(np.searchsorted(recall, GRID[1:]), len(recall) - 1)
    return {
        "ROC": (GRID, np.interp(GRID, np.r_[0, fallout], np.r_[0, recall])),
        "Precision-recall": (GRID[1:], (true / (true + false))[reached]),
    }

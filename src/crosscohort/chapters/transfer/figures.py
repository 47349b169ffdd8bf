"""Figures and sentences of the transfer chapter."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_heatmap, draw_intervals, estimates_frame
from crosscohort.report.style import GREY, cue, panels, short


def at_home_and_away(pairs: pd.DataFrame) -> tuple[float, float]:
    """The mean AUC of models tested on their own cohort, and on another."""
    own = pairs["Trained on"] == pairs["Tested on"]
    return pairs["AUC"][own].mean(), pairs["AUC"][~own].mean()


def matrices(models: Mapping[str, pd.DataFrame], subject: str, cohort: str) -> Drawn:
    home, away = at_home_and_away(next(iter(models.values())))
    title = f"{subject}: mean AUC {home:.2f} within the training {cohort}, {away:.2f} in another"
    rows, columns = (len(models) + 1) // 2, min(len(models), 2)
    figure, grid = panels(title, rows, columns, height=0.6 + 3.1 * rows, sharey=True)
    for axes, (model, pairs) in zip(grid, models.items(), strict=False):
        names = sorted(set(pairs["Trained on"]))
        areas = pairs.pivot(index="Trained on", columns="Tested on", values="AUC")
        image = draw_heatmap(axes, areas.reindex(names, columns=names), cmap="PuOr", vmin=0, vmax=1)
        for at in range(len(names)):
            axes.add_patch(Rectangle((at - 0.5, at - 0.5), 1, 1, fill=False, clip_on=False))
        axes.set(title=short(model, 32), xlabel="Tested on")
    for axes in grid[::columns]:
        axes.set_ylabel("Trained on")
    for axes in grid[len(models) :]:
        axes.set_visible(False)
    figure.colorbar(image, ax=grid, label="AUC", shrink=0.8, aspect=25)
    return figure, pd.concat(models, names=["Model"]).reset_index("Model")


def _draw_cohort_lines(axes: Axes, lines: pd.DataFrame) -> None:
    for at, (name, values) in enumerate(lines.items()):
        axes.plot(values.dropna(), linewidth=0.9, markersize=4, label=short(name, 24), **cue(at))
    axes.set_xticks(lines.index)


def learning_curve(curve: pd.DataFrame, subject: str, cohort: str) -> Drawn:
    mean = curve.mean(axis=1)
    title = (
        f"{subject}: mean AUC {mean.iloc[0]:.2f} from one {cohort}, "
        f"{mean.iloc[-1]:.2f} from {words.count(mean.index[-1], cohort)}"
    )
    figure, (axes,) = panels(title)
    _draw_cohort_lines(axes, curve)
    axes.plot(mean, color=GREY, alpha=0.6, linewidth=5, label="Mean", zorder=1)
    axes.set(xlabel=f"Number of {words.plural(cohort)} in training", ylabel="Held-out AUC")
    figure.legend(loc="outside right center", title="Tested on")
    return figure, curve.assign(Mean=mean).rename_axis("In training").reset_index()


def span(estimates: pd.Series) -> str:
    values = estimates.map(lambda estimate: estimate.value)
    return f"{values.min():.0%} to {values.max():.0%}"


def operating_points(rates: pd.DataFrame, subject: str) -> Drawn:
    title = (
        f"{subject}: sensitivity runs from {span(rates['Sensitivity'])}, "
        f"specificity from {span(rates['Specificity'])}"
    )
    figure, both = panels(title, 1, 2, height=1.5 + 0.26 * len(rates), sharey=True)
    frames = []
    for at, (axes, (measure, estimates)) in enumerate(zip(both, rates.items(), strict=True)):
        draw_intervals(axes, list(estimates), list(rates.index), **cue(at))
        axes.set(xlabel=f"{measure}, with 95% interval", xlim=(-0.03, 1.03))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        frames.append(estimates_frame(estimates.to_dict(), "Held out").assign(Measure=measure))
    return figure, pd.concat(frames)


def at_fewest_labels(scores: pd.DataFrame) -> pd.Series:
    """The means over cohorts at the smallest number of labels, which the most cohorts reach."""
    return scores[scores["Labels"] == scores["Labels"].min()].mean(numeric_only=True)


def recalibration(scores: pd.DataFrame, subject: str) -> Drawn:
    labels, before, after, _ = at_fewest_labels(scores)
    change = f"from {before:.3f} to {after:.3f}"
    title = f"{subject}: {labels:.0f} local labels take the mean Brier score {change}"
    figure, (model, alone) = panels(title, 1, 2, sharex=True, sharey=True)
    lines = scores.pivot(index="Labels", columns="Cohort")
    _draw_cohort_lines(alone, lines["Local prevalence alone"])
    updated = lines["Recalibrated"].reindex([0, *lines.index])
    updated.loc[0] = lines["As it is"].iloc[0]
    _draw_cohort_lines(model, updated)
    model.set(title="The model, recalibrated", ylabel="Brier score (lower is better)")
    alone.set(title="Local prevalence alone")
    for axes in (model, alone):
        axes.set_xlabel("People labelled locally")
    figure.legend(handles=model.lines, loc="outside right center", title="Held out")
    return figure, scores


def mean_aucs(areas: pd.DataFrame) -> pd.Series:
    return areas.map(lambda area: area.value).mean()


def retrained(areas: pd.DataFrame, subject: str, cohort: str) -> Drawn:
    others, _, both = mean_aucs(areas)
    title = f"{subject}: mean AUC {others:.2f} without local training data, {both:.2f} with them"
    figure, (axes,) = panels(title, height=1.5 + 0.42 * len(areas))
    labels = f"The other {words.plural(cohort)}", "Its own people", "Both"
    frames = []
    for at, (label, (_, column)) in enumerate(zip(labels, areas.items(), strict=True)):
        style = {"offset": 0.24 * (at - 1), "label": label, **cue(at)}
        draw_intervals(axes, list(column), list(areas.index), **style)
        frames.append(estimates_frame(column.to_dict(), "Tested on").assign(Training=label))
    axes.set_xlabel("AUC, with 95% interval")
    figure.legend(loc="outside right center", title="Trained on")
    return figure, pd.concat(frames)

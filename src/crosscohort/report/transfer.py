"""Figures and sentences of the transfer chapter."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_heatmap, draw_intervals, estimates_frame
from crosscohort.report.style import BLACK, cue, panels, short
from crosscohort.stats.auc import Estimate
from crosscohort.validation.held_out import HeldOut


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


def ceilings(pairs: pd.DataFrame, unseen: HeldOut, cohort: str) -> pd.DataFrame:
    """For each cohort: trained on itself, on one other, and on all the others."""
    own = pairs["Trained on"] == pairs["Tested on"]
    home = pairs[own].set_index("Tested on")[["AUC", "Low", "High"]]
    away = pairs[~own].groupby("Tested on")["AUC"].mean()
    return pd.DataFrame(
        {
            "Tested on": home.index,
            "Trained on its own people": [Estimate(*row) for row in home.to_numpy()],
            f"On one other {cohort} (mean)": away.reindex(home.index).to_numpy(),
            "On all the others": [unseen.cohort_aucs[name].estimate() for name in home.index],
        }
    )


def _draw_cohort_lines(axes: Axes, lines: pd.DataFrame) -> None:
    for at, (name, values) in enumerate(lines.items()):
        axes.plot(values.dropna(), linewidth=0.9, markersize=4, label=short(name, 24), **cue(at))
    axes.set_xticks(lines.index)


def learning_curve(curve: pd.DataFrame, subject: str, cohort: str) -> Drawn:
    mean = curve.mean(axis=1)
    title = (
        f"{subject}: mean AUC {mean.iloc[0]:.2f} from one training {cohort}, "
        f"{mean.iloc[-1]:.2f} from {mean.index[-1]}"
    )
    figure, (axes,) = panels(title)
    _draw_cohort_lines(axes, curve)
    axes.plot(mean, color=BLACK, linewidth=3, label="Mean", zorder=1)
    axes.set(xlabel=f"Number of {words.plural(cohort)} in training", ylabel="Held-out AUC")
    figure.legend(loc="outside right center", title="Tested on")
    return figure, curve.assign(Mean=mean).rename_axis("In training").reset_index()


def span(estimates: pd.Series) -> str:
    values = np.array([estimate.value for estimate in estimates])
    return f"{np.nanmin(values):.0%} to {np.nanmax(values):.0%}"


def operating_points(rates: pd.DataFrame, subject: str) -> Drawn:
    title = (
        f"{subject}: sensitivity is {span(rates['Sensitivity'])}, "
        f"specificity {span(rates['Specificity'])}"
    )
    figure, both = panels(title, 1, 2, height=1.5 + 0.26 * len(rates), sharey=True)
    frames = []
    for at, (axes, (measure, estimates)) in enumerate(zip(both, rates.items(), strict=True)):
        draw_intervals(axes, list(estimates), list(rates.index), **cue(at))
        axes.set(xlabel=f"{measure}, with 95% interval", xlim=(-0.03, 1.03))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        frames.append(estimates_frame(estimates.to_dict(), "Held out").assign(Measure=measure))
    return figure, pd.concat(frames)


def recalibration_finding(scores: pd.DataFrame) -> str:
    fewest = scores[scores["Labels"] == scores["Labels"].min()]
    before, after = fewest["As it is"].mean(), fewest["Recalibrated"].mean()
    labels = fewest["Labels"].iloc[0]
    return f"{labels} local labels take the mean Brier score from {before:.3f} to {after:.3f}"


def recalibration(scores: pd.DataFrame, subject: str) -> Drawn:
    lines = scores.pivot(index="Labels", columns="Cohort", values="Recalibrated")
    lines.loc[0] = scores.groupby("Cohort")["As it is"].first()
    figure, (axes,) = panels(f"{subject}: {recalibration_finding(scores)}")
    _draw_cohort_lines(axes, lines.sort_index())
    axes.set(xlabel="People labelled locally", ylabel="Brier score (lower is better)")
    figure.legend(loc="outside right center", title="Held out")
    return figure, scores


def recalibration_table(scores: pd.DataFrame, cohort: str) -> pd.DataFrame:
    by_size = scores.drop(columns="Cohort").groupby("Labels")
    table = by_size.mean()
    table.insert(0, words.plural(cohort).capitalize(), by_size.size())
    return table.reset_index()

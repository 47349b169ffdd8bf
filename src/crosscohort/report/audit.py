"""Figures, tables and sentences of the leak audit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from crosscohort.report import words
from crosscohort.report.plots import (
    Drawn,
    draw_heatmap,
    draw_intervals,
    estimates_frame,
    interval_figure,
)
from crosscohort.report.style import SKY, VERMILION, cue, panels
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate
from crosscohort.validation.ablation import point_auc
from crosscohort.validation.audit import ALL_ROWS, BRIER, WITHIN, Mistake
from crosscohort.validation.held_out import HeldOut
from crosscohort.validation.plan import Plan
from crosscohort.validation.symptoms import Permutation


def measure_name(plan: Plan, cohort: str) -> str:
    within = plan.headline == "within_cohort"
    return f"mean AUC within {words.plural(cohort)}" if within else "AUC of all rows"


def inflation(mistakes: Sequence[Mistake], subject: str) -> Drawn:
    """What each mistake adds, with a panel per measure."""
    measures = [name for name in mistakes[0].gains if name != BRIER]
    inflating = sum(any(each.gains[name].low > 0 for name in measures) for each in mistakes)
    title = f"{subject}: {inflating} of {len(mistakes)} mistakes clearly inflate a score"
    figure, grid = panels(title, 1, len(measures), height=1.5 + 0.36 * len(mistakes), sharey=True)
    frames = []
    for at, (axes, measure) in enumerate(zip(grid, measures, strict=True)):
        gains = {mistake.name: mistake.gains[measure] for mistake in mistakes}
        draw_intervals(axes, [*gains.values()], [*gains], reference=0, **cue(at))
        for row, gain in enumerate(gains.values()):
            text, point = f"{gain.value:+z.2f}", (gain.value, row)
            axes.annotate(text, point, (0, 4), textcoords="offset points", ha="center", size=7.5)
        axes.set_title(measure)
        axes.margins(x=0.12)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        frames.append(estimates_frame(gains, "Mistake").assign(Measure=measure))
    figure.supxlabel("Score with the mistake minus score without it, with 95% interval", size=9)
    return figure, pd.concat(frames)


def mistakes_table(mistakes: Sequence[Mistake]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Mistake": mistake.name,
            "What is compared": mistake.how,
            "AUC without": point_auc(mistake.sound),
            "AUC with": point_auc(mistake.leaky),
            "Change in Brier score": round(mistake.gains[BRIER].value, 3),
        }
        for mistake in mistakes
    )


def finding(mistakes: Sequence[Mistake], measure: str) -> str:
    """The mistakes that clearly raise the AUC, largest first."""
    gains = {mistake.name.lower(): mistake.auc_gain for mistake in mistakes}
    ranked = sorted(gains.items(), key=lambda item: -item[1].value)
    name, gain = ranked[0]
    sentence = f"no mistake clearly raises the {measure}; the largest is {name}, {gain:+.2f}"
    if clear := [f"{name} ({gain.value:+.2f})" for name, gain in ranked if gain.low > 0]:
        sentence = f"the {measure} is raised most by {words.joined(clear[:3])}"
    worst = max(mistakes, key=lambda mistake: mistake.gains[ALL_ROWS].value)
    if WITHIN in worst.gains and (pooled := worst.gains[ALL_ROWS]).low > 0:
        sentence += f"; the AUC of all rows gains up to {pooled.value:.2f} ({worst.name.lower()})"
    return f"{sentence}."


def people_mixed(random: HeldOut, by_subject: HeldOut, subject: str) -> Drawn:
    areas = {"Folds of rows": random.out_of_fold, "Folds of whole people": by_subject.out_of_fold}
    before, after = (area.value for area in areas.values())
    title = f"{subject}: AUC goes from {before:.2f} to {after:.2f} once people are kept apart"
    axis = "AUC of all rows, with 95% interval (dotted: chance)"
    return interval_figure(title, areas, axis, reference=0.5), estimates_frame(areas, "Protocol")


def recognised(result: HeldOut, cohort: str) -> Drawn:
    names = result.data.classes
    counts = metrics.confusion(result.outcome, result.called, len(names))
    shares = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), names, names)
    title = (
        f"The predictors name a person's {cohort} {np.diag(shares).mean():.0%} of the time; "
        f"chance is {1 / len(names):.0%}"
    )
    figure, (axes,) = panels(title, height=2 + 0.25 * len(names))
    draw_heatmap(axes, shares, numbers=".0%", cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel=f"Predicted {cohort}", ylabel=f"True {cohort}")
    return figure, shares.rename_axis(f"True {cohort}").reset_index()


def permutation(test: Permutation, subject: str, measure: str) -> Drawn:
    reached = int(np.sum(test.null >= test.observed))
    title = f"{subject}: {reached} of {len(test.null)} shuffles reach the real labels' AUC"
    figure, (axes,) = panels(title, height=2.6)
    axes.hist(test.null, bins="auto", color=SKY, edgecolor="white", label="Shuffled labels")
    axes.axvline(test.observed, color=VERMILION, linewidth=2, label="Real labels")
    axes.set(xlabel=measure[0].upper() + measure[1:], ylabel="Shuffles")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right center")
    labels = ["real", *["shuffled"] * len(test.null)]
    return figure, pd.DataFrame({"Labels": labels, "AUC": np.r_[test.observed, test.null]})


def permutation_finding(test: Permutation, cohort: str) -> str:
    null = Estimate(float(np.nanmean(test.null)), *np.nanpercentile(test.null, [2.5, 97.5]))
    verdict = "beats" if test.p <= 0.05 else "does not clearly beat"
    return (
        f"A ridge model, at {test.observed:.2f}, {verdict} labels shuffled within each {cohort}, "
        f"which score {null} (p = {test.p:.2g})."
    )

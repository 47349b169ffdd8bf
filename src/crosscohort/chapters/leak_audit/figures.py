"""Figures, tables and sentences of the leak audit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from crosscohort.chapters.ablation.variants import point_auc
from crosscohort.chapters.leak_audit.audit import ALL_ROWS, BRIER, WITHIN, Mistake
from crosscohort.chapters.leak_audit.symptoms import Overlap, Permutation
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.plots import (
    Drawn,
    draw_heatmap,
    draw_intervals,
    estimates_frame,
    interval_figure,
)
from crosscohort.report.style import CLEARING, SKY, VERMILION, cue, panels


def measure_name(plan: Plan, cohort: str) -> str:
    within = plan.headline == "within_cohort"
    return f"mean AUC within {words.plural(cohort)}" if within else ALL_ROWS


def inflation(mistakes: Sequence[Mistake], subject: str) -> Drawn:
    """What each mistake adds, with a panel per measure."""
    measures = [name for name in mistakes[0].gains if name != BRIER]
    inflating = sum(any(each.gains[name].low > 0 for name in measures) for each in mistakes)
    verb = "inflates" if inflating == 1 else "inflate"
    title = f"{subject}: {inflating} of {len(mistakes)} mistakes clearly {verb} at least one score"
    figure, grid = panels(title, 1, len(measures), height=1.5 + 0.38 * len(mistakes), sharey=True)
    label: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "size": 7.5}
    label |= {"zorder": 1, "bbox": CLEARING}
    frames = []
    for at, (axes, measure) in enumerate(zip(grid, measures, strict=True)):
        gains = {mistake.name: mistake.gains[measure] for mistake in mistakes}
        draw_intervals(axes, [*gains.values()], [*gains], reference=0, **cue(at))
        for row, gain in enumerate(gains.values()):
            axes.annotate(f"{gain.value:+z.2f}", (gain.value, row), (0, 6), **label)
        axes.set_title(measure)
        axes.margins(x=0.2)
        axes.set_ylim(top=-0.8)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        frame = estimates_frame(gains, "Mistake").assign(Measure=measure)
        frame[["Without", "With"]] = [mistake.scores[measure] for mistake in mistakes]
        frames.append(frame)
    figure.supxlabel("Score with the mistake minus score without it, with 95% interval", size=9)
    return figure, pd.concat(frames)


def mistakes_table(mistakes: Sequence[Mistake]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Mistake": words.sentence_case(mistake.doing),
            "In place of": words.sentence_case(mistake.instead_of),
            "AUC without": point_auc(mistake.sound),
            "AUC with": point_auc(mistake.leaky),
            "Change in Brier score": round(mistake.gains[BRIER].value, 3) + 0.0,
        }
        for mistake in mistakes
    )


def finding(mistakes: Sequence[Mistake], measure: str) -> str:
    """The mistake that most clearly flatters the table as it is."""

    def worst(name: str) -> Mistake | None:
        clear = [each for each in mistakes if not each.staged and each.gains[name].low > 0]
        return max(clear, key=lambda each: each.gains[name].value, default=None)

    within = WITHIN in mistakes[0].gains
    if not (mistake := worst(WITHIN if within else ALL_ROWS)):
        staged = any(each.staged and each.auc_gain.low > 0 for each in mistakes)
        sentence = f"no mistake clearly raises the {measure}{' of the unaltered table' * staged}"
        if mistake := worst(ALL_ROWS):
            gain = mistake.gains[ALL_ROWS].value
            sentence += f", but {mistake.doing} adds {gain:.2f} to the {ALL_ROWS}"
        return f"{sentence}."
    sentence = f"{mistake.doing} adds {mistake.auc_gain.value:.2f} to the {measure}"
    if within and mistake.gains[ALL_ROWS].low > 0:
        sentence += f", and lifts the {ALL_ROWS} to {mistake.scores[ALL_ROWS][1]:.2f}"
    return f"{sentence}."


def people_finding(random: HeldOut, by_subject: HeldOut) -> str:
    mixed, apart = random.out_of_fold.value, by_subject.out_of_fold.value
    return f"an AUC of {mixed:.2f} becomes {apart:.2f} once people are kept apart"


def people_mixed(random: HeldOut, by_subject: HeldOut, subject: str) -> Drawn:
    areas = {"Folds of rows": random.out_of_fold, "Folds of whole people": by_subject.out_of_fold}
    title = f"{subject}: {people_finding(random, by_subject)}"
    axis = "AUC of all rows, with 95% interval (dotted: chance)"
    return interval_figure(title, areas, axis, reference=0.5), estimates_frame(areas, "Protocol")


def recognised(result: HeldOut, cohort: str) -> Drawn:
    names, counts = result.data.classes, result.confusion
    shares = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), names, names)
    title = (
        f"The predictors reveal a row's {cohort} {np.diag(shares).mean():.0%} of the time; "
        f"chance is 1 in {len(names)}"
    )
    figure, (axes,) = panels(title, height=2 + 0.25 * len(names))
    draw_heatmap(axes, shares, numbers=".0%", cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel=f"Predicted {cohort}", ylabel=f"True {cohort}")
    return figure, shares.rename_axis(f"True {cohort}").reset_index()


def permutation(test: Permutation, subject: str, measure: str) -> Drawn:
    title = f"{subject}: {test.reached} of {len(test.null)} shuffles reach the real labels' AUC"
    figure, (axes,) = panels(title, height=2.6)
    axes.hist(test.null, bins="auto", color=SKY, edgecolor="white", label="Shuffled labels")
    axes.axvline(test.observed, color=VERMILION, linewidth=2, label="Real labels")
    axes.set(xlabel=words.sentence_case(measure), ylabel="Shuffles")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside right center")
    labels = ["real", *["shuffled"] * len(test.null)]
    return figure, pd.DataFrame({"Labels": labels, "AUC": np.r_[test.observed, test.null]})


def permutation_finding(test: Permutation) -> str:
    verdict = "still finds a signal" if test.p <= 0.05 else "finds no clear signal"
    if test.p > 0.05 and not test.reached:
        verdict = "has too few shuffles to show a signal"
    return f"With sound folds, a permutation test {verdict} (p = {test.p:.2g})."


def repeats(overlap: Overlap, cohort: str) -> list[str]:
    """What is repeated in the table, and what the splits do about it."""
    copied, across, repeated, moved = overlap
    copies = (
        f"Rows with an exact copy: {copied:,}, {across:,} of them in another {cohort}. Rows that "
        "match beyond chance count as one person."
    )
    people = (
        f"People with several rows: {repeated:,}, {moved or 'none'} of them in more than one "
        f"{cohort}. No sound split parts a person's rows."
    )
    return [
        copies if copied else "No row has an exact copy.",
        people if repeated else "Nobody is known to have several rows.",
    ]

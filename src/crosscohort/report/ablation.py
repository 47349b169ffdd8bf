"""Figures, tables and sentences of the ablation chapter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosscohort.report import words
from crosscohort.report.plots import Drawn, estimates_frame, interval_figure
from crosscohort.report.style import BLACK, cue, panels, short
from crosscohort.stats.auc import Estimate
from crosscohort.validation.ablation import Variant
from crosscohort.validation.held_out import HeldOut


def gains(variants: Sequence[Variant], subject: str) -> Drawn:
    estimates = {variant.title: variant.gain for variant in variants}
    helps = sum(gain.low > 0 for gain in estimates.values())
    hurts = sum(gain.high < 0 for gain in estimates.values())
    finding = (
        f"of {len(variants)} variants, {helps or 'none'} clearly helped and {hurts or 'none'} hurt"
        if helps or hurts
        else "no variant clearly differs from the reference"
    )
    axis = "Paired change in AUC from the reference, with 95% interval"
    figure = interval_figure(f"{subject}: {finding}", estimates, axis, reference=0, numbers="+.3f")
    return figure, estimates_frame(estimates, "Variant")


def table(reference: HeldOut, variants: Sequence[Variant], cohort: str) -> pd.DataFrame:
    rows = [Variant("Reference", reference, Estimate(np.nan), "–"), *variants]
    columns = {
        "Variant": [row.title for row in rows],
        "What changed": [row.changed for row in rows],
        "Inputs": [round(np.mean([d["features"] for d in row.result.details])) for row in rows],
        "Headline AUC": [row.result.headline for row in rows],
    }
    if reference.plan.headline == "within_cohort":
        columns[f"Plain mean over {words.plural(cohort)}"] = [row.result.mean_auc for row in rows]
    return pd.DataFrame(columns)


def finding(variants: Sequence[Variant], subject: str) -> str:
    if not variants:
        return ""
    best = max(variants, key=lambda variant: variant.gain.value)
    worst = min(variants, key=lambda variant: variant.gain.value)
    if helping := [variant for variant in variants if variant.gain.low > 0]:
        best = max(helping, key=lambda variant: variant.gain.value)
        opening = f"“{best.title}” changes the AUC by {best.gain:+.3f}"
    else:
        opening = "no variant clearly beats the reference"
    loss = f"; the largest loss is “{worst.title}”, {worst.gain:+.3f}" * (worst.gain.value < 0)
    return f"{subject}: {opening}{loss}."


def fold_spread(scores: pd.DataFrame, subject: str) -> Drawn:
    """A point per fold assignment, on each measure."""
    widest = (scores.max() - scores.min()).idxmax()
    span = f"from {scores[widest].min():.2f} to {scores[widest].max():.2f}"
    title = f"{subject}: the choice of folds alone moves “{widest}” {span}"
    figure, (axes,) = panels(title, height=1.3 + 0.4 * scores.shape[1])
    jitter = np.linspace(-0.2, 0.2, len(scores))
    for at, (_, values) in enumerate(scores.items()):
        axes.plot(values, at + jitter, linestyle="", alpha=0.75, **cue(at))
        axes.vlines(values.median(), at - 0.35, at + 0.35, color=BLACK, linewidth=1)
    axes.set_yticks(range(scores.shape[1]), [short(name) for name in scores.columns])
    axes.invert_yaxis()
    axes.set_xlabel("Score; one point per assignment (line: median)")
    return figure, scores

"""Figures, tables and sentences of the ablation chapter."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crosscohort.chapters.ablation.variants import Variant
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.plots import Drawn, estimates_frame, interval_figure, label_rows
from crosscohort.report.style import BLACK, cue, panels
from crosscohort.stats.auc import Estimate


def tally(variants: Sequence[Variant], of: str = "") -> str:
    """How many variants clearly help, and how many hurt."""
    helps = sum(variant.gain.low > 0 for variant in variants)
    hurts = sum(variant.gain.high < 0 for variant in variants)
    tried = f"of {words.count(len(variants), 'change')}{of}"
    if not helps and not hurts:
        return f"{tried}, none clearly moves the AUC"
    raising = f"{helps or 'none'} clearly raise{'s' * (helps < 2)} the AUC"
    return f"{tried}, {raising} and {hurts or 'none'} lower{'s' * (hurts < 2)} it"


def leading(variants: Sequence[Variant]) -> str:
    """The largest clear gain, or else loss. If neither is clear, the largest is only noise."""
    if helping := [variant for variant in variants if variant.gain.low > 0]:
        best = max(helping, key=lambda variant: variant.gain.value)
        return f"The largest gain, {best.gain:+.3f}, comes with “{best.title}”."
    if hurting := [variant for variant in variants if variant.gain.high < 0]:
        worst = min(hurting, key=lambda variant: variant.gain.value)
        return f"The largest loss, {worst.gain:+.3f}, comes with “{worst.title}”."
    first = next((variant for variant in variants if not variant.idle), None)
    return f"With “{first.title}”, for one, the change is {first.gain:+.3f}." if first else ""


def gains(variants: Sequence[Variant], subject: str) -> Drawn:
    estimates = {variant.title: variant.gain for variant in variants}
    title = f"{subject}: {tally(variants)}"
    axis = "Paired change in AUC from the reference, with 95% interval"
    figure = interval_figure(title, estimates, axis, reference=0, numbers="+.3f")
    figure.axes[0].locator_params(axis="x", nbins=6)
    return figure, estimates_frame(estimates, "Variant")


def cautions(variants: Sequence[Variant]) -> list[str]:
    """Which variants had no effect, and which could not be used on one new sample."""
    idle = dict.fromkeys(f"“{each.title}”" for each in variants if each.idle)
    transductive = any(each.result.recipe.transductive for each in variants)
    return [
        f"No prediction changed with {words.joined(idle)}."
        if idle
        else "Every variant changed the predictions, so none was silently ignored.",
        "A transductive variant reads the held-out cohort's unlabelled predictors, so it cannot "
        "score one new sample alone." * transductive,
    ]


def table(results: Mapping[str, tuple[HeldOut, Sequence[Variant]]], cohort: str) -> pd.DataFrame:
    """Each task's reference and variants, without the columns that would add nothing."""
    mean = f"Plain mean over {words.plural(cohort)}"
    frame = pd.DataFrame(
        {
            "Task": task,
            "Variant": row.title,
            "What changed": row.changed,
            "Inputs": round(np.mean([fold["features"] for fold in row.result.details])),
            "Headline AUC": row.result.headline,
            mean: row.result.mean_auc if reference.plan.headline == "within_cohort" else np.nan,
        }
        for task, (reference, variants) in results.items()
        for row in (Variant("Reference", reference, Estimate(np.nan), "–"), *variants)
    )
    idle = [name for name in ("Task", "Inputs") if frame[name].nunique() == 1]
    gaps = frame[mean] - [headline.value for headline in frame["Headline AUC"]]
    return frame.drop(columns=idle if (gaps.abs() > 0.001).any() else [*idle, mean])


def fold_spread(scores: pd.DataFrame, subject: str) -> Drawn:
    """A point per fold assignment, on each measure."""
    widest = str((scores.max() - scores.min()).idxmax())
    name = widest if widest.startswith("AUC") else widest[0].lower() + widest[1:]
    span = f"from {scores[widest].min():.2f} to {scores[widest].max():.2f}"
    title = f"{subject}: folds alone move the {name} {span}"
    figure, (axes,) = panels(title, height=1.3 + 0.4 * scores.shape[1])
    jitter = np.linspace(-0.2, 0.2, len(scores))
    for at, (_, values) in enumerate(scores.items()):
        axes.plot(values, at + jitter, linestyle="", alpha=0.75, **cue(at))
        axes.vlines(values.median(), at - 0.35, at + 0.35, color=BLACK, linewidth=1)
    label_rows(axes, scores.columns)
    axes.set_xlabel("Score; one point per assignment (line: median)")
    return figure, scores

"""Test runs beside the holdout: for several models, for each study, and as published."""

from collections.abc import Iterable, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.chapters.tetramer_models.design import Fit
from crosscohort.report.plots import estimates_frame, interval_plot, label_rows
from crosscohort.report.style import GREY, WIDTH, cue, panels, short
from crosscohort.report.words import plural

AXIS = "AUC (dotted: chance)"


def gap_plot(fits: Iterable[Fit], axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """Draw each model's AUC on the test runs beside that on the holdout.

    Parameters
    ----------
    fits : list of Fit
        From `Design.score`.
    axes : list of Axes, optional
        One for all runs together and, if studies can be scored apart, one for that.

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> axes = gap_plot(design.score({"logistic": design.logistic}).values())
    """
    numbers = gap_numbers(fits := list(fits))
    measures = numbers.index.unique("Measure")
    if axes is None:
        figure = plt.figure(figsize=(WIDTH, 1.7 + 0.42 * len(fits)), layout="constrained")
        axes = list(np.ravel(figure.subplots(1, len(measures), sharex=True, sharey=True)))
    for ax, measure in zip(axes, measures, strict=False):
        for at, part in enumerate(fits[0].parts):
            areas, look = numbers.xs(measure).xs(part), cue(1 - at) | {"label": part}
            interval_plot(areas, ax=ax, reference=0.5, numbers=None, offset=0.3 * at - 0.15, **look)
        ax.set(title=measure, xlabel=AXIS)
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return axes


def gap_numbers(fits: Sequence[Fit]) -> pd.DataFrame:
    first, measures = fits[0].unseen, {"All runs together": "out_of_fold"}
    if first.within_cohorts:
        measures[f"Within {plural(first.data.cohort_word)}"] = "headline"
    frames = {}
    for name, measure in measures.items():
        for part in fits[0].parts:
            areas = {fit.test.title: getattr(fit.parts[part], measure) for fit in fits}
            frames[name, part] = estimates_frame(areas, "Model").set_index("Model")
    return pd.concat(frames, names=["Measure", "Part"])


def study_plot(cohorts: pd.DataFrame) -> Axes:
    """Each study's AUC. The index holds its part, then its name."""
    labels = [f"{short(name, 30)} (n = {n:,})" for (_, name), n in cohorts["n"].items()]
    areas, ax = cohorts[["auc", "low", "high"]].set_axis(labels), None
    for at, part in enumerate(["Test", "Holdout"]):
        own = areas.copy()
        own[cohorts.index.get_level_values(0) != part] = np.nan
        ax = interval_plot(own, ax=ax, reference=0.5, label=part, **cue(1 - at))
    assert ax is not None
    ax.set_xlabel(AXIS)
    ax.figure.legend(loc="outside lower center", ncols=2)
    return ax


def quoted_plot(scores: pd.DataFrame, alone: Mapping[str, Fit]) -> Axes:
    """Published scores by task and method, against what the study alone scores here."""
    tasks, methods = scores.index.unique("Task"), scores.index.unique("Method")
    fell, rows = (scores["Holdout"] < scores["Test"]).sum(), np.arange(len(methods))
    title = f"As published, {fell} of {len(scores)} AUCs fall from test to holdout"
    height = 1.7 + 0.24 * len(methods)
    figure, axes = panels(title, 1, len(tasks), height=height, sharey=True, sharex=True)
    for ax, task in zip(axes, tasks, strict=True):
        own, ours = scores.xs(task).groupby(level=0).first().reindex(methods), alone[task].test
        ax.hlines(rows, own["Holdout"], own["Test"], color=GREY, linewidth=1)
        for at, part in enumerate(own):
            ax.plot(own[part], rows, linestyle="", label=f"{part}, published", **cue(1 - at))
        label = f"{ours.title}, ours"
        ax.axvline(ours.out_of_fold.value, linewidth=1, label=label, **cue(1, line=True))
        ax.axvline(0.5, color=GREY, linestyle=":", linewidth=1)
        ax.set(title=task, xlabel=AXIS)
    label_rows(axes[0], methods)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return axes[0]

"""Figures of held-out performance. Each function returns a figure and the numbers behind it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.plots import (
    AUC_AXIS,
    Drawn,
    draw_heatmap,
    draw_intervals,
    estimates_frame,
    tenths,
)
from crosscohort.report.style import BLUE, GREY, VERMILION, cue, panels, short
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate, auc

MOST_FOREST_ROWS = 40
GRID = np.linspace(0, 1, 101)


def forest(result: HeldOut, subject: str, cohort: str = "cohort") -> Drawn:
    """AUC in each held-out cohort, or in each fold when cohorts are too small to score alone."""
    if result.plan.headline == "within_cohort":
        table, unit = result.by_cohort().dropna(subset="auc"), cohort
        table = table.nlargest(MOST_FOREST_ROWS, "n").sort_index()
        rows = {
            f"{short(name, 30)} (n = {n:,})": Estimate(*area)
            for name, n, _, *area in table.itertuples(index=False)
        }
    else:
        unit, folds = "fold", list(enumerate(result.plan.folds))[:MOST_FOREST_ROWS]
        rows = {fold.name: result.where(result.fold == at).out_of_fold for at, fold in folds}
    areas = [area.value for area in rows.values() if np.isfinite(area.value)]
    summary = {"Headline": result.headline}
    if span := result.pooled.new_cohort:
        summary[f"Expected in a new {cohort}"] = Estimate(result.headline.value, *span)
    title = f"{subject}: no held-out {unit} holds two classes, so none has an AUC"
    if areas:
        spread = f"from {min(areas):.2f} to {max(areas):.2f}"
        title = f"{subject}: AUC runs {spread} across held-out {words.plural(unit)}"
    figure, (axes,) = panels(title, height=1.3 + 0.26 * (len(rows) + len(summary)))
    everything, blank = rows | summary, Estimate(np.nan)
    draw_intervals(axes, [*rows.values(), *[blank] * len(summary)], reference=0.5)
    draw_intervals(axes, [*[blank] * len(rows), *summary.values()], color=VERMILION, marker="D")
    draw_intervals(axes, [*everything.values()], [*everything], numbers=".2f", color="none")
    axes.axhline(len(rows) - 0.5, color=GREY, linewidth=0.5)
    axes.set_xlabel(AUC_AXIS)
    return figure, estimates_frame(everything)


def comparison(results: Sequence[HeldOut], subject: str) -> Drawn:
    """Each model's headline, and its paired difference from the first."""
    primary, names = results[0], [result.recipe.title for result in results]
    gaps = [Estimate(np.nan), *(result.minus(primary) for result in results[1:])]
    figure, (left, right) = panels(
        f"{subject}: {_standing(dict(zip(names[1:], gaps[1:], strict=True)))}",
        1,
        2,
        height=1.5 + 0.28 * len(names),
        sharey=True,
    )
    headlines = [result.headline for result in results]
    labels = [short(name, 28) for name in names]
    labels[0] = f"{short(names[0], 24)}, declared"
    labels = [f"{name}: {area.value:.3f}" for name, area in zip(labels, headlines, strict=True)]
    draw_intervals(
        left, headlines, [label.removesuffix(": nan") for label in labels], reference=0.5
    )
    draw_intervals(right, gaps, reference=0, numbers="+.3f", color=VERMILION, marker="s")
    left.set(title="Headline", xlabel="AUC")
    right.set(title="Paired difference", xlabel="Gain in AUC")
    differences = pd.DataFrame(gaps, columns=["Difference", "Its low", "Its high"])
    numbers = pd.DataFrame(headlines, columns=["AUC", "Low", "High"]).join(differences)
    return figure, pd.concat([pd.Series(names, name="Model"), numbers], axis=1)


def _standing(gaps: dict[str, Estimate]) -> str:
    """Where the declared model stands, given each other model's gain over it."""
    if all(np.isnan(gap.value) for gap in gaps.values()):
        return "with no AUC, the models cannot be compared"
    if better := [name for name, gap in gaps.items() if gap.low > 0]:
        return f"{words.joined(better)} did better than the declared model"
    if not (close := [name for name, gap in gaps.items() if not gap.high < 0]):
        return "the declared model beats every other"
    rivals = " or ".join(close) if len(close) <= 2 else f"{len(close)} of the {len(gaps)} others"
    rivals = "any other" if len(close) == len(gaps) else rivals
    return f"the declared model does not clearly beat {rivals}"


def diagnostics(result: HeldOut, subject: str) -> Drawn:
    """ROC, precision-recall, confusion and calibration, for all held-out predictions together."""
    classes, outcome = result.data.classes, result.outcome
    matrix = result.confusion
    accuracy, baseline, *_ = metrics.call_metrics(matrix).values()
    title = f"{subject}: {accuracy:.0%} of calls are right, against {baseline:.0%} for the majority"
    figure, (roc, precision, table, calibration) = panels(title, 2, 2, height=6.2)
    numbers = []
    for at, code in enumerate([1] if result.data.binary else np.unique(outcome)):
        positive, score = outcome == code, result.probability[:, code]
        curves = _curves(positive, score)
        label = f"{short(classes[code], 18)} ({auc(positive, score):.2f})"
        roc.plot(np.r_[0, GRID], np.r_[0, curves["ROC"][1]], label=label, **cue(at, line=True))
        precision.plot(*curves["Precision-recall"], **cue(at, line=True))
        precision.axhline(positive.mean(), color=cue(at)["color"], linestyle=":", linewidth=0.8)
        calibration.plot(*curves["Calibration"], **cue(at))
        numbers += [
            pd.DataFrame({"Panel": name, "Class": classes[code], "x": x, "y": y})
            for name, (x, y) in curves.items()
        ]
    if result.plan.headline == "within_cohort" and result.data.binary:
        _draw_cohort_curves(roc, result)
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1, zorder=0)
    roc.legend(loc="lower right", frameon=True, edgecolor="none")
    roc.set(title="ROC (AUC of all rows)", xlabel="1 − specificity", ylabel="Sensitivity")
    precision.set(title="Precision and recall (dotted: prevalence)", xlabel="Recall")
    precision.set(ylabel="Precision", ylim=(0, 1.02))
    calibration.set(title="Calibration, by tenth of risk", xlabel="Predicted probability")
    calibration.set(ylabel="Observed share")
    counts = pd.DataFrame(matrix, classes, classes)
    draw_heatmap(table, counts, numbers=",.0f", cmap="Blues", vmin=0)
    table.set(title="Confusion (predictions)", xlabel="Called", ylabel="Observed")
    cells = counts.stack().rename_axis(["Class", "x"]).reset_index(name="y")
    return figure, pd.concat([*numbers, cells.assign(Panel="Confusion")])


def _curves(positive: np.ndarray, score: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """On a fixed grid, so that no point stands for one person."""
    true, false = metrics.operating_points(positive, score)[1](np.ones(len(score)))
    recall, fallout = true / max(true[-1], 1), false / max(false[-1], 1)
    reached = np.minimum(np.searchsorted(recall, GRID[1:]), len(recall) - 1)
    means = pd.DataFrame({"x": score, "y": positive}).groupby(tenths(score)).mean()
    return {
        "ROC": (GRID, np.interp(GRID, np.r_[0, fallout], np.r_[0, recall])),
        "Precision-recall": (GRID[1:], (true / (true + false))[reached]),
        "Calibration": (means["x"].to_numpy(), means["y"].to_numpy()),
    }


def _draw_cohort_curves(axes: Axes, result: HeldOut) -> None:
    for at, name in enumerate(list(result.cohort_aucs)[:MOST_FOREST_ROWS]):
        own = result.cohort == name
        x, y = _curves(result.outcome[own] == 1, result.score[own])["ROC"]
        axes.plot(x, y, color=GREY, linewidth=0.6, zorder=1, label=None if at else "Each held out")


def optimism(pairs: dict[str, tuple[HeldOut, HeldOut]]) -> Drawn:
    """For each task, a random split of rows beside the sound protocol."""
    series = {
        "Random split, all rows together": [random.out_of_fold for random, _ in pairs.values()],
        "Random split, scored as the headline": [random.headline for random, _ in pairs.values()],
        "Held out (the headline)": [sound.headline for _, sound in pairs.values()],
    }
    if all(sound.plan.headline == "out_of_fold" for _, sound in pairs.values()):
        del series["Random split, scored as the headline"]
    name, (random, sound) = next(iter(pairs.items()))
    held = "gives no AUC" if np.isnan(sound.headline.value) else f"{sound.headline.value:.2f}"
    mixed = random.out_of_fold.value
    title = f"{name}: a random split reports {mixed:.2f}, and held-out testing {held}"
    figure, (axes,) = panels(title, height=1.5 + 0.6 * len(pairs))
    styles = [cue(1), cue(3)][: len(series) - 1] + [{"color": BLUE}]
    for at, (label, estimates) in enumerate(series.items()):
        offset = 0.22 * (at - (len(series) - 1) / 2)
        draw_intervals(
            axes, estimates, [*pairs], reference=0.5, offset=offset, label=label, **styles[at]
        )
    axes.set_xlabel(AUC_AXIS)
    figure.legend(loc="outside lower center", ncols=3)
    frames = [
        estimates_frame(dict(zip(pairs, estimates, strict=True)), "Task").assign(Protocol=label)
        for label, estimates in series.items()
    ]
    return figure, pd.concat(frames)

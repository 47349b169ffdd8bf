"""Figures and sentences for a continuous outcome."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_intervals, tenths
from crosscohort.report.style import BLUE, GREY, SKY, VERMILION, cue, panels
from crosscohort.stats.auc import Estimate
from crosscohort.validation import continuous
from crosscohort.validation.held_out import HeldOut


def verdict(result: HeldOut, outcome: str, cohort: str) -> str:
    pooled = continuous.explained(result)
    if np.isnan(pooled.estimate.value):
        return f"No tested {cohort} is large and varied enough for an R²."
    sentence = (
        f"{result.recipe.title} predicts {outcome} with an R² of {pooled.estimate} "
        f"{words.setting(result, cohort)}."
    )
    return f"{sentence} {words.outlook(result, pooled.new_cohort, cohort)}".strip()


def measures_table(results: Mapping[str, Sequence[HeldOut]]) -> pd.DataFrame:
    """A row for each set of predictors and each model."""
    return pd.DataFrame(
        {"Predictors": name, "Model": one.recipe.title, "R²": continuous.explained(one).estimate}
        | continuous.errors(one)
        for name, models in results.items()
        for one in models
    )


def comparison(results: Mapping[str, Sequence[HeldOut]]) -> Drawn:
    """Each model's R² on each set of predictors, and its difference from the very first."""
    first = next(iter(results.values()))
    names = [result.recipe.title for result in first]
    declared = first[0]
    gaps = {
        name: [Estimate(np.nan) if r is declared else continuous.gain(r, declared) for r in models]
        for name, models in results.items()
    }
    better = [name for name, gap in zip(names, [*gaps.values()][0], strict=True) if gap.low > 0]
    finding = f"{words.joined(better)} did better than" if better else "No model clearly beats"
    height = 1.7 + 0.22 * len(names) * len(results)
    figure, (left, right) = panels(
        f"{finding} the declared model", 1, 2, height=height, sharey=True
    )
    labels, numbers = [f"{names[0]} (declared)", *names[1:]], []
    for at, (name, models) in enumerate(results.items()):
        values = [continuous.explained(result).estimate for result in models]
        offset = 0.5 * (at - (len(results) - 1) / 2) / len(results)
        draw_intervals(left, values, labels, label=name, offset=offset, **cue(at))
        draw_intervals(right, gaps[name], reference=0, offset=offset, **cue(at))
        numbers += [(name, a, *b, *c) for a, b, c in zip(names, values, gaps[name], strict=True)]
    left.set(title="Variance explained", xlabel="R² with 95% interval")
    right.set(title="Paired difference", xlabel="R² minus the declared model's")
    right.locator_params(axis="x", nbins=5)
    if len(results) > 1:
        figure.legend(loc="outside lower center", ncols=min(len(results), 4))
    columns = ["Predictors", "Model", "R²", "Low", "High"]
    columns += ["Difference", "Difference: low", "Difference: high"]
    return figure, pd.DataFrame(numbers, columns=columns)


def agreement(result: HeldOut, outcome: str) -> Drawn:
    """What is observed in each tenth of the predictions, and the size of the errors."""
    predicted, residual = result.score, result.score - result.outcome
    tenth = tenths(predicted)
    observed = pd.Series(result.outcome).groupby(tenth)
    bands = pd.DataFrame(
        {
            "Mean predicted": pd.Series(predicted).groupby(tenth).mean(),
            "Mean observed": observed.mean(),
            "Observed, 10th percentile": observed.quantile(0.1),
            "Observed, 90th percentile": observed.quantile(0.9),
        }
    )
    reach = np.quantile(np.abs(residual), 0.8)
    title = f"Four in five predictions of {outcome} are within {reach:.2g} of the measured value"
    figure, (left, right) = panels(title, 1, 2, height=3.3)
    x, mean, low, high = bands.to_numpy().T
    left.fill_between(x, low, high, color=SKY, alpha=0.35, linewidth=0, label="Middle 80%")
    left.plot(x, mean, marker="o", color=BLUE, label="Mean")
    left.axline((x[0], x[0]), slope=1, color=GREY, linestyle=":", label="Perfect")
    left.set(title="By tenth of the predictions", xlabel="Predicted", ylabel="Measured")
    left.legend()
    counts, edges = np.histogram(residual, bins=40)
    right.stairs(counts, edges, fill=True, color=BLUE)
    right.axvline(0, color=VERMILION, linestyle="--", linewidth=1)
    right.set(title="Errors", xlabel="Predicted minus measured", ylabel="Rows")
    histogram = pd.DataFrame({"Error": (edges[1:] + edges[:-1]) / 2, "Rows": counts})
    return figure, pd.concat([bands, histogram])

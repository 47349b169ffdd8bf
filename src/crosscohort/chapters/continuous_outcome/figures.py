"""Figures and sentences for a continuous outcome."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crosscohort.engine import continuous
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_intervals, label_rows, tenths
from crosscohort.report.style import BLUE, GREY, SKY, VERMILION, cue, panels, short
from crosscohort.stats.auc import Estimate

MOST_COHORTS_DRAWN = 30


def verdict(result: HeldOut, outcome: str, cohort: str) -> str:
    pooled = continuous.explained(result)
    if np.isnan(pooled.estimate.value):
        return f"No tested {cohort} is large and varied enough for an R²."
    sentence = (
        f"{result.recipe.title} predicts {outcome} with an R² of {pooled.estimate} "
        f"{words.setting(result, cohort)}."
    )
    return f"{sentence} {words.outlook(result, pooled.new_cohort, cohort)}".strip()


def against_linear(gain: Estimate) -> str:
    if np.isnan(gain.value):
        return ""
    comparison = words.versus(gain, "beats", "loses to", "does not clearly differ from")
    return f"It {comparison} linear regression: the difference in R² is {gain:+.3f}."


def errors_table(results: Mapping[str, Sequence[HeldOut]], mean: HeldOut) -> pd.DataFrame:
    """A row for each model and for the training mean, with errors on each set of predictors."""
    columns: dict[str, list[object]] = {}
    of_the_mean = continuous.errors(mean)
    for name, models in results.items():
        columns["Model"] = [one.recipe.title for one in (*models, mean)]
        errors = [*map(continuous.errors, models), of_the_mean]
        columns |= {f"{key}, {name}": [one[key].value for one in errors] for key in errors[0]}
    return pd.DataFrame(columns)


def levels(result: HeldOut, cohorts: pd.DataFrame, outcome: str, cohort: str) -> Drawn:
    """How the outcome is distributed in each scored cohort, beside the mean prediction there."""
    low, high = cohorts["Mean error"].agg(["min", "max"])
    title = f"From one {cohort} to another, the mean error runs from {low:+.2g} to {high:+.2g}"
    names = cohorts.nlargest(MOST_COHORTS_DRAWN, "Rows").sort_index()["Held out"]
    measured = pd.Series(result.outcome).groupby(result.cohort)
    numbers = pd.DataFrame(
        {
            "Lower quartile": measured.quantile(0.25),
            "Upper quartile": measured.quantile(0.75),
            "Mean measured": measured.mean(),
            "Mean predicted": pd.Series(result.score).groupby(result.cohort).mean(),
        }
    ).loc[names]
    figure, (axes,) = panels(title, height=1.5 + 0.24 * len(names))
    rows, quartiles = np.arange(len(names)), numbers.to_numpy().T[:2]
    axes.hlines(rows, *quartiles, color=SKY, alpha=0.5, linewidth=7, label="Middle half, measured")
    for at, column in enumerate(numbers.columns[2:]):
        axes.plot(numbers[column], rows, linestyle="", label=column, **cue(at))
    label_rows(axes, names)
    axes.set_xlabel(short(outcome))
    figure.legend(loc="outside lower center", ncols=3)
    return figure, numbers.rename_axis("Held out").reset_index()


def comparison(results: Mapping[str, Sequence[HeldOut]]) -> Drawn:
    """Each model's R² on each set of predictors, and its difference from the very first."""
    first = next(iter(results.values()))
    names = [result.recipe.title for result in first]
    declared = first[0]
    gaps = {
        name: [Estimate(np.nan) if r is declared else continuous.gain(r, declared) for r in models]
        for name, models in results.items()
    }
    better = [name for at, name in enumerate(names) if any(g[at].low > 0 for g in gaps.values())]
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


def usual_error(result: HeldOut) -> float:
    """The distance within which four in five predictions fall."""
    return float(np.quantile(np.abs(result.score - result.outcome), 0.8))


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
    reach = usual_error(result)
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

"""Figures and tables for a cohort that a saved model has scored."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator
from scipy import stats

from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.plots import Drawn, label_rows
from crosscohort.report.style import BLUE, GREY, bar_cue, cue, panels, short
from crosscohort.saved.inputs import Inputs
from crosscohort.stats.design import balance

NOTABLE_SHIFT, MOST_ROWS = 0.2, 20
PERCENTILES = np.arange(2, 100, 2)


def findings(revealed: HeldOut, expected: HeldOut, name: str) -> list[str]:
    """Whether the ranking and the probabilities carried over."""
    intercept, positive = revealed.metrics["Calibration intercept"], revealed.data.classes[1]
    level = words.versus(intercept, "too low", "too high", "not clearly too low or too high")
    return [
        f"In {name}, the saved model's AUC is {revealed.headline}, against "
        f"{expected.headline} in its own cross-validation.",
        f"Its probabilities are {level}: they average {revealed.score.mean():.0%}, where "
        f"{revealed.outcome.mean():.0%} are {positive}.",
    ]


def differences(values: pd.DataFrame, group: np.ndarray) -> pd.DataFrame:
    """Each feature's mean in two groups, and the standardised difference, largest first."""
    text = values.select_dtypes(exclude="number").columns
    table = balance(values.astype(dict.fromkeys(text, "category")), group)
    levels = table["level"].map(lambda level: "" if pd.isna(level) else f" = {level}")
    table["label"] = table["column"].astype(str) + levels.astype(str)
    return table.sort_values("difference", key=np.abs, ascending=False, ignore_index=True)


def shift(trained: pd.DataFrame, external: Inputs) -> Drawn:
    """How far each feature has moved since training, and how often it leaves the training range."""
    both = pd.concat([trained, external.values], ignore_index=True)
    table = differences(both, np.arange(len(both)) >= len(trained))
    numbers = pd.DataFrame(
        {
            "Feature": table["label"],
            "Training mean": table["mean_0"],
            "External mean": table["mean_1"],
            "Standardised difference": table["difference"],
            "Out of range or unseen (%)": table["column"].map(
                100 * (external.outside | external.unseen).mean()
            ),
            "Missing (%)": table["column"].map(100 * external.missing.mean()),
        }
    )
    moved, shown = (table["difference"].abs() > NOTABLE_SHIFT).sum(), numbers.head(MOST_ROWS)
    title = f"{moved} of {len(table)} inputs moved by more than a fifth of an SD since training"
    figure, (left, right) = panels(title, 1, 2, height=1.6 + 0.23 * len(shown), sharey=True)
    rows = np.arange(len(shown))
    left.axvspan(-NOTABLE_SHIFT, NOTABLE_SHIFT, color=GREY, alpha=0.12, linewidth=0)
    left.hlines(rows, 0, shown["Standardised difference"], color=BLUE, linewidth=1)
    left.plot(shown["Standardised difference"], rows, linestyle="", **cue(0))
    label_rows(left, shown["Feature"], 30)
    left.set(title="Shift in the mean", xlabel="External minus training (SD)")
    for at, column in enumerate(["Missing (%)", "Out of range or unseen (%)"]):
        label = column.removesuffix(" (%)")
        right.barh(rows + 0.36 * (at - 0.5), shown[column], 0.36, label=label, **bar_cue(at))
    right.set(title="Values that need care", xlabel="External rows (%)", xlim=(0, None))
    figure.legend(loc="outside lower right", ncols=2)
    return figure, numbers


def probabilities(held_out: np.ndarray, external: pd.Series, threshold: float, name: str) -> Drawn:
    """The spread of predicted probabilities in the external cohort and in held-out testing."""
    series = {"External": external.dropna().to_numpy(), "Training, when held out": held_out}
    now, before = (values.mean() for values in series.values())
    title = f"The probability of being {name} averages {now:.0%}, against {before:.0%} in training"
    figure, (axes,) = panels(title, height=2.9)
    edges = np.linspace(0, 1, 21)
    numbers = pd.DataFrame({"From": edges[:-1], "To": edges[1:]})
    for at, (label, values) in enumerate(series.items()):
        numbers[label] = 100 * np.histogram(values, edges)[0] / len(values)
        axes.stairs(numbers[label], edges, label=label, linewidth=1.5, **cue(at, line=True))
    axes.axvline(threshold, color=GREY, linestyle=":", label="Threshold")
    axes.set(xlabel="Predicted probability", ylabel="Rows (%)")
    axes.legend()
    return figure, numbers


def predicted_groups(inputs: Inputs, predicted: pd.Series, classes: list[str]) -> pd.DataFrame:
    """The features that most separate the predicted classes."""
    scored = predicted.notna()
    table = differences(inputs.values[scored], (predicted[scored] == 1).to_numpy()).head(MOST_ROWS)
    units = table["column"].map({one.name: one.unit or "" for one in inputs.features})
    return pd.DataFrame(
        {
            "Feature": table["label"],
            "Unit": units.where(table["level"].isna(), "share"),
            f"Called {classes[0]}": table["mean_0"],
            f"Called {classes[1]}": table["mean_1"],
            "Standardised difference": table["difference"],
        }
    )


def marker_table(groups: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Each group's distance from the first: Kolmogorov-Smirnov's D and Cohen's d."""
    reference, rows = next(iter(groups.values())), []
    for name, values in groups.items():
        row = {"Positives": name, "Rows": len(values), "Median": values.median()}
        if values is not reference:
            squares = sum(one.var() * (len(one) - 1) for one in (values, reference))
            deviation = np.sqrt(squares / (len(values) + len(reference) - 2))
            row["KS distance"] = stats.ks_2samp(values, reference, method="asymp").statistic
            row["Cohen's d"] = (values.mean() - reference.mean()) / deviation
        rows.append(row)
    return pd.DataFrame(rows)


def quantiles(groups: Mapping[str, pd.Series], marker: str) -> Drawn:
    """A Q-Q plot of each group against the first, and the groups' boxes."""
    numbers = pd.DataFrame({name: np.percentile(one, PERCENTILES) for name, one in groups.items()})
    reference, *others = groups
    medians = {name: values.median() for name, values in groups.items()}
    title = f"Median {marker} is {medians[reference]:.3g} in the training data's measured positives"
    if (external := medians.get("External, predicted")) is not None:
        title += f", and {external:.3g} in the external cohort's predicted ones"
    figure, (left, right) = panels(title, 1, 2, height=3.7)
    for at, name in enumerate(others):
        left.plot(numbers[reference], numbers[name], linestyle="", ms=3.5, label=name, **cue(at))
    left.plot(numbers[reference], numbers[reference], color=GREY, linestyle=":", zorder=0)
    left.set(title="Q-Q plot", xlabel=f"{short(marker, 20)}: {reference.lower()}")
    left.set(ylabel=short(marker, 30))
    left.legend(loc="upper left")
    labels = [name.replace(", ", "\n").replace(" when ", "\n") for name in groups]
    boxes, median = [*groups.values()], {"color": BLUE}
    right.boxplot(boxes, tick_labels=labels, whis=(5, 95), showfliers=False, medianprops=median)
    right.set(title="Quartiles, and 5th to 95th percentile", ylabel=short(marker, 30))
    if 0 < 5 * numbers.min(axis=None) < numbers.max(axis=None):
        left.set(xscale="log", yscale="log")
        right.set(yscale="log")
        for axis in (left.xaxis, left.yaxis, right.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return figure, numbers.assign(Percentile=PERCENTILES)

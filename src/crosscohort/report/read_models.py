"""Chapter 13's figures, tables and sentences: the test share beside the holdout."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from crosscohort.data.dataset import Dataset
from crosscohort.report import words
from crosscohort.report.plots import AUC_AXIS, Drawn, draw_heatmap, draw_intervals, estimates_frame
from crosscohort.report.style import GREY, ORANGE, bar_cue, cue, panels, short
from crosscohort.stats.auc import Estimate
from crosscohort.validation.held_out import HeldOut


class Scored(Protocol):
    @property
    def test(self) -> HeldOut: ...
    @property
    def holdout(self) -> HeldOut: ...
    @property
    def development(self) -> float: ...


def design(table: pd.DataFrame, classes: Sequence[str], subject: str, cohort: str) -> Drawn:
    """Each cohort's runs by class, with its read length if that is known."""
    shares = table[classes[-1]] / table[list(classes)].sum(axis=1)
    title = (
        f"{subject}: {classes[-1].replace('_', ' ')} makes up {shares.min():.0%} to "
        f"{shares.max():.0%} of a {cohort}'s runs"
    )
    parts = dict(list(table.groupby("Part")))
    rows = max(map(len, parts.values()))
    figure, both = panels(title, 1, 2, height=1.7 + 0.22 * rows)
    for axes, (name, part) in zip(both, parts.items(), strict=True):
        sizes, left = part[list(classes)].sum(axis=1), np.zeros(len(part))
        labels = [f"{short(each, 18)} (n = {size:,})" for each, size in sizes.items()]
        for at, label in enumerate(classes):
            share = (100 * part[label] / sizes).to_numpy()
            axes.barh(labels, share, left=left, label=label.replace("_", " "), **bar_cue(at))
            left += share
        axes.set(title=name, xlabel="Share of runs (%)", xlim=(0, 100), ylim=(rows - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure, table.reset_index()


def selection(candidates: Mapping[tuple[str, str], Scored], chosen: Scored, subject: str) -> Drawn:
    """Every candidate's three scores. The chosen one is boxed."""
    scores = {
        "Development": [result.development for result in candidates.values()],
        "Test, all runs": [result.test.out_of_fold.value for result in candidates.values()],
        "Holdout, headline": [result.holdout.headline.value for result in candidates.values()],
    }
    index = pd.MultiIndex.from_tuples(candidates, names=["Features", "Classifier"])
    table = pd.DataFrame(scores, index)
    _, test, holdout = (f"{min(each):.2f} to {max(each):.2f}" for each in scores.values())
    title = f"{subject}: candidates score {test} on test, and {holdout} on holdout"
    features, classifiers = index.unique(0), index.unique(1)
    figure, three = panels(title, 1, 3, height=1.9 + 0.27 * len(features), sharey=True)
    row, column = divmod(
        [id(each) for each in candidates.values()].index(id(chosen)), len(classifiers)
    )
    for axes, name in zip(three, scores, strict=True):
        grid = pd.DataFrame(np.reshape(scores[name], (len(features), -1)), features, classifiers)
        grid.columns = classifiers.str.replace("Random forest", "Forest")
        image = draw_heatmap(axes, grid, cmap="Blues", vmin=0.45, vmax=1)
        axes.bar(column, 0.94, 0.94, row - 0.47, fill=False, edgecolor=ORANGE, linewidth=2)
        axes.set(title=name, xlim=(-0.5, len(classifiers) - 0.5), ylim=(len(features) - 0.5, -0.5))
    figure.colorbar(image, ax=three, label="ROC AUC")
    return figure, table.reset_index()


def gap(results: Sequence[Scored], subject: str, cohort: str, title: str = "") -> Drawn:
    """Test beside holdout, for all runs together and, if it can be scored, within cohorts."""
    first, names = results[0], [result.test.recipe.title for result in results]
    measures = {"All runs together": "out_of_fold"}
    if first.holdout.plan.headline == "within_cohort":
        measures[f"Within {words.plural(cohort)}"] = "headline"
    title = title or (
        f"{subject}: {names[0]} scores {first.test.out_of_fold.value:.2f} on all test runs "
        f"and {first.holdout.out_of_fold.value:.2f} on all holdout runs"
    )
    height = 1.7 + 0.42 * len(results)
    figure, each = panels(title, 1, len(measures), height=height, sharey=True, sharex=True)
    numbers = []
    for axes, (name, measure) in zip(each, measures.items(), strict=True):
        for at, part in enumerate(["Test", "Holdout"]):
            areas = [getattr(getattr(result, part.lower()), measure) for result in results]
            look = cue(1 - at) | {"label": part}
            draw_intervals(axes, areas, names, reference=0.5, offset=0.3 * at - 0.15, **look)
            frame = estimates_frame(dict(zip(names, areas, strict=True)), "Model")
            numbers.append(frame.assign(Part=part, Measure=name))
        axes.set(title=name, xlabel="ROC AUC with 95% interval")
    figure.legend(*each[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure, pd.concat(numbers)


def by_cohort(result: Scored, subject: str, cohort: str) -> Drawn:
    parts = {"Test": result.test.by_cohort(), "Holdout": result.holdout.by_cohort()}
    table = pd.concat(parts, names=["part"]).reset_index(level=0)
    shown = table.dropna(subset="auc")
    held = (shown["part"] == "Holdout").to_numpy()
    title = (
        f"{subject}: {(shown['low'][held] > 0.5).sum()} of {held.sum()} holdout "
        f"{words.plural(cohort)} are clearly above chance, "
        f"and {(shown['high'][held] < 0.5).sum()} below"
    )
    figure, (axes,) = panels(title, height=1.5 + 0.22 * len(shown))
    labels = [f"{short(name, 30)} (n = {n:,})" for name, n in shown[["name", "n"]].to_numpy()]
    areas = [Estimate(*area) for area in shown[["auc", "low", "high"]].to_numpy()]
    for at, (part, own) in enumerate({"Test": ~held, "Holdout": held}.items()):
        drawn = [area if mine else Estimate(np.nan) for area, mine in zip(areas, own, strict=True)]
        draw_intervals(axes, drawn, labels, reference=0.5, numbers=".2f", label=part, **cue(1 - at))
    axes.axhline((~held).sum() - 0.5, color=GREY, linewidth=0.5)
    axes.set_xlabel(AUC_AXIS)
    figure.legend(loc="outside lower center", ncols=2)
    return figure, table


def score_table(results: Mapping[str, Scored], name: str) -> pd.DataFrame:
    """A row per result, with its paired gain on the holdout over the first."""
    first = next(iter(results.values()))
    return pd.DataFrame(
        {
            name: label,
            "Development": result.development,
            "Test, all runs": result.test.out_of_fold,
            "Holdout, headline": result.holdout.headline,
            "Holdout gain": np.nan if result is first else result.holdout.minus(first.holdout),
        }
        for label, result in results.items()
    )


def remedy_verdict(remedies: Mapping[str, Scored], chosen: Scored) -> str:
    gains = {name.lower(): each.holdout.minus(chosen.holdout) for name, each in remedies.items()}
    better = words.joined(f"'{name}'" for name, gain in gains.items() if gain.low > 0)
    worse = words.joined(f"'{name}'" for name, gain in gains.items() if gain.high < 0)
    finding = (
        f"The holdout AUC rises with {better}"
        if better
        else "No remedy clearly raises the holdout AUC"
    )
    return f"{finding}, and it falls with {worse}." if worse else f"{finding}."


def reads_table(data: Dataset, cohort: str) -> pd.DataFrame:
    """What was sampled from each cohort's files."""
    runs = pd.DataFrame(
        {
            "Reads per run": run.total,
            "Distinct sequences": len(run.counts),
            "Read length": run.mean_length(),
        }
        for run in data.features["reads"]
    )
    medians = runs.groupby(data.cohort).median().round().astype(int)
    return (
        data.counts()[list(data.classes)]
        .join(medians)
        .rename_axis(cohort.capitalize())
        .reset_index()
    )


def choice(candidates: Mapping[tuple[str, str], Scored], chosen: Scored, cohort: str) -> str:
    """How the model was chosen, and what choosing on the holdout would have claimed."""
    details = chosen.holdout.details[0]
    whole = (
        words.plural(cohort)
        if details["inner_split"] == "cohort"
        else f"people, as too few {words.plural(cohort)} remain"
    )
    tuned = words.joined(f"{key} = {value}" for key, value in details["chosen"].items())
    sentence = f"Inner folds leave out whole {whole}. They choose {chosen.holdout.recipe.title}"
    sentence += f", with {tuned}." if tuned else "."
    best = max((result.holdout for result in candidates.values()), key=lambda r: r.headline.value)
    if best is chosen.holdout:
        return sentence
    return (
        f"{sentence} Choosing on the holdout instead would have reported {best.headline.value:.2f} "
        f"({best.recipe.title}) in place of {chosen.holdout.headline.value:.2f}."
    )


def baselines(chosen: Scored, logistic: Scored, prevalence: Scored) -> str:
    linear, constant = (chosen.holdout.minus(other.holdout) for other in (logistic, prevalence))
    return (
        f"On the holdout, its paired gain is {linear:+.2f} over logistic regression and "
        f"{constant:+.2f} over prevalence alone, which there gives every run the same answer."
    )

"""Chapter 13's figures, tables and sentences: the test share beside the holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from crosscohort.report.plots import (
    AUC_AXIS,
    Drawn,
    draw_heatmap,
    draw_intervals,
    estimates_frame,
    label_rows,
)
from crosscohort.report.style import GREY, ORANGE, bar_cue, cue, panels, short
from crosscohort.stats.auc import Estimate

CLUSTER_ARGUMENTS = {
    "clusters": "Clusters",
    "fit_reads": "Reads per run that place them",
    "profile_reads": "Reads per run in a profile",
    "canonical": "Strands merged",
    "length": "Bases kept",
}


@dataclass(frozen=True)
class Scored:
    """One fit's predictions: for runs of the studies that it trained on, and of the holdout."""

    test: HeldOut
    holdout: HeldOut

    @property
    def recipe(self) -> Recipe:
        return self.holdout.recipe

    @property
    def development(self) -> float:
        """The AUC on inner folds of the training runs, which alone may guide a choice."""
        score = self.holdout.details[0].get("inner_score")
        return np.nan if score is None else score


def design(table: pd.DataFrame, classes: Sequence[str], subject: str, cohort: str) -> Drawn:
    """Each cohort's runs by class."""
    shares = table[classes[-1]] / table[list(classes)].sum(axis=1)
    title = (
        f"{subject}: {classes[-1].replace('_', ' ')} makes up {shares.min():.0%} to "
        f"{shares.max():.0%} of a {cohort}'s runs"
    )
    table = table.assign(Share=shares).sort_values(["Part", "Share"])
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


def cluster_table(settings: Mapping[str, dict]) -> pd.DataFrame:
    """What each name stands for. An argument that no set uses is left out."""
    table = pd.DataFrame(settings, dtype=object).loc[list(CLUSTER_ARGUMENTS)].T
    used = table.loc[:, table.map(bool).any()].rename(columns=CLUSTER_ARGUMENTS)
    return used.rename_axis("Feature set").reset_index()


def selection(candidates: Mapping[tuple[str, str], Scored], chosen: Scored, subject: str) -> Drawn:
    """Every candidate's three scores. The chosen one is boxed."""
    scores = {
        "Inner folds": [result.development for result in candidates.values()],
        "Test": [result.test.out_of_fold.value for result in candidates.values()],
        "Holdout": [result.holdout.headline.value for result in candidates.values()],
    }
    index = pd.MultiIndex.from_tuples(candidates, names=["Features", "Classifier"])
    table = pd.DataFrame(scores, index)
    _, test, holdout = (f"{min(each):.2f} to {max(each):.2f}" for each in scores.values())
    title = f"{subject}: AUCs run from {test} on test, and {holdout} on holdout"
    features, classifiers = index.unique(0), index.unique(1)
    figure, three = panels(title, 1, 3, height=1.9 + 0.27 * len(features), sharey=True)
    at = [result is chosen for result in candidates.values()].index(True)
    row, column = divmod(at, len(classifiers))
    for axes, name in zip(three, scores, strict=True):
        grid = pd.DataFrame(np.reshape(scores[name], (len(features), -1)), features, classifiers)
        grid.columns = classifiers.str.replace("Random forest", "Forest")
        image = draw_heatmap(axes, grid, cmap="Blues", vmin=0.45, vmax=1)
        axes.bar(column, 0.94, 0.94, row - 0.47, fill=False, edgecolor=ORANGE, linewidth=2)
        axes.set(title=name, xlim=(-0.5, len(classifiers) - 0.5), ylim=(len(features) - 0.5, -0.5))
    figure.colorbar(image, ax=three, label="ROC AUC")
    return figure, table.reset_index()


def gap(results: Sequence[Scored], title: str, cohort: str) -> Drawn:
    """Test beside holdout, for all runs together and, if it can be scored, within cohorts."""
    first, names = results[0], [result.recipe.title for result in results]
    measures = {"All runs together": "out_of_fold"}
    if first.holdout.plan.headline == "within_cohort":
        measures[f"Within {words.plural(cohort)}"] = "headline"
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
        axes.set(title=name, xlabel="ROC AUC (dotted: chance)")
    figure.legend(*each[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure, pd.concat(numbers)


def fall(result: Scored, subject: str) -> str:
    """A title for `gap`."""
    test, holdout = result.test.out_of_fold.value, result.holdout.out_of_fold.value
    return (
        f"{subject}: for all runs together, the chosen model scores {test:.2f} on test and "
        f"{holdout:.2f} on holdout"
    )


def gap_caption(result: Scored, cohort: str) -> str:
    if result.holdout.plan.headline == "out_of_fold":
        return f"Lines are 95% intervals. {words.headline_method(result.holdout, cohort)}"
    return (
        f"Lines are 95% intervals. Those in (a) resample people, so they hold for these "
        f"{words.plural(cohort)} only. Panel (b) pools each {cohort}'s own AUC by random effects, "
        "and is the source of this page's other holdout AUCs."
    )


def quoted_scores(tables: Sequence[pd.DataFrame], titles: Sequence[str]) -> dict[str, pd.DataFrame]:
    """By task title, each method's published test and holdout AUC, less any `± SD`."""
    found = {}
    for table in tables:
        for title in titles:
            parts = {f"{title}: {part.lower()}": part for part in ("Test", "Holdout")}
            if set(parts) <= set(table.columns[1:]):
                cells = table.set_index(table.columns[0])[list(parts)].rename(columns=parts)
                values = cells.map(lambda cell: cell.partition("±")[0].strip())
                found[title] = values.apply(pd.to_numeric, errors="coerce").dropna()
    return {title: scores for title, scores in found.items() if len(scores)}


def quoted_gap(scores: Mapping[str, pd.DataFrame], baselines: Mapping[str, Scored]) -> Drawn:
    """Published scores, against what the cohort alone scores here on the same test runs."""
    numbers = pd.concat(scores, names=["Task", "Method"])
    methods, fell = numbers.index.unique("Method"), (numbers["Holdout"] < numbers["Test"]).sum()
    title = f"As published, {fell} of {len(numbers)} AUCs fall from test to holdout"
    height, rows = 1.7 + 0.24 * len(methods), np.arange(len(methods))
    figure, each = panels(title, 1, len(scores), height=height, sharey=True, sharex=True)
    for axes, (name, own) in zip(each, scores.items(), strict=True):
        own, alone = own.groupby(level=0).first().reindex(methods), baselines[name].test
        axes.hlines(rows, own["Holdout"], own["Test"], color=GREY, linewidth=1)
        for at, part in enumerate(own):
            axes.plot(own[part], rows, linestyle="", label=f"{part}, published", **cue(1 - at))
        label = f"{alone.recipe.title}, ours"
        axes.axvline(alone.out_of_fold.value, linewidth=1, label=label, **cue(1, line=True))
        axes.axvline(0.5, color=GREY, linestyle=":", linewidth=1)
        axes.set(title=name, xlabel="ROC AUC (dotted: chance)")
    label_rows(each[0], methods)
    figure.legend(*each[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure, numbers.reset_index()


def quoted_best(scores: pd.DataFrame, subject: str, cohort: str) -> str:
    """The method is picked on test, because picking on the holdout would flatter it."""
    test, holdout = scores.iloc[scores["Test"].argmax()]
    return (
        f"As published, the best model for {subject} scores an AUC of {test:.2f} on test runs from "
        f"the {words.plural(cohort)} it trained on, and {holdout:.2f} in unseen ones."
    )


def by_cohort(result: Scored, subject: str, cohort: str) -> Drawn:
    parts = {"Test": result.test.by_cohort(), "Holdout": result.holdout.by_cohort()}
    table = pd.concat(parts, names=["part"]).reset_index(level=0)
    shown = table.dropna(subset="auc")
    held = (shown["part"] == "Holdout").to_numpy()
    title = (
        f"{subject}: of {words.count(held.sum(), f'holdout {cohort}')}, the model is clearly "
        f"better than chance in {(shown['low'][held] > 0.5).sum()}, "
        f"and clearly worse in {(shown['high'][held] < 0.5).sum()}"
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
            "Inner folds": result.development,
            "Test": result.test.out_of_fold.value,
            "Holdout": result.holdout.headline,
            "Holdout gain": np.nan if result is first else result.holdout.minus(first.holdout),
        }
        for label, result in results.items()
    )


def remedy_verdict(remedies: Mapping[str, Scored], chosen: Scored) -> str:
    gains = {name.lower(): each.holdout.minus(chosen.holdout) for name, each in remedies.items()}
    better = words.joined(f"'{name}'" for name, gain in gains.items() if gain.low > 0)
    worse = words.joined(f"'{name}'" for name, gain in gains.items() if gain.high < 0)
    finding = (
        f"The AUC on the holdout rises with {better}"
        if better
        else "No adjustment for differences in protocol clearly raises the holdout AUC"
    )
    return f"{finding}, and it falls with {worse}." if worse else f"{finding}."


def choice(candidates: Mapping[tuple[str, str], Scored], chosen: Scored, cohort: str) -> str:
    """How the model was chosen, and what choosing on the holdout would have claimed."""
    details = chosen.holdout.details[0]
    whole = (
        words.plural(cohort)
        if details["inner_split"] == "cohort"
        else f"people, as too few {words.plural(cohort)} remain"
    )
    sentence = f"The inner folds leave out whole {whole}. They choose {chosen.recipe.title}"
    tuned = ", ".join(f"{key} = {value}" for key, value in details["chosen"].items())
    sentence += f" (from its grid, {tuned})." if tuned else "."
    best = max((result.holdout for result in candidates.values()), key=lambda r: r.headline.value)
    if best is chosen.holdout:
        return sentence
    return (
        f"{sentence} Choosing on the holdout instead would have reported {best.headline.value:.2f} "
        f"({best.recipe.title}) in place of {chosen.holdout.headline.value:.2f}."
    )


def answer(chosen: Scored, prevalence: Scored, cohort: str) -> str:
    """The holdout first, then the test score that it deflates."""
    area, unseen = chosen.holdout.headline, len(np.unique(chosen.holdout.cohort))
    against = words.versus(area, "beats", "does worse than", "does not clearly beat", mark=0.5)
    return (
        f"Over {words.count(unseen, f'unseen {cohort}')}, the chosen model {against} chance: its "
        f"AUC is {area}. On test runs from the {words.plural(cohort)} it trained on, it scores "
        f"{chosen.test.out_of_fold.value:.2f}, where knowing only a run's {cohort} scores "
        f"{prevalence.test.out_of_fold.value:.2f}."
    )

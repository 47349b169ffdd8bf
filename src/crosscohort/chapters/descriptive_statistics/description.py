"""The predictors' shape: distributions, correlations, components and outliers."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.models.fusion.blocks import PreparedBlocks
from crosscohort.models.preparation import Preparation
from crosscohort.models.recipe import Recipe
from crosscohort.report.inventory import FEWEST_IN_A_BOX, has_large_cohorts
from crosscohort.report.plots import Drawn, draw_heatmap, label_rows
from crosscohort.report.style import GREY, cue, panels, short
from crosscohort.stats.descriptive import Components
from crosscohort.tables.dataset import Dataset

MOST_COHORTS_DRAWN = 12
MOST_POINTS = 2500


def standardised(data: Dataset, recipe: Recipe) -> np.ndarray:
    """The predictors on the scale that the recipe models them on, for description only."""
    if steps := recipe.params.get("preparation"):
        own = {block: steps.get(block, {}) for block in data.blocks}
        prepared = PreparedBlocks.fit(data.blocks, own, data.features, scale=True)
        return np.hstack(list(prepared.transform(data.features).values()))
    return Preparation.of(recipe.voters()[0], scale=True).fit_transform(data.features)


def outliers(data: Dataset, recipe: Recipe) -> pd.DataFrame:
    """A flag per row and block. A block that lies within another is left to that one."""
    blocks: dict[str, list[str]] = {}
    for name, columns in data.blocks.items():
        nested = any(set(columns) < set(other) for other in data.blocks.values())
        if not nested and set(columns) not in map(set, blocks.values()):
            blocks[name] = columns
    flags = {}
    for name, columns in (blocks or {"All predictors": list(data.features)}).items():
        numbers = data.features[columns].select_dtypes("number")
        if (numbers.max() > numbers.min()).any():
            matrix = standardised(data.with_features(numbers), recipe)
            flags[name] = Components.of(matrix).outliers()
    return pd.DataFrame(flags, index=data.features.index.rename("row"))


def _drawn_cohorts(data: Dataset) -> list[str]:
    largest = pd.Series(data.cohort).value_counts().index[:MOST_COHORTS_DRAWN]
    return sorted(largest) if has_large_cohorts(data) else []


def distributions(data: Dataset, names: list[str], title: str, units: Mapping[str, str]) -> Drawn:
    """Quartiles by class and cohort. Pass one row per subject."""
    cohorts = {name: data.cohort == name for name in _drawn_cohorts(data)}
    groups = cohorts or {"All rows": np.ones(len(data), dtype=bool)}
    height = 1.7 + 0.13 * len(groups) * len(data.classes)
    figure, row = panels(title, 1, len(names), height=height, sharey=True)
    step, boxes = 0.8 / len(data.classes), []
    for axes, name in zip(row, names, strict=True):
        values = data.features[name].to_numpy()
        for at, (group, rows) in enumerate(groups.items()):
            if at % 2:
                axes.axhspan(at - 0.5, at + 0.5, color=GREY, alpha=0.1, linewidth=0)
            for code, label in enumerate(data.classes):
                own = values[rows & (data.outcome == code) & ~np.isnan(values)]
                if len(own) >= FEWEST_IN_A_BOX:
                    low, middle, high = np.percentile(own, [25, 50, 75])
                    place = at - 0.4 + step * (code + 0.5)
                    axes.hlines(place, low, high, color=cue(code)["color"])
                    axes.plot(middle, place, **cue(code), ms=4)
                    boxes.append((name, group, label, len(own), low, middle, high))
        axes.set(
            title=textwrap.fill(short(name, 44), 20), xlabel=units.get(name, "Value, as recorded")
        )
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", style="plain")
    label_rows(row[0], groups, 24)
    keys = [row[0].plot([], [], **cue(code))[0] for code in range(len(data.classes))]
    figure.legend(keys, map(short, data.classes), loc="outside lower center", ncols=4)
    columns = [
        "Predictor",
        "Cohort",
        "Class",
        "Count",
        "Lower quartile",
        "Median",
        "Upper quartile",
    ]
    return figure, pd.DataFrame(boxes, columns=columns)


def correlations(data: Dataset, names: list[str]) -> Drawn:
    matrix = data.features[names].corr("spearman")
    pairs = matrix.where(np.tri(len(names), k=-1, dtype=bool)).iloc[:, :-1]
    row, column = divmod(pairs.abs().fillna(-1).to_numpy().argmax(), pairs.shape[1])
    closest = f"{short(pairs.columns[column])} and {short(pairs.index[row])}"
    title = f"The closest pair is {closest}, with a correlation of {pairs.iloc[row, column]:.2f}"
    if pairs.isna().all(axis=None):
        title = "No two of the leading predictors were measured in the same rows"
    figure, (axes,) = panels(title, height=1.2 + 0.26 * len(names))
    pairs = pairs.set_axis(range(1, len(names)), axis="columns")
    image = draw_heatmap(axes, pairs, numbers="z.2f", cmap="PuOr_r", vmin=-1, vmax=1)
    axes.set_yticklabels([f"{short(name)}  {at}" for at, name in enumerate(names, 1)])
    figure.colorbar(image, label="Spearman correlation", ticks=[-1, 0, 1])
    return figure, matrix.rename_axis("Predictor").reset_index(allow_duplicates=True)


def ordination(data: Dataset, components: Components, title: str, cohort: str) -> Drawn:
    """The numbers are row-level."""
    shown = np.random.default_rng(0).permutation(len(data))[:MOST_POINTS]
    x, y = components.scores[shown, :2].T
    labels = {"class": (np.array(data.classes)[data.outcome[shown]], list(data.classes))}
    if cohorts := _drawn_cohorts(data):
        labels = {cohort: (data.cohort[shown], cohorts)} | labels
    figure, row = panels(title, 1, len(labels), height=4.3, sharex=True, sharey=True)
    for axes, (kind, (values, levels)) in zip(row, labels.items(), strict=True):
        other = ~np.isin(values, levels)
        axes.plot(x[other], y[other], ".", color=GREY, ms=2)
        style: dict[str, Any] = {
            "ms": 2.6 if len(x) > 1000 else 3.6,
            "alpha": 0.65,
            "mew": 0,
            "ls": "",
        }
        # Drawn in layers, so that the last level does not cover the others.
        for layer in np.array_split(np.arange(len(shown)), 10):
            chosen = (layer[values[layer] == level] for level in levels)
            keys = [axes.plot(x[r], y[r], **cue(at), **style)[0] for at, r in enumerate(chosen)]
        place: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.2),
            "markerscale": 2.2,
        }
        axes.legend(keys, [short(level, 20) for level in levels], ncols=2, **place)
        axes.set(title=f"By {kind}", xlabel=f"Component 1 ({components.shares[0]:.0%} of variance)")
    row[0].set_ylabel(f"Component 2 ({components.shares[1]:.0%})")
    points = {"Cohort": data.cohort[shown], "Component 1": x, "Component 2": y}
    return figure, pd.DataFrame(points)

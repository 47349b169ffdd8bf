"""Figures of SHAP values and surrogate trees. Each returns a figure and the numbers behind it."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from crosscohort.models.surrogate import Surrogate
from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_heatmap, label_rows
from crosscohort.report.style import BLUE, GREY, SKY, VERMILION, cue, panels, short
from crosscohort.validation.attribution import Agreement, Attributions

DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "white", VERMILION])


def beeswarm(values: pd.DataFrame, features: pd.DataFrame, title: str, axis: str) -> Drawn:
    """A row per column of `values`, beside its mean size. The numbers are row-level."""
    names = list(values.columns)
    figure, (bars, swarm) = panels(
        title, 1, 2, height=1.5 + 0.24 * len(names), sharey=True, width_ratios=[1, 3]
    )
    bars.barh(range(len(names)), values.abs().mean(), height=0.6, color=BLUE)
    label_rows(bars, names, 34)
    bars.set_xlabel("Mean |SHAP|")
    # The lowest rank for ties, so that an absent taxon reads as low however often it is absent.
    numbers = features[names].select_dtypes("number")
    levels = numbers.rank(method="min", pct=True).reindex(columns=names).to_numpy().ravel()
    heights = np.column_stack([at + _jitter(values[n].to_numpy()) for at, n in enumerate(names)])
    x, y, plain = values.to_numpy().ravel(), heights.ravel(), np.isnan(levels)
    dots: dict[str, Any] = {"s": 6, "linewidths": 0.5, "rasterized": True}
    swarm.scatter(x[plain], y[plain], color=GREY, marker="x", **dots)
    dots |= {"linewidths": 0, "vmin": 0, "vmax": 100}
    points = swarm.scatter(x[~plain], y[~plain], c=100 * levels[~plain], **dots)
    swarm.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    swarm.set_xlabel(axis)
    for axes in (bars, swarm):
        axes.tick_params(axis="y", length=0)
    figure.colorbar(points, ax=swarm, aspect=40, label="Percentile of the predictor's value")
    return figure, values.add_prefix("SHAP: ").join(features[names].set_axis(values.index))


def _jitter(values: np.ndarray) -> np.ndarray:
    """Offsets that are widest where values crowd."""
    counts, edges = np.histogram(values.astype(float), 40)
    crowding = np.sqrt(counts[np.digitize(values, edges[1:-1])] / counts.max())
    return crowding * np.random.default_rng(0).uniform(-0.4, 0.4, len(values))


def dependence(found: Attributions, names: list[str], axis: str) -> Drawn:
    """Each predictor's SHAP values against its own values. The numbers are row-level."""
    values, rows = found.frame()[names], -(-len(names) // 3)
    steady = found.directions(names).dropna().abs() > 0.7
    title = f"{steady.sum()} of {len(steady)} leading numeric predictors push steadily one way"
    title = title if len(steady) else "What each category adds"
    figure, grid = panels(title, rows, min(len(names), 3), height=0.8 + 2.1 * rows, sharey=True)
    for axes, name in zip(grid, names, strict=False):
        _draw_dependence(axes, found.features[name], values[name])
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    for axes in grid[len(names) :]:
        axes.remove()
    figure.supylabel(axis, size=9)
    return figure, values.add_prefix("SHAP: ").join(found.features[names])


def _draw_dependence(axes: Axes, column: pd.Series, values: pd.Series) -> None:
    x, label = column, textwrap.fill(short(column.name, 56), 30)
    if column.dtype.kind != "f":
        kept = column.value_counts().index[:8]
        x = pd.Series(pd.Index(list(kept)).get_indexer(column.astype(object))).replace(-1, np.nan)
        axes.set_xticks(range(len(kept)), [short(name, 12) for name in kept], rotation=30)
        axes.set_xlim(-0.5, len(kept) - 0.5)
    elif column.min() >= 0 and column.max() > 20 * column[column > 0].median():
        if column.min() > 0:
            axes.set_xscale("log")
        else:
            floor = 10 ** np.floor(np.log10(column[column > 0].quantile(0.05)))
            axes.set_xscale("symlog", linthresh=floor, linscale=0.7)
            axes.set_xticks([0, *10 ** np.arange(np.log10(floor) + 1, np.log10(column.max()), 2)])
            axes.set_xlim(-floor / 2, 2 * column.max())
    elif (ends := column.quantile([0.01, 0.98])).nunique() == 2:
        axes.set_xlim(ends + np.ptp(ends) * np.array([-0.08, 0.08]))
    axes.scatter(x, values, s=5, color=SKY, alpha=0.6, linewidths=0, rasterized=True)
    if x.nunique() > 8:
        trend = pd.DataFrame({"x": x, "y": values}).groupby(np.ceil(12 * x.rank(pct=True))).median()
        axes.plot(trend["x"], trend["y"], color="black", linewidth=1)
    axes.set_xlabel(label)


def by_class(found: Attributions, names: list[str]) -> Drawn:
    """Mean absolute SHAP for each of three or more classes."""
    classes = found.result.data.classes
    sizes = pd.DataFrame({c: found.frame(at)[names].abs().mean() for at, c in enumerate(classes)})
    title = f"Over all classes, {short(names[0])} matters most"
    figure, (axes,) = panels(title, height=1.4 + 0.24 * len(names))
    for at, name in enumerate(classes):
        axes.plot(sizes[name], range(len(names)), linestyle="", label=short(name), **cue(at))
    label_rows(axes, names, 34)
    axes.set(xlabel=f"Mean |SHAP| ({found.scale})", xlim=0)
    axes.legend(loc="lower right")
    return figure, sizes.rename_axis("Predictor").reset_index()


def agreement(found: Agreement, word: str) -> Drawn:
    """The model's reading of each predictor in each group, beside what the outcome shows there."""
    title, count = found.verdict(words.plural(word)), len(found.summary)
    figure, (left, right) = panels(title, 1, 2, height=2.6 + 0.24 * count, sharey=True)
    scales = [
        draw_heatmap(left, found.directions, numbers=None, cmap=DIVERGING, vmin=-1.3, vmax=1.3),
        draw_heatmap(right, found.observed, numbers=None, cmap=DIVERGING, vmin=0, vmax=1),
    ]
    left.set_yticks(range(count), [short(name, 34) for name in found.ranks.index])
    signs = {1: "+", -1: "−"}
    centred: dict[str, Any] = {"ha": "center", "va": "center", "size": 6.5}
    for (row, column), rank in np.ndenumerate(found.ranks):
        sign = signs.get(np.sign(found.directions.iat[row, column]), "")
        left.text(column, row, f"{sign}{rank:.0f}" if rank < 100 else sign, **centred)
        seen = signs.get(np.sign(found.observed.iat[row, column] - 0.5), "")
        right.text(column, row, seen, **centred)
    labels = "Correlation of value and SHAP", "AUC of the predictor alone"
    for axes, scale, label in zip((left, right), scales, labels, strict=True):
        axes.set_facecolor("#dddddd")
        axes.tick_params(axis="x", labelsize=7.5)
        figure.colorbar(scale, ax=axes, location="bottom", label=label, aspect=30)
    scales[0].colorbar.ax.set_xlim(-1, 1)
    left.set_title("The model: sign and rank")
    right.set_title("The outcome: sign")
    parts = {"Rank": found.ranks, "Correlation": found.directions, "Own AUC": found.observed}
    numbers = pd.concat({name: part.unstack() for name, part in parts.items()}, axis=1)
    return figure, numbers.rename_axis([word.capitalize(), "Predictor"]).reset_index()


def predictor_table(found: Attributions, agreed: Agreement, chosen: pd.Series) -> pd.DataFrame:
    """`chosen` counts the folds whose small model kept each predictor."""
    rows, folds = agreed.summary, len(found.result.plan.folds)
    return pd.DataFrame(
        {
            "Predictor": rows.index,
            "Mean |SHAP|": found.importance[rows.index].map("{:.3f}".format),
            "Kept in folds": [f"{chosen.get(name, 0)} of {folds}" for name in rows.index],
            "Higher values": rows["direction"].map({1: "raise", -1: "lower"}),
            "Same sign in": [f"{row.same_sign} of {row.signed}" for row in rows.itertuples()],
            "Own AUC": rows["auc"],
            "Borne out": rows["borne_out"],
        }
    )


def surrogate_tree(surrogate: Surrogate, score: str) -> Drawn:
    """The tree from left to right. `score` names what it imitates."""
    nodes, fidelity = surrogate.nodes(), surrogate.fidelity.value
    depth, leaves = nodes["Depth"].max(), nodes[nodes["Leaf"]]
    share = f"{fidelity:.0%}" if fidelity > 0 else "none"
    figure, (axes, bars) = panels(
        f"A tree of depth {depth} reproduces {share} of the variance in the model's scores",
        1,
        2,
        height=1.3 + 0.36 * len(leaves),
        sharey=True,
        width_ratios=[6, 1],
    )
    heights = dict(zip(leaves["Node"], map(float, range(len(leaves))), strict=True))
    for node in nodes.index[~nodes["Leaf"]][::-1]:
        heights[node] = sum(heights[child] for child in nodes.index[nodes["Parent"] == node]) / 2
    for row in nodes[1:].itertuples():
        start, y = row.Depth - 1, heights[row.Node]
        x = [start, start, depth if row.Leaf else row.Depth]
        axes.plot(x, [heights[row.Parent], y, y], color=GREY, linewidth=0.7)
        text = textwrap.fill(
            short(row.Condition, 48).replace("≤ ", "≤\xa0").replace("> ", ">\xa0"), 24
        )
        axes.text(start + 0.03, y - 0.04, text, size=6.8, va="bottom", linespacing=0.95)
    axes.set(xlim=(-0.02, max(depth, 1)), ylim=(len(leaves) - 0.4, -1))
    axes.axis("off")
    drawn = bars.barh(range(len(leaves)), leaves["Mean score"], height=0.5, color=BLUE)
    bars.bar_label(drawn, [f"{rows:,}" for rows in leaves["Rows"]], size=6.8, padding=2)
    bars.set(xlabel=textwrap.fill(short(score, 44), 16), xlim=(0, 1.25), xticks=[0, 0.5, 1])
    bars.set_yticks([])
    return figure, nodes

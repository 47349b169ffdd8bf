"""SHAP values and surrogate trees, as figures, a table and sentences."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from crosscohort.chapters.shap.attribution import Agreement, Attributions
from crosscohort.models.surrogate import Surrogate
from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_heatmap, label_rows
from crosscohort.report.style import BLUE, GREY, SKY, VERMILION, cue, panels, short

DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "white", VERMILION])
STRONG_CORRELATION = 0.7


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
    figure.colorbar(points, ax=swarm, aspect=40, label="Value (percentile)")
    return figure, values.add_prefix("SHAP: ").join(features[names].set_axis(values.index))


def _jitter(values: np.ndarray) -> np.ndarray:
    """Offsets that are widest where values crowd."""
    counts, edges = np.histogram(values.astype(float), 40)
    crowding = np.sqrt(counts[np.digitize(values, edges[1:-1])] / counts.max())
    return crowding * np.random.default_rng(0).uniform(-0.4, 0.4, len(values))


def dependence(found: Attributions, names: list[str], axis: str, units: Mapping[str, str]) -> Drawn:
    """Each predictor's SHAP values against its own values. The numbers are row-level."""
    values, rows = found.frame()[names], -(-len(names) // 3)
    title = "How each leading predictor moves the score"
    if abs(slope := found.directions(names[:1]).iloc[0]) > STRONG_CORRELATION:
        way = "towards" if slope > 0 else "away from"
        title = f"Higher {short(names[0])} moves the score {way} {found.result.data.classes[-1]}"
    figure, grid = panels(title, rows, min(len(names), 3), height=0.8 + 2.1 * rows, sharey=True)
    for axes, name in zip(grid, names, strict=False):
        _draw_dependence(axes, found.features[name], values[name])
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
        unit = f" ({units[name]})" if units.get(name) else ""
        axes.set_xlabel(textwrap.fill(short(name, 56) + unit, 30))
    for axes in grid[len(names) :]:
        axes.remove()
    figure.supylabel(axis, size=9)
    return figure, values.add_prefix("SHAP: ").join(found.features[names])


def _draw_dependence(axes: Axes, column: pd.Series, values: pd.Series) -> None:
    x = column
    if column.dtype.kind != "f":
        kept = column.value_counts().index[:8]
        x = pd.Series(pd.Index(list(kept)).get_indexer(column.astype(object))).replace(-1, np.nan)
        labels = [short(name, 12) for name in kept]
        axes.set_xticks(range(len(kept)), labels, rotation=90 * (len("".join(labels)) > 20))
        axes.set_xlim(-0.5, len(kept) - 0.5)
    elif column.min() >= 0 and column.max() > 20 * column[column > 0].median():
        if column.min() > 0:
            axes.set_xscale("log")
        else:
            floor = 10 ** np.floor(np.log10(column[column > 0].quantile(0.05)))
            axes.set_xscale("symlog", linthresh=floor, linscale=0.7)
            decades = np.arange(np.log10(floor), np.log10(column.max()))
            axes.set_xticks([0, *10 ** (decades if len(decades) <= 3 else decades[1::2])])
            axes.set_xlim(-floor / 2, 2 * column.max())
    elif (ends := column.quantile([0.01, 0.98])).nunique() == 2:
        axes.set_xlim(ends + np.ptp(ends) * np.array([-0.08, 0.08]))
        axes.locator_params("x", nbins=4)
    axes.scatter(x, values, s=5, color=SKY, alpha=0.6, linewidths=0, rasterized=True)
    if x.nunique() > 8:
        trend = pd.DataFrame({"x": x, "y": values}).groupby(np.ceil(12 * x.rank(pct=True))).median()
        axes.plot(trend["x"], trend["y"], color="black", linewidth=1)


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


def verdict(found: Agreement, word: str) -> str:
    """`word` is what a group is called."""
    tested, groups = found.summary["verdict"].count(), words.plural(word)
    if not tested:
        return f"No leading predictor can be tested within {groups}"
    tally = f"{found.borne_out} of {words.count(tested, 'leading predictor')}"
    return f"Within {groups}, the data confirm the direction of {tally}"


def agreement(found: Agreement, word: str) -> Drawn:
    """The model's reading of each predictor in each group, beside what the outcome shows there."""
    count, observed = len(found.summary), found.observed
    if observed.count().any():
        observed = observed.dropna(axis=1, how="all")
    widths = [found.ranks.shape[1] + 2, observed.shape[1] + 1]
    figure, (left, right) = panels(
        verdict(found, word), 1, 2, height=2.6 + 0.24 * count, sharey=True, width_ratios=widths
    )
    scales = [
        draw_heatmap(left, found.directions, numbers=None, cmap=DIVERGING, vmin=-1.3, vmax=1.3),
        draw_heatmap(right, observed, numbers=None, cmap=DIVERGING, vmin=0, vmax=1),
    ]
    left.set_yticks(range(count), [short(name, 34) for name in found.ranks.index])
    signs = {1: "+", -1: "−"}
    centred: dict[str, Any] = {"ha": "center", "va": "center", "size": 7}
    for (row, column), rank in np.ndenumerate(found.ranks):
        sign = signs.get(np.sign(found.directions.iat[row, column]), "")
        left.text(column, row, f"{sign}{rank:.0f}" if rank < 100 else sign, **centred)
    for (row, column), area in np.ndenumerate(observed):
        right.text(column, row, signs.get(np.sign(area - 0.5), ""), **centred)
    labels = "Correlation of value and SHAP", "AUC of the predictor alone"
    for axes, scale, label in zip((left, right), scales, labels, strict=True):
        axes.set_facecolor("#dddddd")
        axes.tick_params(axis="x", labelsize=7.5)
        figure.colorbar(scale, ax=axes, location="bottom", label=label, aspect=30)
    scales[0].colorbar.ax.set_xlim(-1, 1)
    left.set_title("In the model")
    right.set_title("In the data")
    parts = {"Rank": found.ranks, "Correlation": found.directions, "Own AUC": found.observed}
    numbers = pd.concat({name: part.unstack() for name, part in parts.items()}, axis=1)
    return figure, numbers.rename_axis([word.capitalize(), "Predictor"]).reset_index()


def predictor_table(agreed: Agreement) -> pd.DataFrame:
    rows = agreed.summary
    table = {
        "Predictor": rows.index,
        "Higher values": rows["direction"].map({1: "raise", -1: "lower"}),
        "Confirmed": rows["verdict"],
        "Own AUC": rows["auc"],
    }
    return pd.DataFrame(table)


def ranking(found: Attributions, chosen: pd.Series) -> pd.DataFrame:
    """Every predictor in use. `chosen` counts the folds whose short list holds each."""
    names = found.top(len(found.importance))
    table = {
        "Predictor": names,
        "Mean |SHAP|": found.importance[names].astype(float),
        "Kept in folds": chosen.reindex(names, fill_value=0),
    }
    return pd.DataFrame(table)


def most_alike(found: Attributions, names: list[str]) -> tuple[str, float]:
    """The pair with the strongest rank correlation, and that correlation. NaN if none is strong."""
    matrix = found.features[names].select_dtypes("number").corr("spearman")
    pairs = matrix.where(np.tri(len(matrix), k=-1, dtype=bool)).unstack()
    if (strong := pairs[pairs.abs() > STRONG_CORRELATION]).empty:
        return "", np.nan
    pair = strong.abs().idxmax()
    return words.joined(pair), strong[pair]


def surrogate_tree(surrogate: Surrogate, score: str) -> Drawn:
    """The tree from left to right. `score` names what it imitates."""
    nodes, fidelity = surrogate.nodes(), surrogate.fidelity.value
    depth, leaves = nodes["Depth"].max(), nodes[nodes["Leaf"]]
    share = f"{fidelity:.0%}" if fidelity > 0 else "none"
    figure, (axes, bars) = panels(
        f"A tree of depth {depth} reproduces {share} of the variance in the model's scores",
        1,
        2,
        height=1.3 + 0.42 * len(leaves),
        sharey=True,
        width_ratios=[6, 1],
    )
    heights = dict(zip(leaves["Node"], map(float, range(len(leaves))), strict=True))
    for node in nodes.index[~nodes["Leaf"]][::-1]:
        heights[node] = sum(heights[child] for child in nodes.index[nodes["Parent"] == node]) / 2
    for row in nodes[1:].itertuples():
        start, fork, y = row.Depth - 1, heights[row.Parent], heights[row.Node]
        x = [start, start, depth if row.Leaf else row.Depth]
        axes.plot(x, [fork, y, y], color=GREY, linewidth=0.7)
        if y < fork:
            # The cut stays on one line with its sign.
            text = textwrap.fill(short(row.Condition, 50).replace("≤ ", "≤\xa0"), 22)
            axes.text(start + 0.04, fork, text, size=7.5, va="center")
        if row.Parent == 0:
            axes.text(0.04, y - 0.1, "yes" if y < fork else "no", size=7.5, style="italic")
    axes.set(xlim=(-0.02, max(depth, 1)), ylim=(len(leaves) - 0.4, -0.6))
    axes.axis("off")
    drawn = bars.barh(range(len(leaves)), leaves["Mean score"], height=0.5, color=BLUE)
    bars.bar_label(drawn, [f"{rows:,}" for rows in leaves["Rows"]], size=7.5, padding=2)
    bars.set(xlabel=textwrap.fill(short(score, 44), 16), xlim=(0, 1.4), xticks=[0, 0.5, 1])
    bars.set_yticks([])
    return figure, nodes

"""Figures and tables of multi-block models."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_intervals, estimates_frame
from crosscohort.report.style import BLUE, GREY, VERMILION, cue, panels, short
from crosscohort.stats.auc import Estimate
from crosscohort.validation.held_out import HeldOut

MOST_SUBSETS, MOST_BARS, MOST_LINKS = 15, 8, 15
_BORUTA = {
    "confirmed": {"facecolor": BLUE, "edgecolor": BLUE},
    "tentative": {"facecolor": "white", "edgecolor": BLUE, "hatch": "////"},
    "rejected": {"facecolor": "white", "edgecolor": GREY},
}


def gains(
    subsets: Mapping[tuple[str, ...], HeldOut], others: Sequence[HeldOut], best: str
) -> Drawn:
    """Every subset of blocks and the other fusions, each against the best single block."""
    reference, size = subsets[best,], max(map(len, subsets))
    results = {
        "Late fusion of all blocks" if len(blocks) == size else " + ".join(blocks): result
        for blocks, result in subsets.items()
    } | {result.recipe.title: result for result in others}
    areas = {name: result.headline for name, result in results.items()}
    gaps = {
        name: Estimate(np.nan) if result is reference else result.minus(reference)
        for name, result in results.items()
    }
    crowded = len(subsets) > MOST_SUBSETS
    hidden = {" + ".join(blocks) for blocks in subsets if crowded and 1 < len(blocks) < size - 1}
    shown = [name for name in results if name not in hidden]
    gain = gaps["Late fusion of all blocks"]
    finding = words.versus(gain, "beats", "falls short of", "does not clearly beat")
    title = f"Late fusion {finding} the best single block, {short(best)}"
    figure, (left, right) = panels(title, 1, 2, height=1.4 + 0.27 * len(shown), sharey=True)
    draw_intervals(left, [areas[name] for name in shown], shown, reference=0.5, numbers=".2f")
    differences = [gaps[name] for name in shown]
    draw_intervals(right, differences, reference=0, numbers="+.2f", color=VERMILION, marker="s")
    left.set(title="Held out", xlabel="AUC")
    right.set(title="Paired difference", xlabel=f"AUC minus that of {short(best, 16)}")
    paired = estimates_frame(gaps).iloc[:, 1:].add_prefix("Difference: ")
    return figure, estimates_frame(areas, "Model").join(paired)


def importances(features: pd.DataFrame) -> Drawn:
    """Each block's leading features by SHAP, beside DIABLO's view of the same features."""
    leading = features[features["rank"] <= MOST_BARS].sort_values("rank")
    blocks = {name: leading[leading["block"] == name] for name in features["block"].unique()}
    confirmed = (features["boruta"] == "confirmed").sum()
    figure, grid = panels(
        f"Boruta confirms {confirmed:,} of {len(features):,} features",
        len(blocks),
        2,
        height=1.2 + 0.2 * len(leading) + 0.55 * len(blocks),
        sharey="row",
        width_ratios=[3, 2],
        height_ratios=[len(block) + 0.5 for block in blocks.values()],
    )
    for (name, block), left, right in zip(blocks.items(), grid[::2], grid[1::2], strict=True):
        rows = np.arange(len(block))
        for decision, style in _BORUTA.items():
            own = (block["boruta"] == decision).to_numpy()
            left.barh(rows[own], block["shap"][own], 0.7, **style)
        left.set_yticks(rows, [short(feature, 34) for feature in block["feature"]])
        left.set(title=short(name), ylim=(len(block) - 0.4, -0.6))
        right.barh(rows, 100 * block["folds"], 0.7, color=VERMILION)
        right.set(xlim=(0, 100))
    grid[-2].set_xlabel("Mean absolute SHAP in the block's forest (probability)")
    grid[-1].set_xlabel("Folds in which DIABLO picks it (%)")
    keys = [Patch(label=f"Boruta: {name}", **style) for name, style in _BORUTA.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure, features


def shared_axis(
    pair: Sequence[str], structure: Sequence[pd.Series], trained: float, held_out: Estimate
) -> Drawn:
    """The features that follow each block's first canonical variate most closely."""
    title = (
        f"The shared axis has a correlation of {held_out.value:.2f} in held-out rows, "
        f"and {trained:.2f} in those that chose it"
    )
    figure, grid = panels(title, 1, 2, height=3.0, sharex=True)
    for at, (name, correlations, axes) in enumerate(zip(pair, structure, grid, strict=True)):
        _draw_signed(axes, correlations, cue(at)["color"])
        axes.set(title=short(name, 24), xlabel="Correlation with its variate", xlim=(-1, 1))
    numbers = pd.concat(dict(zip(pair, structure, strict=True)), names=["Block", "Feature"])
    return figure, numbers.reset_index(name="Correlation")


def _draw_signed(axes: Axes, values: pd.Series, colour: str) -> None:
    largest = values[values.abs().nlargest(MOST_BARS).index]
    axes.barh(range(len(largest)), largest, 0.7, color=colour)
    axes.set_yticks(range(len(largest)), [short(name, 28) for name in largest.index])
    axes.axvline(0, color=GREY, linewidth=0.7)
    axes.invert_yaxis()


def network(edges: pd.DataFrame) -> Drawn:
    """The strongest links as arcs beside a list of features, so that no label is hidden."""
    drawn = edges.head(MOST_LINKS)
    ends = [((a, b), (c, d)) for a, b, c, d, *_ in drawn.itertuples(index=False)]
    nodes = list(dict.fromkeys(node for pair in ends for node in pair))
    blocks = list(dict.fromkeys(block for block, _ in nodes))
    # Reversing every other block nests the arcs between neighbours, where they would cross.
    nodes = [
        node
        for at, block in enumerate(blocks)
        for node in [node for node in nodes if node[0] == block][:: 1 if at % 2 else -1]
    ]
    title = f"The strongest link between blocks: {short(ends[0][0][1])} and {short(ends[0][1][1])}"
    figure, (axes,) = panels(title, height=1.5 + 0.22 * len(nodes))
    turn = np.linspace(-np.pi / 2, np.pi / 2, 60)
    for (one, other), value in zip(ends, drawn["correlation"], strict=True):
        top, bottom = sorted([nodes.index(one), nodes.index(other)])
        radius = (bottom - top) / 2
        axes.plot(radius * np.cos(turn), top + radius * (1 + np.sin(turn)), **_link(value))
    for at, block in enumerate(blocks):
        rows = [row for row, node in enumerate(nodes) if node[0] == block]
        axes.plot([0] * len(rows), rows, linestyle="", ms=7, label=short(block, 24), **cue(at))
    axes.set_yticks(range(len(nodes)), [short(feature) for _, feature in nodes])
    axes.set(xticks=[], ylim=(len(nodes) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    keys = [Line2D([], [], label=f"r = {r:+.1f}", **_link(r)) for r in (0.6, 0.3, -0.3)]
    handles = [*axes.get_legend_handles_labels()[0], *keys]
    figure.legend(handles=handles, loc="outside right center")
    return figure, edges


def _link(correlation: float) -> dict:
    dash = "-" if correlation > 0 else "--"
    return {"color": "0.3", "linestyle": dash, "linewidth": 6 * correlation**2 + 0.3, "alpha": 0.8}


def marker_table(markers: pd.DataFrame, positive: str) -> pd.DataFrame:
    names = {
        "feature": "Marker",
        "block": "Block",
        "rank": "SHAP rank",
        "boruta": "Boruta",
        "loading": "DIABLO loading",
        "observed": f"In {positive}",
        "auc": "AUC alone",
        "direction": "Published",
        "verdict": "Verdict",
        "pathway": "Pathway",
        "PMID": "PMID",
    }
    table = markers.astype({"rank": "Int64"})
    return table[[name for name in names if name in table]].rename(columns=names)


def imputation_leak(areas: Mapping[str, Mapping[str, Estimate]]) -> Drawn:
    """Each case twice: with gaps filled by class before splitting, and filled inside the fold."""
    leaked = next(iter(areas.values()))["By class"].value
    title = f"Filling gaps by class gives a forest an AUC of {leaked:.2f} on pure noise"
    figure, (axes,) = panels(title, height=1.5 + 0.45 * len(areas))
    labels = {"In-fold": "Median of the training fold", "By class": "Median of the class (a leak)"}
    for at, (way, label) in enumerate(labels.items()):
        found, offset = [case[way] for case in areas.values()], 0.3 * at - 0.15
        draw_intervals(axes, found, [*areas], reference=0.5, offset=offset, label=label, **cue(at))
    axes.set_xlabel("Cross-validated AUC with 95% interval (dotted: chance)")
    figure.legend(loc="outside lower center", ncols=2)
    rows = {f"{name}: {way}": area for name, case in areas.items() for way, area in case.items()}
    return figure, estimates_frame(rows)

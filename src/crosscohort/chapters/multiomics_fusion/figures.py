"""Figures and tables of multi-block models."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.plots import AUC_AXIS, Drawn, draw_intervals, estimates_frame, label_rows
from crosscohort.report.style import BLUE, GREY, VERMILION, cue, panels, short
from crosscohort.stats.auc import Estimate

MOST_SUBSETS, MOST_BARS, MOST_LINKS = 15, 8, 15
ALL_BLOCKS = "Late fusion of all blocks"
_BORUTA: dict[str, dict[str, Any]] = {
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
        ALL_BLOCKS if len(blocks) == size else " + ".join(blocks): result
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
    title = f"Late fusion {_against(gaps[ALL_BLOCKS])} the best single block, {short(best)}"
    figure, (left, right) = panels(title, 1, 2, height=1.4 + 0.27 * len(shown), sharey=True)
    draw_intervals(left, [areas[name] for name in shown], shown, reference=0.5, numbers=".2f")
    differences = [gaps[name] for name in shown]
    draw_intervals(right, differences, reference=0, numbers="+.3f", color=VERMILION, marker="s")
    left.set(title="Held out", xlabel="AUC")
    right.set(title="Paired difference", xlabel="AUC minus the best block's")
    paired = estimates_frame(gaps).iloc[:, 1:].add_prefix("Difference: ")
    return figure, estimates_frame(areas, "Model").join(paired)


def votes(errors: pd.DataFrame) -> pd.DataFrame:
    """A row per distance. The two votes share a column where they make the same calls."""
    table = errors.rename(index=str.capitalize, columns=lambda vote: f"{vote.capitalize()} vote")
    if (errors.nunique(axis=1) == 1).all():
        table = table.iloc[:, :1].set_axis(["Weighted or majority vote"], axis=1)
    return table.reset_index(names="Rule")


def verdict(late: HeldOut, best: HeldOut, block: str) -> str:
    gain = late.minus(best)
    return (
        f"Combining all blocks {_against(gain)} the best one alone, {block}: an AUC of "
        f"{late.headline.value:.2f} against {best.headline.value:.2f}, a paired difference of "
        f"{gain:+.3f}."
    )


def _against(gain: Estimate) -> str:
    return words.versus(gain, "beats", "falls short of", "does not clearly beat")


def sharing(blocks: Iterable[str], correlation: Estimate, auc: Estimate) -> str:
    """Whether two blocks agree in held-out rows, and whether that has to do with the outcome."""
    axis = "an axis" if correlation.low > 0 else "no clear axis"
    sentence = (
        f"The {words.joined(blocks)} blocks share {axis} "
        f"(held-out correlation {correlation.value:z.2f})"
    )
    if not correlation.low > 0 or np.isnan(auc.value):
        return f"{sentence}."
    tracks = "which tracks" if auc.low > 0.5 else "but it does not clearly track"
    return f"{sentence}, {tracks} the outcome."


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
        label_rows(left, block["feature"], 34)
        left.set(title=short(name))
        right.barh(rows, 100 * block["folds"], 0.7, color=VERMILION)
        right.set(xlim=(0, 100))
    grid[-2].set_xlabel("Mean |SHAP| (probability)")
    grid[-1].set_xlabel("DIABLO picks it (% of folds)")
    keys = [Patch(label=f"Boruta: {_plain(name)}", **style) for name, style in _BORUTA.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure, features


def _plain(decision: str) -> str:
    return decision.replace("tentative", "undecided")


def components(loadings: pd.DataFrame) -> Drawn:
    """The largest loadings of DIABLO's first component, in each block."""
    first = loadings[loadings["component"] == 1].set_index("feature")
    blocks = dict(iter(first.groupby("block", sort=False)["loading"]))
    leaders = words.joined(short(block.abs().idxmax(), 28) for block in [*blocks.values()][:3])
    title = f"DIABLO's first component is led by {leaders}"
    return _signed_bars(title, blocks, "Loading"), loadings


def shared_axis(structure: Mapping[str, pd.Series], trained: float, held_out: Estimate) -> Drawn:
    """The features that follow each block's first canonical variate most closely."""
    title = (
        f"The blocks' axes correlate at {held_out.value:z.2f} held out, {trained:.2f} in training"
    )
    figure = _signed_bars(title, structure, "Correlation with the block's axis")
    return figure, pd.concat(structure, names=["Block", "Feature"]).reset_index(name="Correlation")


def _signed_bars(title: str, blocks: Mapping[str, pd.Series], axis: str) -> Figure:
    largest = {name: own[own.abs().nlargest(MOST_BARS).index] for name, own in blocks.items()}
    sizes = [len(own) + 0.5 for own in largest.values()]
    height = 0.9 + 0.17 * sum(sizes) + 0.3 * len(sizes)
    figure, grid = panels(title, len(sizes), height=height, sharex=True, height_ratios=sizes)
    for (name, own), axes in zip(largest.items(), grid, strict=True):
        axes.barh(range(len(own)), own, 0.7, color=BLUE)
        label_rows(axes, own.index)
        axes.axvline(0, color=GREY, linewidth=0.7)
        cut = f": the largest {len(own)} of {len(blocks[name]):,}" * (len(own) < len(blocks[name]))
        axes.set(title=short(name) + cut, xlim=(-1, 1))
    grid[-1].set_xlabel(axis)
    return figure


def network(edges: pd.DataFrame) -> Drawn:
    """The strongest links, as lines between two columns of features."""
    drawn = edges.head(MOST_LINKS)
    left, right = (
        pd.Series(zip(drawn[f"{side}block"], drawn[f"{side}feature"], strict=True))
        for side in ("", "other ")
    )
    # Moving each feature towards the mean height of its partners untangles most of the lines.
    starts = pd.Series(pd.factorize(left)[0])
    for _ in range(5):
        ends = _heights(right, starts)
        starts = _heights(left, ends)
    title = f"The strongest link joins {short(left[0][1])} and {short(right[0][1])}"
    figure, (axes,) = panels(title, height=1.6 + 0.26 * max(left.nunique(), right.nunique()))
    for start, end, correlation in zip(starts, ends, drawn["correlation"], strict=True):
        axes.plot([0, 1], [start, end], **_link(correlation))
    blocks = list(dict.fromkeys(block for block, _ in [*left, *right]))
    for x, nodes, heights, align in (0, left, starts, "right"), (1, right, ends, "left"):
        for (block, feature), y in dict(zip(nodes, heights, strict=True)).items():
            axes.plot(x, y, ms=7, **cue(blocks.index(block)))
            axes.text(x + (0.05 if x else -0.05), y, short(feature, 34), ha=align, va="center")
    axes.set(xlim=(-0.9, 1.9), ylim=(1, 0))
    axes.axis("off")
    keys = [
        Line2D([], [], ls="", label=short(name, 20), **cue(at)) for at, name in enumerate(blocks)
    ]
    keys += [Line2D([], [], label=f"r = {r:+.1f}", **_link(r)) for r in (0.6, 0.3, -0.3)]
    figure.legend(handles=keys, loc="outside lower center", ncols=6)
    return figure, edges


def _heights(nodes: pd.Series, partners: pd.Series) -> pd.Series:
    """For each link, where its node stands between 0 and 1."""
    codes = pd.factorize(nodes)[0]
    places = partners.groupby(codes).mean().rank(method="first").to_numpy()
    return pd.Series((places[codes] - 0.5) / len(places))


def _link(correlation: float) -> dict[str, Any]:
    dash = "-" if correlation > 0 else "--"
    return {"color": "0.3", "linestyle": dash, "linewidth": 6 * correlation**2 + 0.3, "alpha": 0.8}


def confirmed_markers(markers: pd.DataFrame, positive: str) -> list[str]:
    """A sentence for each direction in which Boruta's confirmed markers differ."""
    confirmed = markers[markers["boruta"] == "confirmed"].drop_duplicates("feature")
    return [
        f"Confirmed by Boruta, and {direction} in {positive}: {words.joined(_cut(list(names)))}."
        for direction, names in confirmed.groupby("observed")["feature"]
        if direction != "unclear"
    ]


def _cut(names: list[str], most: int = 10) -> list[str]:
    return names[:most] + [f"{len(names) - most} more"] * (len(names) > most)


def marker_table(markers: pd.DataFrame, positive: str) -> pd.DataFrame:
    names = {
        "feature": "Marker",
        "block": "Block",
        "rank": "SHAP rank",
        "boruta": "Boruta",
        "folds": "Folds where DIABLO picks it",
        "observed": f"In {positive}",
        "auc": "AUC alone",
        "direction": "Published",
        "verdict": "Verdict",
        "pathway": "Pathway",
        "PMID": "PMID",
    }
    table = markers.astype({"rank": "Int64"})
    table["boruta"] = table["boruta"].map(_plain, na_action="ignore")
    table["folds"] = table["folds"].map("{:.0%}".format, na_action="ignore")
    if "verdict" not in table:
        del table["observed"]
    return table[[name for name in names if name in table]].rename(columns=names)


def imputation_leak(areas: Mapping[str, Mapping[str, Estimate]], noise: str) -> Drawn:
    """Each case twice: with gaps filled by class before splitting, and filled inside the fold."""
    leaked = areas[noise]["By class"].value
    title = f"Filling gaps by class gives a forest an AUC of {leaked:.2f} on pure noise"
    figure, (axes,) = panels(title, height=1.5 + 0.45 * len(areas))
    labels = {"In-fold": "Median of the training fold", "By class": "Median of the class (a leak)"}
    for at, (way, label) in enumerate(labels.items()):
        found, offset = [case[way] for case in areas.values()], 0.3 * at - 0.15
        draw_intervals(axes, found, [*areas], reference=0.5, offset=offset, label=label, **cue(at))
    axes.set_xlabel(AUC_AXIS)
    figure.legend(loc="outside lower center", ncols=2)
    rows = {f"{name}: {way}": area for name, case in areas.items() for way, area in case.items()}
    return figure, estimates_frame(rows)

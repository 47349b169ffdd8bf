"""Figures of features from several blocks."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from crosscohort.report.plots import label_rows, new_axes
from crosscohort.report.style import GREY, bar_cue, cue, short

MOST_BARS, MOST_LINKS = 8, 15


def block_bars(values: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw each block's eight values that lie furthest from zero, as bars.

    Parameters
    ----------
    values : Series
        Indexed by block and feature.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> block_bars(markers.features.set_index(["block", "feature"])["shap"])
    """
    ranked = values.sort_values(key=abs, ascending=False, kind="stable")
    blocks = {name: ranked.loc[name].head(MOST_BARS) for name in values.index.unique(0)}
    ax, labels = new_axes(ax, 1.4 + 0.19 * sum(map(len, blocks.values()))), list[str]()
    for at, (name, own) in enumerate(blocks.items()):
        rows = range(len(labels), len(labels) + len(own))
        ax.barh(rows, own, 0.75, label=short(name, 20), **bar_cue(at))
        labels += [*own.index]
    label_rows(ax, labels)
    ax.axvline(0, color=GREY, linewidth=0.7)
    ax.legend(title="Block", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def network_plot(edges: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the 15 strongest links between blocks, as lines between two columns of features.

    Parameters
    ----------
    edges : DataFrame
        From `Markers.network`, with at least one row.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> network_plot(markers.network())
    """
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
    ax = new_axes(ax, 1.6 + 0.26 * max(left.nunique(), right.nunique()))
    for start, end, correlation in zip(starts, ends, drawn["correlation"], strict=True):
        ax.plot([0, 1], [start, end], **_link(correlation))
    blocks = list(dict.fromkeys(block for block, _ in [*left, *right]))
    for x, nodes, heights, align in (0, left, starts, "right"), (1, right, ends, "left"):
        for (block, feature), y in dict(zip(nodes, heights, strict=True)).items():
            ax.plot(x, y, ms=7, **cue(blocks.index(block)))
            ax.text(x + (0.05 if x else -0.05), y, short(feature, 34), ha=align, va="center")
    ax.set(xlim=(-0.9, 1.9), ylim=(1, 0), title=title)
    ax.axis("off")
    keys = [
        Line2D([], [], ls="", label=short(name, 20), **cue(at)) for at, name in enumerate(blocks)
    ]
    keys += [Line2D([], [], label=f"r = {r:+.1f}", **_link(r)) for r in (0.6, 0.3, -0.3)]
    ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=6)
    return ax


def _heights(nodes: pd.Series, partners: pd.Series) -> pd.Series:
    """For each link, where its node stands between 0 and 1."""
    codes = pd.factorize(nodes)[0]
    places = partners.groupby(codes).mean().rank(method="first").to_numpy()
    return pd.Series((places[codes] - 0.5) / len(places))


def _link(correlation: float) -> dict[str, Any]:
    dash = "-" if correlation > 0 else "--"
    return {"color": "0.3", "linestyle": dash, "linewidth": 6 * correlation**2 + 0.3, "alpha": 0.8}

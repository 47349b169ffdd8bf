"""Drawings that several chapters share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.report.style import BLUE, GREY, WIDTH, short
from crosscohort.stats.auc import Estimate

AUC_AXIS = "ROC AUC with 95% interval (dotted: chance)"


def estimates_frame(estimates: Mapping[str, Estimate], name: str = "Name") -> pd.DataFrame:
    """Estimates as plain numbers, for the CSV behind a figure."""
    rows = [(label, *estimate) for label, estimate in estimates.items()]
    return pd.DataFrame(rows, columns=[name, "Estimate", "Low", "High"])


def label_rows(axes: Axes, labels: Collection[object]) -> None:
    """Name the rows at heights 0, 1 and so on, from the top."""
    axes.set_yticks(range(len(labels)), [short(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)


def draw_intervals(
    axes: Axes,
    estimates: Sequence[Estimate],
    labels: Sequence[str] | None = None,
    *,
    reference: float | None = None,
    offset: float = 0.0,
    numbers: str | None = None,
    **style: Any,
) -> None:
    """A point and its interval on each row, from the top. `numbers` is a format for the margin."""
    style = {"color": BLUE, "marker": "o"} | style
    values, low, high = np.array(estimates, dtype=float).reshape(-1, 3).T
    rows = np.arange(len(values))
    axes.hlines(rows + offset, low, high, color=style["color"], linewidth=1.4)
    axes.plot(values, rows + offset, linestyle="", **style)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    if labels is not None:
        axes.set_yticks(rows, [short(label, 44) for label in labels])
    axes.tick_params(axis="y", length=0)
    if reference is not None:
        axes.axvline(reference, color=GREY, linestyle=":", linewidth=1, zorder=0)
    if numbers is not None:
        margin = axes.secondary_yaxis("right")
        margin.set_yticks(
            rows, ["" if np.isnan(e.value) else format(e, numbers) for e in estimates]
        )
        margin.tick_params(length=0, labelsize=8)
        margin.spines["right"].set_visible(False)


def new_axes(ax: Axes | None, height: float = 3.2) -> Axes:
    """The axes that the caller gave, or those of a new figure."""
    return plt.subplots(figsize=(WIDTH, height), layout="constrained")[1] if ax is None else ax


def interval_plot(
    estimates: pd.DataFrame | Mapping[str, Estimate],
    *,
    ax: Axes | None = None,
    reference: float | None = None,
    numbers: str | None = ".2f",
    offset: float = 0.0,
    **style: Any,
) -> Axes:
    """Draw a point and its interval on each row, from the top.

    Parameters
    ----------
    estimates : DataFrame or dict of Estimate
        A row per label. The first three columns are the value and its interval's ends.
    ax : Axes, optional
        By default, a new figure of a height to suit.
    reference : float, optional
        Where to draw a dotted line, such as chance.
    numbers : str or None
        The format in which the margin repeats each row.
    offset : float
        Moves the points down by part of a row, to fit a second series on the same axes.
    **style
        For `Axes.plot`: `color`, `marker`, `label` and so on.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = interval_plot(held_out.cohorts[["auc", "low", "high"]], reference=0.5)
    >>> ax.set_xlabel("AUC")
    """
    if isinstance(estimates, pd.DataFrame):
        labels, rows = [*estimates.index], [Estimate(*row[:3]) for row in estimates.to_numpy()]
    else:
        labels, rows = [*estimates], [*estimates.values()]
    ax = new_axes(ax, 1.2 + 0.27 * len(rows))
    draw_intervals(ax, rows, labels, reference=reference, numbers=numbers, offset=offset, **style)
    return ax


def draw_heatmap(
    axes: Axes, values: pd.DataFrame, *, numbers: str | None = ".2f", **colours: Any
) -> Any:
    """Labelled cells, with their values if there is room. Returns the image, for a colour bar."""
    grid = values.to_numpy(float)
    image = axes.imshow(grid, aspect="auto", **colours)
    columns = [short(name, 24) for name in values.columns]
    tilt: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), columns, **(tilt if len("".join(columns)) > 24 else {}))
    axes.set_yticks(range(len(values)), [short(name, 28) for name in values.index])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if numbers and max(grid.shape) <= 14:
        for row, column in np.argwhere(np.isfinite(grid)):
            light = np.dot(image.cmap(image.norm(grid[row, column]))[:3], [0.3, 0.6, 0.1]) > 0.5
            text, colour = format(grid[row, column], numbers), "black" if light else "white"
            axes.text(column, row, text, ha="center", va="center", size=8, color=colour)
    return image

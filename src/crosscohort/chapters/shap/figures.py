"""A predictor's SHAP values against its own values."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.chapters.shap.attribution import Explained
from crosscohort.report.plots import new_axes
from crosscohort.report.style import GREY, SKY, short
from crosscohort.tables.privacy import common_levels

MOST_LEVELS = 8


def dependence_plot(
    explained: Explained, name: str, ax: Axes | None = None, *, unit: str | None = None
) -> Axes:
    """Draw a predictor's SHAP values against its values, with their running median.

    Unlike `shap.plots.scatter`, it gives abundances a logarithmic axis, and names no level that
    fewer than five people hold.

    Parameters
    ----------
    explained : Explained
        From `explain_held_out`.
    name : str
        The predictor.
    ax : Axes, optional
    unit : str, optional
        For the axis label.

    Returns
    -------
    Axes

    Examples
    --------
    >>> dependence_plot(explained, "age", unit="years")
    """
    ax, x, values = new_axes(ax), explained.features[name], explained.frame()[name]
    if x.dtype.kind == "f":
        _scale(ax, x)
    else:
        levels = common_levels(x, explained.held_out.data.subject[explained.rows])[:MOST_LEVELS]
        x = x.astype(object).map({level: at for at, level in enumerate(levels)}).astype(float)
        labels = [short(level, 12) for level in levels]
        ax.set_xticks(range(len(levels)), labels, rotation=90 if len("".join(labels)) > 20 else 0)
        ax.margins(x=0.3)
    ax.scatter(x, values, s=5, color=SKY, alpha=0.6, linewidths=0, rasterized=True)
    if x.nunique() > MOST_LEVELS:
        trend = pd.DataFrame({"x": x, "y": values}).groupby(np.ceil(12 * x.rank(pct=True))).median()
        ax.plot(trend["x"], trend["y"], color="black", linewidth=1)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_xlabel(textwrap.fill(short(name, 56) + (f" ({unit})" if unit else ""), 30))
    return ax


def _scale(ax: Axes, column: pd.Series) -> None:
    """Logarithmic for skewed amounts; otherwise linear, without the most extreme values."""
    if column.min() >= 0 and column.max() > 20 * column[column > 0].median():
        if column.min() > 0:
            ax.set_xscale("log")
        else:
            floor = 10 ** np.floor(np.log10(column[column > 0].quantile(0.05)))
            ax.set_xscale("symlog", linthresh=floor, linscale=0.7)
            decades = np.arange(np.log10(floor), np.log10(column.max()))
            ax.set_xticks([0, *10 ** (decades if len(decades) <= 3 else decades[1::2])])
            ax.set_xlim(-floor / 2, 2 * column.max())
    elif (ends := column.quantile([0.01, 0.98])).nunique() == 2:
        ax.set_xlim(ends + np.ptp(ends) * np.array([-0.08, 0.08]))
        ax.locator_params("x", nbins=4)

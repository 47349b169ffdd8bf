"""Plots of up to a million probes, thinned where their points would overlap."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from crosscohort.report.plots import new_axes
from crosscohort.report.style import BLUE, GREY, VERMILION, cue, short

CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y"]


def probe_plot(
    test: pd.DataFrame, x: str = "effect", p: str = "p", *, ax: Axes | None = None
) -> Axes:
    """Draw each probe's -log10 p against another column, with hits as triangles: a volcano plot.

    Parameters
    ----------
    test : DataFrame
        A row per probe, with a column `hit`.
    x, p : str
        The columns to draw.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = probe_plot(test.assign(hit=test["q"] < 0.05))
    """
    ax, points = new_axes(ax), drawn_probes(test, x, p)
    for hit, size, colour, marker in (False, 6, BLUE, "o"), (True, 12, VERMILION, "^"):
        own = points[points["hit"] == hit]
        ax.scatter(own[x], _height(own[p]), size, colour, marker=marker, lw=0, rasterized=True)
    ax.set_ylabel("−log10 p")
    return ax


def drawn_probes(test: pd.DataFrame, x: str = "effect", p: str = "p") -> pd.DataFrame:
    """Hits are thinned apart from the rest, so that none hides behind another probe."""
    parts = [test.loc[test["hit"] == hit, [x, p, "hit"]] for hit in (True, False)]
    return pd.concat([part.iloc[_visible(part[x], _height(part[p]))] for part in parts])


def quantile_plot(tests: Mapping[str, pd.DataFrame], *, ax: Axes | None = None) -> Axes:
    """Draw each model's p-values against those that chance alone would give: a Q-Q plot.

    Parameters
    ----------
    tests : dict of DataFrame
        By model, a row per probe with a column `p`.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = quantile_plot({"adjusted": moderate(scanned.fits["adjusted"])})
    """
    ax = new_axes(ax, 3.6)
    for at, (model, test) in enumerate(tests.items()):
        points, label = quantiles(test), short(model.replace("_", "-"))
        ax.plot(points["expected"], points["observed"], ls="", ms=3, label=label, **cue(at))
    count = test["p"].count()
    ranks = np.unique(np.geomspace(1, count, 100).astype(int))
    expected = -np.log10((ranks - 0.5) / count)
    band = -np.log10(stats.beta.interval(0.95, ranks, count + 1 - ranks))
    ax.fill_between(expected, *band, color="0.85", label="Chance alone (95%)")
    ax.plot(expected, expected, color=GREY, linewidth=1, zorder=1)
    ax.set(xlabel="Expected −log10 p", ylabel="Observed −log10 p")
    ax.legend(loc="upper left")
    return ax


def quantiles(test: pd.DataFrame) -> pd.DataFrame:
    p = test["p"].dropna().sort_values()
    expected = -np.log10((np.arange(len(p)) + 0.5) / len(p))
    points = pd.DataFrame({"expected": expected, "observed": _height(p)})
    return points.iloc[_visible(points["expected"], points["observed"])]


def manhattan_plot(placed: pd.DataFrame, ax: Axes) -> pd.DataFrame:
    """Draw probes along the chromosomes, and return those drawn."""
    chromosome = placed["chromosome"].astype("category")
    ends = placed["position"].groupby(chromosome, observed=True).max()
    ends = ends.rename(str).reindex(CHROMOSOMES).dropna()
    starts = ends.cumsum() - ends
    points = placed.assign(along=chromosome.map(starts).astype(float) + placed["position"])
    probe_plot(points, "along", ax=ax)
    for start, length in zip(starts[1::2], ends[1::2], strict=True):
        ax.axvspan(start, start + length, color="0.93", linewidth=0, zorder=0)
    names = ["" if name in ("17", "19", "21") else name for name in ends.index]  # No room.
    ax.set_xticks(starts + ends / 2, names, size=7.5)
    ax.set_xmargin(0.01)
    return placed.loc[drawn_probes(points, "along").index, ["chromosome", "position", "p", "hit"]]


def _height(p: pd.Series) -> pd.Series:
    return -np.log10(p.clip(lower=1e-300))


def _visible(x: pd.Series, y: pd.Series) -> np.ndarray:
    """Of points that would be drawn on top of each other, the position of the highest."""
    across, up = x.to_numpy(), y.to_numpy()
    order = np.flatnonzero(np.isfinite(across) & np.isfinite(up))
    if not len(order):
        return order
    order = order[np.argsort(-up[order])]
    column, row = (
        np.round(v[order] / (np.ptp(v[order]) or 1) * n) for v, n in [(across, 400), (up, 120)]
    )
    return order[~pd.Index(column * 1e6 + row).duplicated()]

"""Where the samples are, and how far their resemblance reaches."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.report.plots import new_axes
from crosscohort.report.style import BLUE, GREY, VERMILION
from crosscohort.stats.variogram import Variogram, positions, variogram
from crosscohort.tables.privacy import FEWEST_PEOPLE

SQUARES_ACROSS = 40
NEGLIGIBLE_SHARE = 0.1


def halves(coordinates: pd.DataFrame, outcome: np.ndarray) -> pd.Series:
    """The share of positives in the two opposite halves of the samples that differ most."""
    sides = [("southern", "northern"), ("western", "eastern")]
    shares = [
        pd.Series(outcome).groupby(np.where(axis > np.median(axis), upper, lower)).mean()
        for axis, (lower, upper) in zip(coordinates.to_numpy().T, sides, strict=True)
    ]
    return max(shares, key=np.ptp).sort_values(ascending=False)


def square_means(
    coordinates: pd.DataFrame, values: pd.DataFrame, people: np.ndarray | None = None
) -> pd.DataFrame:
    """Means over squares of the map, each of at least five people.

    Squares with fewer are merged into larger ones, and any who still remain are left out.

    Parameters
    ----------
    coordinates : DataFrame
        Latitude and longitude, in degrees. A square is a fortieth of their wider span.
    values : DataFrame
        The columns to average, with the same index.
    people : array, optional
        A label for each row's person. By default, each row is one.

    Returns
    -------
    DataFrame
        A row per square: its mean `Latitude`, `Longitude` and values, and the number of `Samples`.

    Examples
    --------
    >>> square_means(coordinates, data.features[["pH"]])
    """
    side, found = np.ptp(coordinates.to_numpy(), axis=0).max() / SQUARES_ACROSS or 1, []
    placed = coordinates.set_axis(["Latitude", "Longitude"], axis=1).join(values)
    left = pd.Series(np.arange(len(values)) if people is None else people, values.index)
    for width in side * 2.0 ** np.arange(8):
        keys = [column.to_numpy() // width for _, column in coordinates.loc[left.index].items()]
        enough = left.groupby(keys).transform("nunique") >= FEWEST_PEOPLE
        squares = placed.loc[left.index[enough]].groupby([key[enough] for key in keys])
        found.append(squares.mean().assign(Samples=squares.size()))
        left = left[~enough]
    return pd.concat([one for one in found if len(one)] or found[:1], ignore_index=True)


def variogram_plot(coordinates: pd.DataFrame, values: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw half the mean squared difference between two samples against their distance.

    The curve is an exponential fit. If it levels off, a dotted line marks the range.

    Parameters
    ----------
    coordinates : DataFrame
        Latitude and longitude, in degrees.
    values : Series
        Numbers for some or all of those rows, with their index.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> variogram_plot(coordinates, data.features["pH"])
    """
    ax, fit = new_axes(ax), fit_variogram(coordinates, values)
    bins = fit.bins[fit.bins["km"] > 0]
    km = np.geomspace(bins["km"].min(), fit.furthest_km, 100)
    sizes = 4 + 60 * np.sqrt(bins["pairs"] / bins["pairs"].max())
    ax.scatter(bins["km"], bins["semivariance"], sizes, color=BLUE)
    ax.plot(km, fit(km), color=VERMILION)
    if fit.levels_off:
        ax.axvline(fit.range_km, color=GREY, linestyle=":")
    ax.set(xscale="log", xlabel="Distance (km)", ylabel="Semivariance", ylim=0)
    return ax


def fit_variogram(coordinates: pd.DataFrame, values: pd.Series) -> Variogram:
    return variogram(positions(coordinates.loc[values.index]), values)


def reach(fit: Variogram, things: str) -> str:
    """What a variogram says of `things`."""
    if fit.spatial_share < NEGLIGIBLE_SHARE:
        return f"{things} are hardly more alike when close than when far apart"
    km = float(f"{min(fit.range_km, fit.furthest_km):.2g}")
    if fit.levels_off:
        return f"{things} are more alike within about {km:,g} km than beyond"
    return f"{things} differ more and more with distance, out to at least {km:,g} km"


def distance(km: float) -> str:
    return f"{km:,.0f}" if km >= 10 else f"{km:.2g}"

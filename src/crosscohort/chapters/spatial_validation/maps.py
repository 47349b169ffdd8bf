"""Maps, variograms, performance against distance, and readings that distance cannot explain."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crosscohort.chapters.spatial_validation.splitters import Buffer, Separation
from crosscohort.engine.held_out import HeldOut
from crosscohort.report.plots import AUC_AXIS, Drawn, draw_intervals, estimates_frame
from crosscohort.report.style import BLUE, GREY, VERMILION, WIDTH, cue, panels, short
from crosscohort.stats.variogram import Variogram
from crosscohort.tables.dataset import Dataset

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


def survey_map(coordinates: pd.DataFrame, layers: Mapping[str, np.ndarray], title: str) -> Drawn:
    """Means over squares of the map, so that no dot gives away a sample's exact place."""
    extent = np.ptp(coordinates.to_numpy(), axis=0)
    side = extent.max() / SQUARES_ACROSS
    centres = (np.floor(coordinates.to_numpy() / side) + 0.5) * side
    frame = pd.DataFrame(dict(layers))
    squares = frame.groupby(
        [pd.Series(centres[:, 0], name="y"), pd.Series(centres[:, 1], name="x")]
    )
    means = squares.mean().assign(Samples=squares.size()).reset_index()
    stretch = 1 / np.cos(np.radians(np.clip(means["y"].mean(), -80, 80)))
    tall = np.clip(0.85 * WIDTH / len(layers) * stretch * extent[0] / max(extent[1], side), 1, 4)
    figure, grid = panels(title, 1, len(layers), height=1.5 + tall, sharey=True)
    sizes = (10 + 90 * means["Samples"] / means["Samples"].max()) / len(layers)
    for axes, name in zip(grid, layers, strict=True):
        dots = axes.scatter(means["x"], means["y"], sizes, means[name], edgecolors=GREY, lw=0.3)
        figure.colorbar(dots, ax=axes, label=short(name), location="bottom", aspect=30)
        axes.set(xlabel="Longitude (°)", aspect=stretch)
    grid[0].set_ylabel("Latitude (°)")
    return figure, means.rename(columns={"y": "Latitude", "x": "Longitude"})


def reach(fit: Variogram, things: str) -> str:
    """What a variogram says of `things`."""
    if fit.spatial_share < NEGLIGIBLE_SHARE:
        return f"{things} are hardly more alike when close than when far apart"
    km = float(f"{min(fit.range_km, fit.furthest_km):.2g}")
    if fit.levels_off:
        return f"{things} are more alike within about {km:,g} km than beyond"
    return f"{things} differ more and more with distance, out to at least {km:,g} km"


def variograms(fits: Mapping[str, Variogram]) -> Drawn:
    """The first is the outcome's."""
    title = reach(next(iter(fits.values())), "Outcomes")
    figure, grid = panels(title, 1, len(fits), height=3, sharex=True)
    numbers = []
    for axes, (name, fit) in zip(grid, fits.items(), strict=True):
        bins = fit.bins[fit.bins["km"] > 0]
        km = np.geomspace(bins["km"].min(), fit.furthest_km, 100)
        sizes = 4 + 60 * np.sqrt(bins["pairs"] / bins["pairs"].max())
        axes.scatter(bins["km"], bins["semivariance"], sizes, color=BLUE)
        axes.plot(km, fit(km), color=VERMILION)
        if fit.levels_off:
            axes.axvline(fit.range_km, color=GREY, linestyle=":")
        axes.set(title=short(name, 26), xscale="log", xlabel="Distance (km)", ylim=0)
        numbers.append(fit.bins.assign(fitted=fit(fit.bins["km"].to_numpy()), variable=name))
    grid[0].set_ylabel("Semivariance")
    return figure, pd.concat(numbers)


def distance(km: float) -> str:
    return f"{km:,.0f}" if km >= 10 else f"{km:.2g}"


def sweep(splits: Mapping[str, Separation]) -> Drawn:
    """The model beside kriging under each split, and how far apart each keeps the rows."""
    results = list(splits.values())
    series = {
        results[0].model.recipe.title: [one.model.headline for one in results],
        "Kriging: coordinates only": [one.kriging.headline for one in results],
    }
    near, far = min(results, key=lambda one: one.km), max(results, key=lambda one: one.km)
    title = (
        f"The AUC is {near.model.headline.value:.2f} with training samples {distance(near.km)} km "
        f"away, and {far.model.headline.value:.2f} at {distance(far.km)} km"
    )
    figure, (left, right) = panels(
        title, 1, 2, height=1.6 + 0.3 * len(splits), sharey=True, width_ratios=[3, 1]
    )
    for at, (label, areas) in enumerate(series.items()):
        style = cue(at)
        style.update(label=label, offset=0.24 * at - 0.12)
        draw_intervals(left, areas, list(splits), reference=0.5, **style)
    distances = [one.km for one in results]
    bars = right.barh(range(len(splits)), distances, height=0.5, color=GREY)
    right.bar_label(bars, list(map(distance, distances)), size=8, padding=2)
    right.margins(x=0.3)
    right.tick_params(axis="y", length=0)
    left.set(title="Discrimination", xlabel=AUC_AXIS)
    right.set(title="Gap", xlabel="Median (km)")
    figure.legend(loc="outside lower center", ncols=2)
    frames = [
        estimates_frame(dict(zip(splits, areas, strict=True)), "Split").assign(
            Model=label, km=distances
        )
        for label, areas in series.items()
    ]
    return figure, pd.concat(frames)


def buffer_table(buffers: Sequence[Buffer]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Buffer (km)": f"{km:g}",
            "Training rows": round(np.mean([len(fold.train) for fold in apart.plan.folds])),
            "AUC": apart.headline,
            "Control": control.headline.value if km else None,
            "Paired difference": apart.minus(control) if km else None,
        }
        for km, apart, control in buffers
    )


def by_class(data: Dataset, marked: np.ndarray) -> str:
    """`3 of 40 “absent” and 1 of 20 “present”`."""
    return " and ".join(
        f"{marked[data.outcome == code].sum():,} of {(data.outcome == code).sum():,} “{name}”"
        for code, name in enumerate(data.classes)
    )


def refit_table(results: Mapping[str, HeldOut]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Left out": name, "Rows": len(result.rows), "AUC": result.headline}
        for name, result in results.items()
    )

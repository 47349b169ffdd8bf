"""Distances on the globe, and how quickly places stop resembling each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from crosscohort.errors import UserError

EARTH_RADIUS_KM = 6371.0088
MOST_PLACES = 2000  # two million pairs are plenty for a variogram
DISTANCE_BINS = 14


def positions(coordinates: np.ndarray | pd.DataFrame) -> np.ndarray:
    """Latitude and longitude in degrees, as points in space in km.

    The straight line between two is within 0.5% of the great circle up to 2,000 km.
    """
    latitude, longitude = np.radians(np.asarray(coordinates, dtype=float)).T
    if not (np.all(np.abs(latitude) <= np.pi / 2) and np.all(np.abs(longitude) <= 2 * np.pi)):
        raise UserError("Every row needs a latitude (-90 to 90) and a longitude, in degrees.")
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )


def nearest_km(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance from each of `places` to the nearest of `others`."""
    return np.asarray(KDTree(others).query(places)[0])


@dataclass(frozen=True)
class Variogram:
    """Half the mean squared difference between pairs, by distance, and an exponential fit."""

    bins: pd.DataFrame
    """Columns `km`, `semivariance` and `pairs`."""
    nugget: float
    """The variance that is left between samples from one place."""
    partial_sill: float
    """The variance that distance adds."""
    range_km: float
    """The distance at which 95% of the partial sill is reached."""

    def __call__(self, km: np.ndarray | float) -> np.ndarray:
        return self.nugget + self.partial_sill * (1 - correlation(km, self.range_km))

    @property
    def spatial_share(self) -> float:
        """The share of the variance between the furthest pairs that distance accounts for."""
        total = float(self(self.furthest_km))
        return total and 1 - self.nugget / total

    @property
    def furthest_km(self) -> float:
        return float(self.bins["km"].max())

    @property
    def levels_off(self) -> bool:
        """If not, there is a trend, and the range is no more than a way to fit it."""
        return self.range_km <= self.furthest_km


def correlation(km: np.ndarray | float, range_km: np.ndarray | float) -> np.ndarray:
    return np.exp(-3 * km / range_km)


def variogram(places: np.ndarray, values: np.ndarray | pd.Series) -> Variogram:
    """Estimate up to half the largest distance. Places without a value are not used."""
    values = np.asarray(values, dtype=float)
    known = np.flatnonzero(np.isfinite(values))
    if len(known) > MOST_PLACES:
        known = np.random.default_rng(0).choice(known, MOST_PLACES, replace=False)
    km = pdist(places[known])
    used = km <= km.max(initial=0) / 2
    if not km[used].any():
        raise UserError("A variogram needs samples from more places than these.")
    km, halves = km[used], pdist(values[known, None], "sqeuclidean")[used] / 2
    # Surveys are clustered, so bins widen with distance.
    edges = np.geomspace(np.quantile(km[km > 0], 0.005), km.max(), DISTANCE_BINS)[:-1]
    pairs = pd.DataFrame({"km": km, "semivariance": halves}).groupby(np.digitize(km, edges))
    bins = pairs.mean().assign(pairs=pairs.size()).reset_index(drop=True)

    # Pairs share their samples, so a bin's weight grows more slowly than their number.
    weight = bins["pairs"].to_numpy() ** 0.25
    ranges = np.geomspace(edges[0], 10 * km.max(), 200)
    rises = 1 - correlation(bins["km"].to_numpy(), ranges[:, None])
    target = weight * bins["semivariance"].to_numpy()
    fits = [nnls(np.column_stack([weight, weight * rise]), target) for rise in rises]
    best = int(np.argmin([misfit for _, misfit in fits]))
    nugget, partial_sill = map(float, fits[best][0])
    return Variogram(bins, nugget, partial_sill, float(ranges[best]))

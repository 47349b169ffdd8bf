"""ROC AUC with DeLong's variance, extended to repeated samples and to several classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

Z95 = 1.959963984540054


class Estimate(NamedTuple):
    """A value with its 95% interval; NaN where it cannot be estimated."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "not estimable"
        value, low, high = (format(number, (spec or ".2f").replace(".", "z.")) for number in self)
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"

    def __str__(self) -> str:
        return format(self)


def contrasts(outcome: np.ndarray, scores: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """(is positive, score) for a binary outcome, or for each class present against the rest."""
    if scores.ndim == 1 or scores.shape[1] == 2:
        pairs = [(outcome == 1, scores if scores.ndim == 1 else scores[:, 1])]
    else:
        pairs = [(outcome == code, scores[:, code]) for code in range(scores.shape[1])]
    return [(positive, score) for positive, score in pairs if 0 < positive.sum() < len(positive)]


def _placements(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of `among` below each value, with ties counting half."""
    ordered = np.sort(among)
    below = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return below / (2 * len(among))


def auc(outcome: np.ndarray, scores: np.ndarray) -> float:
    """ROC AUC, averaged one class against the rest; NaN if only one class is present."""
    areas = [_placements(s[y], s[~y]).mean() for y, s in contrasts(outcome, scores)]
    return float(np.mean(areas)) if areas else np.nan


@dataclass(frozen=True)
class DeLong:
    auc: float
    influence: np.ndarray
    """Each cluster's contribution to the error. Subtract two models' to compare them."""
    sizes: tuple[int, int]
    """Clusters in the rarest class, and outside it."""

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    def on_logit_scale(self) -> tuple[float, float]:
        """Logit AUC and its variance.

        DeLong's variance is zero for perfect or constant scores, and undefined with one case.
        Then the AUC moves half a pair towards 0.5 and takes Hanley and McNeil's variance.
        """
        area, variance, (few, many) = self.auc, self.variance, self.sizes
        if variance < 1e-15 or few < 2:
            area = (area * few * many + 0.5) / (few * many + 1)
            shape = (1 - area) / (2 - area) + area / (1 + area)
            variance = area * (1 - area) * (1 + ((few + many) / 2 - 1) * shape) / (few * many)
        return float(logit(area)), variance / (area * (1 - area)) ** 2

    def estimate(self) -> Estimate:
        centre, variance = self.on_logit_scale()
        low, high = expit(centre + np.array([-Z95, Z95]) * np.sqrt(variance))
        return Estimate(self.auc, min(float(low), self.auc), max(float(high), self.auc))


def delong(
    outcome: np.ndarray, scores: np.ndarray, clusters: np.ndarray | None = None
) -> DeLong | None:
    """None if only one class is present. Rows of one cluster (a person) are not independent."""
    pairs = contrasts(outcome, scores)
    if not pairs:
        return None
    rows = np.arange(len(outcome))
    clusters = rows if clusters is None else np.unique(clusters, return_inverse=True)[1]
    influence, areas, sizes = np.zeros(len(outcome)), [], []
    for positive, score in pairs:
        counts = []
        for side, sign in ((~positive, -1), (positive, 1)):
            placed = _placements(score[side], score[~side])
            count = len(np.unique(clusters[side]))
            scale = np.sqrt(count / max(count - 1, 1)) / len(placed)
            influence[side] += sign * scale * (placed - placed.mean())
            counts.append(count)
        areas.append(placed.mean())
        sizes.append((min(counts), max(counts)))
    return DeLong(float(np.mean(areas)), np.bincount(clusters, influence / len(pairs)), min(sizes))

"""ROC AUC with DeLong's variance, extended to repeated samples and to several classes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

Z95 = 1.959963984540054


class Estimate(NamedTuple):
    """A value with its 95% interval; NaN where it cannot be estimated.

    Parameters
    ----------
    value, low, high : float
        The estimate and the ends of its interval.

    Examples
    --------
    >>> f"{Estimate(0.63, 0.55, 0.7):.2f}"
    '0.63 (0.55 to 0.70)'
    """

    value: float
    low: float = np.nan
    high: float = np.nan

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "not estimable"
        # A plus sign claims a direction, so under it a small loss must not round to +0.000.
        spec = spec if "+" in spec else (spec or ".2f").replace(".", "z.")
        value, low, high = (format(round(number, 12) + 0.0, spec) for number in self)
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"

    def __str__(self) -> str:
        return format(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(format(self, ".3f"))


def contrasts(outcome: np.ndarray, scores: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """(is positive, score) for a binary outcome, or for each class present against the rest."""
    if scores.ndim == 1 or scores.shape[1] <= 2:
        pairs = [(outcome == 1, scores if scores.ndim == 1 else scores[:, -1])]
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
    """An AUC, or a C-index, which is its counterpart for a time to an event."""

    auc: float
    influence: np.ndarray
    """Each cluster's contribution to the error. Subtract two models' to compare them."""
    sizes: tuple[int, int]
    """Clusters in the rarest class, and outside it; or with an event, and in all."""

    @property
    def value(self) -> float:
        return self.auc

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    @property
    def _degenerate(self) -> bool:
        """DeLong's variance is zero for perfect or constant scores, and undefined with one case."""
        return self.variance < 1e-15 or self.sizes[0] < 2

    def expected_variance(self, area: Any) -> Any:
        """Hanley and McNeil's variance at a true AUC, in Newcombe's symmetric form."""
        few, many = self.sizes
        shape = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((few + many) / 2 - 1) * shape) / (few * many)

    def on_logit_scale(self) -> tuple[float, float]:
        """Logit AUC and its variance. A degenerate AUC first moves half a pair towards 0.5."""
        area, variance, pairs = self.auc, self.variance, self.sizes[0] * self.sizes[1]
        if self._degenerate:
            area = (area * pairs + 0.5) / (pairs + 1)
            variance = self.expected_variance(area)
        return float(logit(area)), variance / (area * (1 - area)) ** 2

    def score_interval(self) -> Estimate:
        """Newcombe's interval: the true AUCs from which the observed one is no surprise."""
        areas = np.r_[np.linspace(0, 1, 2001), self.auc]
        plausible = areas[(areas - self.auc) ** 2 <= Z95**2 * self.expected_variance(areas)]
        return Estimate(self.auc, float(plausible.min()), float(plausible.max()))

    def estimate(self) -> Estimate:
        if self._degenerate:
            return self.score_interval()
        centre, variance = self.on_logit_scale()
        return Estimate(self.auc, *expit(centre + Z95 * np.sqrt(variance) * np.r_[-1, 1]).tolist())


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

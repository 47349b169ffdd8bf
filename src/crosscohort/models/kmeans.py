"""Weighted k-means on tetramer counts, each row scaled to sum to 1."""

from types import ModuleType

import numpy as np
from scipy import sparse

CHUNK_ROWS = 2048
GRID = 2**20
SEEDING_ROWS = 8192
SEEDS_PER_ROUND = 32
CANDIDATES = 16_000
PASSES = 3


def nearest_centres(counts: np.ndarray, centres: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """The centre nearest to each row's composition. `xp` is NumPy or CuPy.

    The nearest centre c maximises counts . c - total * |c|^2 / 2. With both terms rounded to
    whole multiples of 1 / GRID, single precision holds the sums exactly for reads of amplicon
    length, so a label depends on neither the other rows nor the device.
    """
    terms = np.vstack([centres.T, -0.5 * np.square(centres).sum(axis=1)])
    targets = xp.asarray(np.rint(terms * GRID), dtype=xp.float32)
    labels = xp.empty(len(counts), dtype=xp.int64)
    for start in range(0, len(counts), CHUNK_ROWS):
        chunk = xp.asarray(counts[start : start + CHUNK_ROWS]).astype(xp.float32)
        scores = xp.hstack([chunk, chunk.sum(axis=1, keepdims=True)]) @ targets
        labels[start : start + CHUNK_ROWS] = scores.argmax(axis=1)
    return labels if isinstance(labels, np.ndarray) else labels.get()


def fit_centres(
    counts: np.ndarray,
    weights: np.ndarray,
    clusters: int,
    rng: np.random.Generator,
    xp: ModuleType = np,
) -> np.ndarray:
    """Seed by greedy k-means++, then make a few passes of Lloyd's algorithm over every row."""
    totals = counts.sum(axis=1, dtype=float)
    if len(counts) <= clusters:
        return counts / totals[:, None]
    rows, shares = _priority_sample(weights, max(SEEDING_ROWS, 4 * clusters), rng)
    centres = _seed(counts[rows] / totals[rows, None], shares, clusters, rng)
    for _ in range(PASSES):
        labels = nearest_centres(counts, centres, xp)
        members = sparse.csc_array(
            (weights / totals, (labels, np.arange(len(labels)))), (len(centres), len(labels))
        )
        step = 8 * CHUNK_ROWS
        sums = sum(
            members[:, start : start + step] @ counts[start : start + step]
            for start in range(0, len(counts), step)
        )
        sizes = np.bincount(labels, weights, len(centres))[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres


def _priority_sample(
    weights: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and unbiased weights for them. A heavy row is always kept, with its own weight."""
    priorities = weights / (1 - rng.random(len(weights)))
    order = np.argsort(-priorities)
    threshold = priorities[order[size]] if len(order) > size else 0.0
    return order[:size], np.maximum(weights[order[:size]], threshold)


def _seed(
    points: np.ndarray, weights: np.ndarray, clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Candidates are drawn a round at a time, so that their distances are one matrix product."""
    # Centred and on a coarse grid, the distances are whole numbers that single precision holds
    # exactly. The choices then do not depend on the number of threads.
    centred = points - points.mean(axis=0)
    radius = np.sqrt(np.square(centred).sum(axis=1).max())
    grid = np.rint(centred * (2000 / (radius or 1))).astype(np.float32)
    norms = np.square(grid).sum(axis=1)

    def distances(rows: np.ndarray) -> np.ndarray:
        return (-2 * grid[rows]) @ grid.T + norms + norms[rows, None]

    # With few clusters each choice matters more, and there is time to weigh more candidates.
    trials = int(np.clip(CANDIDATES // clusters, 6, 32))
    chosen = [int(rng.choice(len(points), p=weights / weights.sum()))]
    closest = distances(np.array(chosen))[0]
    while len(chosen) < clusters and (mass := weights * closest).any():
        seeds = min(SEEDS_PER_ROUND, len(chosen) // 16 + 1, clusters - len(chosen))
        candidates = rng.choice(len(points), (seeds, trials), p=mass / mass.sum())
        reach = distances(candidates.ravel()).reshape(seeds, trials, -1)
        for rows, trial in zip(candidates, reach, strict=True):
            best = (np.minimum(trial, closest) @ weights).argmin()
            if closest[rows[best]] > 0:
                chosen.append(int(rows[best]))
                closest = np.minimum(trial[best], closest)
    return points[chosen]

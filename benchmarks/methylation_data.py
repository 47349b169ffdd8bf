"""Simulated methylation at the published size, made a block at a time so that it is never whole."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.race import Timed

SAMPLES, POSITIVES, BLOCK = 1199, 246, 8192
JOBS = 2


def probes(small: bool) -> int:
    return 5_000 if small else 332_284


def design() -> np.ndarray:
    """Intercept, sex, age and, last, the group."""
    rng = np.random.default_rng(0)
    sex, age = rng.integers(2, size=SAMPLES), rng.normal(50, 10, SAMPLES)
    return np.column_stack([np.ones(SAMPLES), sex, age, rng.permutation(SAMPLES) < POSITIVES])


def m_values(count: int) -> Iterator[np.ndarray]:
    """Probes differ in level and spread, and one in a hundred differs between the groups."""
    rng, group = np.random.default_rng(1), design()[:, -1]
    for start in range(0, count, BLOCK):
        rows = min(BLOCK, count - start)
        block = rng.standard_normal((rows, SAMPLES))
        block[::100] += 0.3 * group
        block *= rng.lognormal(-1.2, 0.4, (rows, 1))
        block += rng.normal(0, 2.5, (rows, 1))
        yield block


def betas(count: int) -> Iterator[np.ndarray]:
    """Five decimals, as arrays are exported, so that nearly every probe has ties."""
    return (expit(block * np.log(2)).round(5) for block in m_values(count))


def timed_blocks(job: Callable[[np.ndarray], Any], blocks: Iterator[np.ndarray]) -> Timed:
    """The job's result for each block, and its time without that of making the blocks."""
    seconds, results = 0.0, []
    for block in blocks:
        start = time.perf_counter()
        results.append(job(block))
        seconds += time.perf_counter() - start
    return Timed(seconds, results)

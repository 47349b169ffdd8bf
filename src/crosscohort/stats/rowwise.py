"""Apply a function to a matrix a few rows at a time, so that its work stays in the CPU's cache."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

CHUNK_CELLS = 1 << 16


def by_rows(
    function: Callable[[np.ndarray], np.ndarray], values: np.ndarray, jobs: int = 1
) -> np.ndarray:
    """`function(values)`, for a function that treats each row alone and releases the GIL."""
    step = max(1, CHUNK_CELLS // values.shape[1])

    def work(share: np.ndarray) -> list[np.ndarray]:
        return [function(share[start : start + step]) for start in range(0, len(share), step)]

    with ThreadPoolExecutor(jobs) as pool:
        shares = pool.map(work, np.array_split(values, jobs))
        return np.concatenate([result for share in shares for result in share])

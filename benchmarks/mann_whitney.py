"""Mann-Whitney tests with ties against SciPy's vectorised call, on two threads each.

Our side also computes Welch's test, medians and fold changes, which come from the same sort.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks import methylation_data as data
from benchmarks.race import Race
from crosscohort.stats.two_groups import compare_groups

PEER_ROWS = 1024  # The size of piece on which SciPy was fastest.


def races(scratch: Path, small: bool) -> Iterator[Race]:
    count, positive = data.probes(small), data.design()[:, -1] == 1

    def ours(block: np.ndarray) -> np.ndarray:
        return compare_groups(block, positive, jobs=data.JOBS)["mann_whitney_p"].to_numpy()

    def scipy_p(rows: np.ndarray) -> np.ndarray:
        groups = rows.compress(positive, axis=1), rows.compress(~positive, axis=1)
        return stats.mannwhitneyu(*groups, axis=1, method="asymptotic").pvalue

    def theirs(block: np.ndarray) -> np.ndarray:
        pieces = np.split(block, range(PEER_ROWS, len(block), PEER_ROWS))
        with ThreadPoolExecutor(data.JOBS) as pool:
            return np.concatenate(list(pool.map(scipy_p, pieces)))

    def check(our_p: list[np.ndarray], their_p: list[np.ndarray]) -> str:
        gap = np.abs(np.concatenate(our_p) / np.concatenate(their_p) - 1).max()
        assert gap < 1e-9, gap
        return f"p-values within a relative {gap:.0e}"

    for job in ours, theirs:
        job(next(data.betas(10)))
    yield Race(
        f"{count:,} probes x {data.SAMPLES:,} samples, simulated",
        "scipy.stats.mannwhitneyu",
        lambda: data.timed_blocks(ours, data.betas(count)),
        lambda: data.timed_blocks(theirs, data.betas(count)),
        check,
    )

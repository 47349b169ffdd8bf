"""1,000 bootstrap AUCs of 8,040 predictions, against a `roc_auc_score` loop on every core."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn.metrics import roc_auc_score

from benchmarks.race import Race
from crosscohort.stats.bootstrap import bootstrap, weighted_auc


def _loop(outcome: np.ndarray, score: np.ndarray, count: int, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(score), size=len(score)) for _ in range(count))
    return [roc_auc_score(outcome[rows], score[rows]) for rows in draws]


def races(scratch: Path, small: bool) -> Iterator[Race]:
    rng, rows, cores = np.random.default_rng(0), 1000 if small else 8040, cpu_count()
    outcome = (rng.random(rows) < 0.35).astype(int)
    score = 1.6 * outcome + rng.normal(size=rows)

    def theirs(count: int = 1000) -> np.ndarray:
        loops = (delayed(_loop)(outcome, score, count // cores, seed) for seed in range(cores))
        return np.percentile(np.concatenate(Parallel(cores)(loops)), [2.5, 97.5])

    def check(ours: tuple[float, ...], peer: np.ndarray) -> str:
        gap = np.abs(np.array(ours[1:]) - peer).max()
        assert gap < 0.1 / np.sqrt(rows) * 2, gap
        return f"interval ends within {gap:.4f}"

    theirs(50 * cores)
    yield Race(
        f"1,000 x {rows:,}",
        "a roc_auc_score loop",
        lambda: bootstrap(weighted_auc(outcome, score), np.arange(rows))[0],
        theirs,
        check,
    )

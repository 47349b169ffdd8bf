"""Representations of a run's reads: its tetramer profile, and its cluster abundance profile."""

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from crosscohort.cache import digest
from crosscohort.device import array_module
from crosscohort.errors import UserError
from crosscohort.models.kmeans import fit_centres, nearest_centres
from crosscohort.tables.sequences import tetramers
from crosscohort.tables.sequences.reads import Reads, runs_of

BATCH_SEQUENCES = 150_000
REMEMBERED = 32

_recent: dict[tuple[str, ...], np.ndarray] = {}


class TetramerProfiles(TransformerMixin, BaseEstimator):
    """Tetramer fractions of each run, optionally strand-merged or from reads cut to `length`."""

    def __init__(self, *, canonical: bool = False, length: int | None = None) -> None:
        self.canonical = canonical
        self.length = length

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        _require_counts(self, "length")
        self.columns_ = tetramers.names(self.canonical)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        runs, options = runs_of(X), self.get_params()
        counts = _remembered(
            runs, options, lambda: np.array([tetramers.count_run(run, **options) for run in runs])
        )
        return tetramers.fractions(counts, X.index, self.columns_)


class ClusterProfiles(TransformerMixin, BaseEstimator):
    """UC/CAP: cluster the training runs' reads, then count each run's reads per cluster.

    `fit_reads` (n_UC) reads of each training run place the `clusters` (K) centres, and
    `profile_reads` (n_CAP) of any run make its profile. Equal reads are handled once.
    """

    def __init__(
        self,
        *,
        clusters: int = 2000,
        fit_reads: int = 1000,
        profile_reads: int = 5000,
        canonical: bool = False,
        length: int | None = None,
        random_state: int = 0,
        device: str = "cpu",
    ) -> None:
        self.clusters = clusters
        self.fit_reads = fit_reads
        self.profile_reads = profile_reads
        self.canonical = canonical
        self.length = length
        self.random_state = random_state
        self.device = device

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        _require_counts(self, "clusters", "fit_reads", "profile_reads", "length")
        runs, options = runs_of(X), self.get_params() | {"profile_reads": None}
        self.centres_ = _remembered(runs, options, lambda: self._centres(runs))
        self.backend_ = "cpu" if self._array_module(runs) is np else "cupy"
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        runs, options = runs_of(X), self.get_params() | {"centres": digest(self.centres_)}
        profiles = _remembered(runs, options, lambda: np.array(list(self._profiles(runs))))
        columns = [f"cluster {number + 1}" for number in range(len(self.centres_))]
        return tetramers.fractions(profiles, X.index, columns)

    def _centres(self, runs: Sequence[Reads]) -> np.ndarray:
        tally: dict[bytes, int] = {}
        for run in runs:
            sequences, drawn = run.subsample(self.fit_reads, self.random_state)
            for sequence, weight in zip(sequences, drawn.tolist(), strict=True):
                key = sequence[: self.length]
                tally[key] = tally.get(key, 0) + weight
        weights, counts = np.fromiter(tally.values(), dtype=float), self._count(list(tally))
        del tally
        if not (readable := counts.any(axis=1)).any():
            raise UserError("No training read has a window of four known bases.")
        counts, weights = counts[readable], weights[readable]
        rng = np.random.default_rng(self.random_state)
        return fit_centres(counts, weights, self.clusters, rng, self._array_module(runs))

    def _profiles(self, runs: Sequence[Reads]) -> Iterator[np.ndarray]:
        for sequences, members in self._batches(runs):
            counts = self._count(sequences)
            labels = nearest_centres(counts, self.centres_, self._array_module(runs))
            readable = counts.max(axis=1) > 0
            for rows, weights in members:
                yield np.bincount(labels[rows], weights * readable[rows], len(self.centres_))

    def _array_module(self, runs: Sequence[Reads]) -> ModuleType:
        distinct = sum(len(run.counts) for run in runs)
        return array_module(self.device, distinct * len(tetramers.TETRAMERS) * self.clusters)

    def _count(self, sequences: Sequence[bytes]) -> np.ndarray:
        return tetramers.count_each(sequences, canonical=self.canonical)

    def _batches(
        self, runs: Sequence[Reads]
    ) -> Iterator[tuple[list[bytes], list[tuple[np.ndarray, np.ndarray]]]]:
        """The distinct sequences of several runs, and each run's rows among them and weights."""
        known: dict[bytes, int] = {}
        members = []
        for number, run in enumerate(runs, 1):
            sequences, weights = run.subsample(self.profile_reads, self.random_state)
            rows = [known.setdefault(read[: self.length], len(known)) for read in sequences]
            members.append((np.array(rows, dtype=int), weights))
            if len(known) >= BATCH_SEQUENCES or number == len(runs):
                yield list(known), members
                known, members = {}, []


def _remembered(
    runs: Sequence[Reads], options: dict[str, Any], compute: Callable[[], np.ndarray]
) -> np.ndarray:
    """Every classifier and grid point asks for the same profiles of the same folds."""
    key = (repr(options), *(run.digest for run in runs))
    found = _recent.pop(key, None)
    _recent[key] = found = compute() if found is None else found
    for oldest in list(_recent)[:-REMEMBERED]:
        _recent.pop(oldest, None)
    return found.copy()


def _require_counts(estimator: BaseEstimator, *names: str) -> None:
    for name in names:
        value, least = getattr(estimator, name), 4 if name == "length" else 1
        if not (value is None and name == "length" or isinstance(value, int) and value >= least):
            raise UserError(f"{name} must be a whole number, {least} or more, not {value!r}.")

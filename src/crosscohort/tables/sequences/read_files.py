"""From files of reads to a row per run: sampled or counted in parallel, and cached by content."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel
from pydantic import NonNegativeInt, PositiveInt

from crosscohort.cache import Arrays, Cache, code_digest, digest, file_digest
from crosscohort.errors import UserError
from crosscohort.settings import Settings
from crosscohort.tables.sequences import tetramers
from crosscohort.tables.sequences.fastx import Source, batches
from crosscohort.tables.sequences.reads import Reads
from crosscohort.tables.table import Context, Table

FAULTS_SHOWN = 10


class Sampling(Settings):
    """Which of a file's reads stand for its run."""

    skip: NonNegativeInt = 1000
    """Records to discard from the start of each file."""
    sample: PositiveInt = 5000
    """Reads to draw from the rest, without replacement."""
    minimum: PositiveInt = 1000
    """A run with fewer reads left after skipping is left out."""
    seed: NonNegativeInt = 0
    """Seeds the draw, which depends on nothing else but the file's own records."""

    @property
    def fewest_records(self) -> int:
        return self.skip + self.minimum


def sample_reads(source: Source, sampling: Sampling) -> tuple[Reads, int]:
    """A uniform sample and the number of records, from one pass in bounded memory.

    Each record gets a random key, and the smallest keys win.
    """
    rng = np.random.default_rng(sampling.seed)
    keys, kept, threshold, records = np.empty(0), list[bytes](), 1.0, 0
    for batch in batches(source):
        fresh = rng.random(len(batch.starts))
        fresh[: max(sampling.skip - records, 0)] = np.inf
        records += len(fresh)
        chosen = np.flatnonzero(fresh < threshold)
        keys = np.append(keys, fresh[chosen])
        kept += batch.sequences(chosen)
        if len(kept) > 2 * sampling.sample:
            best = np.argpartition(keys, sampling.sample)[: sampling.sample]
            keys, kept = keys[best], [kept[index] for index in best.tolist()]
            threshold = keys.max()
    return Reads.of(kept[index] for index in keys.argsort()[: sampling.sample].tolist()), records


def count_files(
    paths: Sequence[Path], sampling: Sampling | None, *, cache: Cache | None = None, jobs: int = 1
) -> list[Arrays]:
    """Each file's `tetramers` and number of `records`. Without `sampling`, every read counts."""
    return _map_files(_counted, paths, sampling, cache or Cache(), jobs)


def with_read_files(
    table: Table, paths: Sequence[Path], sampling: Sampling, context: Context
) -> Table:
    """Add the predictors that come from each row's file, and leave out the shallow runs."""
    results = _map_files(_sampled, paths, sampling, context.cache, context.jobs)
    deep = np.array([result["records"] >= sampling.fewest_records for result in results])
    if not deep.any():
        raise UserError(
            f"No file has {sampling.fewest_records:,} reads. Lower `skip` and `minimum`."
        )
    table = table.keep(deep, f"At least {sampling.fewest_records:,} reads").note(
        f"From each file, the first {sampling.skip:,} records were skipped and up to "
        f"{sampling.sample:,} of the rest drawn at random. Reads were not filtered or trimmed."
    )
    kept = list(compress(results, deep))
    runs = [Reads.from_arrays(result) for result in kept]
    return with_reads(table, runs, [result["tetramers"] for result in kept])


def with_reads(
    table: Table, runs: Sequence[Reads], counts: Sequence[np.ndarray] | None = None
) -> Table:
    """Add the blocks `tetramers` (256 fractions) and `reads` (the sequences themselves)."""
    blocks = {"tetramers": tetramers.TETRAMERS, "reads": ["reads"]}
    if "reads" in table.frame:
        table = table.note("The sheet's column 'reads' is kept as 'reads (sheet)'.")
    frame = table.frame.rename(columns={"reads": "reads (sheet)"})
    counts = counts or [tetramers.count_run(run) for run in runs]
    shares = tetramers.fractions(counts, frame.index, tetramers.TETRAMERS)
    sequences = pd.Series(runs, index=frame.index, name="reads", dtype=object)
    table = replace(table, frame=pd.concat([frame, shares, sequences], axis=1), blocks=blocks)
    readable = shares.any(axis=1)
    return table if readable.all() else table.keep(readable, "Some window of four known bases")


def _sampled(source: Source, sampling: Sampling) -> Arrays:
    run, records = sample_reads(source, sampling)
    return run.to_arrays() | {"tetramers": tetramers.count_run(run), "records": np.array(records)}


def _counted(source: Source, sampling: Sampling | None) -> Arrays:
    if sampling:
        run, records = sample_reads(source, sampling)
        return {"tetramers": tetramers.count_run(run), "records": np.array(records)}
    total, records = np.zeros(256, dtype=np.int64), 0
    for batch in batches(source):
        total += tetramers.count_spans(batch.text, batch.starts, batch.ends)
        records += len(batch.starts)
    return {"tetramers": total, "records": np.array(records)}


def _map_files(
    task: Callable[..., Arrays],
    paths: Sequence[Path],
    sampling: Sampling | None,
    cache: Cache,
    jobs: int,
) -> list[Arrays]:
    """Finish and cache every sound file before reporting the faulty ones together."""
    _raise([f"{path} is not a file." for path in paths if not path.is_file()])
    code = [code_digest(part) for part in (task, batches, Reads, tetramers)]
    keys = [
        digest(task.__name__, code, repr(sampling), file_digest(path)) if cache.folder else ""
        for path in paths
    ]
    results = {row: found for row, key in enumerate(keys) if (found := cache.load(key))}
    waiting = [row for row in range(len(paths)) if row not in results]
    # A cluster's workers may not see this disk. Tasks are made lazily, so few are held at once.
    remote = type(parallel.get_active_backend()[0]).__name__ == "DaskDistributedBackend"
    sources = (paths[row].read_bytes() if remote else paths[row] for row in waiting)
    outcomes = Parallel(
        -1 if remote else jobs, prefer="threads", batch_size=1, return_as="generator"
    )(delayed(_attempt)(task, source, sampling) for source in sources)
    faults = []
    for row, outcome in zip(waiting, outcomes, strict=True):
        if isinstance(outcome, str):
            faults.append(f"Cannot read {paths[row]}: {outcome}")
        else:
            cache.store(keys[row], outcome)
            results[row] = outcome
    _raise(faults)
    return [results[row] for row in range(len(paths))]


def _attempt(
    task: Callable[..., Arrays], source: Source, sampling: Sampling | None
) -> Arrays | str:
    try:
        return task(source, sampling)
    except UserError as error:
        return str(error)


def _raise(faults: list[str]) -> None:
    if faults:
        rest = [f"And {len(faults) - FAULTS_SHOWN} more."] if len(faults) > FAULTS_SHOWN else []
        raise UserError("\n".join(faults[:FAULTS_SHOWN] + rest))

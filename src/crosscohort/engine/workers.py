"""Where independent pieces of work run: here, on local processes, or on a Dask cluster."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import ThreadpoolController

from crosscohort.errors import UserError

# Worker processes take about this long to start, so shorter work stays in this process.
START_UP_SECONDS = 2.5
CONNECT_SECONDS = 15


@cache
def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError('--scheduler needs the `dask` extra: pip install ".[dask]"') from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}.") from error


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _numbered(position: int, threads: int, work: Callable[..., Any], *arguments: Any) -> Any:
    # BLAS stays on one thread whatever `threads` is, as its sums depend on the count.
    with _thread_pools().limit(limits=1), parallel_config(backend="threading", n_jobs=1):
        return position, work(*arguments, threads)


class Workers:
    """Runs `work(*arguments, threads)` for each task, and never uses more than `jobs` cores."""

    # Counted for the whole process, as its pool of workers outlives any one engine.
    _seconds_alone = 0.0

    def __init__(self, jobs: int, scheduler: str | None = None) -> None:
        self.jobs = jobs
        self.scheduler = scheduler

    @classmethod
    def forget_imports(cls) -> None:
        """Stop the local workers, which would keep a user's module as it was before an edit."""
        if cls._seconds_alone:
            get_reusable_executor(reuse=True).shutdown()
            cls._seconds_alone = 0.0

    def cluster(self) -> AbstractContextManager:
        """Within this, `joblib.Parallel` sends its work to the Dask scheduler, if there is one."""
        if self.scheduler is None:
            return nullcontext()
        return parallel_config(backend="dask", client=_client(self.scheduler), n_jobs=-1)

    def run(
        self,
        work: Callable[..., Any],
        tasks: Sequence[tuple],
        *,
        large: bool = False,
        threads: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """Yield each task's position and result as it ends.

        `large` tasks are sure to be slow. Those fit for `threads` spend their time outside Python.
        """
        waiting = list(enumerate(tasks))
        if threads and self.scheduler is None and min(self.jobs, len(tasks)) > 1:
            yield from self._on_threads(work, waiting)
            return
        expected = START_UP_SECONDS if large else 0.0
        # Earlier work suggests that more will follow. This call's own does not: it may be the last.
        busy = Workers._seconds_alone >= START_UP_SECONDS
        while waiting and self.scheduler is None:
            if (busy or expected >= START_UP_SECONDS) and self.jobs > 1 and len(waiting) > 1:
                Workers._seconds_alone += START_UP_SECONDS
                break
            position, arguments = waiting.pop(0)
            start = time.perf_counter()
            result = _numbered(position, self.jobs if len(tasks) == 1 else 1, work, *arguments)
            Workers._seconds_alone += (spent := time.perf_counter() - start)
            # The first task also pays for imports, so it says little about the rest.
            expected = spent * len(waiting) / 2 if position else 0.0
            yield result
        if waiting:
            each = 1 if self.scheduler else max(1, self.jobs // len(waiting))
            with self.cluster():
                processes = -1 if self.scheduler else self.jobs
                parallel = Parallel(processes, return_as="generator_unordered", batch_size=1)
                yield from parallel(delayed(_numbered)(at, each, work, *a) for at, a in waiting)

    def _on_threads(
        self, work: Callable[..., Any], waiting: list[tuple[int, tuple]]
    ) -> Iterator[tuple[int, Any]]:
        """Threads start at once, and share the table where each process would hold a copy."""
        parallel = Parallel(self.jobs, "threading", return_as="generator_unordered")
        # Tasks set and restore these two out of turn, so they are put right here.
        with _thread_pools().limit(limits=1), warnings.catch_warnings():
            yield from parallel(delayed(_numbered)(at, 1, work, *a) for at, a in waiting)

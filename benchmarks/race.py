"""One job done twice, by this package and by a peer."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil


class PeerMissing(Exception):
    """The peer is not installed; the message says how to get it."""


@dataclass(frozen=True)
class Timed:
    """A result that carries its own time, such as R's without its start-up and file reading."""

    seconds: float
    value: Any


@dataclass(frozen=True)
class Race:
    case: str
    peer: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    check: Callable[[Any, Any], str]
    """Given both results, asserts that they agree and says how closely."""

    def run(self) -> dict[str, Any]:
        ours, peak_mb = measured(self.ours)
        theirs = _timed(self.theirs)
        return {
            "case": self.case,
            "peer": self.peer,
            "ratio": round(theirs.seconds / ours.seconds, 2),
            "peak_mb": round(peak_mb),
            "seconds": round(ours.seconds, 3),
            "peer_seconds": round(theirs.seconds, 3),
            "agreement": self.check(ours.value, theirs.value),
        }


def _timed(job: Callable[[], Any]) -> Timed:
    start = time.perf_counter()
    value = job()
    return value if isinstance(value, Timed) else Timed(time.perf_counter() - start, value)


def measured(job: Callable[[], Any], *, own: bool = True) -> tuple[Timed, float]:
    """Time a job, and sample the resident megabytes of this process's children and its `own`."""
    process, done, peak = psutil.Process(), threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while True:
            with suppress(psutil.Error):
                family = process.children(recursive=True) + ([process] if own else [])
                peak = max(peak, sum(member.memory_info().rss for member in family))
            if done.wait(0.1):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = _timed(job)
    finally:
        done.set()
        watcher.join()
    return result, peak / 1e6

"""A content-addressed store of arrays and tables. It holds no pickle."""

import hashlib
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd

from crosscohort.files import STATE, atomic

Arrays = dict[str, np.ndarray]
# Two changes this close together can leave a file with the same times.
CLOCK_TICK_SECONDS = 2.0
_digests_by_status: dict[str, str] = {}


def file_status(path: Path) -> str | None:
    """Text that changes whenever the file does; None if it changed too lately to rely on that.

    Besides size and modification time, which a copy can keep, it holds the inode and the
    status-change time, which it cannot. On Windows that time is the file's creation instead.
    """
    status = path.stat()
    if sys.platform == "win32" or time.time() - status.st_ctime < CLOCK_TICK_SECONDS:
        return None
    times = status.st_mtime_ns, status.st_ctime_ns
    return repr((str(path.resolve()), status.st_ino, status.st_size, times))


def file_digest(path: Path) -> str:
    """The file's SHA-256. A process reads an untouched file only once."""
    if (status := file_status(path)) in _digests_by_status:
        return _digests_by_status[status]
    with path.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if status:
        _digests_by_status[status] = found
    return found


def files_under(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A file, or a folder's files, following links. Hidden ones and runs' results are left out."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above:
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and not (child / STATE).exists():
                yield from files_under(child, (*above, path.resolve()))


def content_digest(path: Path) -> str:
    """Digest a file, or the names and contents of a folder's files. It need not exist."""
    return digest([(str(file.relative_to(path)), file_digest(file)) for file in files_under(path)])


def fingerprint(path: Path) -> dict[str, str | None]:
    """What `is_unchanged` compares a file or a folder with."""
    return {"status": _status_digest(path), "content": content_digest(path)}


def is_unchanged(path: Path, earlier: dict[str, str | None]) -> bool:
    """Whether the content is as it was. Files that nothing has touched are not read again."""
    if earlier["status"] and earlier["status"] == _status_digest(path):
        return True
    return earlier["content"] == content_digest(path)


def _status_digest(path: Path) -> str | None:
    statuses = [(str(file), file_status(file)) for file in files_under(path)]
    return digest(statuses) if all(status for _, status in statuses) else None


@cache
def source_digest(path: Path, pattern: str = "*.py") -> str:
    """Digest a source file, or a folder of them, so that changed code misses the cache."""
    files = sorted(path.glob(pattern)) if path.is_dir() else [path]
    return digest([file_digest(file) for file in files if file.is_file()])


def code_digest(code: Any) -> str:
    """Digest the module that defines a function or class."""
    return source_digest(Path(inspect.getfile(code)))


@cache
def libraries_digest() -> str:
    """The name and version of everything that is installed."""
    found = {path.name for entry in sys.path for path in Path(entry).glob("*.dist-info")}
    return digest(sorted(found))


def digest(*parts: Any) -> str:
    return str(joblib.hash(parts, hash_name="sha1"))


@dataclass(frozen=True)
class Cache:
    """Entries under `folder`, or nothing at all when it is None. A damaged entry is a miss."""

    folder: Path | None = None

    def load(self, key: str) -> Arrays | None:
        if self.folder is None:
            return None
        try:
            with np.load(self.folder / f"{key}.npz") as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def store(self, key: str, arrays: Arrays) -> None:
        if self.folder is not None:
            with atomic(self.folder / f"{key}.npz") as scratch:
                np.savez(scratch, **arrays)  # type: ignore[arg-type]

    def arrays(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.load(key)) is None:
            arrays = compute()
            self.store(key, arrays)
        return arrays

    def frame(self, key: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        if self.folder is None:
            return compute()
        path = self.folder / f"{key}.parquet"
        try:
            return pd.read_parquet(path)
        except (OSError, ValueError):
            with atomic(path) as scratch:
                compute().to_parquet(scratch)
        return pd.read_parquet(path)

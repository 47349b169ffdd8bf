"""A content-addressed store of arrays and tables. It holds no pickle."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd

from crosscohort.files import atomic

Arrays = dict[str, np.ndarray]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def source_digest(path: Path, pattern: str = "*.py") -> str:
    """Digest a source file, or a folder of them, so that changed code misses the cache."""
    files = sorted(path.glob(pattern)) if path.is_dir() else [path]
    return digest([file_digest(file) for file in files if file.is_file()])


def code_digest(code: Any) -> str:
    """Digest the module that defines a function or class."""
    return source_digest(Path(inspect.getfile(code)))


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

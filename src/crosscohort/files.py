"""Paths and atomic writes."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

STATE = ".crosscohort"
"""In a folder that runs write to, the folder that records what they wrote."""


def user_path(name: str | Path) -> Path:
    """With `~` expanded. `Path.expanduser` would raise for a name such as `~draft.csv`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """Yield an unused path beside `path`, with the same suffix, and remove what is left there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unused = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield unused
    finally:
        unused.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that becomes `path` only on success."""
    with scratch(path) as unfinished:
        yield unfinished
        unfinished.replace(path)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as unfinished:
        unfinished.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def json_text(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, value: Any) -> None:
    write_text(path, json_text(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())

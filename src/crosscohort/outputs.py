"""The files that runs wrote under a folder. A run replaces or removes no other."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from crosscohort import files
from crosscohort.cache import file_digest
from crosscohort.errors import UserError
from crosscohort.files import STATE

SET_ASIDE = "earlier-run"


class _Entry(BaseModel):
    owner: str
    sha256: list[str]
    """The new content and the one it replaces, since a run can be killed between the two."""


class _Record(BaseModel):
    written: dict[str, _Entry] = {}
    inherited: set[str] = set()
    """Files that lay among a run's results before there was a record."""


class Outputs:
    """Writes under `folder`, recording each file's owner (such as a chapter) and content.

    Paths are ordinary ones that lead into `folder`, not names relative to it. Any number of
    processes may share a folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._lock = FileLock(self.folder / STATE / "lock")

    @contextmanager
    def writing(self, path: Path, owner: str) -> Iterator[Path]:
        """Yield a scratch path, with the same suffix, that becomes `path` only on success.

        Raises UserError if that would replace a file that no run wrote, or an edited one.
        """
        name = self._name(path)
        with files.scratch(self._state() / path.name) as scratch:
            yield scratch
            self._move_in({name: scratch}, owner)

    def write_bytes(self, path: Path, content: bytes, owner: str) -> None:
        with self.writing(path, owner) as scratch:
            scratch.write_bytes(content)

    def write_text(self, path: Path, text: str, owner: str) -> None:
        self.write_bytes(path, text.encode(), owner)

    def write_json(self, path: Path, value: Any, owner: str) -> None:
        self.write_text(path, files.json_text(value), owner)

    def install(self, built: Path, target: Path, owner: str) -> None:
        """Move the files of `built` into `target`, in place of all that `owner` had.

        If any one would be refused, nothing changes.
        """
        sources = {
            self._name(target / path.relative_to(built)): path
            for path in sorted(built.rglob("*"))
            if path.is_file()
        }
        with self.locked():
            self._move_in(sources, owner)
            self.clear(owner, keep=[self.folder / name for name in sources])

    def make_way(self, paths: Iterable[Path]) -> None:
        """Raise now, before long work, the error that writing to these paths would."""
        with self._editing() as record:
            self._make_way(record, [self._name(path) for path in paths])

    def check_way(self, paths: Iterable[Path]) -> None:
        """Raise what `make_way` would, but change nothing."""
        self._in_the_way(self._read(), [self._name(path) for path in paths])

    def clear(self, owner: str, *, keep: Iterable[Path] = ()) -> None:
        """Remove the files that `owner` wrote. One that was edited is the user's, and stays."""
        kept = {self._name(path) for path in keep}
        with self._editing() as record:
            for name in self._names(record, owner) - kept:
                if self._is_unchanged(record, name):
                    (self.folder / name).unlink()
                    with suppress(OSError):
                        for parent in Path(name).parents[:-1]:
                            (self.folder / parent).rmdir()  # Fails unless it is empty.
                del record.written[name]

    def owners(self) -> set[str]:
        return {entry.owner for entry in self._read().written.values()}

    def is_complete(self, owner: str) -> bool:
        """Whether `owner` wrote anything, and none of it has been deleted."""
        names = self._names(self._read(), owner)
        return bool(names) and all((self.folder / name).is_file() for name in names)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from writing here. It may be nested."""
        self._state()
        with self._lock:
            yield

    def one_run_at_a_time(self) -> BaseFileLock:
        """A lock that makes a second run wait, and leaves the first one's kernels free to write."""
        return FileLock(self._state() / "run.lock")

    def _move_in(self, sources: dict[str, Path], owner: str) -> None:
        digests = {name: file_digest(source) for name, source in sources.items()}
        with self.locked():
            with self._editing() as record:
                present = {name: self._digest(name) for name in sources}
                changed = [name for name in sources if present[name] != digests[name]]
                self._make_way(record, changed)
                for name in sources:
                    ours = [present[name]] if self._is_unchanged(record, name) else []
                    record.written[name] = _Entry(owner=owner, sha256=[digests[name], *ours])
                    record.inherited.discard(name)
            for name in changed:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(sources[name], self.folder / name)

    def _in_the_way(self, record: _Record, names: list[str]) -> list[str]:
        """Those that may be set aside. Any other file that is in the way is an error."""
        in_the_way = [
            name
            for name in names
            if _exists(self.folder / name) and not self._is_unchanged(record, name)
        ]
        for name in in_the_way:
            if name not in record.inherited or _exists(self.folder / SET_ASIDE / name):
                cause = "was not written by a run, or has been edited since"
                raise _refusal(self.folder / name, f"{cause}, so it is not replaced")
        return in_the_way

    def _make_way(self, record: _Record, names: list[str]) -> None:
        for name in self._in_the_way(record, names):
            aside = self.folder / self._name(self.folder / SET_ASIDE / name)
            aside.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(aside)
            record.inherited.remove(name)

    def _name(self, path: Path) -> str:
        """The record's name for a path, which must lead into the folder."""
        real = path.parent.resolve() / path.name
        if path.name == ".." or self.folder not in real.parents:
            raise _refusal(path.parent, f"leads out of {self.folder}, so nothing is written there")
        for parent in real.parents:
            if parent.is_file():
                raise _refusal(parent, "is a file, where a run needs a folder")
        return real.relative_to(self.folder).as_posix()

    def _digest(self, name: str) -> str:
        """Empty unless the name is a plain file in the folder: no link, `..` or absolute path."""
        path = self.folder / name
        inside = path.is_file() and path.resolve() == path and path.is_relative_to(self.folder)
        return file_digest(path) if inside else ""

    def _is_unchanged(self, record: _Record, name: str) -> bool:
        digest = self._digest(name) if name in record.written else ""
        return bool(digest) and digest in record.written[name].sha256

    @staticmethod
    def _names(record: _Record, owner: str) -> set[str]:
        return {name for name, entry in record.written.items() if entry.owner == owner}

    def _state(self) -> Path:
        self._name(self.folder / STATE / "files.json")
        (self.folder / STATE).mkdir(parents=True, exist_ok=True)
        return self.folder / STATE

    def _read(self) -> _Record:
        try:
            return _Record.model_validate_json((self.folder / STATE / "files.json").read_bytes())
        except (OSError, ValueError):
            return _Record(inherited=_unrecorded_results(self.folder))

    @contextmanager
    def _editing(self) -> Iterator[_Record]:
        with self.locked():
            yield (record := self._read())
            files.write_text(self.folder / STATE / "files.json", record.model_dump_json())


def _unrecorded_results(folder: Path) -> set[str]:
    """Where a run left results but no record, the files that may be its own.

    The first release kept no record, and a copy can lose it. Nothing shows which of these files
    were edited, so one that is in the way is moved to `earlier-run/`, and the rest are left.
    """
    patterns = []
    if any(map(_is_chapter_record, folder.glob("results/[0-9][0-9]_*.json"))):
        patterns += ["summary.json", "report.html", "*/[0-9][0-9][-_]*"]
    if any(folder.glob("html/." + "[0-9a-f]" * 40)):  # The stamp of a built site.
        patterns += ["html/**/*"]
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return {path.relative_to(folder).as_posix() for path in found if path.is_file()}


def _is_chapter_record(path: Path) -> bool:
    try:
        return {"run", "inputs", "shown"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def _exists(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _refusal(path: Path, problem: str) -> UserError:
    return UserError(f"{path} {problem}. Move it, or choose another output folder.")

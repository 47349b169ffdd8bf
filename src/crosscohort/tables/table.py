"""What a reader returns, and what it is given."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from crosscohort.cache import (
    Cache,
    digest,
    file_digest,
    fingerprint,
    libraries_digest,
    source_digest,
)
from crosscohort.datasets import registry
from crosscohort.errors import UserError
from crosscohort.files import user_path
from crosscohort.tables.formats.grid import Form

PUBLIC = "public:"


@dataclass(frozen=True)
class Table:
    """One row per sample: predictors, outcomes and everything else that is known."""

    frame: pd.DataFrame
    blocks: dict[str, list[str]] = field(default_factory=dict)
    """Named sets of predictors. If there are any, other columns are not predictors by default."""
    flow: tuple[tuple[str, int], ...] = ()
    """Each step so far, with the number of rows that it left."""
    notes: tuple[str, ...] = ()
    """Whatever was dropped, merged or assumed. Notes are published, so they name no id."""
    units: dict[str, str] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)
    """Data that is not a column, such as a beta matrix."""

    @classmethod
    def of(cls, frame: pd.DataFrame, form: Form | None = None) -> Self:
        """From `read_frame` or `tidy_frame`, taking over the frame's notes and problems.

        A saved model reads new tables with the `form` that its columns were read with.
        """
        attachments, frame.attrs = frame.attrs, {}
        if form is not None:
            attachments["forms"] = dict.fromkeys(frame.columns, form)
        return cls(frame, notes=tuple(attachments.pop("notes")), attachments=attachments)

    def keep(self, rows: pd.Series | np.ndarray, step: str) -> Self:
        """Keep the rows where `rows` is true, and record the step in the exclusion flow."""
        kept = self.frame.loc[np.asarray(rows, dtype=bool)]
        flow = self.flow or (("Rows read", len(self.frame)),)
        return replace(self, frame=kept, flow=(*flow, (step, len(kept))))

    def note(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


@dataclass
class Context:
    """A reader's access to files. It remembers them, so that a rerun knows what changed."""

    folder: Path = Path()
    cache: Cache = Cache()
    offline: bool = False
    quick: bool = False
    jobs: int = 1
    text: frozenset[str] = frozenset()
    """Columns that the study uses as ids or cohorts: `007` and `NA` are text there."""
    known: frozenset[str] = frozenset()
    """A saved model's features, which a tool's file may hold as rows, or under longer names."""
    public: dict[str, Path] = field(default_factory=dict)
    private: list[Path] = field(default_factory=list)
    inputs: dict[str, dict[str, str | None]] = field(default_factory=dict)
    """The fingerprint of each file as it was when first asked for, by path or `public:NAME`."""

    def fetch(self, name: str) -> Path:
        """A public file, by its name in the registry."""
        if name not in self.public:
            self.public[name] = registry.fetch(name, offline=self.offline)
            self.inputs[PUBLIC + name] = fingerprint(self.public[name])
        return self.public[name]

    def path(self, name: str | Path) -> Path:
        """A file or folder that a parameter file names; `public:NAME` is one in the registry."""
        if str(name).startswith(PUBLIC):
            return self.fetch(str(name).removeprefix(PUBLIC))
        return self.depend_on(self.locate(name))

    def locate(self, name: str | Path) -> Path:
        """A folder of which only some files are read. Give each of those to `depend_on`."""
        path = self.folder / user_path(name)
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        return path

    def depend_on(self, path: Path) -> Path:
        """Make results go out of date when this file or folder changes, or comes to exist."""
        # Not resolved, so that a link is followed afresh each time.
        if (name := str(path.absolute())) not in self.inputs:
            self.inputs[name] = fingerprint(path)
            self.private += [path] if path.exists() else []
        return path

    def parsed(
        self, parse: Callable[..., pd.DataFrame], paths: Sequence[Path], *options: Any
    ) -> pd.DataFrame:
        """`parse(*paths, *options)`, cached by the files' content and the code that reads them."""
        tables = Path(__file__).parent
        folders = tables, tables.with_name("datasets"), Path(inspect.getfile(parse)).parent
        code = [source_digest(folder, "**/*.py") for folder in folders], libraries_digest()
        # A file's name can say its format, or the cohort that it holds.
        files = [(path.name, file_digest(path)) for path in paths]
        key = digest(parse.__module__, parse.__qualname__, code, files, options)
        return self.cache.frame(key, lambda: parse(*paths, *options))

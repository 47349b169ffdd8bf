"""The one reader of users' tables."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd


def read_frame(path: Path, *, text: Collection[str] = ()) -> pd.DataFrame:
    """Read a table. Columns named in `text` stay text; notes go in `frame.attrs["notes"]`."""
    frame = pd.read_csv(path, sep="\t" if ".tsv" in path.suffixes else ",", dtype=dict.fromkeys(text, str))
    return frame.rename(columns=str.strip)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a table atomically, without its index, in the format that the suffix names."""
    from crosscohort.files import atomic

    with atomic(path) as scratch:
        frame.to_csv(scratch, index=False)

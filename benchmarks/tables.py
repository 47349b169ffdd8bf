"""Reading a long and a wide CSV file, against pandas."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.race import Race
from crosscohort.tables.frames import read_frame


def races(scratch: Path, small: bool) -> Iterator[Race]:
    shapes = [(2_000, 20), (50, 1_000)] if small else [(500_000, 100), (2_000, 50_000)]
    for rows, columns in shapes:
        path = scratch / "table.csv"
        _write(path, rows, columns)
        yield Race(
            f"Read and check a CSV file of {rows:,} x {columns:,}",
            "pandas.read_csv, default engine",
            partial(read_frame, path, text=["id", "cohort"]),
            partial(pd.read_csv, path, dtype={"id": str, "cohort": str}),
            _agree,
        )


def _write(path: Path, rows: int, columns: int) -> None:
    values = np.random.default_rng(0).normal(size=(50, columns))
    lines = [",".join(f"{value:.3f}" for value in row) for row in values]
    with path.open("w") as stream:
        print("id,cohort", *(f"x{column}" for column in range(columns)), sep=",", file=stream)
        stream.writelines(f"s{row},c{row % 9},{lines[row % 50]}\n" for row in range(rows))


def _agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    assert ours.columns.equals(theirs.columns) and ours["id"].equals(theirs["id"])
    difference = np.abs(ours.iloc[::10, 2:].to_numpy() - theirs.iloc[::10, 2:].to_numpy()).max()
    assert difference < 1e-12
    return f"values differ by at most {difference:.0e}"

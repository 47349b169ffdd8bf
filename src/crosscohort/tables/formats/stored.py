"""Formats that store each column's type: Parquet, SAS, Stata and SPSS."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.errors import listing
from crosscohort.tables.formats.grid import (
    MOST_CELLS,
    Form,
    Grid,
    check_size,
    from_frame,
    unreadable,
)

STATISTICAL = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}


def read_parquet(path: Path, most_cells: int) -> Grid:
    from pyarrow.parquet import ParquetFile

    with unreadable("it is not a readable Parquet file"), ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns, most_cells)
        table = file.read()
    # pandas stores its index last; as the row names it belongs first.
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index = [table.column_names.index(name) for name in stored if name in table.column_names]
    table = table.select([*index, *(at for at in range(table.num_columns) if at not in index)])
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return Grid(names, table.columns, np.arange(1, len(table) + 1))


def read_codes(
    path: Path,
    encoding: str | None,
    most_cells: int = MOST_CELLS,
    only: Collection[str] | None = None,
) -> tuple[pd.DataFrame, Any]:
    """A SAS, Stata or SPSS file without its labels, and its metadata. `only` is in lower case."""
    import pyreadstat

    read = getattr(pyreadstat, STATISTICAL[path.suffix.lower()])
    advice = "if its text is in an older encoding, set `encoding`, for example to cp1252"
    with unreadable(f"it cannot be read as a {path.suffix} file; {advice}"):
        _, about = read(str(path), metadataonly=True, encoding=encoding)
        names = [name for name in about.column_names if only is None or name.lower() in only]
        check_size(about.number_rows or 0, len(names), most_cells)
        return read(str(path), encoding=encoding, usecols=None if only is None else names)


def read_statistical(path: Path, form: Form, most_cells: int) -> Grid:
    frame, about = read_codes(path, form.encoding, most_cells)
    labelled, partly = [], []
    for name, labels in about.variable_value_labels.items():
        has_label = frame[name].dropna().isin(list(labels))
        if has_label.all():
            frame[name] = pd.Categorical(frame[name].map(labels))
            labelled.append(name)
        elif has_label.any():
            partly.append(name)
    grid = from_frame(frame)
    if labelled:
        grid.notes.append(f"Codes were read as their value labels in {listing(labelled)}.")
    if partly:
        grid.notes.append(
            f"Only some codes have labels in {listing(partly)}, so all were kept as numbers. "
            "List any that mean 'missing' under `sentinels`."
        )
    return grid

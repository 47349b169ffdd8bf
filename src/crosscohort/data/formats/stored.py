"""Formats that store each column's type: Parquet, SAS, Stata and SPSS."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.data.formats.grid import Form, Grid, check_size, from_frame
from crosscohort.errors import UserError, listing

STATISTICAL = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}


def read_parquet(path: Path, most_cells: int) -> Grid:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns, most_cells)
        table = file.read()
    # pandas stores its index last; as the row names it belongs first.
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index = [table.column_names.index(name) for name in stored if name in table.column_names]
    table = table.select([*index, *(at for at in range(table.num_columns) if at not in index)])
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return Grid(names, table.columns, np.arange(1, len(table) + 1))


def read_statistical(path: Path, form: Form, most_cells: int) -> Grid:
    import pyreadstat

    read = getattr(pyreadstat, STATISTICAL[path.suffix.lower()])
    try:
        _, about = read(str(path), metadataonly=True, encoding=form.encoding)
        check_size(about.number_rows or 0, about.number_columns, most_cells)
        frame, about = read(str(path), encoding=form.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise UserError(
            f"it cannot be read as a {path.suffix} file ({error}). "
            "If its text is in an older encoding, set `encoding`, for example to cp1252."
        ) from None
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

"""The data frames and matrices in R's .rds, .rda and .RData files. No R code is run."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import DEFAULT_CLASS_MAP, convert
from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

from crosscohort.errors import UserError
from crosscohort.tables.formats.grid import (
    Form,
    Grid,
    Wanted,
    check_size,
    choose_table,
    from_frame,
    unreadable,
)
from crosscohort.tables.formats.packed import contents

_UNPACKED = (b"RDX", b"RDA", b"RDB", b"X\n", b"A\n", b"A\r\n", b"B\n")
_CLASSES = {
    **DEFAULT_CLASS_MAP,
    "Date": lambda days, _: pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D"),
    "POSIXct": lambda time, _: pd.to_datetime(np.ma.filled(time.astype(float), np.nan), unit="s"),
}


def read(path: Path, form: Form, wanted: Wanted, most_cells: int) -> Grid:
    data = contents(path, most_cells)
    # The library would unpack a second layer of compression, without any limit.
    if not data.startswith(_UNPACKED):
        raise UserError("it is not a file that R saved.")
    with unreadable("it cannot be read as R data"), warnings.catch_warnings(action="ignore"):
        parsed = parse_data(data, altrep_constructor_dict=_bounded_sequences(most_cells))
        encoding = form.encoding or "utf-8"
        objects = convert(parsed, constructor_dict=_CLASSES, default_encoding=encoding)
        tables = dict(_tables(objects, ""))
    if not tables:
        raise UserError("it holds no data frame or matrix. Save one with saveRDS(), or as CSV.")
    names = {name: map(str, [*one.columns, *one.index[:1000]]) for name, one in tables.items()}
    frame = tables[name := choose_table(names, form.sheet, wanted, "objects")]
    check_size(len(frame), frame.shape[1], most_cells)
    with unreadable("it has a column that is not a vector"):
        if not frame.index.equals(pd.RangeIndex(1, len(frame) + 1)):
            frame = frame.rename_axis(None).reset_index(names="", allow_duplicates=True)
        grid = from_frame(frame)
    if len(tables) > 1:
        grid.notes.append(f"Read the object {name!r}.")
    return grid


def _bounded_sequences(most_cells: int) -> dict[bytes, Callable[..., Any]]:
    """R stores 1:n as three numbers, so a small file can stand for any amount of memory."""
    lengths = []

    def bounded(expand: Callable[..., Any]) -> Callable[..., Any]:
        def checked(state: Any) -> Any:
            lengths.append(abs(int(state.value[0])))
            check_size(10 * sum(lengths), 1, most_cells)  # each passes through a Python list
            return expand(state)

        return checked

    return {
        name: bounded(expand) if name.startswith(b"compact") else expand
        for name, expand in DEFAULT_ALTREP_MAP.items()
    }


def _tables(value: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table, named as in R: `study$samples`."""
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif getattr(value, "ndim", 0) == 2:
        frame = value.to_pandas() if hasattr(value, "to_pandas") else pd.DataFrame(value)
        if isinstance(frame.index, pd.RangeIndex):
            frame.index += 1
        if isinstance(frame.columns, pd.RangeIndex):
            frame.columns = [f"V{at + 1}" for at in frame.columns]
        yield name, frame
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from _tables(part, f"{name}${key}".lstrip("$"))

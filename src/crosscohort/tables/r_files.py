"""Objects saved by R."""

import warnings
from pathlib import Path
from typing import Any


def read_r_object(path: Path, name: str | None = None) -> Any:
    """The object called `name` in an RData file, or else the only one in an RDS file."""
    import rdata

    # It warns about each R class that it returns as plain attributes.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return rdata.read_rds(path) if name is None else rdata.read_rda(path)[name]

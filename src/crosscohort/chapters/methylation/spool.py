"""Turn data that arrives a sample at a time into blocks of probes, through a scratch file."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.errors import UserError

BLOCK_CELLS = 1 << 22


def block_rows(columns: int) -> int:
    return max(1, BLOCK_CELLS // columns)


def transposed(
    columns: Iterable[np.ndarray], probes: pd.Index, samples: list[str], scratch: Path | None
) -> Iterator[pd.DataFrame]:
    """The file has no name, so nothing is left of it even if the process is killed."""
    folder, needed = scratch or Path(tempfile.gettempdir()), 8 * len(probes) * len(samples)
    folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(folder).free < needed:
        raise UserError(f"Reading these betas needs {needed / 1e9:.1f} GB free in {folder}.")
    step = block_rows(len(samples))
    with tempfile.TemporaryFile(dir=folder, buffering=0) as stream:
        for column in columns:
            column.astype(np.float64, copy=False).tofile(stream)
        for start in range(0, len(probes), step):
            block = np.empty((len(samples), min(step, len(probes) - start)))
            for place, column in enumerate(block):
                stream.seek(8 * (place * len(probes) + start))
                stream.readinto(column.data)
            yield pd.DataFrame(block.T, probes[start : start + step], samples, copy=False)

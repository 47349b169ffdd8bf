"""The moderated linear model against limma, from M-values in memory to q-values."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import methylation_data as data
from benchmarks.race import PeerMissing, Race, Timed
from crosscohort.stats.moderated import fit_rows, moderate

SCRIPT = Path(__file__).with_suffix(".R")


def races(scratch: Path, small: bool) -> Iterator[Race]:
    probe = ["Rscript", "-e", "library(limma)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        raise PeerMissing("needs R with limma and OpenBLAS (Debian: r-bioc-limma libopenblas0)")
    count, design = data.probes(small), data.design()

    def ours() -> Timed:
        with threadpool_limits(1):
            fits = data.timed_blocks(
                lambda block: fit_rows(block, design, jobs=data.JOBS), data.m_values(count)
            )
        start = time.perf_counter()
        table = moderate(pd.concat(fits.value, ignore_index=True))
        return Timed(fits.seconds + time.perf_counter() - start, table)

    def theirs() -> Timed:
        np.savetxt(scratch / "design.txt", design)
        with (scratch / "values.bin").open("wb") as stream:
            for block in data.m_values(count):
                block.tofile(stream)
        threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], str(data.JOBS))
        seconds = subprocess.check_output(
            ["Rscript", SCRIPT, str(count)], cwd=scratch, env=os.environ | threads
        )
        return Timed(float(seconds), pd.read_csv(scratch / "limma.csv"))

    def check(table: pd.DataFrame, limma: pd.DataFrame) -> str:
        pairs = table[["effect", "t", "p", "q"]], limma[["logFC", "t", "P.Value", "adj.P.Val"]]
        np.testing.assert_allclose(*pairs, rtol=1e-6, atol=1e-10)
        return f"effect, t, p and q within 1e-6; t within {(table.t - limma.t).abs().max():.0e}"

    moderate(fit_rows(next(data.m_values(10)), design))
    case = f"{count:,} probes x {data.SAMPLES:,} samples, simulated"
    yield Race(case, "limma", ours, theirs, check)

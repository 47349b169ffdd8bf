"""Time and peak memory of `crosscohort evaluate` on simulated CSV files of growing size."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.race import measured

# Rows, columns and cohorts: the usual size, ten times each, and two very large tables.
SHAPES = [
    (600, 800, 9),
    (6_000, 800, 9),
    (600, 8_000, 9),
    (6_000, 800, 90),
    (500_000, 100, 9),
    (2_000, 50_000, 9),
]


def write_table(path: Path, rows: int, columns: int, cohorts: int) -> None:
    rng = np.random.default_rng(0)
    label, cohort = rng.integers(2, size=rows), np.arange(rows) % cohorts
    table = {"label": label, "cohort": cohort}
    for at in range(columns):
        shift = rng.normal(0, 0.5, cohorts)[cohort] + 0.5 * label * (at < 10)
        table[f"x{at}"] = (rng.normal(size=rows) + shift).round(3)
    pyarrow.csv.write_csv(pa.table(table), path)


def main() -> None:
    print("| Rows | Columns | Cohorts | Seconds | Peak MB | AUC |\n|---|---|---|---|---|---|")
    for shape in [SHAPES[int(at)] for at in sys.argv[1:]] or SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            write_table(path := Path(scratch, "table.csv"), *shape)
            pa.default_memory_pool().release_unused()
            command = [sys.executable, "-m", "crosscohort", "evaluate", str(path), "--json"]
            command += ["--outcome=label", "--positive=1", "--cohort=cohort"]
            run, peak = measured(partial(subprocess.check_output, command), own=False)
        area = json.loads(run.value)["headline"]["auc"]
        sizes = " | ".join(f"{size:,}" for size in shape)
        print(f"| {sizes} | {run.seconds:.1f} | {peak:,.0f} | {area:.2f} |", flush=True)


if __name__ == "__main__":
    main()

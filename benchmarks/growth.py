"""Time and peak memory of `crosscohort evaluate` on simulated CSV files of growing size."""

import argparse
import json
import re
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


def evaluate(path: Path, model: str, baselines: bool) -> tuple[float, str]:
    """The whole process's seconds, and its cells of the table. `--json` fits no baseline."""
    command = [sys.executable, "-m", "crosscohort", "evaluate", str(path), f"--model={model}"]
    command += ["--outcome=label", "--positive=1", "--cohort=cohort", "--offline"]
    command += [] if baselines else ["--json"]
    run, peak = measured(partial(subprocess.check_output, command, text=True), own=False)
    if baselines:
        area = float(re.findall(r"AUC of ([\d.]+)", run.value)[0])
    else:
        area = json.loads(run.value)["headline"]["auc"]
    return run.seconds, f"{run.seconds:.1f} | {peak:,.0f} | {area:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("shapes", nargs="*", type=int, help=f"positions in {SHAPES}")
    parser.add_argument("--forest", action="store_true", help="also time --model random_forest")
    parser.add_argument("--baselines", action="store_true", help="also fit the baselines")
    options = parser.parse_args()
    heads = ["Rows", "Columns", "Cohorts", "Seconds", "Peak MB", "AUC"]
    heads += ["Forest: seconds", "Peak MB", "AUC", "Ratio"] if options.forest else []
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for shape in [SHAPES[at] for at in options.shapes] or SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            write_table(path := Path(scratch, "table.csv"), *shape)
            pa.default_memory_pool().release_unused()
            seconds, cells = evaluate(path, "blend", options.baselines)
            if options.forest:
                slower, theirs = evaluate(path, "random_forest", options.baselines)
                cells += f" | {theirs} | {slower / seconds:.1f}"
        print(f"| {' | '.join(f'{size:,}' for size in shape)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

"""Repeated cross-validation of DIABLO against mixOmics' `perf`, on the same 5 x 3 folds.

Both score one and two components, by three distances and two votes.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.race import PeerMissing, Race, Timed
from crosscohort.chapters.multiomics_fusion.analysis import balanced_error, gathered
from crosscohort.engine.folds import Plan
from crosscohort.engine.loop import Engine
from crosscohort.engine.splitters import hold_out
from crosscohort.models.recipe import Recipe
from crosscohort.tables.dataset import Dataset

SCRIPT = Path(__file__).with_suffix(".R").resolve()
WIDTHS = {"a": 50, "b": 8, "c": 8}
KEEP = {"a": 10, "b": 5, "c": 5}


def simulated(rows: int) -> Dataset:
    """Three blocks that share the class and one hidden factor."""
    rng = np.random.default_rng(0)
    outcome, factor = rng.integers(2, size=rows), rng.normal(size=rows)
    blocks = {name: [f"{name}_{at}" for at in range(width)] for name, width in WIDTHS.items()}
    columns = [column for block in blocks.values() for column in block]
    values = rng.normal(size=(rows, len(columns)))
    values += np.outer(outcome, rng.normal(scale=0.15, size=len(columns)))
    values += np.outer(factor, rng.normal(scale=0.5, size=len(columns)))
    features, cohort = pd.DataFrame(values, columns=columns), np.full(rows, "All", dtype=object)
    return Dataset(features, outcome, ("control", "case"), cohort, np.arange(rows), blocks)


def races(scratch: Path, small: bool) -> Iterator[Race]:
    rscript = shutil.which(os.environ.get("CROSSCOHORT_RSCRIPT", "Rscript"))
    probe = ["-e", 'stopifnot(nzchar(system.file(package = "mixOmics")))']
    if not rscript or subprocess.run([rscript, *probe], capture_output=True).returncode:
        raise PeerMissing(
            "needs R with mixOmics (conda-forge: r-mixomics), on PATH or in CROSSCOHORT_RSCRIPT"
        )
    data = simulated(300 if small else 4596)
    data.features.assign(**{"class": data.outcome}).to_csv(scratch / "data.csv", index=False)
    subprocess.run([rscript, SCRIPT, "folds"], cwd=scratch, check=True)
    folds = [
        hold_out(data, f"{repeat} {fold}", assigned.to_numpy() == fold)
        for repeat, assigned in pd.read_csv(scratch / "folds.csv").items()
        for fold in assigned.unique()
    ]
    plan, engine = Plan(folds, "mixOmics' folds", "out_of_fold"), Engine(jobs=1, device="cpu")

    def ours(plan: Plan = plan) -> np.ndarray:
        errors = []
        for components in (1, 2):
            keep = {name: [number] * components for name, number in KEEP.items()}
            recipe = Recipe(name="diablo", params={"components": components, "keep": keep})
            result = engine.cross_validate(data, recipe.for_ranking(), plan)
            calls = [gathered(result, f"weighted {rule}") for rule in ("max", "centroid")]
            errors.append([balanced_error(result, called) for called in calls])
        return np.array(errors)

    def theirs() -> Timed:
        threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")
        command = [rscript, SCRIPT, "perf"]
        seconds = subprocess.check_output(command, cwd=scratch, env=os.environ | threads)
        return Timed(float(seconds), pd.read_csv(scratch / "errors.csv").to_numpy())

    def check(errors: np.ndarray, mixomics: np.ndarray) -> str:
        # Not exact: mixOmics starts once, so the two need not reach the same maximum in every fold.
        np.testing.assert_allclose(errors, mixomics, atol=0.01)
        return f"balanced error rates within {np.abs(errors - mixomics).max():.1g}"

    ours(Plan(folds[:1], "a warm-up", "out_of_fold"))
    yield Race(f"{len(data):,} x (50, 8, 8), 5 folds x 3", "mixOmics perf", ours, theirs, check)

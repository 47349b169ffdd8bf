"""The default model against its peers, on fourteen public tasks and the same folds.

`python -m benchmarks transfer` runs the default and the three quick peers, and takes the rest from
`transfer_results.csv`. `python -m benchmarks.transfer METHOD...` runs those named, and stores them.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks import transfer_peers
from benchmarks.race import PeerMissing, measured
from benchmarks.transfer_tasks import GUT_TASKS, OTHER_TASKS, TASKS, load
from crosscohort.engine.design import Design
from crosscohort.engine.folds import Plan
from crosscohort.engine.loop import Engine
from crosscohort.errors import DataUnavailable
from crosscohort.tables.dataset import Dataset

RESULTS = Path(__file__).with_name("transfer_results.csv")
DEFAULT, FOREST = "Default", "Plain forest"
OURS = {DEFAULT: "blend", "random_forest": "random_forest", "microbiome": "microbiome"}
QUICK, APART = [DEFAULT, FOREST, "Lasso", "LightGBM"], ["FLAML", "DEBIAS-M"]
GUT_ONLY = ["DEBIAS-M", "microbiome"]
FEWEST_PER_CLASS, MOST_PEER_SECONDS = 5, 120


def within_cohort_auc(data: Dataset, plan: Plan, scores: np.ndarray) -> float:
    """The mean over cohorts with five of each class; for grid cells, the AUC of all rows."""
    if plan.headline == "out_of_fold":
        return float(roc_auc_score(data.outcome, scores))
    cohorts = [data.cohort == name for name in data.cohorts]
    fewest = [np.bincount(data.outcome[rows], minlength=2).min() for rows in cohorts]
    scored = [rows for rows, n in zip(cohorts, fewest, strict=True) if n >= FEWEST_PER_CLASS]
    return float(np.mean([roc_auc_score(data.outcome[rows], scores[rows]) for rows in scored]))


def our_scores(method: str, data: Dataset, plan: Plan) -> np.ndarray:
    """Only the default is timed, so the others skip calibration, which changes no ranking."""
    recipe = Design.parse({"model": OURS[method]}).model
    recipe = recipe if method == DEFAULT else recipe.for_ranking()
    return Engine(device="cpu").cross_validate(data, recipe, plan).score


def peer_scores(method: str, task: transfer_peers.Task, python: str | None) -> np.ndarray:
    if method not in APART:
        return transfer_peers.held_out_scores(method, task)
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch, "task.npz"), **task._asdict())
        command = [
            str(Path(str(python)).absolute()),
            "-P",
            transfer_peers.__file__,
            method,
            "task.npz",
            "scores.npy",
        ]
        subprocess.run(command, cwd=scratch, check=True, timeout=MOST_PEER_SECONDS)
        return np.load(Path(scratch, "scores.npy"))


def for_peers(name: str, data: Dataset, plan: Plan, our_seconds: float) -> transfer_peers.Task:
    rows = np.arange(len(data))
    return transfer_peers.Task(
        X=pd.get_dummies(data.features, dtype=float).to_numpy(float),
        y=data.outcome,
        cohorts=data.cohort_codes,
        trains=np.array([np.isin(rows, fold.train) for fold in plan.folds]),
        tests=np.array([np.isin(rows, fold.test) for fold in plan.folds]),
        gut=name in GUT_TASKS,
        our_seconds=our_seconds,
    )


def run(
    methods: list[str], names: Iterable[str], *, offline: bool = False, python: str | None = None
) -> Iterator[dict[str, Any]]:
    seconds, warm = stored()["seconds"], set(APART)
    for name in names:
        data, plan = load(name, offline=offline)
        task = for_peers(name, data, plan, seconds.get((name, DEFAULT), 0.0))
        for method in (one for one in methods if task.gut or one not in GUT_ONLY):
            job = (
                partial(our_scores, method, data, plan)
                if method in OURS
                else partial(peer_scores, method, task, python)
            )
            if method in (DEFAULT, FOREST) and method not in warm:
                job()
                warm.add(method)
            try:
                timed, peak = measured(job)
            except subprocess.TimeoutExpired:
                print(f"{name}, {method}: stopped after {MOST_PEER_SECONDS} s", file=sys.stderr)
                continue
            area = within_cohort_auc(data, plan, timed.value)
            print(f"{name}, {method}: {area:.3f} in {timed.seconds:.2f} s", file=sys.stderr)
            yield {
                "task": name,
                "method": method,
                "auc": area,
                "seconds": timed.seconds,
                "mb": peak,
            }


def stored() -> pd.DataFrame:
    return pd.read_csv(RESULTS, index_col=["task", "method"])


def with_stored(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).set_index(["task", "method"]).combine_first(stored())


def by_task(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """The fourteen tasks by methods."""
    table = results[column].unstack()
    methods = [one for one in dict.fromkeys([*QUICK, *APART, *OURS]) if one in table]
    return table.reindex([name for name in TASKS if name in table.index])[methods]


def gains(areas: pd.DataFrame) -> pd.DataFrame:
    """The default's mean gain over each other method, with a paired 95% interval over tasks."""
    gain = areas.drop(columns=DEFAULT).rsub(areas[DEFAULT], axis=0)
    mean, margin = gain.mean(), stats.t.ppf(0.975, gain.count() - 1) * gain.sem()
    columns = {"tasks": gain.count(), "won": (gain > 0).sum(), "gain": mean}
    return pd.DataFrame(columns | {"low": mean - margin, "high": mean + margin})


def speed_up(results: pd.DataFrame) -> float:
    seconds = by_task(results, "seconds")
    return float(stats.gmean(seconds[FOREST] / seconds[DEFAULT]))


def describe(results: pd.DataFrame) -> str:
    areas = by_task(results, "auc")
    means = pd.concat([areas, areas.mean().to_frame("Mean").T])
    return "\n\n".join(table.round(3).to_string(na_rep="") for table in (means, gains(areas)))


def cases(scratch: Path, small: bool) -> list[dict[str, Any]]:
    names = list(TASKS)[:2] if small else list(TASKS)
    try:
        rows = list(run(QUICK, names, offline=small))
    except DataUnavailable as error:
        raise PeerMissing(f"it needs the public tasks. {error}") from None
    results = with_stored(rows).loc[names]
    print(describe(results), file=sys.stderr)
    areas, ours = by_task(results, "auc"), results.xs(DEFAULT, level="method")
    gain = gains(areas).loc[FOREST]
    return [
        {
            "case": f"{len(names)} tasks, geometric mean",
            "peer": "a plain forest loop",
            "ratio": round(speed_up(results), 2),
            "peak_mb": round(ours["mb"].max()),
            "seconds": round(ours["seconds"].sum(), 3),
            "peer_seconds": round(by_task(results, "seconds")[FOREST].sum(), 3),
            "agreement": f"mean within-cohort AUC {areas[DEFAULT].mean():.3f}, a gain of "
            f"{gain['gain']:.3f} ({gain['low']:.3f} to {gain['high']:.3f})",
            "auc": {method: column.dropna().round(4).to_dict() for method, column in areas.items()},
            "gains": gains(areas).round(4).to_dict("index"),
        }
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.transfer", description=__doc__)
    parser.add_argument("methods", nargs="+", choices=[*OURS, *transfer_peers.PEERS])
    parser.add_argument("--tasks", nargs="+", choices=[*TASKS, *OTHER_TASKS], default=list(TASKS))
    parser.add_argument("--python", help="that of an environment with flaml[automl] and debias-m")
    parser.add_argument("--offline", action="store_true", help="download nothing")
    options = parser.parse_args()
    if set(options.methods) & set(APART) and not options.python:
        parser.error("FLAML and DEBIAS-M need --python")
    for row in run(options.methods, options.tasks, offline=options.offline, python=options.python):
        with_stored([row])[["auc", "seconds"]].round(4).to_csv(RESULTS)
    print(describe(stored()))


if __name__ == "__main__":
    main()

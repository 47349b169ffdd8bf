"""Do rows outside a model's area of applicability do worse? `python -m benchmarks.applicability`

Each fold's model gets the area that saving it would, from its training cohorts alone. A row's
score is the share of its cohort's other class that it is ranked rightly against, so the mean of
the two classes' mean scores is an AUC.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.transfer_tasks import GROUPED_FOLDS, MOST_COHORT_FOLDS, TASKS, load
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split
from crosscohort.engine.splitters import Fold
from crosscohort.models.recipe import Recipe
from crosscohort.saved.applicability import Applicability
from crosscohort.tables.dataset import Dataset


def held_out_rows(task: str, recipe: Recipe, offline: bool) -> pd.DataFrame:
    data, plan = load(task, offline=offline)
    parts = []
    for fold in plan.folds:
        train, test = data.take(fold.train), data.take(fold.test)
        predictor = Engine(jobs=1).fit(train, recipe)
        area = Applicability.of(predictor, train, _inner_folds(train))
        columns = {
            "cohort": test.cohort,
            "outcome": test.outcome,
            "score": predictor.predict_proba(test.features)[:, 1],
            "outside": area.dissimilarity(predictor, test.features) > 1,
        }
        parts.append(pd.DataFrame(columns))
    rows = pd.concat(parts, ignore_index=True)
    cohorts, classes = (rows.groupby(by)["score"] for by in ("cohort", ["cohort", "outcome"]))
    below = (cohorts.rank() - classes.rank()) / (
        cohorts.transform("size") - classes.transform("size")
    )
    return rows.assign(right=below.where(rows["outcome"] == 1, 1 - below)).dropna()


def _inner_folds(train: Dataset) -> list[Fold]:
    cohorts = len(train.cohorts)
    split = Split(folds=GROUPED_FOLDS if cohorts > MOST_COHORT_FOLDS else None)
    return list(split.splitter(train, seed=0).plan(train).folds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=Recipe().name)
    parser.add_argument("--offline", action="store_true")
    options = parser.parse_args()
    recipe = Recipe.parse({"name": options.model, "calibration": "none"})
    differences = []
    for task in TASKS:
        rows = held_out_rows(task, recipe, options.offline)
        by_class = rows.groupby(["outside", "outcome"])["right"].mean().unstack()
        inside, outside = by_class.reindex([False, True]).mean(axis=1, skipna=False)
        differences.append(outside - inside)
        flagged = f"{rows['outside'].sum()} of {len(rows)} outside"
        print(f"{task}: {flagged}; AUC {inside:.2f} inside, {outside:.2f} outside", flush=True)
    found = pd.Series(differences).dropna()
    draws = np.random.default_rng(0).choice(found, (10_000, len(found))).mean(axis=1)
    low, high = np.percentile(draws, [2.5, 97.5])
    print(f"Outside minus inside: {found.mean():+.3f} ({low:+.3f} to {high:+.3f} over tasks);")
    print(f"worse outside in {(found < 0).sum()} of {len(found)}.")


if __name__ == "__main__":
    main()

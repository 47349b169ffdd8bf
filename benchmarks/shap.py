"""SHAP values of the IBD study's forests, against `shap.TreeExplainer` on two processes.

Boosters are not raced: for them, both sides call the booster's own routine.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from shap import TreeExplainer

from benchmarks.race import Race
from crosscohort.models import shapley
from crosscohort.models.learner import Learner, Runtime
from crosscohort.models.recipe import Recipe
from crosscohort.study import Study


def races(scratch: Path, small: bool) -> Iterator[Race]:
    study = Study.load("ibd", output=scratch, offline=small)
    task = study.task()
    fold = max(task.plan.folds, key=lambda fold: len(fold.test))
    train, test = task.data.take(fold.train), task.data.take(fold.test[: 20 if small else 200])
    members = [one for one in task.recipe.voters() if one.name == "extra_trees"]
    for recipe in [Recipe(name="random_forest"), *members]:
        learner = Learner(recipe, Runtime(quick=small)).fit(train)
        forest, matrix = learner.estimator_, learner.features_.transform(test.features)
        ours, theirs = partial(_ours, forest, learner.features_.means_), partial(_theirs, forest)
        for job in ours, theirs:
            job(matrix[:2])
        yield Race(
            f"{recipe.title}, {len(forest)} trees grown on {len(train):,} "
            f"{'simulated ' if study.simulated else ''}rows, explaining {len(test)}",
            "shap.TreeExplainer",
            partial(ours, matrix),
            partial(theirs, matrix),
            _agree,
        )


def _ours(forest: Any, means: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return shapley.exact(forest, matrix, means).values[..., 0]


def _theirs(forest: Any, matrix: np.ndarray) -> np.ndarray:
    explainer = delayed(TreeExplainer(forest).shap_values)
    halves = Parallel(2)(
        explainer(half, check_additivity=False) for half in np.array_split(matrix, 2)
    )
    return np.concatenate(halves)[..., 1]


def _agree(ours: np.ndarray, theirs: np.ndarray) -> str:
    gap = np.abs(ours - theirs).max()
    assert gap < 1e-6, gap
    return f"values differ by at most {gap:.0e}"

"""Find what would stop a study's run, without running it."""

import warnings
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd

from crosscohort.engine.folds import plan_for
from crosscohort.engine.loop import Engine
from crosscohort.engine.splitters import Fold
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.settings import Settings
from crosscohort.study import Study, Task

TRIAL_ROWS_PER_CLASS = 30
# The key that holds each chapter's settings, where they can name a task or a model.
_SETTINGS = {"04": "audit", "05": "ablation", "06": "transfer", "07": "shap", "08": "external"}
_SETTINGS |= {"10": "regression", "12": "fusion"}


def check_chapters(study: Study, chapters: Iterable[str]) -> None:
    """A chapter's folder may have a module `requirements`, whose `check` raises UserError."""
    for chapter in chapters:
        package = f"crosscohort.chapters.{chapter[3:]}"
        if find_spec(package) and find_spec(module := f"{package}.requirements"):
            try:
                import_module(module).check(study)
            except UserError as error:
                raise UserError(f"notebook {chapter}: {error}") from None


def check_models(study: Study, tasks: Iterable[Task]) -> None:
    """Try the primary model of each task, and any model that a chapter's settings name."""
    for task, recipe in [*((task, task.recipe) for task in tasks), *_named_models(study)]:
        _try(task, recipe)


def _named_models(study: Study) -> Iterator[tuple[Task, Recipe]]:
    for chapter in study.spec.chapters:
        settings: Settings | None = getattr(study.spec, _SETTINGS.get(chapter[:2], ""), None)
        given = dict(settings) if settings else {}
        named = [study.task(name) for name in given.get("tasks") or [given.get("task")]]
        for recipe in filter(None, [given.get("model"), *(given.get("models") or ())]):
            yield from ((task, recipe) for task in named)


def _try(task: Task, recipe: Recipe) -> None:
    """A library checks its arguments only as it fits, so fit on a few of one fold's rows."""
    data, fold, run = task.data, task.plan.folds[0], task.study.parameters
    if data.tabular.shape[1] < data.features.shape[1] and (
        recipe.represent or recipe.input == "raw"
    ):
        return  # Even a few runs of reads take long.
    engine = Engine(seed=run.seed, jobs=1, device="cpu", quick=True, offline=run.offline)
    rows = pd.Series(np.random.RandomState(0).permutation(fold.train))
    classes = data.outcome[rows] if data.classes else np.zeros(len(rows))
    few = np.sort(rows.groupby(classes).head(TRIAL_ROWS_PER_CLASS))

    def fit(train: np.ndarray) -> None:
        plan = plan_for(data, [Fold(fold.name, train, fold.test[:1])], "a trial")
        with warnings.catch_warnings(action="ignore"):
            engine.cross_validate(data, recipe, plan)

    try:
        fit(few)
    except ValueError:
        fit(fold.train)  # The fault may have been that the rows were few.

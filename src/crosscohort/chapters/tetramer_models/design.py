"""Train, test and holdout runs, and models that are fitted on the first and scored on the rest."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from crosscohort.chapters.tetramer_models.settings import LOG_RATIOS
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Job
from crosscohort.engine.model import CohortModel, as_recipe
from crosscohort.engine.plan import checked_plan
from crosscohort.engine.splitters import Fold, grouped_kfold
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.study import Task
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset

TEST_PARTS = 5
QUICK_FEATURES, QUICK_CLUSTERS = 2, 100
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Fit:
    """One model's predictions for the test runs and, unless there is one study, the holdout."""

    test: HeldOut
    holdout: HeldOut | None

    @property
    def unseen(self) -> HeldOut:
        """The holdout if there is one, and otherwise the test runs."""
        return self.holdout or self.test

    @property
    def parts(self) -> dict[str, HeldOut]:
        return {"Test": self.test} | ({"Holdout": self.holdout} if self.holdout else {})

    @property
    def scores(self) -> dict[str, float]:
        """AUCs. Only that on inner folds of the train runs may guide a choice."""
        inner = self.test.details[0].get("inner_score")
        scores = {"Inner folds": np.nan if inner is None else inner}
        scores["Test"] = self.test.out_of_fold.value
        return scores | ({"Holdout": self.holdout.headline.value} if self.holdout else {})


class Design:
    """Divide a task's runs into train, test and holdout, and score models on that division.

    The holdout is the task's. Of the other people, a fifth are tested, unless
    `tetramers.split_column` says which. A single study has no holdout.

    Parameters
    ----------
    task : Task
    data : Dataset, optional
        The rows to use. By default, all of the task's.

    Attributes
    ----------
    parts : Series
        Each run's part: `train`, `test`, `holdout`, or a name for runs that are not used.
    failures : dict
        Why each model that `score` left out failed, by its title.

    Examples
    --------
    >>> design = Design(chapter.task)
    >>> design.score({"logistic": design.logistic})["logistic"].holdout.headline
    """

    def __init__(self, task: Task, data: Dataset | None = None) -> None:
        self.task, self.settings = task, task.study.spec.tetramers
        self.data = data = task.data if data is None else data
        self.has_reads, self.has_holdout = "reads" in data.blocks, len(data.cohorts) > 1
        self.failures: dict[str, str] = {}
        outer = checked_plan(task.cv, data)
        if not data.classes:
            raise UserError("The chapters on reads need an outcome that is a class.")
        if self.has_holdout and (len(outer.folds) != 1 or outer.internal):
            raise UserError(
                "With several cohorts, the chapters on reads need some set aside whole: list "
                "them under `split.holdout`."
            )
        parts = np.full(len(data), "unused", dtype=object)
        if self.has_holdout:
            parts[outer.folds[0].test] = "holdout"
            parts[outer.folds[0].train] = self._divide(data.take(outer.folds[0].train))
        elif len(outer.folds) == 1:
            parts[outer.folds[0].train], parts[outer.folds[0].test] = "train", "test"
        else:
            parts = self._divide(data)
        tested_people = np.isin(data.subject, data.subject[parts == "test"])
        parts[tested_people & (parts == "train")] = "unused"
        self.parts = pd.Series(parts, data.features.index, name="Part")
        scored = np.isin(parts, ["test", "holdout"])
        fold = Fold("Test and holdout", np.flatnonzero(parts == "train"), np.flatnonzero(scored))
        self._plan = Plan([fold], "a fixed holdout", outer.headline)

    def _divide(self, development: Dataset) -> np.ndarray:
        if (column := self.settings.split_column) is None:
            data = replace(development, outcome=strata(development))
            fold = grouped_kfold(data, data.subject, TEST_PARTS, seed=self.task.study.seed)[0]
            return np.where(np.isin(range(len(data)), fold.test), "test", "train").astype(object)
        labels, _ = as_labels(self.task.columns([column], development).iloc[:, 0])
        parts = labels.fillna("unused").str.lower().replace("holdout", "unused")
        if not {"train", "test"} <= set(parts):
            raise UserError("`split_column` must mark some development runs `train`, some `test`.")
        return parts.to_numpy(object, copy=True)

    @property
    def features(self) -> dict[str, dict[str, Any]]:
        """The feature sets to try. A quick run takes the first two, with few clusters."""
        if not self.task.study.quick:
            return self.settings.features
        return {
            name: step | ({"clusters": QUICK_CLUSTERS} if is_clustered(step) else {})
            for name, step in list(self.settings.features.items())[:QUICK_FEATURES]
        }

    @property
    def classifiers(self) -> dict[str, CohortModel]:
        """The classifiers to try, by title."""
        return {model.title: self.task.estimator(model) for model in self.settings.classifiers}

    @property
    def logistic(self) -> CohortModel:
        """The linear baseline, on the first feature set."""
        name, step = next(iter(self.features.items()))
        model = {"name": "logistic", "label": f"Logistic regression on {name}"} | LOG_RATIOS
        return self.task.estimator(model | {"columns": ["reads"], "represent": step})

    def score(self, models: Mapping[Key, Any]) -> dict[Key, Fit]:
        """Fit each model on the train runs. One that fails is left out, unless all do."""
        engine, fits = self.task.study.engine, {}
        jobs = {key: Job(self.data, as_recipe(model), self._plan) for key, model in models.items()}
        try:
            return dict(zip(jobs, map(self._fit, engine.run(list(jobs.values()))), strict=True))
        except Exception:
            # Those that had finished come from the cache.
            for key, job in jobs.items():
                try:
                    fits[key] = self._fit(engine.run([job])[0])
                except Exception as error:
                    # Another library's message may quote a person's value.
                    cause = str(error) if isinstance(error, UserError) else type(error).__name__
                    self.failures[job.recipe.title] = cause
            if not fits:
                raise
        return fits

    def score_given(self, probabilities: pd.DataFrame, title: str) -> Fit:
        """Score a probability of each class for every run, with nothing fitted."""
        rows, recipe = self._plan.folds[0].test, Recipe.parse({"name": "majority", "label": title})
        probability = probabilities.to_numpy(float)[rows]
        predictions = rows, np.zeros_like(rows), probability, probability.argmax(axis=1)
        details, seed = [dict.fromkeys(["inner_split", "backends", "notes"])], self.task.study.seed
        return self._fit(HeldOut(self.data, recipe, self._plan, *predictions, details, [{}], seed))

    def study_alone(self) -> Fit:
        """Each run gets its cohort's class shares in training, or the overall ones if it is new."""
        trained = self.parts == "train"
        classes = pd.get_dummies(self.data.labels, dtype=float)[trained]
        shares = classes.groupby(self.data.cohort[trained]).mean().reindex(self.data.cohort)
        title = f"Knowing only the {self.data.cohort_word}"
        return self.score_given(shares.fillna(classes.mean()), title)

    def _fit(self, result: HeldOut) -> Fit:
        tested = self.parts.to_numpy()[result.rows] == "test"
        test = replace(result.where(tested), plan=replace(self._plan, internal=True))
        return Fit(test, result.where(~tested) if self.has_holdout else None)


def strata(data: Dataset) -> np.ndarray:
    """A code for each class within each cohort."""
    return data.cohort_codes * len(data.classes) + data.outcome


def is_clustered(step: Mapping[str, Any]) -> bool:
    return step.get("name") == "cluster_profiles"


def protocols(design: Design) -> pd.DataFrame:
    """A row per cohort: its part, the `describe` columns, and the medians of its reads."""
    data = design.data
    held = (design.parts == "holdout").groupby(data.cohort).any()
    table = held.map({True: "Holdout", False: "Development"}).to_frame("Part")
    table["Runs"] = design.parts.groupby(data.cohort).size()
    for name, column in design.task.columns(design.settings.describe, data).items():
        by_cohort = column.astype("string").groupby(data.cohort)
        if by_cohort.nunique().max() > 1:
            raise UserError(f"`describe` takes one value per cohort, but {name!r} has more.")
        table[str(name)] = by_cohort.first()
    if design.has_reads:
        sizes = [(run.total, run.mean_length()) for run in data.features["reads"]]
        runs = pd.DataFrame(sizes, columns=["Reads per run", "Read length"])
        table[runs.columns] = runs.groupby(data.cohort).median().round().astype(int)
    return table.sort_values("Part", kind="stable")

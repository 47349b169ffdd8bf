"""Models of amplicon reads, scored on a test share of the development studies and on a holdout."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from crosscohort.chapters.descriptive_statistics.description import standardised
from crosscohort.chapters.tetramer_models.figures import Scored
from crosscohort.chapters.tetramer_models.settings import LOG_RATIOS
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Job
from crosscohort.engine.nested import calls
from crosscohort.engine.splitters import Fold, grouped_kfold
from crosscohort.errors import UserError
from crosscohort.models.catalogue import build_representation
from crosscohort.models.recipe import Recipe
from crosscohort.stats.descriptive import variance_share
from crosscohort.study import Task
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset

TEST_PARTS = 5
QUICK_FEATURES, QUICK_CLUSTERS = 2, 100
LOGISTIC = Recipe.parse({"name": "logistic"} | LOG_RATIOS)


class Benchmark:
    """A task's train, test and holdout runs, and the models that are fitted on the first."""

    def __init__(self, task: Task) -> None:
        self.task, self.data, self.settings = task, task.data, task.study.spec.tetramers
        if len(task.plan.folds) != 1 or task.plan.internal:
            raise UserError(
                "Chapters 13 and 14 need whole cohorts set aside: list them under `split.holdout`. "
                "Chapter 03 takes any split."
            )
        (outer,) = task.plan.folds
        self.holdout, (train, self.test) = outer.test, self._divide(outer.train)
        self.train = train[~np.isin(self.data.subject[train], self.data.subject[self.test])]
        self.has_reads = "reads" in self.data.blocks
        fold = Fold("Test and holdout", self.train, np.union1d(self.test, self.holdout))
        self.plan = Plan([fold], task.plan.description, task.plan.headline)

    def _divide(self, development: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The development rows to train on, and those to test."""
        if (parts := self._given_parts()) is None:
            data = self.data.take(development)
            data = replace(data, outcome=_strata(data))
            fold = grouped_kfold(data, data.subject, TEST_PARTS, seed=self.task.study.seed)[0]
            return development[fold.train], development[fold.test]
        train, test = (development[parts[development] == name] for name in ("train", "test"))
        if not len(train) or not len(test):
            raise UserError(
                "`split_column` must mark some development runs `train`, and some `test`."
            )
        return train, test

    def _given_parts(self) -> np.ndarray | None:
        if (column := self.settings.split_column) is None:
            return None
        labels, _ = as_labels(self.task.columns([column]).iloc[:, 0])
        return labels.fillna("unmarked").str.lower().to_numpy()

    def sizes(self) -> dict[str, int]:
        """Runs in each part. BreCol's `validation` runs, and any others, take no part in a fit."""
        sizes = {"train": len(self.train), "test": len(self.test), "holdout": len(self.holdout)}
        rest = np.setdiff1d(np.arange(len(self.data)), np.r_[self.train, self.plan.folds[0].test])
        if (parts := self._given_parts()) is not None:
            for name, size in pd.Series(parts[rest]).value_counts().items():
                sizes[f"unused {name}" if name in sizes else str(name)] = size
        return {"train": sizes["train"]} | dict(sorted(sizes.items(), reverse=True))

    def design(self) -> pd.DataFrame:
        """A row per cohort, development first: its part, and its runs in each class."""
        table = self.data.counts()[list(self.data.classes)]
        held = table.index.isin(self.data.cohort[self.holdout])
        table.insert(0, "Part", np.where(held, "Holdout", "Development"))
        return table.sort_values("Part", kind="stable")

    def protocols(self) -> pd.DataFrame:
        """A row per cohort: its part, the `describe` columns, and the medians of its reads."""
        table = self.design()[["Part"]]
        for name, column in self.task.columns(self.settings.describe).items():
            by_cohort = column.astype("string").groupby(self.data.cohort)
            if by_cohort.nunique().max() > 1:
                raise UserError(f"`describe` takes one value per cohort, but {name!r} has more.")
            table[str(name)] = by_cohort.first()
        if self.has_reads:
            sizes = [(run.total, run.mean_length()) for run in self.data.features["reads"]]
            runs = pd.DataFrame(sizes, columns=["Reads per run", "Read length"])
            table[runs.columns] = runs.groupby(self.data.cohort).median().round().astype(int)
        return table

    def variance_shares(self) -> tuple[float, float]:
        """The share of the tetramers' variance due to cohort, and what class adds to it."""
        values = standardised(self.data.select(["tetramers"]), LOGISTIC)
        between = variance_share(values, self.data.cohort_codes)
        return between, max(0.0, variance_share(values, _strata(self.data)) - between)

    @cached_property
    def prevalence(self) -> Scored:
        """Each run gets its cohort's class shares in training, or the overall ones if it is new."""
        data, rows = self.data, self.plan.folds[0].test
        classes = pd.DataFrame(np.eye(len(data.classes))[data.outcome[self.train]])
        shares = classes.groupby(data.cohort[self.train]).mean().reindex(data.cohort[rows])
        probability = shares.fillna(classes.mean()).to_numpy()
        label = f"Knowing only the {self.task.spec.cohort_word}"
        recipe = Recipe.parse({"name": "majority", "label": label})
        predictions = rows, np.zeros_like(rows), probability, calls(probability, 0.5)
        details = [dict.fromkeys(["inner_split", "backends", "notes"])]
        seed = self.task.study.seed
        return self._scored(HeldOut(data, recipe, self.plan, *predictions, details, [{}], seed))

    @cached_property
    def features(self) -> dict[str, dict]:
        """The representations to try. A quick run takes the first two, with few clusters."""
        if not self.task.study.quick:
            return self.settings.features
        return {
            name: step | ({"clusters": QUICK_CLUSTERS} if _clusters(step) else {})
            for name, step in list(self.settings.features.items())[:QUICK_FEATURES]
        }

    def cluster_settings(self) -> dict[str, dict]:
        """Every argument, defaults included, of the feature sets that cluster reads."""
        return {
            name: build_representation(step).get_params()
            for name, step in self.features.items()
            if _clusters(step)
        }

    @cached_property
    def candidates(self) -> dict[tuple[str, str], Scored]:
        """By feature set and classifier."""
        recipes = {
            (name, model.title): self._on_features(model, name)
            for name in self.features
            for model in self.settings.classifiers
        }
        return dict(zip(recipes, self.score(recipes.values()), strict=True))

    @cached_property
    def chosen(self) -> Scored:
        results = list(self.candidates.values())
        merits = np.array([result.development for result in results])
        if len(results) > 1 and np.isnan(merits).any():
            raise UserError("Each classifier needs an inner loop: give it `tune` or `calibration`.")
        return results[int(merits.argmax())]

    @cached_property
    def logistic(self) -> Scored:
        return self.score([self._on_features(LOGISTIC, next(iter(self.features)))])[0]

    def remedies(self) -> dict[str, Scored]:
        """The chosen model with each change, and with all. KNN takes no weights."""
        recipe, length = self.chosen.recipe, self.settings.length
        changes: dict[str, tuple[dict, list[str]]] = {
            "Strands merged": ({"canonical": True}, []),
            f"Reads cut to {length} bases": ({"length": length}, []),
        }
        weights = [] if recipe.name == "knn" else ["cohorts"]
        if weights:
            changes[f"Each {self.task.spec.cohort_word} weighted equally"] = ({}, weights)
        changes["All of these"] = ({"canonical": True, "length": length}, weights)
        recipes = [
            recipe.replace(represent=(recipe.represent or {}) | step, weights=recipe.weights + more)
            for step, more in changes.values()
        ]
        return dict(zip(changes, self.score(recipes), strict=True))

    def _on_features(self, model: Recipe, name: str) -> Recipe:
        label = f"{model.title} on {name}"
        return model.replace(columns=["reads"], represent=self.features[name], label=label)

    def score(self, recipes: Iterable[Recipe]) -> list[Scored]:
        jobs = [Job(self.data, recipe, self.plan) for recipe in recipes]
        return [self._scored(result) for result in self.task.study.engine.run(jobs)]

    def _scored(self, result: HeldOut) -> Scored:
        tested = np.isin(result.rows, self.test)
        internal = replace(self.plan, internal=True)
        return Scored(replace(result.where(tested), plan=internal), result.where(~tested))


def _strata(data: Dataset) -> np.ndarray:
    """A code for each class within each cohort."""
    return data.cohort_codes * len(data.classes) + data.outcome


def _clusters(step: dict) -> bool:
    return step.get("name") == "cluster_profiles"

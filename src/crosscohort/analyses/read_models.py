"""Models of amplicon reads, scored on a test share of the development studies and on a holdout."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crosscohort.data.build import as_labels
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.study import Task
from crosscohort.validation.engine import Job
from crosscohort.validation.held_out import HeldOut
from crosscohort.validation.nested import calls
from crosscohort.validation.plan import Plan
from crosscohort.validation.splitters import Fold, grouped_kfold

TEST_PARTS = 5
QUICK_FEATURES, QUICK_CLUSTERS = 2, 100


@dataclass(frozen=True)
class Scored:
    """One fit's predictions: for runs of the studies that it trained on, and of the holdout."""

    test: HeldOut
    holdout: HeldOut

    @property
    def recipe(self) -> Recipe:
        return self.holdout.recipe

    @property
    def development(self) -> float:
        """The AUC on inner folds of the training runs, which alone may guide a choice."""
        score = self.holdout.details[0].get("inner_score")
        return np.nan if score is None else score


class Benchmark:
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
            # Stratified by cohort as well as by class.
            data = replace(data, outcome=data.cohort_codes * len(data.classes) + data.outcome)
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
        """A row per cohort, development first: its part, its classes and its reads' length."""
        table = self.data.counts()[list(self.data.classes)]
        held = table.index.isin(self.data.cohort[self.holdout])
        table.insert(0, "Part", np.where(held, "Holdout", "Development"))
        if self.has_reads:
            lengths = self.data.features["reads"].map(lambda run: run.mean_length())
            table["Read length"] = lengths.groupby(self.data.cohort).median().round().astype(int)
        return table.sort_values("Part", kind="stable")

    def variance_shares(self) -> tuple[float, float]:
        """The share of the variance in log tetramer fractions due to cohort, and then to class."""
        values = np.log(self.data.select(["tetramers"]).features + 1e-6)
        values = values.sub(values.mean(axis=1), axis=0)
        groupings = (
            [np.zeros(len(values))],
            [self.data.cohort],
            [self.data.cohort, self.data.outcome],
        )
        total, in_cohorts, in_classes = (
            np.square(values - values.groupby(keys).transform("mean")).sum().sum()
            for keys in groupings
        )
        return 1 - in_cohorts / total, (in_cohorts - in_classes) / total

    @cached_property
    def prevalence(self) -> Scored:
        """Each run gets its cohort's class shares in training, or the overall ones if it is new."""
        data, rows = self.data, self.plan.folds[0].test
        classes = pd.DataFrame(np.eye(len(data.classes))[data.outcome[self.train]])
        shares = classes.groupby(data.cohort[self.train]).mean().reindex(data.cohort[rows])
        probability = shares.fillna(classes.mean()).to_numpy()
        recipe = Recipe.parse({"name": "majority", "label": "Prevalence alone"})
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
            name: step | {"clusters": QUICK_CLUSTERS}
            if step["name"] == "cluster_profiles"
            else step
            for name, step in list(self.settings.features.items())[:QUICK_FEATURES]
        }

    @cached_property
    def candidates(self) -> dict[tuple[str, str], Scored]:
        """By feature set and classifier."""
        if len({model.title for model in self.settings.classifiers}) < len(
            self.settings.classifiers
        ):
            raise UserError("Give each of `tetramers.classifiers` a `label` of its own.")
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
        baseline = Recipe.parse({"name": "logistic", "transform": "clr", "pseudocount": 1e-6})
        return self.score([self._on_features(baseline, next(iter(self.features)))])[0]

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

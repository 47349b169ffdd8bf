"""Chapter 07's fits: the explained model, its small version, and one without some predictors."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from crosscohort.data.dataset import Dataset, expand
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.models.shapley import CannotExplain
from crosscohort.study import Task
from crosscohort.validation.attribution import Attributions, probe_columns, probe_shap
from crosscohort.validation.held_out import HeldOut
from crosscohort.validation.plan import Plan, make_plan
from crosscohort.validation.transfer import regroup

QUICK_ROWS = 800


@dataclass
class Explainer:
    task: Task

    def __post_init__(self) -> None:
        self.study, self.settings = self.task.study, self.task.study.spec.shap
        self.recipe = (self.settings.model or self.task.recipe).for_ranking()
        self.notes: list[str] = []
        if self.task.spec.continuous or any(one.represent for one in self.recipe.voters()):
            raise UserError("Chapter 07 needs a categorical outcome and no `represent`.")

    @cached_property
    def plan(self) -> Plan:
        """The task's folds, without repeats, so that a row is explained once."""
        split = self.task.spec.split.replace(repeats=1)
        return make_plan(self.task.data, split, self.study.seed, self.task.table.frame)

    def attributions(self) -> Attributions:
        try:
            return self._explain(self.task.data, self.recipe)
        except CannotExplain as error:
            if self.settings.model:
                raise
            self.notes.append(f"{error} This page explains the logistic baseline instead.")
            self.recipe = Recipe(name="logistic", columns=self.recipe.columns).for_ranking()
            return self._explain(self.task.data, self.recipe)

    def without(self) -> Attributions:
        """Refitted without the predictors under `shap.without`."""
        data = self.task.data
        dropped = expand(self.settings.without, data.features.columns, data.blocks)
        data = data.select(self.recipe.columns) if self.recipe.columns else data
        fewer = data.with_features(data.features.drop(columns=dropped, errors="ignore"))
        return self._explain(fewer, self.recipe.replace(columns=[]))

    def full_and_small(self, found: Attributions) -> tuple[HeldOut, HeldOut]:
        """With every predictor, and with the top k of each training fold's own ranking."""
        recipe, full = self.recipe, found.result
        run = partial(self.study.engine.cross_validate, self.task.data, plan=self.plan)
        half = int(np.clip((found.importance > 0).sum() // 2, 1, 20))
        count = self.settings.top_k or recipe.top_k or half
        if recipe.top_k:
            full = run(recipe.replace(top_k=None))
        if recipe.top_k == count:
            return full, found.result
        if any(one.pca or one.input == "raw" for one in recipe.voters()):
            self.notes.append(f"{recipe.title} cannot select, so the small model is a forest.")
            recipe = Recipe(columns=recipe.columns).for_ranking()
        return full, run(recipe.replace(top_k=count), probe=probe_columns)

    def groups(self) -> tuple[np.ndarray, str]:
        """What agreement is judged across, and a word for it."""
        data = self.task.data
        if column := self.settings.cohort:
            return regroup(data, self.task.table.frame, column).cohort, column.lower()
        if self.plan.headline == "within_cohort" and len(data.cohorts) > 1:
            return data.cohort, self.task.spec.cohort_word
        names = np.full(len(data), "", dtype=object)
        for fold in self.plan.folds:
            names[fold.test] = fold.name
        return names, "fold"

    def _explain(self, data: Dataset, recipe: Recipe) -> Attributions:
        rows = min(self.settings.rows, QUICK_ROWS) if self.study.quick else self.settings.rows
        probe = partial(probe_shap, rows=rows, folds=len(self.plan.folds))
        return Attributions.of(self.study.engine.cross_validate(data, recipe, self.plan, probe))

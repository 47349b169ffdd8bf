"""Chapter 07's fits: the explained model, its small version, and one without some predictors."""

from functools import partial

import numpy as np

from crosscohort.chapters.ablation.variants import vary
from crosscohort.chapters.shap.attribution import Attributions, probe_columns, probe_shap
from crosscohort.chapters.transfer.transfer import regroup
from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.models.shapley import CannotExplain
from crosscohort.study import Task

QUICK_ROWS = 800


class Explainer:
    def __init__(self, task: Task) -> None:
        self.task, self.study, self.settings = task, task.study, task.study.spec.shap
        self.recipe = (self.settings.model or task.recipe).for_ranking()
        if task.spec.continuous or any(one.represent for one in self.recipe.voters()):
            raise UserError("Chapter 07 needs a categorical outcome and no `represent`.")
        self.plan = task.single_plan
        self.notes: list[str] = []

    def attributions(self) -> Attributions:
        try:
            return self._explain(self.recipe)
        except CannotExplain as error:
            if self.settings.model:
                raise
            self.notes.append(f"{error} This page explains the logistic baseline instead.")
            self.recipe = Recipe(name="logistic", columns=self.recipe.columns).for_ranking()
            return self._explain(self.recipe)

    def without(self) -> Attributions:
        """Refitted without the predictors under `shap.without`."""
        return self._explain(vary(self.recipe, {"without": self.settings.without}, self.task.data))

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
            self.notes.append(f"{recipe.title} cannot select, so a forest makes the short list.")
            recipe = Recipe(columns=recipe.columns).for_ranking()
        return full, run(recipe.replace(top_k=count), probe=probe_columns)

    def groups(self) -> tuple[np.ndarray, str]:
        """What agreement is judged across, and a word for it."""
        data = self.task.data
        if column := self.settings.cohort:
            return regroup(data, self.task.frame, column).cohort, column.lower()
        if self.plan.headline == "within_cohort" and len(data.cohorts) > 1:
            return data.cohort, self.task.spec.cohort_word
        names = np.full(len(data), "", dtype=object)
        for fold in self.plan.folds:
            names[fold.test] = fold.name
        return names, "fold"

    def _explain(self, recipe: Recipe) -> Attributions:
        rows = min(self.settings.rows, QUICK_ROWS) if self.study.quick else self.settings.rows
        probe = partial(probe_shap, rows=rows, folds=len(self.plan.folds))
        result = self.study.engine.cross_validate(self.task.data, recipe, self.plan, probe)
        return Attributions.of(result)

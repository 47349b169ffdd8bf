"""The ablation's sentences, captions and facts, and the same steps for a study's other tasks."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort import chapter
from crosscohort.chapters.ablation.variants import (
    mean_score,
    scorable_folds,
    usual_variants,
    variant_of,
    what_changed,
    what_it_saw,
)
from crosscohort.engine.folds import one_class_each
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.model import CohortModel, without_calibration
from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.validation import compare, cross_validate
from crosscohort.report import words
from crosscohort.report.plots import interval_plot
from crosscohort.stats.auc import Estimate
from crosscohort.study import Task


class Page(chapter.Page):
    """The ablation's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).other_tasks()
    """

    def __init__(self, opened: chapter.Chapter) -> None:
        super().__init__(opened)
        self.settings, self._luck = self.study.spec.ablation, ""
        named = self.study.named_tasks(self.settings.tasks)
        self._tasks = list(filter(_has_a_score, named))
        unscored = [
            f"{t.title} has one class in each cohort: nothing to compare."
            for t in named
            if t not in self._tasks
        ]
        if not self._tasks:
            opened.stop(" ".join(unscored))
        opened.bullets(unscored)
        self.measure = outcome_of(self.task.data).measure_name

    @property
    def task(self) -> Task:
        return self._tasks[0]

    @cached_property
    def model(self) -> CohortModel:
        """The model under `ablation.model`, or else the task's own."""
        return self.task.estimator(self.settings.model or self.task.recipe)

    @property
    def draws(self) -> int:
        return min(self.settings.seeds, 4) if self.study.quick else self.settings.seeds

    @staticmethod
    def tally(comparison: pd.DataFrame) -> str:
        """How many variants clearly help, and how many hurt."""
        helps = (comparison["difference_low"] > 0).sum()
        hurts = (comparison["difference_high"] < 0).sum()
        tried = f"Of {words.count(len(comparison) - 1, 'change')} to the model"
        if not helps and not hurts:
            return f"{tried}, none clearly moves the score"
        raises, lowers = "raise" if helps > 1 else "raises", "lower" if hurts > 1 else "lowers"
        raising = f"{helps or 'none'} clearly {raises} the score"
        return f"{tried}, {raising} and {hurts or 'none'} {lowers} it"

    def variants(
        self, results: Mapping[str, HeldOut], ax: Axes | None, task: Task | None = None
    ) -> None:
        task, (reference, *others) = task or self.task, results.values()
        if not others or ax is None:
            self.chapter.say(f"{task.title}: there is no variant to compare with the model.")
            return
        comparison = compare(results)
        caption = f"The reference is “{reference.title}”. Bars are 95% intervals."
        if reference.within_cohorts:
            caption += (
                f" Each difference is measured within a {reference.data.cohort_word} and then "
                "averaged, so it can differ from the gap between two scores in the table below."
            )
        self.chapter.figure(f"variants-{task.name}", ax, comparison, caption)
        gains = _gains(comparison)
        for title, gain in gains.items():
            name, margin = words.slug(title), mean_score(reference) - mean_score(results[title])
            self.chapter.fact(f"{task.name}_{name}_change", gain)
            self.chapter.fact(f"{task.name}_mean_gain_over_{name}", margin)
        table = variant_table(results)
        caption = f"{task.title}: each variant, and what differs in its fitted models"
        self.chapter.table(f"variants-{task.name}", table, caption, digits=3)
        idle = [f"“{title}”" for title in gains if _is_idle(results[title], reference)]
        if idle:
            self.chapter.say(f"No prediction changed with {words.joined(idle)}.")
        if any(result.recipe.transductive for result in others):
            self.chapter.say(
                "A transductive variant reads the held-out cohort's unlabelled predictors, so it "
                "cannot score one new sample alone."
            )
        if (margin := np.median([(gain.high - gain.low) / 2 for gain in gains.values()])) > 0:
            self.chapter.say(
                f"A typical interval reaches {margin:.3f} to either side, so a smaller change "
                "would usually go unseen."
            )
            self.chapter.fact(f"{task.name}_typical_margin", margin)

    def other_tasks(self) -> None:
        """The same steps for the other questions under `ablation.tasks`."""
        if self.study.quick and self._tasks[1:]:
            self.chapter.say(f"This short run covers only {self.task.title}.")
            return
        for task in self._tasks[1:]:
            model, data = self.settings.model or task.recipe, task.data
            folds = scorable_folds(task.cv, data)
            changes = self.settings.variants or usual_variants(model, data)
            ranker = without_calibration(model, data.kind)
            results = {"Reference": cross_validate(ranker, data, folds, probe=what_it_saw)}
            for title, change in changes.items():
                ranker = without_calibration(variant_of(model, change, data))
                with self.unless_it_fails(title):
                    results[title] = cross_validate(ranker, data, folds, probe=what_it_saw)
            comparison, ax = compare(results), None
            if len(results) > 1:
                ax = interval_plot(_gains(comparison), reference=0, numbers="+.3f")
                ax.set(title=f"{task.title}. {self.tally(comparison)}", xlabel="Paired change")
            self.variants(results, ax, task)

    def folds(self, draws: Sequence[HeldOut], scores: pd.DataFrame, ax: Axes | None) -> None:
        if len(draws) < 2 or ax is None:
            cause = (
                "they can be dealt in one way only"
                if self.draws > 1
                else "the study turns that off"
            )
            self.chapter.say(f"The folds are not varied here, because {cause}.")
            return
        folds = words.protocol(draws[0], draws[0].data.cohort_word)
        caption = f"A point for each of {len(draws)} ways to make {folds}."
        self.chapter.figure("fold-seeds", ax, scores, caption)
        low, high = scores.iloc[:, 0].agg(["min", "max"])
        self._luck = (
            f"Dealing the data into {folds} in different ways moves the unchanged model from "
            f"{low:.2f} to {high:.2f}."
        )
        self.chapter.fact(f"fold_seed_lowest_{draws[0].measure}", low)
        self.chapter.fact(f"fold_seed_highest_{draws[0].measure}", high)
        self.chapter.fact(f"fold_seed_{draws[0].measure}_range", high - low)
        if "Sensitivity" in scores:
            self.chapter.fact("fold_seed_recall_range", np.ptp(scores["Sensitivity"]))

    def conclude(self, results: Mapping[str, HeldOut]) -> None:
        if len(results) == 1:
            self.chapter.answer(f"{self.task.title}: no change to the model was tried.", self._luck)
            return
        comparison = compare(results)
        start = next(iter(results.values())).title
        found = f"{self.task.title}, starting from “{start}”. {self.tally(comparison)}."
        self.chapter.answer(found, leading(_gains(comparison)), self._luck)
        self.chapter.bullets(
            [
                "No interval is adjusted for the number of comparisons. Adopting the best variant "
                "would be tuning on the test folds, and would flatter its score.",
                "Only ranking is compared. A variant that ranks as well may be calibrated worse.",
            ]
        )


def leading(gains: Mapping[str, Estimate]) -> str:
    """The largest clear gain, or else loss. If neither is clear, the largest is only noise."""
    if helping := [title for title in gains if gains[title].low > 0]:
        best = max(helping, key=gains.__getitem__)
        return f"The largest gain, {gains[best]:+.3f}, comes with “{best}”."
    if hurting := [title for title in gains if gains[title].high < 0]:
        worst = min(hurting, key=gains.__getitem__)
        return f"The largest loss, {gains[worst]:+.3f}, comes with “{worst}”."
    return ""


def variant_table(results: Mapping[str, HeldOut]) -> pd.DataFrame:
    reference = next(iter(results.values()))
    table = pd.DataFrame(
        {
            "Variant": title,
            "What changed": "–" if result is reference else what_changed(result, reference),
            "Inputs": round(np.mean([fold["features"] for fold in result.details])),
            "Headline": result.headline,
        }
        for title, result in results.items()
    )
    return table if table["Inputs"].nunique() > 1 else table.drop(columns="Inputs")


def _gains(comparison: pd.DataFrame) -> dict[str, Estimate]:
    differences = comparison.filter(like="difference").iloc[1:]
    return {title: Estimate(*gain) for title, *gain in differences.itertuples()}


def _is_idle(result: HeldOut, reference: HeldOut) -> bool:
    return np.array_equal(result.probability, reference.probability)


def _has_a_score(task: Task) -> bool:
    return not (task.plan.headline == "within_cohort" and one_class_each(task.data))

"""Chapter 03's sentences, captions and facts, and the same steps for a study's other tasks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.grouped_cv.existing import show_existing_scores
from crosscohort.engine.breakdowns import Overstatement
from crosscohort.engine.cv import RandomRowKFold
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.model import without_calibration
from crosscohort.engine.validation import compare, cross_validate, cross_validate_each
from crosscohort.report import measures, words
from crosscohort.report.performance import curve_numbers, diagnostic_plots, forest_plot, forest_rows
from crosscohort.report.plots import estimates_frame
from crosscohort.stats.auc import Estimate
from crosscohort.study import Task


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).folds(held_out)
    """

    @cached_property
    def _others(self) -> dict[Task, HeldOut]:
        return {task: task.held_out() for task in self.study.tasks if task is not self.task}

    def folds(self, held_out: HeldOut) -> None:
        self.chapter.result(self.task.name, held_out)
        cohort = held_out.data.cohort_word
        inner = [cohort if unit == "cohort" else unit for unit in held_out.noted("inner_split")]
        self.chapter.say(
            f"{held_out.title} is tested by {words.protocol(held_out, cohort)}.",
            f"Inner folds keep each {' or, where too few remain, each '.join(inner)} whole."
            if inner
            else "",
        )
        folds, caption = held_out.folds, f"{held_out.data.title}: the rows in each fold"
        if folds["Cautions"].any():
            self.chapter.table("folds", folds, caption)
        else:
            self.chapter.table("folds", folds.drop(columns="Cautions"), caption, folded=True)
        self.chapter.bullets(held_out.noted("notes"))

    def discrimination(self, held_out: HeldOut, ax: Axes) -> None:
        self._forest(self.task, held_out, ax)
        self.chapter.say(words.heterogeneity(held_out, held_out.data.cohort_word))
        self.chapter.fact(f"all_rows_{held_out.measure}", held_out.out_of_fold)
        self.chapter.say(words.pooled_caution(held_out, held_out.data.cohort_word))

    def _forest(self, task: Task, held_out: HeldOut, ax: Axes) -> None:
        rows, summary = forest_rows(held_out)
        caption = words.headline_method(held_out, held_out.data.cohort_word)
        self.chapter.figure(f"forest-{task.name}", ax, estimates_frame(rows | summary), caption)

    @staticmethod
    def standing(comparison: pd.DataFrame) -> str:
        """A title that says where the first model stands among the others."""
        others = comparison.iloc[1:]
        if others["difference"].isna().all():
            return "With no headline, the models cannot be compared"
        if len(better := others.index[others["difference_low"] > 0]):
            return f"{words.joined(better)} did better than the declared model"
        if not len(close := others.index[~(others["difference_high"] < 0)]):
            return "The declared model beats every other"
        rivals = " or ".join(close) if len(close) <= 2 else f"{len(close)} of the others"
        rivals = "any other" if len(close) == len(others) else rivals
        return f"The declared model does not clearly beat {rivals}"

    def comparison(self, comparison: pd.DataFrame, figure: Figure, held_out: HeldOut) -> None:
        caption = "Bars are 95% intervals."
        if held_out.within_cohorts:
            caption += (
                f" Each difference is measured within a {held_out.data.cohort_word} and then"
                " averaged, so it can differ from the gap between the two points on the left."
            )
        self.chapter.figure(f"models-{self.task.name}", figure, comparison, caption)
        for name, area, low, high in comparison.iloc[:, :3].itertuples():
            self.chapter.fact(f"{words.slug(name)}_{held_out.measure}", Estimate(area, low, high))
        show_existing_scores(self.chapter, self.task, held_out)

    def calls(self, held_out: HeldOut, axes: Sequence[Axes], rivals: Sequence[HeldOut]) -> None:
        self._diagnostics("diagnostics", held_out, axes)
        for name, estimate in held_out.metrics.items():
            self.chapter.fact(words.slug(name), estimate)
        linear = [one for one in rivals if one.recipe.name in ("logistic", "linear", "cox")][:1]
        table = measures.metrics_table({"Declared model": held_out} | {o.title: o for o in linear})
        caption = "The declared model beside the linear one, with 95% intervals"
        self.chapter.table("measures", table, caption, folded=True)

    def _diagnostics(self, name: str, held_out: HeldOut, axes: Sequence[Axes]) -> None:
        cohort, title = held_out.data.cohort_word, held_out.data.title
        caption = "The dotted diagonals mark chance (ROC) and perfect calibration."
        if not held_out.data.classes:
            caption = "Well calibrated predictions lie on the dotted diagonal."
        if (repeats := len(held_out.rows) // len(np.unique(held_out.rows))) > 1:
            caption += f" Each row is predicted {repeats} times."
        for ax in axes[:1]:
            self.chapter.figure(name, ax, curve_numbers(held_out), caption)
        self.chapter.say(words.calls(held_out, cohort))
        self.chapter.say(words.calibration(held_out, cohort))
        if held_out.within_cohorts:
            table, caption = measures.cohort_table(held_out), f"{title}, in each held-out {cohort}"
            self.chapter.table(name.replace("diagnostics", "cohorts"), table, caption)

    def random_split(self, gap: Overstatement, ax: Axes, mixed: HeldOut, held_out: HeldOut) -> None:
        numbers = estimates_frame(dict(zip(gap._fields, gap, strict=True)), "Protocol")
        caption = "The lower two rows differ only in the split, and the upper two in the scoring."
        self.chapter.figure("random-split", ax, numbers, caption)
        if _can_mix(held_out):
            self._overstatement(self.task, mixed, held_out)
        else:
            self.chapter.say("With one cohort and a row per person, it is no mistake here.")

    def _overstatement(self, task: Task, mixed: HeldOut, held_out: HeldOut) -> None:
        gap, name = Overstatement.of(mixed, held_out), f"{task.name}_random_split"
        self.chapter.fact(f"{name}_{held_out.measure}", gap.reported)
        self.chapter.fact(f"{name}_headline", gap.like_for_like)
        self.chapter.fact(f"{name}_gain_by_split", gap.by_split)
        self.chapter.fact(f"{name}_gain_by_measure", gap.by_measure)
        self.chapter.say(words.optimism(mixed, held_out, held_out.data.cohort_word))

    def other_tasks(self) -> None:
        """The same steps for the study's other questions, each with its own declared model."""
        if not (self._others or self.study.replications):
            self.chapter.say("This study asks one question.")
        for task, held_out in self._others.items():
            self.chapter.result(task.name, held_out)
            self.chapter.say(f"{task.title}: {words.verdict(held_out, task.data.cohort_word)}")
            self.chapter.bullets(held_out.noted("notes"))
            self._forest(task, held_out, forest_plot(held_out))
            results = [held_out, *cross_validate_each(task.rivals, task.data, task.cv)]
            caption = f"{task.title}. {self.standing(compare(results))}"
            self.chapter.table(f"models-{task.name}", measures.model_table(results), caption)
            show_existing_scores(self.chapter, task, held_out)
            if _can_mix(held_out):
                cv = RandomRowKFold(5, random_state=self.study.seed)
                mixed = cross_validate(without_calibration(task.model), task.data, cv)
                self._overstatement(task, mixed, held_out)
            if task.data.kind != self.task.data.kind:
                self._diagnostics(f"diagnostics-{task.name}", held_out, diagnostic_plots(held_out))
        if self._others:
            table = measures.metrics_table({t.title: one for t, one in self._others.items()})
            caption = "Measured and pooled as the headline is, with 95% intervals"
            self.chapter.table("measures-of-other-tasks", table, caption, folded=True)
        self._replications()

    def _replications(self) -> None:
        repeated = {task: task.held_out() for task in self.study.replications}
        for task, each in repeated.items():
            self.chapter.fact(f"{task.name}_n", len(task.data))
            self.chapter.fact(f"{task.name}_events", (task.data.outcome == 1).sum())
            self.chapter.fact(f"{task.name}_auc", each.headline)
            for name, estimate in each.metrics.items():
                self.chapter.fact(f"{task.name}_{words.slug(name)}", estimate)
        if repeated:
            self.chapter.warn(
                "Replication of the published protocol, flaws included",
                *(f"{t.title}: an AUC of {each.headline:.3f}." for t, each in repeated.items()),
                "It is run for comparison with the original, and is not the headline.",
            )
            table = measures.metrics_table({task.title: each for task, each in repeated.items()})
            caption = "The replication's measures"
            self.chapter.table("replication", table, caption, digits=3, folded=True)

    def conclude(self, held_out: HeldOut, mixed: HeldOut) -> None:
        cohort = held_out.data.cohort_word
        random = Overstatement.of(mixed, held_out).like_for_like.value
        flattered = f"By the same measure, a random split of rows gives {random:.2f}."
        self.chapter.answer(
            f"{held_out.data.title}: {words.verdict(held_out, cohort)}",
            flattered if _can_mix(held_out) and np.isfinite(random) else "",
            words.poor_calls(held_out),
        )
        self.chapter.say(words.reach(held_out, cohort))


def _can_mix(held_out: HeldOut) -> bool:
    """Whether a random split of rows would put a cohort or a person on both sides."""
    return len(held_out.data.cohorts) > 1 or held_out.data.subjects_repeat

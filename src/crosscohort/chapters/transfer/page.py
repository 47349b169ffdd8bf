"""The transfer chapter's sentences, captions and facts, and the same steps for other tasks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.transfer.splitters import LeaveEachOut, LocalKFold
from crosscohort.chapters.transfer.transfer import (
    drift,
    recalibration,
    regroup,
    testable_cohorts,
    trainable_cohorts,
)
from crosscohort.engine.cv import Splitter
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.model import without_calibration
from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.validation import cross_validate
from crosscohort.report import words
from crosscohort.stats.measures import RATIO
from crosscohort.study import Task
from crosscohort.tables.dataset import Dataset

# The notebook's own function, from a model and data to a score for each pair of cohorts.
Pairwise = Callable[[Any, Dataset], pd.DataFrame]
OTHERS, BOTH = "The other cohorts", "Both"


class Page(chapter.Page):
    """The transfer chapter's bookkeeping: a method for each section, which takes its results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).conclude(pairs)
    """

    def __init__(self, opened: chapter.Chapter) -> None:
        super().__init__(opened)
        self.settings = self.study.spec.transfer
        self.draws = 30 if self.study.quick else 200
        self._findings: dict[tuple[Task, str], str] = {}
        named = self.study.named_tasks(self.settings.tasks)
        self._tasks = [task for task in named if len(trainable_cohorts(self._data(task))) > 1]
        self._cohort = self._data(named[0]).cohort_word
        need = f"two {words.plural(self._cohort)} that are each large enough to train on"
        if not self._tasks:
            opened.stop(f"Transfer needs {need}.")
        self.outcome = outcome_of(self.task.data)
        opened.bullets(
            f"{t.title} is left out: it needs {need}." for t in named if t not in self._tasks
        )

    @property
    def task(self) -> Task:
        return self._tasks[0]

    def _data(self, task: Task) -> Dataset:
        return regroup(task.data, task.frame, self.settings.cohort)

    def splitter(self, data: Dataset, task: Task | None = None) -> Splitter:
        """The study's own if it holds each of these cohorts out, so that all chapters agree."""
        task = task or self.task
        if not self.settings.cohort and task.plan.headline == "within_cohort":
            tested = np.concatenate([fold.test for fold in task.plan.folds])
            if not task.plan.internal and len(np.unique(tested)) == len(task.data):
                return task.cv
        return LeaveEachOut(testable_cohorts(data))

    def matrix(self, pairs: pd.DataFrame, ax: Axes, data: Dataset) -> None:
        caption = f"The diagonal is cross-validated within one {self._cohort}."
        if (shown := len(pairs.index.unique(0))) < len(data.cohorts):
            caption += f" Of {words.count(len(data.cohorts), self._cohort)}, these {shown} are the"
            caption += " largest that have enough people to train on alone."
        self.chapter.figure(f"matrix-{self.task.name}", ax, pairs, caption)
        self._home_and_away(self.task, pairs)

    def _home_and_away(self, task: Task, pairs: pd.DataFrame) -> None:
        (home, away), kind = home_and_away(pairs), outcome_of(task.data)
        self.chapter.fact(f"{task.name}_own_cohort_{kind.measure}", home)
        self.chapter.fact(f"{task.name}_other_cohort_{kind.measure}", away)
        self._found(
            task,
            "matrix",
            f"{task.title}: a model trained on one {self._cohort} has a mean {kind.measure_name} "
            f"of {home:.2f} there, and of {away:.2f} in the others.",
        )

    def _found(self, task: Task, section: str, sentence: str) -> None:
        self._findings[task, section] = sentence
        self.chapter.say(sentence)

    def other_models(self, pairwise: Pairwise, data: Dataset) -> None:
        """The matrix again for `transfer.models`, or else for the linear baseline."""
        linear = [one for one in self.task.recipes[1:] if one.name == self.outcome.linear_model][:1]
        models = linear if self.settings.models is None else self.settings.models
        for at, recipe in enumerate(models, 1):
            with self.unless_it_fails(recipe.title):
                pairs = pairwise(recipe, data)
                home, away = home_and_away(pairs)
                caption = f"{recipe.title}: {home:.2f} where it was trained, {away:.2f} elsewhere"
                self._matrix_table(f"matrix-of-model-{at}", pairs, caption, folded=True)

    def _matrix_table(self, name: str, pairs: pd.DataFrame, caption: str, *, folded: bool) -> None:
        table = pairs["score"].unstack().rename_axis(columns=None)
        self.chapter.table(name, table, caption, folded=folded)

    def curve(self, curve: pd.DataFrame, ax: Axes) -> None:
        cohorts, mean = words.plural(self._cohort), curve.mean(axis=1)
        caption = (
            f"The mean is {mean.iloc[0]:.2f} from one {self._cohort} and {mean.iloc[-1]:.2f} from "
            f"{mean.index[-1]}. More {cohorts} also bring more rows, and this does not tell the "
            "two apart."
        )
        if len(curve) == 1:
            caption = f"With two {cohorts} there is one point each, and no curve."
        numbers = curve.assign(Mean=mean).rename_axis("In training")
        self.chapter.figure(f"curve-{self.task.name}", ax, numbers, caption)

    def drift(self, unseen: HeldOut, rates: pd.DataFrame, figure: Figure | None) -> None:
        if figure is not None:
            caption = f"Bars are 95% intervals. A gap is a measure that the {self._cohort} lacks."
            self.chapter.figure(f"threshold-{self.task.name}", figure, rates, caption)
        self._drift(self.task, unseen, rates)

    def _drift(self, task: Task, unseen: HeldOut, rates: pd.DataFrame) -> None:
        name = next(iter(rates), None)
        if not (name and (span := unseen.range_over_cohorts(name))):
            self.chapter.say("The level of these predictions cannot be compared between cohorts.")
            return
        self.chapter.fact(f"{task.name}_lowest_{words.slug(name)}", span[0])
        self.chapter.fact(f"{task.name}_highest_{words.slug(name)}", span[1])
        measure = "ratio of observed to expected events" if name == RATIO else name.lower()
        both = " with both classes" if unseen.unscored and unseen.data.binary else ""
        self._found(
            task,
            "drift",
            f"Trained on the others, its {measure} in an unseen {self._cohort}{both} runs from "
            f"{span[0]:z.2f} to {span[1]:z.2f}.",
        )

    def local_labels(self, errors: pd.DataFrame, ax: Axes | None, task: Task | None = None) -> None:
        task = task or self.task
        if errors.empty:
            cause = f"no {self._cohort} has enough people both to label and to test"
            if task.data.kind == "time":
                cause = "a few people, some still being followed, say little about a cohort's risk"
            elif len(task.data.classes) > 2:
                cause = "three or more classes have no single level to shift"
            self.chapter.say(f"Local labels are not tried: {cause}.")
            return
        labels = errors.index.unique("Labels").min()
        fewest = errors.xs(labels, level="Labels")
        caption = f"Means of {self.draws} draws of the people to label"
        if ax is not None:
            self.chapter.figure(f"recalibration-{task.name}", ax, fewest, f"{caption}.")
        self.chapter.table(f"recalibration-{task.name}", errors, caption, digits=3, folded=True)
        before, after, alone = fewest.mean()
        key, error = ("brier", "Brier score") if task.data.binary else ("mse", "mean squared error")
        average = "prevalence" if task.data.binary else "mean"
        self.chapter.fact(f"{task.name}_unseen_{key}", before)
        self.chapter.fact(f"{task.name}_recalibrated_{key}", after)
        self.chapter.fact(f"{task.name}_local_{average}_{key}", alone)
        self._found(
            task,
            "labels",
            f"Recalibrating on {labels} local people takes its {error} (lower is better) from "
            f"{before:#.3g} to {after:#.3g}; their {average} alone scores {alone:#.3g}.",
        )

    def retraining(self, retrained: dict[str, pd.DataFrame], ax: Axes) -> None:
        numbers = pd.concat(retrained, names=["Trained on", "Tested on"])
        self.chapter.figure(f"retrained-{self.task.name}", ax, numbers, "Bars are 95% intervals.")
        self._retrained(self.task, *(retrained[key]["score"].mean() for key in (OTHERS, BOTH)))

    def _retrained(self, task: Task, others: float, both: float) -> None:
        kind = outcome_of(task.data)
        self.chapter.fact(f"{task.name}_all_other_cohorts_{kind.measure}", others)
        self.chapter.fact(f"{task.name}_retrained_{kind.measure}", both)
        self.chapter.say(
            f"Trained on the other {words.plural(self._cohort)}, the model has a mean",
            f"{kind.measure_name} of {others:.2f}. With most of the local people added, it has",
            f"{both:.2f}.",
        )

    def other_tasks(self, pairwise: Pairwise) -> None:
        """The same steps, in brief, for the other questions under `transfer.tasks`."""
        if self.study.quick and self._tasks[1:]:
            self.chapter.say(f"This short run covers only {self.task.title}.")
            return
        for task in self._tasks[1:]:
            data, model = self._data(task), task.model
            sources, pairs = trainable_cohorts(data), pairwise(model, data)
            self._home_and_away(task, pairs)
            caption = f"{task.title}: trained on each row, and tested on each column"
            self._matrix_table(f"matrix-{task.name}", pairs, caption, folded=False)
            unseen = cross_validate(model, data, self.splitter(data, task))
            self._drift(task, unseen, drift(unseen))
            errors = recalibration(unseen, self.settings.local_labels, self.draws)
            self.local_labels(errors, None, task)
            local = LocalKFold(sources, random_state=self.study.seed)
            both = cross_validate(without_calibration(model), data, local)
            others = unseen.where(np.isin(unseen.cohort, sources))
            self._retrained(task, others.cohort_mean, both.cohort_mean)

    def conclude(self, pairs: pd.DataFrame) -> None:
        self.chapter.answer(*(text for (t, _), text in self._findings.items() if t is self.task))
        width = (pairs["high"] - pairs["low"]).median()
        self.chapter.fact("typical_matrix_interval_width", width)
        cohorts = words.count(len(pairs.index.unique(0)), self._cohort)
        self.chapter.bullets(
            [
                f"A typical cell of the first matrix has an interval {width:.2f} wide, so smaller "
                "gaps between cells mean little.",
                f"The means are plain ones over {cohorts} and have no interval. Nothing here says "
                f"why a model does worse in one {self._cohort} than in another.",
            ]
        )


def home_and_away(pairs: pd.DataFrame) -> tuple[float, float]:
    """The mean score of models tested on their own cohort, and on another."""
    own = pairs.index.get_level_values(0) == pairs.index.get_level_values(1)
    return pairs["score"][own].mean(), pairs["score"][~own].mean()

"""The sentences, captions and facts that the two chapters on reads share."""

from collections.abc import Sequence
from functools import cached_property

from matplotlib.axes import Axes

from crosscohort import chapter
from crosscohort.chapters.tetramer_models import figures
from crosscohort.chapters.tetramer_models.design import Design, Fit
from crosscohort.report import words


class ReadsPage(chapter.Page):
    """What the chapters on tetramers and on networks both say."""

    @cached_property
    def other_designs(self) -> list[Design]:
        return [Design(task) for task in self.study.tasks if task is not self.task]

    def failures(self, design: Design) -> None:
        while design.failures:
            title, cause = design.failures.popitem()
            self.chapter.warn(f"“{title}” failed, and is left out", cause)

    def gap(self, design: Design, fits: Sequence[Fit], axes: Sequence[Axes]) -> None:
        result, cohort = fits[0].unseen, design.data.cohort_word
        caption = words.headline_method(result, cohort)
        if result.within_cohorts:
            caption = (
                f"Those in (a) resample people, so they hold for these {words.plural(cohort)} "
                f"only. Panel (b) measures the AUC within each {cohort} and then pools it, as the "
                "page's other holdout AUCs do."
            )
        name, numbers = f"gap-{design.task.name}", figures.gap_numbers(fits)
        self.chapter.figure(name, axes[0], numbers, f"Lines are 95% intervals. {caption}")

    def score_facts(self, name: str, fit: Fit) -> None:
        for part, result in fit.parts.items():
            self.chapter.fact(f"{name}_{part.lower()}_auc", result.out_of_fold.value)

    @staticmethod
    def reach(design: Design) -> str:
        cohort = design.data.cohort_word
        if not design.has_holdout:
            return f"With one {cohort}, this is internal validation: it cannot show transfer."
        unseen = len(set(design.data.cohort[design.parts == "holdout"]))
        return f"There is one split, and its holdout has {words.count(unseen, cohort)}."

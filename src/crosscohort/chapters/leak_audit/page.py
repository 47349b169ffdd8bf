"""The leak audit's sentences, captions and facts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.leak_audit.mistakes import (
    ALL_ROWS,
    BRIER,
    HIDDEN_SHARE,
    CannotBeMade,
    Pair,
)
from crosscohort.chapters.leak_audit.symptoms import ridge_like, shuffle_outcomes, telling_columns
from crosscohort.engine.cv import RandomRowKFold, SubjectKFold
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.model import CohortModel, without_calibration
from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.validation import cross_validate
from crosscohort.report import words
from crosscohort.report.performance import axis_label
from crosscohort.report.plots import estimates_frame, interval_plot
from crosscohort.stats.auc import Estimate
from crosscohort.study import Task
from crosscohort.tables.copies import identical_rows, spans
from crosscohort.tables.dataset import Dataset

PARTITIONS = 5
ADDED_GAPS = "Imputation per class (of added gaps)"
# Each mistake as the subject of a sentence.
DOING = {
    "Cohorts mixed": "mixing cohorts across folds",
    "Subjects mixed": "dealing a person's rows to different folds",
    "Selection on all rows": "selecting predictors on the whole table",
    "Early stopping on test": "stopping a booster on the test fold",
    "Imputation per class": "filling gaps with their own class's median",
    "Best model picked on test": "picking the best model on each test fold",
}


class Page(chapter.Page):
    """The leak audit's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).leaks_in_the_table(data)
    """

    def __init__(self, opened: chapter.Chapter) -> None:
        super().__init__(opened)
        self.settings = self.study.spec.audit
        self._findings = dict.fromkeys(["mistakes", "signal", "people"], "")

    @property
    def task(self) -> Task:
        return self.study.task(self.settings.task)

    @property
    def shuffles(self) -> int:
        count = self.settings.permutations
        return min(count, 19) if self.study.quick else count

    @contextmanager
    def attempt(self, mistake: str) -> Iterator[None]:
        """Around one mistake: if it cannot be made here, or fails, the page says why."""
        with self.unless_it_fails(mistake):
            try:
                yield
            except CannotBeMade as reason:
                self.chapter.say(f"“{mistake}” is not tried: {reason}.")

    def splits(self, mistakes: Mapping[str, Pair]) -> None:
        if "Cohorts mixed" not in mistakes:
            self.chapter.say("“Cohorts mixed” is not tried: the sound folds share a cohort too.")
        if "Subjects mixed" not in mistakes:
            self.chapter.say("“Subjects mixed” is not tried: nobody is known to have several rows.")

    @staticmethod
    def tally(gains: pd.DataFrame) -> str:
        """A title that counts the mistakes that clearly raise a score."""
        clear = (gains["low"] > 0).groupby(level="mistake").any()
        verb = "inflates" if clear.sum() == 1 else "inflate"
        return f"Of {words.count(len(clear), 'mistake')}, {clear.sum()} clearly {verb} a score"

    def mistakes(self, gains: pd.DataFrame, figure: Figure, sound: HeldOut) -> None:
        caption = f"Bars are 95% intervals. The model is “{sound.title}”."
        if ADDED_GAPS in gains.index:
            caption += f" With next to no gaps to fill, {HIDDEN_SHARE:.0%} of cells were hidden."
            self.chapter.fact("audit_hidden_share", HIDDEN_SHARE)
        self.chapter.figure("mistakes", figure, gains, caption)
        by_measure = {name: rows.droplevel(1) for name, rows in gains.groupby(level=1, sort=False)}
        measure, main = next(iter(by_measure.items()))
        table = main[["without", "with"]].set_axis(["Without it", "With it"], axis=1)
        caption = f"The {_named(measure, sound)}, without and with each mistake"
        if BRIER in by_measure:
            table["Change in Brier score"] = by_measure[BRIER]["gain"].round(3) + 0.0
            caption += ". A lower Brier score looks better"
        self.chapter.table("mistakes", table.rename_axis("Mistake"), caption, digits=3)
        for name, row in main.iterrows():
            slug = words.slug(str(name))
            self.chapter.fact(f"{slug}_gain", Estimate(*row.iloc[:3]))
            self.chapter.fact(
                f"{slug}_all_rows_{sound.measure}", by_measure[ALL_ROWS]["with"][name]
            )
        self._findings["mistakes"] = finding(gains, sound)
        if self.settings.repeated:
            self._repeated_people(self.study.task(self.settings.repeated))

    def _repeated_people(self, task: Task) -> None:
        data, model = task.data, without_calibration(task.model)
        # With few people, one partition is mostly luck.
        seeds = range(self.study.seed, self.study.seed + (2 if self.study.quick else PARTITIONS))
        areas = {}
        for name, kind in {"rows": RandomRowKFold, "whole people": SubjectKFold}.items():
            plans = [kind(5, random_state=seed).plan(data) for seed in seeds]
            folds = [(fold.train, fold.test) for plan in plans for fold in plan.folds]
            result = cross_validate(model, data, folds)
            areas[f"Folds of {name}"] = result.out_of_fold
        mixed, apart = areas.values()
        self.chapter.say(
            "Where people are sampled many times, a model can score by recognising the person.",
            f"“{task.title}” has {len(data):,} samples from {len(set(data.subject)):,} people.",
        )
        found = f"{words.a_measure(result)} of {mixed.value:.2f} becomes {apart.value:.2f}"
        found += " once people are kept apart"
        ax = interval_plot(areas, reference=result.kind.chance)
        ax.set(title=f"{task.title}: {found}", xlabel=axis_label(result))
        caption = f"{task.recipe.title}. Each score pools the predictions of several partitions."
        self.chapter.figure("people", ax, estimates_frame(areas, "Protocol"), caption)
        self.chapter.fact(f"{task.name}_random_{result.measure}", mixed)
        self.chapter.fact(f"{task.name}_by_subject_{result.measure}", apart)
        self._findings["people"] = f"In “{task.title}”, {found}."

    def cohorts(self, recognised: HeldOut | None, ax: Axes | None, sound: HeldOut) -> None:
        cohort = sound.data.cohort_word
        if recognised is None or ax is None:
            self.chapter.say(f"No two {words.plural(cohort)} have enough people to try this.")
            return
        names, counts = recognised.data.classes, recognised.confusion
        shares = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), names, names)
        right = np.diag(shares).mean()
        caption = (
            f"On average the predictors reveal a row's {cohort} {right:.0%} of the time, where "
            f"guessing would be right 1 time in {len(names)}. If {words.plural(cohort)} differ in "
            "the outcome, that helps to tell them apart too."
        )
        self.chapter.figure("cohorts", ax, shares.rename_axis(f"True {cohort}"), caption)
        self.chapter.fact("cohort_recognition_auc", recognised.out_of_fold)
        self.chapter.fact("cohort_recognition_share", right)

    def prevalence(self, model: CohortModel, sound: HeldOut) -> None:
        data, cohort, seed = sound.data, sound.data.cohort_word, self.study.seed
        if len(data.cohorts) == 1 or not data.classes:
            return
        mixed = SubjectKFold(5, random_state=seed).plan(data)
        no_signal = cross_validate(ridge_like(model, data), shuffle_outcomes(data, seed), mixed)
        alone = replace(no_signal, data=data).prevalence_auc
        self.chapter.say(
            f"Knowing only how common each class is in each {cohort} gives an AUC of {alone:.2f}",
            f"over all rows. If the outcomes are shuffled inside each {cohort}, that is all there",
            f"is to learn, and yet ridge regression on folds that mix {words.plural(cohort)}",
            f"scores {no_signal.out_of_fold}.",
        )
        self.chapter.fact("prevalence_only_auc", alone)
        self.chapter.fact("shuffled_labels_mixed_auc", no_signal.out_of_fold)
        if sound.out_of_fold.high < 0.5 and not sound.plan.internal:
            self.chapter.say(
                "On sound folds the same differences work against the model: holding out a",
                f"{cohort} that is rich in one class leaves training poor in it. The AUC of all",
                f"rows is then {sound.out_of_fold}, below chance, so a leak can add most to it.",
            )
            self.chapter.fact("audit_sound_all_rows_auc", sound.out_of_fold)

    def permutation(self, observed: float, null: pd.Series, ax: Axes) -> None:
        if null.empty or np.isnan(observed):
            cause = "`audit.permutations` is 0" if null.empty else "no tested cohort can be scored"
            self._findings["signal"] = f"No permutation test was made: {cause}."
            self.chapter.say(self._findings["signal"])
            return
        p = p_value(observed, null)
        labels = ["real", *["shuffled"] * len(null)]
        numbers = pd.DataFrame({"Outcomes": labels, "Score": [observed, *null]})
        caption = (
            f"The real outcomes score {observed:.2f}, and shuffles {null.mean():.2f} on average: "
            f"p = {p:.2g}, where the least possible is 1/{len(null) + 1}."
        )
        self.chapter.figure("permutation", ax, numbers, caption)
        measure = outcome_of(self.task.data).measure
        self.chapter.fact(f"permutation_{measure}", observed)
        self.chapter.fact(f"permutation_null_{measure}", null.mean())
        self.chapter.fact("permutation_p", p)
        verdict = "still finds a signal" if p <= 0.05 else "finds no clear signal"
        if p > 0.05 and (null < observed).all():
            verdict = "has too few shuffles to show a signal"
        self._findings["signal"] = f"With sound folds, a permutation test {verdict} (p = {p:.2g})."

    def leaks_in_the_table(self, data: Dataset) -> None:
        copies, cohort = identical_rows(data), data.cohort_word
        across = int(spans(copies, data.cohort_codes).sum())
        people = pd.Series(data.cohort_codes).groupby(data.subject)
        repeated, moved = people.size().gt(1).sum(), people.nunique().gt(1).sum()
        self.chapter.say(
            f"Rows with an exact copy: {len(copies):,}, {across:,} of them in another {cohort}. "
            "Rows that match beyond chance count as one person."
            if len(copies)
            else "No row has an exact copy.",
            f"People with several rows: {repeated:,}, {moved or 'none'} of them in more than one "
            f"{cohort}. A sound split keeps each person's rows together."
            if repeated
            else "Nobody is known to have several rows.",
        )
        self.chapter.fact("rows_copied_across_cohorts", across)
        if data.classes:
            caption = "Balanced accuracy of the best single predictors; a giveaway is near 1"
            self.chapter.table("columns", telling_columns(data), caption)

    def conclude(self, sound: HeldOut) -> None:
        data = sound.data
        model = f", audited with “{sound.title}”" if self.settings.model else ""
        mistakes, *others = self._findings.values()
        self.chapter.answer(f"{data.title}{model}: {mistakes}", *others)
        self.chapter.bullets(
            [
                f"The intervals describe this table, not a new {data.cohort_word}. They hold every "
                "fit fixed, so they are too narrow for a threshold or a model picked on the test "
                "fold.",
                "Mistakes that are made together need not add up, and one that is harmless with "
                f"{len(data):,} rows can be ruinous with fewer.",
                "The audit cannot see a person who appears under two ids with different "
                "measurements.",
            ]
        )


def p_value(observed: float, null: pd.Series) -> float:
    """A shuffle without a score is no evidence, so it counts as one that was not beaten."""
    return float((1 + (~(null < observed)).sum()) / (1 + len(null)))


def finding(gains: pd.DataFrame, sound: HeldOut) -> str:
    """The mistake that most flatters the table as it is, and then the change of measure."""
    measure = gains.index[0][1]
    main = gains.xs(measure, level="measure")
    named = _named(measure, sound)
    clear = main[main["low"] > 0]
    if (real := clear.drop(index=ADDED_GAPS, errors="ignore")).empty:
        table = "" if clear.empty else " of the table as it is"
        sentence = f"no mistake clearly raises the {named}{table}"
        joint = gains.xs(ALL_ROWS, level="measure").drop(index=ADDED_GAPS, errors="ignore")
        for name, gain in joint["gain"][joint["low"] > 0].nlargest(1).items():
            sentence += f", but {_doing(name)} adds {gain:.2f} to the {_named(ALL_ROWS, sound)}"
        return f"{sentence}."
    worst = str(real["gain"].idxmax())
    before, after = real.loc[worst, ["without", "with"]]
    sentence = f"{_doing(worst)} raises the {named} from {before:.2f} to {after:.2f}."
    if (together := gains.xs(ALL_ROWS, level="measure").loc[worst, "with"]) >= after + 0.01:
        sentence += (
            " Scoring those same predictions all together is a separate change, of measure, and "
            f"lifts the figure to {together:.2f}."
        )
    return sentence


def _named(measure: object, sound: HeldOut) -> str:
    name, cohorts = sound.kind.measure_name, words.plural(sound.data.cohort_word)
    return f"{name} of all rows" if measure == ALL_ROWS else f"mean {name} within {cohorts}"


def _doing(mistake: object) -> str:
    return DOING.get(str(mistake), f"“{mistake}”")

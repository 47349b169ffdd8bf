"""Chapter 08's sentences, captions and facts, and the indirect check that a study may ask for."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from crosscohort import chapter
from crosscohort.api import model_folder
from crosscohort.chapters.external_scoring.external import external_settings
from crosscohort.chapters.external_scoring.requirements import check
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import against, words
from crosscohort.report.plots import new_axes
from crosscohort.report.style import GREY, cue, short
from crosscohort.saved import SavedModel, Scores
from crosscohort.study import Task
from crosscohort.tables.privacy import (
    FEWEST_PEOPLE,
    shareable_columns,
    shareable_quantiles,
    shareable_range,
)
from crosscohort.validation.report import exhibits, tables
from crosscohort.validation.result import Validation

NOTABLE_SHIFT = 0.2
PERCENTILES = np.arange(2, 100, 2)


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).model(saved, development)
    """

    def __init__(self, opened: chapter.Chapter) -> None:
        super().__init__(opened)
        self.settings = external_settings(self.study)
        check(self.study)

    @property
    def task(self) -> Task:
        return self.study.task(self.settings.task)

    def model(self, saved: SavedModel, development: HeldOut) -> None:
        manifest, data = saved.manifest, development.data
        derived = len(manifest.formulas)
        self.chapter.say(
            f"{manifest.model} learned “{data.title}” from {words.count(len(data), 'row')}.",
            f"Tested by {words.protocol(development, data.cohort_word)}, it had",
            f"{words.a_measure(development)} of {development.headline}.",
            f"It reads {words.count(len(manifest.features), 'column')}.",
            f"From those it derives {words.count(derived, 'predictor')}." if derived else "",
            f"The run saves it as {model_folder(self.task).relative_to(self.study.folder.parent)}.",
        )
        self.chapter.fact(f"external_expected_{development.measure}", development.headline)

    @staticmethod
    def as_numbers(inputs: pd.DataFrame) -> pd.DataFrame:
        """Each category as a column of 0 and 1 per level, without what few people have."""
        filled = inputs.notna().groupby(level=0).transform("sum") >= FEWEST_PEOPLE
        return pd.get_dummies(
            shareable_columns(inputs.where(filled)), prefix_sep=" = ", dtype=float
        )

    @staticmethod
    def moved(shift: pd.Series) -> str:
        count = (shift.abs() > NOTABLE_SHIFT).sum()
        return f"{count} of {len(shift)} inputs moved by more than a fifth of an SD since training"

    def shift(self, scores: Scores, means: pd.DataFrame, shift: pd.Series, ax: Axes) -> None:
        name, inputs = self.settings.title, scores.inputs
        numbers = means.T.assign(Shift=shift).rename_axis("Input")
        caption = f"{name} against the training data. Shaded: within a fifth of an SD."
        self.chapter.figure("shift", ax, numbers, caption)
        outside = (inputs.outside | inputs.unseen).any(axis=1).sum()
        self.chapter.fact("external_n", len(scores.table))
        self.chapter.fact("external_out_of_range", outside)
        far = scores.table["applicable"].eq(False).sum() if "applicable" in scores.table else 0
        self.chapter.say(
            f"Of {words.count(len(scores.table), 'row')} in {name}, {outside:,} hold a value",
            "outside the training range or an unseen category, and",
            f"{inputs.missing.any(axis=1).sum():,} lack a value, which is imputed.",
            f"Taking all inputs together, {far:,} rows lie further from the training data than "
            "nearly all held-out rows did."
            if far
            else "",
        )
        notes = list(self.study.read(self.settings.data).notes)
        if self.task.spec.where:
            notes.append("The task's `where` chose training rows. All external rows are scored.")
        self.chapter.bullets(notes)

    @staticmethod
    def predictions(scores: Scores, development: HeldOut) -> tuple[pd.Series, pd.Series]:
        """In the external cohort, and held out in development: a probability, number or risk."""
        held_out = development.kind.answers(development.probability, development.called).iloc[:, 0]
        return scores.table[held_out.name].dropna(), held_out

    @staticmethod
    def span(development: HeldOut) -> tuple[float, float]:
        if development.data.classes or development.data.horizon:
            return 0, 1
        return shareable_range(development.score, development.subject)

    def scored(self, scores: Scores, development: HeldOut, shares: pd.DataFrame, ax: Axes) -> None:
        now, before = self.predictions(scores, development)
        caption = f"The mean is {now.mean():.2f}, against {before.mean():.2f} in development."
        self.chapter.rows("scores", scores.table)
        self.chapter.fact(f"external_mean_{now.name}", now.mean())
        self.chapter.fact(f"external_expected_mean_{now.name}", before.mean())
        if development.data.binary:
            positive = development.data.classes[1]
            called = (scores.table["class"].dropna() == positive).mean()
            self.chapter.fact("external_called_share", called)
            name = words.class_name(development.data)
            caption += f" {called:.0%} reach the model's threshold, and are called {name}."
        self.chapter.figure("probabilities", ax, shares.rename_axis("From"), caption)

    def marker(
        self, scores: Scores, development: HeldOut, training: pd.DataFrame, external: pd.DataFrame
    ) -> None:
        """Whether those called positive look like those who were measured to be."""
        if not (name := self.settings.marker):
            return
        positive, trained = development.data.classes[1], training[name]
        groups = {
            "Training, measured": trained[development.data.outcome == 1],
            "Training, predicted": trained.iloc[
                np.unique(development.rows[development.called == 1])
            ],
            "External, predicted": external[name][scores.table["class"] == positive],
        }
        groups = {key: one.dropna() for key, one in groups.items() if one.count() >= FEWEST_PEOPLE}
        if "Training, measured" not in groups or len(groups) < 2:
            self.chapter.say(f"Too few positives have a value of {name} to compare.")
            return
        formula = self.task.table.attachments.get("formulas", {}).get(name)
        read = [
            one for one in (formula.inputs if formula else [name]) if one in scores.inputs.values
        ]
        self.chapter.say(
            f"One indirect check is whether those called {positive} have the same {name} as those",
            f"measured to be {positive} in training.",
            f"It is circular: the model reads {words.joined(read)}, so it picks people who look "
            "alike in this, right or not."
            if read
            else "",
        )
        quantiles = {
            key: shareable_quantiles(one, list(PERCENTILES / 100)) for key, one in groups.items()
        }
        numbers = pd.DataFrame(quantiles, pd.Index(PERCENTILES, name="Percentile"))
        caption = "A point per percentile. Points on the dotted line mean equal distributions."
        self.chapter.figure("marker", _quantile_plot(numbers, name), numbers, caption)
        reference = groups.pop("Training, measured")
        table = pd.DataFrame({key: _distances(one, reference) for key, one in groups.items()}).T
        caption = f"{name}: distance from the training data's measured positives"
        self.chapter.table("marker", table.rename_axis("Positives"), caption, digits=3)
        if "External, predicted" in groups:
            distance, effect = table.loc["External, predicted"]
            self.chapter.fact("external_marker_ks", distance)
            self.chapter.fact("external_marker_d", effect)

    def validation(self, validation: Validation | None, development: HeldOut) -> None:
        name, fact = self.settings.title, self.chapter.fact
        if validation is None:
            unknown = "With no measured outcome to test on, its accuracy there is unknown."
            self.chapter.say(unknown)
            self.chapter.answer(f"The saved model has scored {name}.", unknown)
            return
        result, word = validation.held_out, development.data.cohort_word
        for table_name, table, caption in tables(validation):
            self.chapter.table(table_name, table, caption)
        for figure_name, ax, numbers, caption in exhibits(validation):
            self.chapter.figure(figure_name, ax, numbers, caption)
        self.chapter.table("notes", pd.DataFrame({"Note": validation.notes}), "Notes", folded=True)
        self.chapter.bullets(validation.known.notes if validation.known else [])
        fact(f"external_{result.measure}", result.headline)
        for metric, estimate in list(result.metrics.items())[1:]:
            fact(f"external_{words.slug(metric)}", estimate)
        if result.data.binary:
            fact("external_observed_share", result.outcome.mean())
            fact("external_training_share", development.data.outcome.mean())
            fact("external_tested_mean_probability", result.score.mean())
        self.chapter.answer(
            f"The saved model was tested on {name}.",
            validation.verdict,
            words.calibration(result, word),
            *map(against.sentence, validation.against.values()),
        )


def _distances(values: pd.Series, reference: pd.Series) -> dict[str, float]:
    squares = sum(one.var() * (len(one) - 1) for one in (values, reference))
    deviation = np.sqrt(squares / (len(values) + len(reference) - 2))
    return {
        "KS distance": stats.ks_2samp(values, reference, method="asymp").statistic,
        "Cohen's d": (values.mean() - reference.mean()) / deviation,
    }


def _quantile_plot(quantiles: pd.DataFrame, marker: str) -> Axes | Figure:
    ax, (reference, *others) = new_axes(None, 3.6), quantiles
    for at, name in enumerate(others):
        ax.plot(quantiles[reference], quantiles[name], linestyle="", ms=3.5, label=name, **cue(at))
    ax.plot(quantiles[reference], quantiles[reference], color=GREY, linestyle=":", zorder=0)
    measured, *_, predicted = quantiles.loc[50]
    name = short(marker, 30)
    ax.set_title(
        f"Median {name} is {measured:.3g} in measured positives, {predicted:.3g} in predicted"
    )
    ax.set(xlabel=f"{name} in training's measured positives", ylabel=f"{name} in predicted ones")
    ax.legend()
    return ax

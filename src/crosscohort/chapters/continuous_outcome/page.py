"""Chapter 10's sentences, captions and facts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.continuous_outcome.requirements import continuous_task
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import measures, words
from crosscohort.study import Task

Results = Mapping[str, Sequence[HeldOut]]


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).declared(held_out)
    """

    @property
    def task(self) -> Task:
        """The task under `regression.task`, or else the first with a number as its outcome."""
        return continuous_task(self.study)

    def declared(self, held_out: HeldOut) -> None:
        data, found = held_out.data, held_out.metrics
        self.chapter.say(
            f"{held_out.title} is tested on {words.count(len(data), 'row')}, by",
            f"{words.protocol(held_out, data.cohort_word)}.",
            f"Its mean absolute error is {found['MAE']:.3g}, where {data.title} has a standard",
            f"deviation of {data.outcome.std():.3g}.",
        )
        self.chapter.bullets(held_out.noted("notes"))
        table = measures.metrics_table({"Estimate": held_out})
        self.chapter.table("measures", table, "Held-out measures with 95% intervals", digits=3)
        for name, estimate in found.items():
            self.chapter.fact(f"regression_{words.slug(name)}", estimate)
        self.chapter.fact("regression_outcome_sd", data.outcome.std())

    def errors(self, tenths: pd.DataFrame, counts: pd.Series, usual: float, figure: Figure) -> None:
        numbers = pd.concat([tenths, counts.rename_axis("Error").reset_index(name="Rows")])
        self.chapter.figure("agreement", figure, numbers, "All held-out predictions together.")
        self.chapter.fact("regression_usual_error", usual)

    def levels(self, held_out: HeldOut, means: pd.DataFrame, ax: Axes) -> None:
        word = held_out.data.cohort_word
        caption = f"Where the two means part, the model is off for that whole {word}."
        self.chapter.figure("levels", ax, means, caption)
        self.chapter.say(words.calibration(held_out, word))
        errors = held_out.range_over_cohorts("Mean error") or ()
        for end, value in zip(("lowest", "highest"), errors, strict=False):
            self.chapter.fact(f"regression_{end}_mean_error", value)
        if held_out.within_cohorts:
            self.chapter.table(
                "cohorts", measures.cohort_table(held_out), f"In each held-out {word}"
            )

    @staticmethod
    def standing(gains: Mapping[str, Mapping[str, Sequence[float]]]) -> str:
        better = {name: None for own in gains.values() for name in own if own[name][1] > 0}
        finding = f"{words.joined(better)} did better than" if better else "No model clearly beats"
        return f"{finding} the declared model"

    def comparison(self, results: Results, held_out: HeldOut, figure: Figure) -> None:
        rows = [
            {"Predictors": block, "Model": one.title, "R² gain": one.minus(held_out, "R²")}
            | {name: one.metrics[name] for name in ("R²", "MAE", "RMSE")}
            for block, own in results.items()
            for one in own
        ]
        table = pd.DataFrame(rows)
        caption = "Bars are 95% intervals. A wide one can come from a few wild predictions."
        self.chapter.figure("models", figure, table.drop(columns=["MAE", "RMSE"]), caption)
        caption = f"Mean absolute error and root mean squared error, in {held_out.data.title}"
        self.chapter.table("models", table.drop(columns=["R²", "R² gain"]), caption, digits=3)
        for one in next(iter(results.values())):
            self.chapter.fact(f"regression_{words.slug(one.title)}_r2", one.metrics["R²"])

    def conclude(self, results: Results, held_out: HeldOut) -> None:
        data, sentences = held_out.data, []
        if np.isfinite((explained := held_out.metrics["R²"]).value):
            sentences.append(f"Its R² is {explained}.")
            models = next(iter(results.values()))[1:]
            for linear in [one for one in models if one.recipe.name == "linear"][:1]:
                self.chapter.fact(
                    "regression_gain_over_linear", gain := held_out.minus(linear, "R²")
                )
                does = words.versus(gain, "beats", "loses to", "does not clearly differ from")
                sentences.append(f"It {does} linear regression, by {gain:+.3f} in R².")
        self.chapter.answer(
            f"{data.title}: {words.verdict(held_out, data.cohort_word)}", *sentences
        )

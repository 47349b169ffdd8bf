"""The first lesson's sentences and captions. Its method is all in the notebook."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort import chapter
from crosscohort.chapters.by_hand.requirements import check
from crosscohort.report import words
from crosscohort.stats.auc import Estimate

# A smaller gap between two AUCs is not worth a reader's attention.
NOTABLE_GAP = 0.02


class Page(chapter.Page):
    """The first lesson's bookkeeping. It refuses a study that the lesson cannot take.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).leak(random_auc, cohort_auc)
    """

    def __init__(self, chapter: chapter.Chapter) -> None:
        super().__init__(chapter)
        check(self.study)
        self.cohort = self.task.data.cohort_word

    def table(self, rows: pd.DataFrame, X: pd.DataFrame) -> None:
        negative, positive = self.task.data.classes
        self.chapter.say(
            f"{self.task.title}: there are {len(X):,} rows and {words.count(X.shape[1], 'column')}",
            f"of predictors, from {rows['person'].nunique():,} people in",
            f"{words.count(rows['cohort'].nunique(), self.cohort)}.",
            f"Here a case is {positive}, and a non-case is {negative}.",
        )

    def leak(self, random_auc: float, cohort_auc: float) -> None:
        self.chapter.fact("by_hand_random_split_auc", random_auc)
        self.chapter.fact("by_hand_cohort_alone_auc", cohort_auc)
        self.chapter.say(
            f"Knowing only each row's {self.cohort}, and no predictor at all, gives an AUC of",
            f"{cohort_auc:.2f}, where the model got {random_auc:.2f}.",
        )

    def repair(self, scores: pd.DataFrame, pooled: np.ndarray, ax: Axes) -> None:
        self.chapter.fact("by_hand_auc", Estimate(*pooled))
        caption = f"The same model each time, scored within each {self.cohort}."
        self.chapter.figure("repair", ax, scores, caption)

    def explanation(self, explanation: Any, name: str, ax: Axes) -> None:
        values = pd.DataFrame(explanation.values, columns=explanation.feature_names)
        caption = (
            f"Each point is a row of {name}, explained by the model that was trained without it."
        )
        self.chapter.figure("shap", ax, values, caption, row_level=True)

    def conclude(self, random_auc: float, scores: pd.DataFrame, pooled: np.ndarray) -> None:
        mixed, held_out = scores["random"].mean(), scores["held_out"].mean()
        self.chapter.fact("by_hand_mean_auc_random_split", mixed)
        self.chapter.fact("by_hand_mean_auc_held_out", held_out)
        lesson = (
            f"Scored alike, as the mean AUC within a {self.cohort}, the two give {mixed:.2f} and "
            f"{held_out:.2f}. "
        )
        if mixed - held_out < NOTABLE_GAP:
            lesson += "So here the random split itself does not flatter the model."
        else:
            lesson += (
                "A random split lets the model use what it has learned about each "
                f"{self.cohort} and person, which is of no help in the next {self.cohort}."
            )
        self.chapter.answer(
            f"{self.task.title}: XGBoost gets an AUC of {random_auc:.2f} on a random split, and",
            f"{Estimate(*pooled)} in {words.plural(self.cohort)} that it has never seen.",
            lesson,
        )

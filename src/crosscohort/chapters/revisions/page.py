"""The revisions' table, sentences and facts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort import chapter
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words


class Page(chapter.Page):
    """The revisions' bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).conclude(original, table, revisions)
    """

    def comparison(
        self, table: pd.DataFrame, pairs: Mapping[str, tuple[HeldOut, HeldOut]], ax: Axes | None
    ) -> None:
        """The first row of `table` is the original's."""
        caption = "Post hoc: each revision beside the original's predictions for the same rows"
        self.chapter.table("revisions", table, caption, digits=3, folded=False)
        if ax is not None:
            numbers = table[["Difference"]].iloc[1:]
            self.chapter.figure("revisions", ax, numbers, "Bars are 95% intervals.")
        for at, (title, (revised, same_rows)) in enumerate(pairs.items(), 1):
            name = f"post_hoc_{at}_{words.slug(title)}"
            self.chapter.fact(name, revised.headline)
            self.chapter.fact(f"{name}_difference", revised.minus(same_rows))
            if np.array_equal(revised.probability, same_rows.probability):
                self.chapter.say(f"“{title}” changed no prediction.")

    def conclude(self, original: HeldOut, table: pd.DataFrame, asked: Mapping[str, object]) -> None:
        if not asked:
            self.chapter.skip("The parameter file lists nothing under `revisions`.")
            return
        revised = table.iloc[1:]
        scores = revised["Revised"].map(lambda estimate: estimate.value).dropna()
        clear = [
            f"“{title}” ({gap.value:+.3f})"
            for title, gap in revised["Difference"].items()
            if gap.low > 0 or gap.high < 0
        ]
        found = []
        if len(scores):
            low, high = f"{scores.min():.2f}", f"{scores.max():.2f}"
            span = low if low == high else f"from {low} to {high}"
            found = [
                f"Under {words.count(len(scores), 'post hoc revision')} it is {span}.",
                f"On the same rows, the score clearly differs with {words.joined(clear)}."
                if clear
                else "On the same rows, none clearly differs from the original.",
            ]
        lost = len(asked) - len(scores)
        self.chapter.answer(
            f"{original.data.title}: the declared analysis scores {original.headline}, and",
            "remains the result.",
            *found,
            f"{words.count(lost, 'revision')} could not be scored." if lost else "",
        )
        self.chapter.bullets(
            [
                "Revisions were chosen after the results were seen, and no interval is adjusted "
                "for their number. Report them all, and not only the best.",
                "A revision that keeps fewer rows also trains on fewer, which by itself tends to "
                "lower its score.",
            ]
        )

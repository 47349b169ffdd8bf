"""Chapter 02's sentences, captions and facts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.descriptive_statistics import survey
from crosscohort.report import inventory, words
from crosscohort.report.html import FOLDED_FROM_ROWS, cell_text
from crosscohort.report.style import short
from crosscohort.report.table_one import FALSE_DISCOVERY_RATE
from crosscohort.tables.dataset import Dataset


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).tests(people, table)
    """

    def tests(self, people: Dataset, table: pd.DataFrame) -> None:
        self.chapter.say(_tally(people, table))
        tested = table[table["q"].notna().to_numpy()]
        first = len(tested) if len(tested) < FOLDED_FROM_ROWS else 12
        caption = (
            f"{people.title}: mean ± SD, or count (share), with the clearest differences first"
        )
        self.chapter.table("table-1", for_the_page(tested), caption, digits=3, first=first)
        notes = []
        if people.binary:
            positive = words.class_name(people)
            notes.append(f"An AUC above 0.5 means higher values in the {positive} class.")
        elif not people.classes:
            more = "sooner events" if people.kind == "time" else f"a higher {people.outcome_name}"
            notes.append(f"A positive correlation means that higher values go with {more}.")
        if len(people.classes) <= 2:
            notes.append("A star marks q below 5%.")
        if "q within" in table:
            notes.append(f"The last column compares only people of the same {people.cohort_word}.")
        if untested := people.tabular.columns.difference(tested.index).tolist():
            names = words.joined(untested) if len(untested) < 4 else f"{len(untested):,} predictors"
            notes.append(f"The table omits {names}, with too little variation to test.")
        self.chapter.say(*notes)
        tests = tested.loc[:, tested.columns.str.fullmatch("Predictor|.* p|q|q within")]
        caption = (
            "The tests behind the table: each p is unadjusted, and each q allows for all tests"
        )
        self.chapter.table("table-1-tests", tests, caption, digits=3, folded=True)

    @staticmethod
    def directions(table: pd.DataFrame, names: Sequence[str], people: Dataset) -> str:
        """A title that says which way each of these predictors goes, if it clearly does."""
        if not (clear := [name for name in names if name in _differing(table)]):
            return "No measurement differs clearly with the outcome; these come closest"
        if len(people.classes) > 2:
            return f"The classes differ in {words.joined(clear)}"
        if people.binary:
            effect, chance, ends = "AUC", 0.5, [f"in {name}" for name in people.classes]
        elif people.kind == "time":
            effect, chance, ends = "Correlation", 0, ["with later events", "with sooner events"]
        else:
            ends = [f"with a {end} {people.outcome_name}" for end in ("low", "high")]
            effect, chance = "Correlation", 0
        rising = table.get(f"{effect} within", table[effect])[clear] > chance
        sides = {ends[1]: rising.index[rising], ends[0]: rising.index[~rising]}
        parts = [f"{end}: {words.joined(which)}" for end, which in sides.items() if len(which)]
        return f"Higher {'; higher '.join(parts)}"

    def distributions(self, quartiles: dict[str, pd.DataFrame], figure: Figure | None) -> None:
        if figure is None:
            self.chapter.say("No numeric predictor takes more than two values.")
            return
        numbers = pd.concat(quartiles, names=["Predictor", "Cohort", "Outcome"])
        caption = "Medians and quartiles. Groups of fewer than ten people are not drawn."
        self.chapter.figure("distributions", figure, numbers, caption)

    @staticmethod
    def closest(matrix: pd.DataFrame) -> str:
        """A title that names the most correlated pair."""
        pairs = matrix.where(np.tri(len(matrix), k=-1, dtype=bool)).unstack().dropna()
        if pairs.empty:
            return "No two of the leading predictors were measured in the same rows"
        pair = pairs.abs().idxmax()
        names = words.joined(map(short, pair))
        return f"The closest pair is {names}, with a correlation of {pairs[pair]:.2f}"

    def correlations(self, matrix: pd.DataFrame, ax: Axes | None) -> None:
        if ax is not None:
            caption = "Spearman correlations. Correlated predictors can stand in for one another."
            self.chapter.figure("correlations", ax, matrix.rename_axis("Predictor"), caption)

    @staticmethod
    def variance(data: Dataset, by_outcome: float, by_cohort: float) -> str:
        """A title that sets the two shares of variance side by side."""
        finding = f"The outcome accounts for {by_outcome:.1%} of the predictors' variance"
        if 1 < len(data.cohorts) < len(data):
            finding += f", and the {data.cohort_word} for {by_cohort:.1%}"
        return finding

    def ordination(self, data: Dataset, points: pd.DataFrame, figure: Figure) -> None:
        caption = "Each point is a row."
        if len(points) < len(data):
            caption = f"Each point is one of {len(points):,} rows drawn at random."
        caption += " The title's shares cover all components, less what chance alone would give."
        self.chapter.figure("ordination", figure, points, caption, row_level=True)

    def survey(self, data: Dataset) -> None:
        if design := self.study.spec.survey:
            self.chapter.say(
                "The rows come from a survey, whose weights give the population's prevalence."
            )
            ax, numbers = survey.prevalence(data, survey.design_of(design, self.task, data))
            self.chapter.figure("weighted-prevalence", ax, numbers, survey.CAPTION)
            self.chapter.fact("lowest_weighted_prevalence", numbers["Estimate"].min() / 100)
            self.chapter.fact("highest_weighted_prevalence", numbers["Estimate"].max() / 100)

    def conclude(
        self, people: Dataset, table: pd.DataFrame, by_outcome: float, by_cohort: float
    ) -> None:
        cohort, total = people.cohort_word, len(people.cohorts)
        self.chapter.fact("variance_by_class", by_outcome)
        clear = _differing(table)[:3]
        self.chapter.answer(
            f"{self.variance(people, by_outcome, by_cohort)}.",
            _tally(people, table),
            f"The difference is largest in {words.joined(clear)}." if clear else "",
        )
        if total == 1:
            return
        self.chapter.fact("variance_by_cohort", by_cohort)
        limits = [
            f"The two shares of variance overlap where the outcome and the {cohort} go together."
        ]
        if "q within" not in table:
            limits.append(
                f"The tests treat rows of one {cohort} as independent, so q is too small if they "
                "are alike."
            )
        elif (mixed := len(inventory.mixed_cohorts(people))) < total:
            limits.append(
                f"Outcomes can be compared within only {mixed} of the {total} "
                f"{words.plural(cohort)}, so those tests have less power."
            )
        self.chapter.say(*limits)


def _differing(table: pd.DataFrame, q: str = "q within") -> list[str]:
    """The predictors that pass, in the table's order; within cohorts, if that was tested."""
    return table.index[table.get(q, table["q"]) < FALSE_DISCOVERY_RATE].unique().tolist()


def _tally(people: Dataset, table: pd.DataFrame) -> str:
    total = words.count(people.tabular.shape[1], "predictor")
    subject = "The classes differ in" if people.classes else "The outcome is associated with"
    tally = f"{subject} {len(_differing(table, 'q')) or 'none'} of the {total} described"
    if "q within" in table:
        cohorts = words.plural(people.cohort_word)
        tally += f" ({len(_differing(table)) or 'none'} when compared within {cohorts})"
    return f"{tally}."


def for_the_page(table: pd.DataFrame) -> pd.DataFrame:
    """Table 1 with one column per test: the effect, starred if it passes, or else q."""
    table = table.loc[:, ~table.columns.str.endswith(" p")].reset_index(drop=True)
    for q in table.columns.intersection(["q", "q within"]):
        effects = table.columns.intersection(
            [q.replace("q", one) for one in ("AUC", "Correlation")]
        )
        if len(effects):
            stars = np.where(table.pop(q) < FALSE_DISCOVERY_RATE, "*", "")
            table[effects[0]] = table[effects[0]].round(2).map(cell_text) + stars
        else:
            table[q] = table[q].astype(object).mask(table[q] < 0.001, "< 0.001")
    return table

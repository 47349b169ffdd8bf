"""The tetramer chapter's sentences, captions and facts, and the same steps for other tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort.chapters.descriptive_statistics.description import standardised
from crosscohort.chapters.tetramer_models import figures
from crosscohort.chapters.tetramer_models.design import Design, Fit, is_clustered, protocols, strata
from crosscohort.chapters.tetramer_models.quoted import quoted_best, quoted_scores
from crosscohort.chapters.tetramer_models.reads_page import ReadsPage
from crosscohort.chapters.tetramer_models.settings import LOG_RATIOS
from crosscohort.engine.folds import one_class_each
from crosscohort.models.catalogue import build_representation
from crosscohort.report import words
from crosscohort.report.plots import estimates_frame
from crosscohort.stats.auc import Estimate
from crosscohort.stats.descriptive import variance_share

CLUSTER_ARGUMENTS = {
    "clusters": "Clusters",
    "fit_reads": "Reads per run that place them",
    "profile_reads": "Reads per run in a profile",
    "canonical": "Strands merged",
    "length": "Bases kept",
}


class Page(ReadsPage):
    """The tetramer chapter's bookkeeping: a method for each section.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).design(design, shares, ax)
    """

    def design(self, design: Design, shares: pd.DataFrame, ax: Axes) -> None:
        cohort, sizes = design.data.cohort_word, design.parts.value_counts()
        self.chapter.figure(f"design-{self.task.name}", ax, shares, "A bar for each study.")
        for part, size in sizes.items():
            self.chapter.fact(f"{words.slug(str(part))}_runs", size)
        self.chapter.say(
            f"The runs divide into {words.joined(f'{n:,} {part}' for part, n in sizes.items())}.",
            "Models are fitted and tuned on the train runs alone, and nobody who is scored is "
            "among them.",
            "" if design.has_holdout else self.reach(design),
        )
        table = protocols(design).rename(columns=words.sentence_case)
        caption = f"The {words.plural(cohort)}"
        caption += ", with the median run's reads and their length" if design.has_reads else ""
        self.chapter.table("cohorts", table.rename_axis(cohort.capitalize()), caption)
        self.chapter.bullets(design.data.notes)

    def study_alone(self, design: Design, alone: Fit) -> None:
        """Without the reads, the chapter ends here."""
        cohort, baselines = design.data.cohort_word, {self.task.title: alone}
        baselines |= {other.task.title: other.study_alone() for other in self.other_designs}
        for each in [design, *self.other_designs]:
            area = baselines[each.task.title].test.out_of_fold
            self.chapter.fact(f"{each.task.name}_prevalence_test_auc", area)
            one_class = one_class_each(each.data)
            self.chapter.say(
                f"{each.task.title}: knowing only the {cohort} scores {area} on the test runs.",
                f"Each {cohort} holds one class, so it gives the answer." if one_class else "",
            )
        if design.has_reads and design.has_holdout:
            self._variance(design)
        quoted = self._published(baselines)
        if not design.has_reads:
            self._end_without_reads(design, baselines, quoted)

    def _variance(self, design: Design) -> None:
        data, cohort = design.data, design.data.cohort_word
        values = standardised(data.select(["tetramers"]), {"name": "logistic"} | LOG_RATIOS)
        between = variance_share(values, data.cohort_codes)
        within = max(0.0, variance_share(values, strata(data)) - between)
        self.chapter.fact("tetramer_variance_between_cohorts", between)
        self.chapter.fact("tetramer_variance_between_classes", within)
        self.chapter.say(
            f"The reads can give the {cohort} away: differences between {words.plural(cohort)} "
            f"make up {between:.0%} of the variance in their four-base words. Differences between "
            f"classes within a {cohort} add {within:.1%}."
        )

    def _published(self, baselines: Mapping[str, Fit]) -> pd.DataFrame | None:
        published = {} if self.study.simulated else self.study.spec.tetramers.published
        tables = {text: pd.DataFrame(rows, columns=top) for text, (top, *rows) in published.items()}
        if (quoted := quoted_scores(list(tables.values()), list(baselines))) is not None:
            caption = "The points are quoted. The dashed line is computed here, on the test runs."
            self.chapter.figure(
                "published", figures.quoted_plot(quoted, baselines), quoted, caption
            )
        for caption, table in tables.items():
            self.chapter.table(words.slug(caption), table, caption, folded=quoted is not None)
        return quoted

    def _end_without_reads(
        self, design: Design, baselines: Mapping[str, Fit], quoted: pd.DataFrame | None
    ) -> None:
        cohort = design.data.cohort_word
        scores = (
            f"{fit.test.out_of_fold.value:.2f} for {title.lower()}"
            for title, fit in baselines.items()
        )
        self.chapter.answer(
            "" if quoted is None else quoted_best(quoted, cohort),
            f"We find that knowing only a test run's {cohort} scores {words.joined(scores)}.",
            "We fitted no model, because the reads are not on disk.",
        )
        self.chapter.end(
            "The rest of the notebook fits models, and the reads are not on disk. So whether a "
            f"published model did recognise the {cohort} cannot be checked here. "
            + self.reach(design)
        )

    def selection(
        self, design: Design, fits: Mapping[Any, Fit], chosen: Fit, figure: Figure
    ) -> None:
        caption = "Only panel (a) guides the choice. Panel (b) takes all test runs together."
        numbers = pd.DataFrame({fit.test.title: fit.scores for fit in fits.values()}).T
        name = f"selection-{self.task.name}"
        self.chapter.figure(name, figure, numbers.rename_axis("Model"), caption)
        self._candidates(design, fits, chosen)
        if clustered := {name: s for name, s in design.features.items() if is_clustered(s)}:
            arguments = {
                name: build_representation(s).get_params() for name, s in clustered.items()
            }
            table = pd.DataFrame(arguments, dtype=object).loc[list(CLUSTER_ARGUMENTS)].T
            table = table.loc[:, table.map(bool).any()].rename(columns=CLUSTER_ARGUMENTS)
            caption = "The cluster profiles"
            caption += ", cut down for this shortened run" if self.study.quick else ""
            self.chapter.table(
                "feature-sets", table.rename_axis("Feature set"), caption, folded=True
            )

    def _candidates(self, design: Design, fits: Mapping[Any, Fit], chosen: Fit) -> None:
        self.failures(design)
        details, cohorts = chosen.test.details[0], words.plural(design.data.cohort_word)
        whole = cohorts if details["inner_split"] == "cohort" else f"people, with too few {cohorts}"
        tuned = ", ".join(f"{key} = {value}" for key, value in details["chosen"].items())
        best = max((fit.unseen for fit in fits.values()), key=lambda one: one.headline.value)
        self.chapter.say(
            f"The inner folds leave out whole {whole}.",
            f"They choose {chosen.test.title}" + (f" (with {tuned})." if tuned else "."),
            ""
            if best is chosen.unseen
            else f"Choosing by the {_unseen(design)} instead would have reported "
            f"{best.headline.value:.2f} ({best.title}), not {chosen.unseen.headline.value:.2f}.",
        )
        rows = []
        for fit in fits.values():
            self.score_facts(f"{design.task.name}_{words.slug(fit.test.title)}", fit)
            gain = np.nan if fit is chosen else fit.unseen.minus(chosen.unseen)
            rows.append({"Model": fit.test.title, **fit.scores, "Gain": gain})
        caption = (
            f"{design.task.title}: every candidate's AUC, and its paired gain over the chosen one "
            f"on the {_unseen(design)}"
        )
        self.chapter.table(
            f"candidates-{design.task.name}", pd.DataFrame(rows), caption, folded=True
        )

    def performance(self, design: Design, shown: Sequence[Fit], axes: Sequence[Axes]) -> None:
        (chosen, logistic, *_), name = shown, design.task.name
        result, cohort = chosen.unseen, design.data.cohort_word
        self.gap(design, shown, axes)
        gain = result.minus(logistic.unseen)
        self.chapter.say(
            words.verdict(result, cohort),
            f"Its paired gain over logistic regression is {gain:+.2f}.",
        )
        self.chapter.fact(f"{name}_chosen_test_auc", chosen.test.out_of_fold)
        self.chapter.fact(f"{name}_chosen_gain_over_logistic", gain)
        if "03_grouped_cv" not in self.study.spec.chapters:
            self.chapter.result(name, result)
        if chosen.holdout:
            self.chapter.fact(f"{name}_chosen_holdout_auc", result.headline)
            for end, value in zip(("from", "to"), result.pooled.new_cohort or (), strict=False):
                self.chapter.fact(f"{name}_chosen_new_cohort_{end}", value)
            self._by_study(design, chosen)

    def _by_study(self, design: Design, chosen: Fit) -> None:
        parts = {part: result.cohorts for part, result in chosen.parts.items()}
        if (held := parts["Holdout"].dropna(subset="auc")).empty:
            return
        table, cohort = pd.concat(parts, names=["part"]), design.data.cohort_word
        ax = figures.study_plot(table.dropna(subset="auc"))
        ax.set_title(
            f"The model clearly beats chance in {(held['low'] > 0.5).sum()} of "
            f"{words.count(len(held), f'holdout {cohort}')}, and clearly does worse in "
            f"{(held['high'] < 0.5).sum()}"
        )
        caption = f"{chosen.test.title}. A {cohort} whose tested runs hold one class is left out."
        self.chapter.figure(f"cohorts-{design.task.name}", ax, table, caption)

    def remedies(self, design: Design, gains: Mapping[str, Estimate], ax: Axes) -> None:
        caption = f"Paired gains on the {_unseen(design)}, with 95% intervals."
        numbers = estimates_frame(gains, "Adjustment")
        self.chapter.figure(f"remedies-{self.task.name}", ax, numbers, caption)
        self.failures(design)
        self.chapter.say(_remedy_verdict(design, gains))

    def other_tasks(self, candidates: Mapping[Any, Any]) -> None:
        """The same candidates for the study's other questions, and any worked example."""
        for design in self.other_designs:
            with self.unless_it_fails(design.task.title):
                fits = design.score(candidates)
                chosen = max(fits.values(), key=lambda f: np.nan_to_num(f.scores["Inner folds"]))
                self.chapter.say(f"{design.task.title}:")
                self._candidates(design, fits, chosen)
                shown = [chosen, design.score({0: design.logistic})[0], design.study_alone()]
                axes = figures.gap_plot(shown)
                axes[0].figure.suptitle(f"{design.task.title}: test beside holdout")
                self.performance(design, shown, axes)
        if name := self.study.spec.tetramers.example:
            with self.unless_it_fails("The worked example"):
                self._example(name)
        elif not self.other_designs:
            self.chapter.say("This study asks one question.")

    def _example(self, name: str) -> None:
        example = self.study.task(name)
        compared = example.compare(recipe.for_ranking() for recipe in example.recipes)
        self.chapter.say(
            f"As a worked example, {len(example.data):,} runs are tested by "
            f"{words.protocol(compared[0], example.data.cohort_word)}.",
            *example.data.notes,
        )
        table = pd.DataFrame({"Model": one.title, "AUC": one.headline} for one in compared)
        self.chapter.table("example", table, f"{example.title}, with 95% intervals")
        self.chapter.fact(f"{name}_auc", compared[0].headline)

    def conclude(
        self, design: Design, chosen: Fit, alone: Fit, gains: Mapping[str, Estimate]
    ) -> None:
        area, cohort = chosen.unseen.headline, design.data.cohort_word
        against = words.versus(area, "beats", "does worse than", "does not clearly beat", mark=0.5)
        finding = f"the chosen model {against} chance: its AUC is {area}."
        if chosen.holdout:
            unseen = words.count(len(chosen.holdout.cohorts), f"unseen {cohort}")
            finding = (
                f"Over {unseen}, {finding} On test runs from the {words.plural(cohort)} it trained "
                f"on, it scores {chosen.test.out_of_fold.value:.2f}, where knowing only a run's "
                f"{cohort} scores {alone.test.out_of_fold.value:.2f}."
            )
        else:
            finding = f"On test runs from the same {cohort}, {finding} {self.reach(design)}"
        self.chapter.answer(finding, _remedy_verdict(design, gains))
        self.chapter.bullets(
            [
                self.reach(design),
                "The best of several inner scores is optimistic, so it is not a result.",
                "Gains are paired before they are pooled, so they need not equal the difference "
                "between two AUCs.",
                "Cutting reads to one length does not make different regions comparable.",
            ]
        )


def _unseen(design: Design) -> str:
    return "holdout" if design.has_holdout else "test runs"


def _remedy_verdict(design: Design, gains: Mapping[str, Estimate]) -> str:
    better = words.joined(f"'{name.lower()}'" for name, gain in gains.items() if gain.low > 0)
    worse = words.joined(f"'{name.lower()}'" for name, gain in gains.items() if gain.high < 0)
    finding = f"No adjustment for protocol clearly raises the AUC on the {_unseen(design)}"
    if better:
        finding = f"The AUC on the {_unseen(design)} rises with {better}"
    return f"{finding}, and it falls with {worse}." if worse else f"{finding}."

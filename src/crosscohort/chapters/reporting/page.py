"""Chapter 15's sentences, captions and facts, and the tables that it exports."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort import chapter
from crosscohort.chapters.data_preparation import participants
from crosscohort.chapters.external_scoring.external import external_validation
from crosscohort.chapters.reporting import checklist, methods, usefulness
from crosscohort.engine.against import against
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import measures, words
from crosscohort.report.against import against_table, sentence
from crosscohort.report.inventory import one_row_each
from crosscohort.report.plots import estimates_frame
from crosscohort.report.table_one import table_one
from crosscohort.stats.auc import Estimate
from crosscohort.tables.scores import existing_scores
from crosscohort.validation.result import Validation


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).result(held_out)
    """

    def __init__(self, chapter: chapter.Chapter) -> None:
        super().__init__(chapter)
        # By section, so that running a cell again replaces what it added.
        self._findings = dict.fromkeys(["result", "decisions", "values", "alone", "external"], "")
        self._tables: dict[str, pd.DataFrame] = {}

    @cached_property
    def _external(self) -> Validation | None:
        return external_validation(self.study)

    def result(self, held_out: HeldOut) -> None:
        cohort, headline = held_out.data.cohort_word, held_out.headline
        self.chapter.fact(f"reported_{held_out.measure}", headline)
        self._findings["result"] = words.verdict(held_out, cohort)
        self._tables["Measures"] = table = measures.metrics_table({held_out.title: held_out})
        where = f"within each {cohort} and pooled" if held_out.within_cohorts else "on all rows"
        self.chapter.table("measures", table, f"Measured {where}, with 95% intervals")
        self.chapter.say(words.heterogeneity(held_out, cohort))
        self.chapter.say(words.calls(held_out, cohort))
        self.chapter.say(words.calibration(held_out, cohort))
        if held_out.within_cohorts:
            table = measures.cohort_table(held_out)
            self.chapter.table("by-cohort", table, f"In each held-out {cohort}", folded=True)
        for end, value in zip(("from", "to"), held_out.pooled.new_cohort or (), strict=False):
            self.chapter.fact(f"reported_new_cohort_{end}", value)

    def external(self) -> None:
        if not (settings := self.study.spec.external) or (found := self._external) is None:
            return
        self.chapter.fact(f"reported_external_{found.held_out.measure}", found.headline)
        self._findings["external"] = f"External validation on {settings.title}: {found.verdict}"
        self.chapter.say(
            "Cross-validation tests a way of building a model. This study also has an external",
            "validation, which tests one finished model, unchanged, on people from outside its",
            f"development. {found.verdict}",
        )
        self._tables["External validation"] = table = found.measures()
        self.chapter.table("external", table, f"External validation on {settings.title}")
        notes = pd.DataFrame({"Note": found.notes})
        self.chapter.table("external-notes", notes, "Notes on the external table", folded=True)

    def existing_scores(self, held_out: HeldOut) -> None:
        scores = existing_scores(self.task.table, self.task.spec, held_out.data)
        if comparisons := [against(held_out, one, self.study.engine) for one in scores]:
            self.chapter.say(*map(sentence, comparisons))
            self._tables["Existing scores"] = table = against_table(comparisons)
            self.chapter.table("against", table, "Beside existing scores, on the same rows")

    def methods(self, held_out: HeldOut, rivals: Sequence[HeldOut]) -> None:
        self.chapter.say(self._methods(held_out, rivals))

    def _methods(self, held_out: HeldOut, rivals: Sequence[HeldOut]) -> str:
        text = methods.paragraphs(held_out, rivals, quick=self.study.quick)
        if (settings := self.study.spec.external) and self._external:
            trained = self.study.task(settings.task)
            text += f"\n\n{methods.external(trained, self._external.held_out, settings.title)}"
        return text

    @staticmethod
    def benefit(curve: pd.DataFrame, cases: float) -> str:
        """A title that says at which thresholds the model helps."""
        return usefulness.decision_finding(curve, cases)

    def decisions(
        self, held_out: HeldOut, curve: pd.DataFrame, cases: float, ax: Axes | None
    ) -> None:
        data = held_out.data
        if ax is None:
            self.chapter.say(
                "There is no decision curve here. It needs a predicted risk, which is of one of",
                "two classes or of an event by a “horizon”, and a cohort where that can be tested.",
            )
            return
        if data.binary:
            caption = f"The cases are {words.class_name(data)}."
        else:
            caption = f"A case has the event by {data.horizon:g}, in the unit of {data.time_name}."
        if held_out.within_cohorts:
            caption += (
                f" The curve is the mean over {words.count(len(held_out.scored), data.cohort_word)}"
                ", weighted by size."
            )
        self.chapter.figure("decision-curve", ax, curve, caption)
        self._tables["Decision curve"] = curve
        self._findings["decisions"] = f"{self.benefit(curve, cases)}."
        self.chapter.fact("reported_prevalence", cases)
        self.chapter.fact(f"reported_mixed_{held_out.measure}", held_out.out_of_fold)
        if len(useful := usefulness.useful_thresholds(curve, cases)):
            self.chapter.fact("net_benefit_from", useful[0])
            self.chapter.fact("net_benefit_to", useful[-1])

    def predictive_values(
        self, values: Mapping[float, Mapping[str, Estimate]], prevalence: float | None
    ) -> None:
        if not values:
            ignored = " So “target_prevalence” was not used." if prevalence else ""
            self.chapter.say(f"Predictive values need an outcome with two classes.{ignored}")
            return
        shares = pd.Index([f"{100 * share:.3g}%" for share in values], name="Prevalence")
        self._tables["Predictive values"] = table = pd.DataFrame([*values.values()], shares)
        caption = "How often a positive call (PPV) and a negative one (NPV) would be right"
        self.chapter.table("predictive-values", table, caption, digits=3)
        if (
            prevalence
            and prevalence in values
            and np.isfinite((ppv := values[prevalence]["PPV"]).value)
        ):
            self.chapter.fact("target_ppv", ppv)
            self._findings["values"] = f"At that prevalence, the PPV of its calls is {ppv}."

    def subgroups(
        self, held_out: HeldOut, tables: Mapping[str, pd.DataFrame], alone: pd.DataFrame
    ) -> None:
        if not tables:
            self.chapter.say("This study names no subgroup and no describing column.")
            return
        table = pd.concat(one.add_prefix(f"{name}: ", "index") for name, one in tables.items())
        name = held_out.kind.measure_name
        order = ["Rows", name, *held_out.kind.key_metrics]
        self._tables["Subgroups"] = table = table.filter(order).rename_axis("Subgroup")
        self.chapter.say(*usefulness.weakest_subgroups(table, name))
        caption = "The model within each subgroup. A dash marks what cannot be estimated"
        self.chapter.table("subgroups", table.iloc[:, :5], caption, folded=False)
        self.chapter.save_table("subgroups", table)
        participants.report_alone(self.chapter, alone, held_out.data)
        self._findings["alone"] = " ".join(participants.give_aways(alone, held_out.data))

    def largest_move(self, held_out: HeldOut, without: Mapping[str, Estimate]) -> str:
        """A title that says how far one cohort moves the headline."""
        whole, chance = held_out.headline, held_out.kind.chance
        move = max(abs(one.value - whole.value) for one in without.values())
        self.chapter.fact("largest_move_without_a_cohort", move)
        cohort = held_out.data.cohort_word
        title = f"Leaving out one {cohort}'s result moves the headline by {move:.3f} at most"
        if whole.low > chance >= min(one.low for one in without.values()):
            title += ", but can widen its interval to include chance"
        return title

    def influence(self, without: Mapping[str, Estimate], ax: Axes | None) -> None:
        if ax is None:
            self.chapter.say("That needs three cohorts that are each large enough to score.")
        else:
            caption = "Bars are 95% intervals."
            self.chapter.figure("influence", ax, estimates_frame(without), caption)

    def export(self, held_out: HeldOut, rivals: Sequence[HeldOut]) -> None:
        data, results, task = held_out.data, [held_out, *rivals], self.task
        predictors = data.features.columns.intersection(task.measured.features.columns)
        people = one_row_each(data.with_features(data.features[predictors]))
        tables = {"Table 1": table_one(people, task.table.units)} if len(predictors) else {}
        if task.spec.describe:
            described = participants.described_columns(task, data, task.spec.describe)
            tables["Participants"] = participants.participants(data, described)
        tables |= {"Models": measures.model_table(results), **self._tables}
        if rivals:
            tables["Other models"] = measures.metrics_table({one.title: one for one in rivals})
        if held_out.within_cohorts:
            tables["Cohorts"] = measures.cohort_table(held_out)
        tables["Provenance"] = methods.provenance(results)
        tables["TRIPOD+AI"] = checklist.tripod(held_out, tables, self._findings.get("external"))
        self.chapter.export(tables, methods=self._methods(held_out, rivals))
        caption = (
            "Models on the same folds. Gains are paired, so need not equal the gap between rows"
        )
        self.chapter.table("models", tables["Models"], caption, digits=3)
        self.chapter.table("provenance", tables["Provenance"], "Provenance", folded=True)
        caption = "The TRIPOD+AI checklist, with evidence and gaps"
        self.chapter.table("tripod", tables["TRIPOD+AI"], caption)
        self.chapter.answer(*self._findings.values())

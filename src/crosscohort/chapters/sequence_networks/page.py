"""The network chapter's sentences, captions and facts, and the same steps for other tasks."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort.chapters.tetramer_models.design import Design, Fit
from crosscohort.chapters.tetramer_models.figures import gap_plot
from crosscohort.chapters.tetramer_models.reads_page import ReadsPage
from crosscohort.models.networks import ENABLE
from crosscohort.report import words
from crosscohort.report.plots import estimates_frame
from crosscohort.stats.auc import Estimate

Fits = Mapping[tuple[str, str], Fit]


class Page(ReadsPage):
    """The network chapter's bookkeeping: a method for each section.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).stop_if_unable()
    """

    def stop_if_unable(self) -> None:
        if "reads" not in self.task.data.blocks:
            self.chapter.stop("No network was trained, because the reads are not on disk.")
        if not find_spec("torch"):
            self.chapter.stop(ENABLE)

    def _declared(self, fits: Fits) -> dict[str, Fit]:
        head = f"{self.study.spec.networks.heads[0]} head"
        return {network: fit for (network, variant), fit in fits.items() if variant == head}

    def networks(self, design: Design, fits: Fits) -> None:
        self.failures(design)
        declared = {network: fit.test for network, fit in self._declared(fits).items()}
        table = pd.DataFrame(
            {
                "Network": network,
                "Starts from": "A checkpoint"
                if result.recipe.params.get("checkpoint")
                else "Random weights",
                "Weights": int(result.probes[0]["weights"]),
                "Most bases seen per run": int(result.probes[0]["bases"]),
                "Ran on": words.joined(result.noted("backends")),
            }
            for network, result in declared.items()
        )
        self.chapter.table("networks", table, "The networks on this page")
        if self.study.quick:
            self.chapter.say("This shortened run trains one head, briefly and with one seed.")
        self.chapter.bullets(note for result in declared.values() for note in result.noted("notes"))

    def training(self, history: pd.DataFrame, figure: Figure, fits: Fits) -> None:
        split = next(iter(fits.values())).test.details[0]["inner_split"]
        unit = words.plural(self.task.spec.cohort_word) if split == "cohort" else "people"
        caption = (
            f"Some {unit} are set aside from the train runs for validation. They alone choose the "
            "epoch that is kept, which is ringed, and calibrate the probabilities."
        )
        if history["Validation AUC"].isna().all():
            caption = "No part of the train runs could be set aside, so the last epoch is kept."
        self.chapter.figure(f"curves-{self.task.name}", figure, history, caption)
        heads = history[history["Variant"].str.endswith("head")].set_index(["Network", "Variant"])
        kept, last = heads.query("Kept")["Epoch"], heads.groupby(level=[0, 1])["Epoch"].max()
        early, late = (kept.eq(1) & last.gt(1)).sum(), kept.eq(last).sum()
        share = f"of {words.count(len(kept), 'network')}"
        self.chapter.say(
            f"For {early} {share}, more epochs do not beat the first." if early else "",
            f"For {late} {share}, the last epoch is kept, so more might help." if late else "",
        )

    def performance(self, design: Design, fits: Fits, shown: list[Fit], axes: list[Axes]) -> None:
        self.gap(design, shown, axes)
        for network, declared in self._declared(fits).items():
            name = f"{design.task.name}_{words.slug(network)}"
            own = {variant: fit for (owner, variant), fit in fits.items() if owner == network}
            self.chapter.fact(f"{name}_auc", declared.unseen.headline)
            seeds = [declared.unseen.headline.value]
            for variant, fit in own.items():
                if variant.endswith(" head"):
                    self.score_facts(f"{name}_{variant.removesuffix(' head')}", fit)
                elif variant.startswith("seed"):
                    seeds.append(fit.unseen.headline.value)
                    self.chapter.fact(f"{name}_{words.slug(variant)}_auc", seeds[-1])
            if len(seeds) > 1:
                self.chapter.say(
                    f"Over {len(seeds)} seeds, the AUC of {declared.test.title} runs from "
                    f"{min(seeds):.2f} to {max(seeds):.2f}."
                )

    def gains(self, gains: Mapping[str, Estimate], ax: Axes) -> None:
        caption = "Paired gains with 95% intervals, on the holdout if there is one."
        numbers = estimates_frame(gains, "Comparison")
        self.chapter.figure(f"gains-{self.task.name}", ax, numbers, caption)

    def other_tasks(self, models: Mapping[tuple[str, str], Any]) -> None:
        """The same networks for the study's other questions."""
        for design in self.other_designs:
            with self.unless_it_fails(design.task.title):
                fits, logistic = design.score(models), design.score({0: design.logistic})[0]
                self.failures(design)
                self.chapter.say(f"{design.task.title}.", self._verdict(design, fits, logistic))
                shown = [*self._declared(fits).values(), logistic, design.study_alone()]
                axes = list(gap_plot(shown))
                axes[0].figure.suptitle(f"{design.task.title}: test beside holdout")
                self.performance(design, fits, shown, axes)

    def conclude(self, design: Design, fits: Fits, logistic: Fit) -> None:
        small = "These are small networks trained from scratch, not the published ones."
        limits = [
            f"{self.reach(design)} The intervals leave out the variation from training.",
            "A network sees only a sample of each run's bases, and does not train on its "
            "validation runs. Logistic regression uses them all.",
            "The validation AUC is the best of several epochs, and so optimistic.",
        ]
        if _is_pretrained(fits):
            small = ""
        else:
            limits.append(
                "The published networks have millions of weights and are pretrained, so nothing "
                "here confirms or refutes their results."
            )
        self.chapter.answer(self._verdict(design, fits, logistic), small)
        self.chapter.bullets(limits)

    def _verdict(self, design: Design, fits: Fits, logistic: Fit) -> str:
        declared = {network: fit.unseen for network, fit in self._declared(fits).items()}
        if not declared:
            return "No network could be trained with the declared head."
        outcomes: dict[str, list[str]] = {}
        for network, result in declared.items():
            gain = result.minus(logistic.unseen)
            outcome = words.versus(gain, "better", "worse", "not clearly better")
            outcomes.setdefault(outcome, []).append(network)
        clauses = ", and ".join(
            f"{words.joined(names)} {'is' if len(names) == 1 else 'are'} {outcome}"
            for outcome, names in outcomes.items()
        )
        cohort = design.data.cohort_word
        place = (
            f"In unseen {words.plural(cohort)}" if design.has_holdout else f"Within one {cohort}"
        )
        scores = words.joined(f"{result.headline} for {name}" for name, result in declared.items())
        return (
            f"{place}, {clauses} than logistic regression. The AUC is {scores}, "
            f"against {logistic.unseen.headline.value:.2f}."
        )


def _is_pretrained(fits: Fits) -> bool:
    return any(fit.test.recipe.params.get("checkpoint") for fit in fits.values())

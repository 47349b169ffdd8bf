"""Chapter 14's figure, tables and sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from crosscohort.chapters.tetramer_models.figures import Scored
from crosscohort.models.catalogue import entry
from crosscohort.report import words
from crosscohort.report.plots import Drawn
from crosscohort.report.style import GREY, cue, panels


@dataclass(frozen=True)
class Family:
    """Every fit of one architecture."""

    heads: dict[str, Scored]
    controls: list[Scored]
    """The untrained backbone and, if there is a checkpoint, the same network without it."""
    reruns: list[Scored]
    """The declared head, from other seeds."""

    @property
    def declared(self) -> Scored:
        return next(iter(self.heads.values()))

    @property
    def seeds(self) -> list[Scored]:
        return [self.declared, *self.reruns]

    @property
    def title(self) -> str:
        return entry(self.declared.recipe.name).title


def _record(result: Scored) -> dict[str, np.ndarray]:
    return result.holdout.probes[0]


def setup_table(families: Sequence[Family]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Network": family.title,
            "Starts from": "Random weights" if from_scratch([family]) else "A checkpoint",
            "Weights": int(_record(family.declared)["weights"]),
            "Most bases seen per run": int(_record(family.declared)["bases"]),
            "Ran on": words.joined(family.declared.holdout.noted("backends")),
        }
        for family in families
    )


def from_scratch(families: Sequence[Family]) -> bool:
    return not any(family.declared.recipe.params.get("checkpoint") for family in families)


def validation(family: Family, cohort: str) -> str:
    split = family.declared.holdout.details[0]["inner_split"]
    if not len(_record(family.declared)["validation_scores"]):
        return "No part of the training runs could be set aside, so the last epoch is kept."
    unit = words.plural(cohort) if split == "cohort" else "people"
    return (
        f"Some {unit} are set aside from the training runs for validation. They alone choose the "
        "epoch and calibrate the probabilities."
    )


def learning_curves(families: Sequence[Family], subject: str) -> Drawn:
    """Training loss above validation AUC, for each head and control."""
    scores = {
        family.title: np.hstack(
            [_record(one)["validation_scores"] for one in family.heads.values()]
        )
        for family in families
    }
    peaks = [f"{own.max():.2f} for {name}" for name, own in scores.items() if len(own)]
    finding = f"validation AUC peaks at {words.joined(peaks)}" if peaks else "training loss"
    title = f"{subject}: {finding}"
    figure, each = panels(title, 2, len(families), height=4.9, sharex=True, sharey="row")
    numbers = []
    for family, above, below in zip(families, each, each[len(families) :], strict=False):
        for at, result in enumerate([*family.heads.values(), *family.controls]):
            record, look = _record(result), cue(at) | cue(at, line=True)
            curves = {"Training loss": "losses", "Validation AUC": "validation_scores"}
            table = pd.DataFrame({name: pd.Series(record[key]) for name, key in curves.items()})
            table.index = pd.RangeIndex(1, len(table) + 1, name="Epoch")
            label = result.recipe.title.removeprefix(f"{family.title}, ")
            above.plot(table["Training loss"], label=label, markersize=3, **look)
            below.plot(table["Validation AUC"], markersize=3, **look)
            kept = table["Validation AUC"].loc[[int(record["best_epoch"])]]
            below.plot(kept, "o", markersize=9, fillstyle="none", color=look["color"])
            numbers.append(table.reset_index().assign(Model=result.recipe.title))
        above.set_title(f"{family.title}: training")
        below.set(title=f"{family.title}: validation", xlabel="Epoch")
        below.axhline(0.5, color=GREY, linestyle=":", linewidth=1, zorder=0)
        below.xaxis.set_major_locator(MaxNLocator(integer=True))
    each[0].set_ylabel("Cross-entropy")
    each[len(families)].set_ylabel("ROC AUC (dotted: chance)")
    figure.legend(*each[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure, pd.concat(numbers)


def stopping(families: Sequence[Family]) -> str:
    """How far training got, which says whether more epochs could help."""
    records = [_record(one) for family in families for one in family.heads.values()]
    first = sum(record["best_epoch"] == 1 < len(record["losses"]) for record in records)
    last = sum(record["best_epoch"] == len(record["losses"]) for record in records)
    share = f"of {words.count(len(records), 'network')}"
    sentences = {
        f"For {first} {share}, validation keeps the first epoch: further training does not "
        "improve the AUC on runs that were set aside.": first,
        f"For {last} {share}, the last epoch is kept, so longer training might help.": last,
    }
    return " ".join(sentence for sentence, number in sentences.items() if number)


def holdout_range(families: Sequence[Family], logistic: Scored, subject: str) -> str:
    areas = [one.holdout.headline.value for family in families for one in family.heads.values()]
    return (
        f"{subject}: on the holdout, trained networks score {min(areas):.2f} to {max(areas):.2f} "
        f"and logistic regression {logistic.holdout.headline.value:.2f}"
    )


def gains_table(families: Sequence[Family], logistic: Scored) -> pd.DataFrame:
    """The declared heads alone, since only they differ from a control in one thing."""
    return pd.DataFrame(
        {
            "Network": family.declared.recipe.title,
            "Compared with": other.recipe.title,
            "Gain": family.declared.holdout.minus(other.holdout),
        }
        for family in families
        for other in [*family.controls, logistic]
    )


def training_verdict(family: Family) -> str:
    """What training, pretraining and the seed each change."""
    sentences = []
    for what, control in zip(["Training", "Pretraining"], family.controls, strict=False):
        gain = family.declared.holdout.minus(control.holdout)
        effect = words.versus(gain, "raises", "lowers", "does not clearly change")
        sentences.append(f"{what} {family.title}'s backbone {effect} its holdout AUC.")
    if family.reruns:
        areas = [one.holdout.headline.value for one in family.seeds]
        sentences.append(
            f"Over {len(areas)} seeds, that AUC runs from {min(areas):.2f} to {max(areas):.2f}."
        )
    return " ".join(sentences)


def verdict(families: Sequence[Family], logistic: Scored, cohort: str) -> str:
    """The declared heads against the linear baseline, and then their own scores."""
    outcomes: dict[str, list[str]] = {}
    for family in families:
        gain = family.declared.holdout.minus(logistic.holdout)
        outcome = words.versus(gain, "better", "worse", "not clearly better")
        outcomes.setdefault(outcome, []).append(family.title)
    first, *rest = (
        f"{words.joined(names)} {'is' if len(names) == 1 else 'are'} {outcome}"
        for outcome, names in outcomes.items()
    )
    clauses = ", and ".join([f"{first} than logistic regression", *rest])
    areas = {family.title: family.declared.holdout.headline for family in families}
    scores = words.joined(f"{area} for {name}" for name, area in areas.items())
    return (
        f"In unseen {words.plural(cohort)}, {clauses}. The AUC is {scores}, "
        f"against {logistic.holdout.headline.value:.2f}."
    )

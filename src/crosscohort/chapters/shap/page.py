"""Chapter 07's sentences, captions and facts, and its choices for studies that need them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.shap.agreement import Agreement
from crosscohort.chapters.shap.attribution import Explained, explain_held_out
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.model import CohortModel, as_recipe, without_calibration
from crosscohort.engine.outcomes import outcome_of
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.models.shapley import CannotExplain
from crosscohort.report import words
from crosscohort.report.style import short
from crosscohort.report.surrogate import Surrogate
from crosscohort.study import Task
from crosscohort.tables.privacy import RARE

STRONG_CORRELATION = 0.7


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).leaders(explained, figure)
    """

    @property
    def task(self) -> Task:
        return self.study.task(self.study.spec.shap.task)

    @cached_property
    def declared_model(self) -> Recipe:
        """`shap.model`, or the primary model, or the linear baseline if that has no SHAP values."""
        settings, task = self.study.spec.shap, self.task
        if settings.model:
            return settings.model
        try:
            model = without_calibration(task.model)
            explain_held_out(model, task.data, task.single_cv, rows=settings.rows)
        except CannotExplain as error:
            self.chapter.say(f"{error} This page explains the linear baseline instead.")
            return Recipe(name=outcome_of(task.data).linear_model, columns=task.recipe.columns)
        return task.recipe

    def selector(self, model: object) -> CohortModel:
        """The model, or trees in place of one that cannot rank the table's own columns."""
        recipe, kind = as_recipe(model), self.task.data.kind
        if any(one.pca or one.input == "raw" for one in recipe.voters()):
            self.chapter.say(f"{recipe.title} cannot select, so trees make the short list.")
            recipe = Recipe(
                name="xgboost" if kind == "time" else "random_forest", columns=recipe.columns
            )
        return without_calibration(recipe, kind)

    def groups(self, held_out: HeldOut) -> pd.Series:
        """What agreement is judged across, named with a word for it."""
        data = held_out.data
        if column := self.study.spec.shap.cohort:
            labels = self.task.columns([column], data).iloc[:, 0].astype(object)
            return labels.mask(labels == RARE).rename(column.lower())
        if held_out.within_cohorts and len(data.cohorts) > 1:
            return pd.Series(data.cohort, name=data.cohort_word)
        names = pd.Series("", range(len(data)), name="fold")
        for fold in held_out.plan.folds:
            names.iloc[fold.test] = fold.name
        return names

    @staticmethod
    def labels(names: Iterable[str]) -> list[str]:
        return [short(name, 34) for name in names]

    @staticmethod
    def axis(explained: Explained) -> str:
        return f"SHAP value ({explained.scale}, towards {_target(explained)})"

    @staticmethod
    def concentration(explained: Explained) -> str:
        used = words.count(int((explained.importance > 0).sum()), "predictor")
        if len(explained.importance) <= 3:
            return f"The model uses {used}"
        return f"Of {used} in use, three carry {_share(explained):.0%} of the attribution"

    def leaders(self, explained: Explained, figure: Figure) -> None:
        held_out, names = explained.held_out, explained.top(20)
        some = f"{len(explained.rows):,} of the" if len(explained.rows) < len(held_out.rows) else ""
        caption = "A point per row. Grey points are missing values or categories."
        self.chapter.figure("beeswarm", figure, _points(explained, names), caption, row_level=True)
        self.chapter.say(
            f"The task is “{held_out.data.title}” and the model is {held_out.title}.",
            "" if held_out.title == self.task.recipe.title else "It is not the primary model.",
            f"The values cover {some or 'all'} {len(held_out.rows):,} held-out rows.",
            explained.caveat,
        )
        self.chapter.fact("shap_leading_share", _share(explained))
        if len(classes := held_out.data.classes) > 2:
            sizes = {c: explained.frame(at)[names].abs().mean() for at, c in enumerate(classes)}
            caption = f"Mean |SHAP| by class. The figures on this page follow class {classes[-1]}"
            table = pd.DataFrame(sizes).rename_axis("Predictor")
            self.chapter.table("classes", table, caption, digits=3)

    @staticmethod
    def trend(explained: Explained) -> str:
        name = explained.top(1)
        if not abs(slope := explained.directions(name).iloc[0]) > STRONG_CORRELATION:
            return "How each leading predictor moves the score"
        way = "towards" if slope > 0 else "away from"
        return f"Higher {short(name[0])} moves the score {way} {_target(explained)}"

    def dependence(self, explained: Explained, figure: Figure) -> None:
        caption = "Lines join running medians. Linear axes leave out the most extreme values."
        points = _points(explained, explained.top(6))
        self.chapter.figure("dependence", figure, points, caption, row_level=True)
        if without := self.study.spec.shap.without:
            self._without(explained, without)

    def _without(self, explained: Explained, names: list[str]) -> None:
        held_out, leading = explained.held_out, explained.top(10)
        data, recipe = held_out.data, held_out.recipe
        offered = (data.select(recipe.columns) if recipe.columns else data).features.columns
        kept = offered.difference(data.select(names).features.columns, sort=False).tolist()
        if not kept:
            raise UserError("`shap.without` leaves no predictor.")
        rows = self.study.spec.shap.rows
        fewer = explain_held_out(recipe.replace(columns=kept), data, held_out.plan, rows=rows)
        change = fewer.held_out.minus(held_out)
        self.chapter.say(
            f"Refitted without {words.joined(names)}, the {held_out.kind.measure_name} changes by",
            f"{change:+.3f}.",
            f"The model then relies most on {words.joined(fewer.top(3))}, and",
            f"{len({*fewer.top(10)} & {*leading})} of the first {len(leading)} predictors",
            "stay among the leaders.",
        )
        self.chapter.fact("shap_without_difference", change)

    def short_list(
        self, explained: Explained, full: HeldOut, small: HeldOut, kept: pd.Series
    ) -> None:
        if (folds := len(small.plan.folds)) > 1:
            self.chapter.say(
                f"The {folds} folds' short lists name {words.count(len(kept), 'predictor')}",
                f"between them, of which {(kept == folds).sum()} are on every list.",
            )
        table = explained.importance.astype(float).rename_axis("Predictor").to_frame("Mean |SHAP|")
        table["Kept in folds"] = kept.reindex(table.index, fill_value=0)
        caption = "Predictors by their attribution, and how many folds' short lists hold them"
        self.chapter.table("ranking", table, caption, digits=3)
        self.chapter.fact("top_k", small.recipe.top_k or 0)
        self.chapter.fact(f"top_k_{small.measure}", small.headline)
        self.chapter.fact("top_k_difference", small.minus(full))
        self.chapter.fact(f"shap_full_{full.measure}", full.headline)

    @staticmethod
    def verdict(agreed: Agreement, groups: pd.Series) -> str:
        verdicts, where = agreed.summary["Confirmed"], words.plural(_word(groups))
        if not verdicts.count():
            return f"No leading predictor can be tested within {where}"
        tally = (
            f"{(verdicts == 'yes').sum()} of {words.count(verdicts.count(), 'leading predictor')}"
        )
        return f"Within {where}, the data confirm the direction of {tally}"

    def agreement(self, agreed: Agreement, groups: pd.Series, figure: Figure) -> None:
        word = _word(groups)
        parts = {"Rank": agreed.ranks, "Correlation": agreed.in_model, "Alone": agreed.in_data}
        numbers = pd.concat({name: part.unstack() for name, part in parts.items()}, axis=1)
        caption = (
            f"A column per {word}, up to ten. Plus: higher values go with a higher score (a), or "
            "with the outcome (b). A blank cell is a category, a constant or "
            f"unused predictor, or a {word} with too few rows to test."
        )
        numbers = numbers.rename_axis([word.capitalize(), "Predictor"])
        self.chapter.figure("agreement", figure, numbers, caption)
        if min(agreed.ranks.shape) > 1:
            pairs = np.triu_indices(agreed.ranks.shape[1], 1)
            typical = pd.Series(agreed.ranks.corr("spearman").to_numpy()[pairs]).median()
            self.chapter.fact("shap_rank_agreement", typical)
            self.chapter.say(
                f"Ranking these predictors by their SHAP values in two {words.plural(word)} gives",
                f"orders with a median correlation of {typical:.2f}, where 1 is the same order.",
            )
        caption = f"What higher values do to the score, and each predictor alone, pooled by {word}"
        self.chapter.table("predictors", agreed.summary, caption, digits=3)
        self.chapter.fact("shap_directions_borne_out", (agreed.summary["Confirmed"] == "yes").sum())

    def surrogate(self, surrogate: Surrogate, ax: Axes) -> None:
        rough = "" if surrogate.fidelity.value > 0.5 else ", so the tree is only a rough guide"
        caption = f"Go up where the condition holds. R² is {surrogate.fidelity}{rough}."
        self.chapter.figure("surrogate", ax, surrogate.nodes, caption)
        self.chapter.fact("surrogate_fidelity", surrogate.fidelity)

    def conclude(
        self,
        explained: Explained,
        full: HeldOut,
        small: HeldOut,
        agreed: Agreement,
        groups: pd.Series,
    ) -> None:
        held_out, cost = explained.held_out, small.minus(full)
        uses = "uses no predictor"
        if _share(explained):
            uses = f"relies most on {words.joined(explained.top(3))}"
            if not held_out.headline.low > held_out.kind.chance:
                uses += ", but does not clearly beat chance"
        name = "the model" if held_out.title == self.task.recipe.title else held_out.title
        kept = words.count(small.recipe.top_k or 0, "predictor")
        kept += " per voting member" if len(small.recipe.voters()) > 1 else ""
        effect = words.versus(cost, "a clear gain", "a clear loss", "no clear change")
        shorter = (
            f"With only {kept}, the {full.kind.measure_name} goes from "
            f"{full.headline.value:.3f} to {small.headline.value:.3f}, {effect}."
        )
        self.chapter.answer(
            f"For “{held_out.data.title}”, {name} {uses}.",
            f"{self.verdict(agreed, groups)}.",
            shorter if cost.high > cost.low else "",
        )
        self._limits(explained, agreed, groups)

    def _limits(self, explained: Explained, agreed: Agreement, groups: pd.Series) -> None:
        held_out, word, limits = explained.held_out, _word(groups), []
        if agreed.testable < (present := pd.Series(groups).iloc[held_out.rows].nunique()):
            limits.append(
                f"Only {agreed.testable} of {words.count(present, word)} have enough rows to test "
                "a direction, so a real effect can go unconfirmed."
            )
        if agreed.constant:
            limits.append(
                f"A predictor that never varies within a {word} still gets SHAP values there, "
                f"although it tells no rows apart. In at least one {word}, that holds for "
                f"{words.joined(agreed.constant)}."
            )
        if word == "fold" and len(held_out.data.cohorts) > 1:
            limits.append(
                "Folds stand in for cohorts here, so a predictor that only marks a cohort can "
                "still be confirmed."
            )
        alike = explained.features[agreed.summary.index].select_dtypes("number").corr("spearman")
        pairs = alike.where(np.tri(len(alike), k=-1, dtype=bool)).unstack()
        if len(strong := pairs[pairs.abs() > STRONG_CORRELATION]):
            pair = strong.abs().idxmax()
            self.chapter.fact("shap_strongest_correlation", strong[pair])
            limits.append(
                f"{words.joined(pair)} have a rank correlation of {strong[pair]:.2f}. They share "
                "their credit, and are not separate evidence."
            )
        if "opposite" in set(agreed.summary["Confirmed"]):
            limits.append(
                "A predictor marked “opposite” goes one way alone, and the other way once the "
                "model has allowed for the rest."
            )
        self.chapter.bullets(limits)


def _target(explained: Explained) -> str:
    data = explained.held_out.data
    if data.classes:
        return words.class_name(data)
    return "an earlier event" if data.kind == "time" else f"a higher {short(data.outcome_name, 24)}"


def _word(groups: pd.Series) -> str:
    return str(getattr(groups, "name", None) or "group")


def _share(explained: Explained) -> float:
    """How much of all the attribution the first three predictors carry."""
    return float(explained.importance.head(3).sum() / (explained.importance.sum() or 1))


def _points(explained: Explained, names: list[str]) -> pd.DataFrame:
    return explained.frame()[names].add_prefix("SHAP: ").join(explained.features[names])

"""The spatial chapter's sentences, captions and facts, and the checks that a study may ask for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import fisher_exact

from crosscohort import chapter
from crosscohort.chapters.ablation.variants import variant_of
from crosscohort.chapters.revisions.revise import folds_among
from crosscohort.chapters.spatial_validation import maps, operating, requirements
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.leaks import stopped_on_test
from crosscohort.engine.validation import cross_validate
from crosscohort.report import words
from crosscohort.report.plots import estimates_frame
from crosscohort.tables.dataset import Dataset

KM_PER_DEGREE = 111
F1_MARGIN = 0.02


class Page(chapter.Page):
    """The spatial chapter's bookkeeping: a method for each section, which takes its results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> coordinates = Page(chapter).coordinates
    """

    def __init__(self, opened: chapter.Chapter) -> None:
        super().__init__(opened)
        requirements.check(self.study)
        self.settings = self.study.spec.spatial
        self.coordinates = requirements.coordinates(self.task)
        self.dates = requirements.dates(self.task)
        self.surface = self.task.columns(filter(None, [self.settings.surface]))
        self._side = KM_PER_DEGREE * (self.task.spec.grid.degrees if self.task.spec.grid else 0)
        self._findings = dict.fromkeys(["distance", "region", "batch"], "")
        self._spills = False

    def map(self, squares: pd.DataFrame, figure: Figure, data: Dataset) -> None:
        halves = maps.halves(self.coordinates.loc[data.features.index], data.outcome)
        shares = words.joined(f"{share:.0%} in the {half} half" for half, share in halves.items())
        caption = (
            "A dot is the mean of a square of the map, and larger dots hold more samples. "
            "A square of fewer than five is merged into a wider one, or else left out. "
            f"The share “{data.classes[1]}” is {shares} of the samples."
        )
        self.chapter.figure("map", figure, squares, caption)
        for half, share in halves.items():
            self.chapter.fact(f"{half}_positivity", share)

    def variograms(self, layers: pd.DataFrame, figure: Figure) -> None:
        """`layers` starts with the outcome, and ends with the held-out errors."""
        fits = {name: maps.fit_variogram(self.coordinates, one) for name, one in layers.items()}
        outcome, *_, errors = fits.values()
        bins = {
            name: fit.bins.assign(fitted=fit(fit.bins["km"].to_numpy()))
            for name, fit in fits.items()
        }
        caption = "Larger points hold more pairs. Curves are exponential fits."
        self.chapter.figure(
            "variogram", figure, pd.concat(bins, names=["Variable"]).droplevel(1), caption
        )
        trend = not outcome.levels_off and outcome.spatial_share >= maps.NEGLIGIBLE_SHARE
        self._spills = (
            errors.range_km > self._side and errors.spatial_share >= maps.NEGLIGIBLE_SHARE
        )
        self.chapter.say(
            f"{maps.reach(outcome, 'Outcomes')}.",
            "That is a trend across the whole map, which no cell size removes." if trend else "",
            f"{maps.reach(errors, 'Errors')}.",
            f"Between far-apart samples, distance accounts for {outcome.spatial_share:.0%} of the",
            f"outcome's variance and {errors.spatial_share:.0%} of the errors' variance.",
            f"The study's own cells are {maps.distance(self._side)} km from south to north.",
            "That is too small to keep samples with similar errors apart." if self._spills else "",
        )
        self.chapter.fact("cell_km", self._side)
        for name, fit in {"outcome": outcome, "residual": errors}.items():
            self.chapter.fact(f"{name}_range_km", fit.range_km if fit.levels_off else np.nan)
            self.chapter.fact(f"{name}_spatial_share", fit.spatial_share)

    def gaps(
        self,
        results: Mapping[str, HeldOut],
        baselines: Mapping[str, HeldOut],
        km: pd.Series,
        ax: Axes,
    ) -> None:
        """The first split is the random one."""
        frames = [
            estimates_frame({name: each[name].headline for name in km.index}, "Split").assign(
                Model=model, km=km.to_numpy()
            )
            for model, each in {"The model": results, "Kriging": baselines}.items()
        ]
        caption = "All held-out predictions together. The 95% intervals resample cells or regions."
        self.chapter.figure("sweep", ax, pd.concat(frames), caption)
        for name, result in results.items():
            self.chapter.fact(f"f1_{words.slug(name)}", operating.f1_at(result, 0.5))
            if name.endswith("° cells"):
                self.chapter.fact(f"grid_{words.slug(name[:-7])}_auc", result.headline)
        random, widest = next(iter(results.values())), str(km.idxmax())
        far, kriging = results[widest], baselines[widest]
        gain = far.minus(kriging)
        self.chapter.say(
            f"At the widest gap ({widest}), the model's AUC minus kriging's is {gain:+.2f}:",
            words.versus(
                gain,
                "the measurements carry more than location.",
                "location alone does better.",
                "the measurements are not shown to add to location.",
            ),
        )
        self.chapter.fact("gain_over_kriging", gain)
        self._findings["distance"] = (
            f"About {maps.distance(km[widest])} km from the nearest training sample, the AUC is "
            f"{far.headline}, against {random.headline.value:.2f} for a random split and "
            f"{kriging.headline.value:.2f} from coordinates alone."
        )
        if regional := self._regional(results):
            self._within_regions(regional)

    def _regional(self, results: Mapping[str, HeldOut]) -> HeldOut | None:
        return results.get(f"One {str(self.settings.region).lower()} left out")

    def _within_regions(self, result: HeldOut) -> None:
        region = result.data.cohort_word
        within = replace(result, plan=replace(result.plan, headline="within_cohort"))
        self.chapter.say(
            f"Leaving out each {region} in turn gives an AUC of {result.headline}, which also",
            f"rewards telling one {region} from another. Within the",
            f"{words.count(len(within.scored), region)} with both classes, it is",
            f"{within.headline}.",
        )
        self.chapter.fact(f"leave_{words.slug(region)}_out_auc", result.headline)
        self.chapter.fact(f"within_{words.slug(region)}_auc", within.headline)
        self._findings["region"] = f"Within an unseen {region} it is {within.headline}."

    def buffers(self, buffers: Mapping[float, tuple[HeldOut, HeldOut]]) -> None:
        table = pd.DataFrame(
            {
                "Buffer (km)": f"{km:g}",
                "Training rows": round(np.mean([len(fold.train) for fold in apart.plan.folds])),
                "AUC": apart.headline,
                "Control": control.headline.value if km else None,
                "Paired difference": apart.minus(control) if km else None,
            }
            for km, (apart, control) in buffers.items()
        )
        self.chapter.table("buffers", table, "Each buffer beside its control", digits=3)
        if km := max(buffers, default=0):
            apart, control = buffers[km]
            loss = apart.minus(control)
            self.chapter.say(
                f"Against its control, a {km:g} km buffer changes the AUC by {loss:+.3f},",
                words.versus(loss, "a gain.", "so nearness itself helps.", "which may be chance."),
            )
            self.chapter.fact("widest_buffer_auc", apart.headline)

    def latest(self, forward: HeldOut | None, usual: HeldOut) -> None:
        if forward is None:
            return
        # A fixed holdout does not score every row.
        forward = forward.where(np.isin(forward.rows, usual.rows))
        if len(np.unique(forward.outcome)) < 2:
            self.chapter.say("The latest rows lack a class, so a split by date has no AUC.")
            return
        change = forward.minus(usual.where(np.isin(usual.rows, forward.rows)))
        self.chapter.say(
            f"On the latest {len(forward.rows):,} samples, a model trained only on earlier ones",
            f"from other cells reaches an AUC of {forward.headline}. Against the study's own folds",
            f"on those samples, that is a change of {change:+.3f}.",
        )
        self.chapter.fact("latest_rows_auc", forward.headline)
        self.chapter.fact("latest_rows_difference", change)

    def zeros(self, usual: HeldOut) -> None:
        """Refit without the assays under `suspect_zeros`, their zero readings, or both."""
        data, names = usual.data, self.settings.suspect_zeros
        if not names:
            return
        assays, zero = " or ".join(names), (data.select(names).numeric <= 0).any(axis=1).to_numpy()
        if not zero.any():
            self.chapter.say(f"No sample reads zero or less for {assays}.")
            return
        mixed = pd.Series(data.outcome).groupby(data.cohort).transform("nunique").to_numpy() > 1
        locally = _by_class(data.take(mixed), zero[mixed])
        self.chapter.warn(
            "Readings that may mark a laboratory batch",
            f"{assays} reads zero or less in {_by_class(data, zero)} samples.",
            f"In cells that hold both classes, it does in {locally} samples."
            if mixed.any()
            else "",
            "The table refits the model without those assays, and without those rows. A batch",
            "could also have shifted other rows and assays, so neither refit bounds its effect.",
        )
        fewer, refits = variant_of(usual.recipe, {"without": names}, data), {"Nothing": usual}
        refits["Those assays"] = cross_validate(fewer, data, usual.plan)
        with self.unless_it_fails("Without those rows"):
            rest = folds_among(usual.plan, ~zero)
            refits["Those rows"] = cross_validate(usual.recipe, data, rest)
            refits["Both"] = cross_validate(fewer, data, rest)
        table = [(name, len(refit.rows), refit.headline) for name, refit in refits.items()]
        shown = pd.DataFrame(table, columns=["Left out", "Rows", "AUC"])
        self.chapter.table("zeros", shown, "Refitted on the study's folds", digits=3)
        for name, refit in refits.items():
            self.chapter.fact(f"zeros_without_{words.slug(name)}_auc", refit.headline)
        tally = pd.crosstab(zero, data.outcome).to_numpy()
        if "Those rows" in refits and fisher_exact(tally).pvalue < 0.05:
            self._findings["batch"] = (
                f"Zero readings in {zero.sum():,} samples, {tally[1].max():,} of them "
                f"“{data.classes[tally[1].argmax()]}”, may mark a laboratory batch; without those "
                f"samples the study's AUC goes from {usual.headline.value:.2f} to "
                f"{refits['Those rows'].headline.value:.2f}."
            )

    def threshold(self, declared: HeldOut, curves: pd.DataFrame, ax: Axes) -> None:
        near = curves.index[curves["F1"] >= curves["F1"].max() - F1_MARGIN]
        caption = (
            f"F1 is within {F1_MARGIN} of its best at thresholds from {near[0]:.2f} to "
            f"{near[-1]:.2f}."
        )
        self.chapter.figure("threshold", ax, curves, caption)
        nested = self._refit(declared, threshold="f1", calibration="sigmoid")
        hindsight = operating.f1_in_hindsight(nested)
        self.chapter.say(
            f"Thresholds chosen for F1 on inner folds give an F1 of {nested.metrics['F1']:.3f}.",
            f"Picking one on the held-out predictions themselves would claim {hindsight:.3f}.",
        )
        self.chapter.fact("nested_f1", nested.metrics["F1"])
        self.chapter.fact("hindsight_f1", hindsight)
        self.chapter.fact("f1_margin", F1_MARGIN)
        self.chapter.fact("lowest_good_threshold", near[0])
        self.chapter.fact("highest_good_threshold", near[-1])
        self._calibration(nested)

    @staticmethod
    def _refit(result: HeldOut, **changes: Any) -> HeldOut:
        return cross_validate(result.recipe.replace(**changes), result.data, result.plan)

    def _calibration(self, sigmoid: HeldOut) -> None:
        raw = self._refit(sigmoid, threshold=0.5, calibration="none")
        isotonic = self._refit(sigmoid, calibration="isotonic")
        table = pd.DataFrame(
            {
                "Calibration": name,
                "Brier score": result.metrics["Brier score"],
                "Paired change": None if result is raw else operating.brier_change(result, raw),
                "Slope": result.metrics["Calibration slope"],
            }
            for name, result in {"None": raw, "Sigmoid": sigmoid, "Isotonic": isotonic}.items()
        )
        change = table["Paired change"].iloc[-1]
        effect = words.versus(change, "worsens", "improves", "does not clearly change")
        caption = (
            f"Isotonic calibration {effect} the Brier score (lower is better; a slope of 1 is best)"
        )
        self.chapter.table("calibration", table, caption, digits=3)
        self.chapter.fact("isotonic_brier", isotonic.metrics["Brier score"])

    def capacity(self, declared: HeldOut, results: Mapping[str, HeldOut]) -> None:
        shares, ranked = self.settings.capacities, {"Cells held out": declared}
        if regional := self._regional(results):
            ranked[f"Each {regional.data.cohort_word} held out"] = regional
        visited = pd.Index([*(f"Top {share:.0%}" for share in shares), "All"], name="Visited")
        columns = {name: operating.positivity(one, [*shares, 1]) for name, one in ranked.items()}
        caption = f"The share “{declared.data.classes[1]}” if only the riskiest places are visited"
        self.chapter.table("capacity", pd.DataFrame(columns, visited), caption)
        for name, share in zip(visited, columns["Cells held out"], strict=True):
            self.chapter.fact(f"positivity_{words.slug(name)}", share)

    def replication(self, declared: HeldOut) -> None:
        """The published recipe, stopped on the fold that it is scored on."""
        if (recipe := self.settings.replication) is None:
            return
        if self.study.quick:
            coarse = {"border_count": 32} if recipe.name == "catboost" else {}
            patience = min(recipe.early_stopping or 30, 30)
            recipe = recipe.replace(early_stopping=patience, params=recipe.params | coarse)
        published = stopped_on_test(recipe.for_ranking(), declared.data, declared.plan)
        rounds = [fold["rounds"] for fold in published.details]
        excess, claimed = published.minus(declared), operating.f1_in_hindsight(published)
        self.chapter.warn(
            "Replication of the published protocol, leak included",
            "Here the booster stops at the round that scores best on the test fold, as published.",
            f"On the same folds it keeps {min(rounds):,} to {max(rounds):,} rounds and reaches an",
            f"AUC of {published.headline:.3f}, which differs from the declared model's by",
            f"{excess:+.3f}. With its threshold also picked on the test rows, F1 is {claimed:.3f}.",
            "This short run shrank the booster." if self.study.quick else "",
        )
        self.chapter.fact("published_protocol_auc", published.headline)
        self.chapter.fact("published_protocol_difference", excess)
        self.chapter.fact("published_protocol_f1", claimed)

    def conclude(self) -> None:
        self.chapter.answer(*self._findings.values())
        repeats = self.task.spec.split.repeats > 1
        self.chapter.bullets(
            [
                "This page uses one partition, not the study's repeats." if repeats else "",
                "Errors seem alike over more than one of the study's cells, so intervals that "
                "resample those cells may be too narrow."
                if self._spills
                else "",
                "Each cell size is one draw of folds, so small gaps between sizes may be chance.",
                "A variogram's range has no interval, and its nearest points rest on few pairs.",
            ]
        )


def _by_class(data: Dataset, marked: np.ndarray) -> str:
    """`3 of 40 “absent” and 1 of 20 “present”`."""
    return " and ".join(
        f"{marked[data.outcome == code].sum():,} of {(data.outcome == code).sum():,} “{name}”"
        for code, name in enumerate(data.classes)
    )

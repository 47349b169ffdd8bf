"""Chapter 12's sentences, captions and facts, and the leak that a study may ask to see."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.leak_audit.mistakes import HIDDEN_SHARE, has_gaps, with_gaps
from crosscohort.chapters.multiomics_fusion.analysis import balanced_error, gathered
from crosscohort.chapters.multiomics_fusion.markers import Markers, read_evidence
from crosscohort.chapters.multiomics_fusion.requirements import check
from crosscohort.engine.cv import SubjectKFold
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.leaks import impute_per_class
from crosscohort.engine.model import CohortModel, without_calibration
from crosscohort.engine.validation import cross_validate
from crosscohort.models.fusion.diablo import DISTANCES, VOTES
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from crosscohort.report.plots import AUC_AXIS, estimates_frame, interval_plot, new_axes
from crosscohort.report.style import cue, short
from crosscohort.report.surrogate import Surrogate
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.study import Task
from crosscohort.tables.dataset import Dataset

# The size of the clinical block in the study that imputed by class.
NOISE_SHAPE, NOISE_MISSING = (4596, 8), 0.1
NOISE_FOREST, NOISE_LINEAR = "Simulated noise, forest", "Simulated noise, logistic"
WHOLE_STUDY = "All blocks, late fusion"
MOST_NAMED = 10
MARKER_COLUMNS = {
    "feature": "Marker",
    "block": "Block",
    "rank": "SHAP rank",
    "boruta": "Boruta",
    "folds": "Folds where DIABLO picks it",
    "auc": "AUC alone",
    "direction": "Published",
    "verdict": "Verdict",
    "pathway": "Pathway",
    "PMID": "PMID",
}


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> late_fusion, diablo, concatenation = Page(chapter).declared_models()
    """

    def __init__(self, opened: chapter.Chapter) -> None:
        super().__init__(opened)
        self.settings, self._findings = self.study.spec.fusion, dict[str, str]()
        check(self.study)
        path = self.settings.evidence
        self._evidence = read_evidence(self.study.context.path(path)) if path else None

    @property
    def task(self) -> Task:
        return self.study.task(self.settings.task)

    def declared_models(self) -> list[CohortModel]:
        """Late fusion, DIABLO and one forest on all columns: the task's own, or the defaults."""
        listed = reversed([self.task.recipe, *self.task.spec.compare])
        declared = {recipe.name: recipe for recipe in listed if not recipe.columns}
        fusions = [declared.get(name, Recipe(name=name)) for name in ("late_fusion", "diablo")]
        shared = {key: r.params[key] for r in fusions for key in r.params.keys() & {"preparation"}}
        recipes = [r if r.name in declared else r.replace(params=shared) for r in fusions]
        joined = declared.get("random_forest", Recipe(name="random_forest")).replace(
            label="Concatenation"
        )
        return list(map(self.task.estimator, [*recipes, joined]))

    def pair(self, data: Dataset) -> list[str]:
        """The blocks under `fusion.pair`, or else the two widest."""
        widest = sorted(data.blocks, key=lambda name: -len(data.blocks[name]))
        return list(self.settings.pair or widest[:2])

    def standing(self, late: HeldOut, best: HeldOut, block: str) -> str:
        gain = late.minus(best)
        does = words.versus(gain, "beats", "falls short of", "does not clearly beat")
        self._findings["gain"] = (
            f"Combining all blocks {does} the best one alone, {block}: an AUC of "
            f"{late.headline.value:.2f} against {best.headline.value:.2f}, a paired difference of "
            f"{gain:+.3f}."
        )
        self.chapter.fact("best_block_auc", best.headline)
        self.chapter.fact("fusion_gain", gain)
        return f"Late fusion {does} the best single block, {short(block)}"

    def prediction(
        self, subsets: Mapping[str, HeldOut], fusions: Mapping[str, HeldOut], figure: Figure
    ) -> None:
        late, diablo, _ = fusions.values()
        primary = [one for one in fusions.values() if one.recipe == self.task.recipe]
        if primary and "03_grouped_cv" not in self.study.spec.chapters:
            self.chapter.result(self.task.name, primary[0])
        caption = (
            f"Tested by {words.protocol(late, late.data.cohort_word)}, with 95% intervals. The "
            "best block is named after seeing these results, which favours it."
        )
        areas = {name: result.headline for name, result in {**subsets, **fusions}.items()}
        self.chapter.figure("subsets", figure, estimates_frame(areas, "Model"), caption)
        self.chapter.bullets(late.noted("notes") + diablo.noted("notes"))
        blocks = late.probes[0]["blocks"].tolist()
        for name, result in {**subsets, " + ".join(blocks): late}.items():
            unit = "block" if name in blocks else "blocks"
            self.chapter.fact(f"{words.slug(name)}_{unit}_auc", result.headline)
        for name, result in fusions.items():
            self.chapter.fact(f"{words.slug(name)}_auc", result.headline)

    def votes(self, diablo: HeldOut) -> None:
        def error(rule: str) -> Estimate:
            statistic = partial(balanced_error, diablo, gathered(diablo, rule))
            return bootstrap(statistic, diablo.clusters, seed=diablo.seed)[0]

        rows = [[error(f"{vote} {distance}") for vote in VOTES] for distance in DISTANCES]
        errors, chance = pd.DataFrame(rows, DISTANCES, VOTES), 1 - 1 / len(diablo.data.classes)
        self.chapter.fact("diablo_balanced_error", errors.at["centroid", "weighted"])
        self.chapter.fact("guessing_balanced_error", chance)
        table = errors.rename(index=str.capitalize, columns=str.capitalize).add_suffix(" vote")
        caption = f"The share of each class that DIABLO calls wrongly; guessing scores {chance:.2f}"
        self.chapter.table("votes", table.rename_axis("Rule"), caption)

    def stacker(self, late: HeldOut, opinions: pd.DataFrame, ax: Axes) -> None:
        shares = pd.DataFrame(gathered(late, "shap"), columns=opinions.columns)
        sizes = shares.abs().mean()
        self.chapter.fact("leading_block_shap_share", share := sizes.max() / sizes.sum())
        caption = (
            "A point is a held-out prediction, coloured by that block's own probability. The "
            f"stacker leans most on {sizes.idxmax()}, with {share:.0%} of the attribution."
        )
        points = shares.add_prefix("SHAP: ").join(opinions)
        self.chapter.figure("stacker", ax, points, caption, row_level=True)

    def surrogate(self, surrogate: Surrogate, ax: Axes) -> None:
        caption = "Go up where the condition on a block's probability holds."
        self.chapter.figure("surrogate", ax, surrogate.nodes, caption)
        self.chapter.fact("stacker_surrogate_fidelity", surrogate.fidelity)

    def shared_axis(
        self, late: HeldOut, variates: pd.DataFrame, trained: float, structure: pd.Series, ax: Axes
    ) -> None:
        left, right = variates.to_numpy().T

        def correlation(weights: np.ndarray) -> float:
            return weights @ (left * right) / np.sqrt((weights @ left**2) * (weights @ right**2))

        held_out = bootstrap(correlation, late.clusters, seed=late.seed)[0]
        area = Estimate(np.nan)
        if late.data.binary:
            area = replace(late, probability=np.outer(left + right, [-1, 1])).headline
        caption = (
            f"The two axes correlate at {held_out} in held-out rows, and {trained:.2f} in the rows "
            "that chose them. Two assays of one substance would agree too, with no shared biology."
        )
        numbers = structure.rename_axis(["Block", "Feature"]).to_frame("Correlation")
        self.chapter.figure("shared-axis", ax, numbers, caption)
        if late.data.binary:
            self.chapter.say(
                "What two blocks share need not be the outcome. As a score for",
                f"{late.data.classes[1]} in held-out rows, this axis has an AUC of {area}.",
            )
        self.chapter.fact("canonical_correlation_trained", trained)
        self.chapter.fact("canonical_correlation", held_out)
        self.chapter.fact("shared_axis_auc", area)
        self._findings["axis"] = sharing(structure.index.unique(0), held_out, area)

    def markers(self, markers: Markers, by_shap: Axes, by_loading: Axes) -> None:
        features, overlap = markers.features, markers.overlap()
        caption = (
            f"Boruta confirms {overlap['Boruta confirms'].sum():,} of {len(features):,} features."
        )
        if leaves := [f"{size} for {block}" for block, size in markers.leaf_sizes.items()]:
            caption += f" The inner folds chose a leaf size of {words.joined(leaves)}."
        self.chapter.figure("features", by_shap, features, caption)
        caption = (
            f"DIABLO has {words.count(markers.loadings['component'].max(), 'component')}. On the "
            f"first, positive loadings point towards {markers.late.data.classes[-1]}."
        )
        self.chapter.figure("diablo", by_loading, markers.loadings, caption)
        picked, both, chance = overlap[["Each fusion picks", "Both pick", "Both, by chance"]].sum()
        self.chapter.say(
            f"DIABLO picks {picked:,.0f} features, and {both:,.0f} of them are also among the",
            f"forests' best {picked:,.0f}. Chance would give about {chance:,.0f}. Both learn",
            "from the same people, so they agree even on some noise: this is not a replication.",
        )
        caption = "Markers in each block. Features are the columns after preparation"
        self.chapter.table("overlap", overlap, caption, digits=1)
        for block, confirmed in zip(overlap["Block"], overlap["Boruta confirms"], strict=True):
            self.chapter.fact(f"{words.slug(block)}_boruta_confirmed", confirmed)
        self.chapter.fact("features_in_both_fusions", overlap["Both pick"].sum())
        self._marker_table(markers.table(self._evidence), markers.late.data.classes[-1])

    def _marker_table(self, table: pd.DataFrame, positive: str) -> None:
        confirmed = table.query("boruta == 'confirmed' and observed != 'unclear'")
        self.chapter.bullets(
            f"Confirmed by Boruta, and {direction} in {positive}: {_some(names.unique())}."
            for direction, names in confirmed.groupby("observed")["feature"]
        )
        caption = "Markers that Boruta confirms, or leaves undecided while both fusions pick them"
        if self._evidence is not None:
            caption += ", and those in the evidence file"
            disputed = table.loc[table["verdict"] == "disagrees", "feature"].unique()
            self.chapter.say(
                f"The data disagree with the evidence on {words.joined(disputed) or 'no marker'}.",
                "Its PMIDs are shown as given, and have not been checked.",
            )
            self.chapter.fact("markers_disagreeing", len(disputed))
        if len(table):
            shown = table.astype({"rank": "Int64"}).filter(list(MARKER_COLUMNS))
            shown["folds"] = shown["folds"].map("{:.0%}".format, na_action="ignore")
            caption += f". An AUC above 0.5 means higher in {positive}"
            self.chapter.table("markers", shown.rename(columns=MARKER_COLUMNS), caption)

    def network(self, edges: pd.DataFrame, ax: Axes | None) -> None:
        links = f"{words.count(len(edges), 'link')} at a false discovery rate of 5%."
        if ax is None:
            self.chapter.say(f"There are {links}")
        else:
            self.chapter.figure("network", ax, edges, f"The strongest of {links}")

    def imputation_leak(self, late: HeldOut) -> None:
        if not self.settings.imputation_leak:
            self.chapter.say("Set fusion.imputation_leak to true to see what it would score.")
            return
        areas, fact = imputation_leak(late), self.chapter.fact
        if own := areas.get(WHOLE_STUDY):
            hidden = 0 if has_gaps(late.data) else HIDDEN_SHARE
            self.chapter.say(
                f"With the gaps filled by class, late fusion reaches an AUC of {own[1]}.",
                f"With them filled inside each fold, it scores {own[0]}.",
                f"This study has next to no gaps, so {hidden:.0%} of its numbers were first hidden "
                "at random. Compare these two AUCs with each other, and not with those above."
                if hidden
                else "",
            )
            fact("imputation_hidden_share", hidden)
            fact("in_fold_imputation_auc", own[0])
            fact("per_class_imputation_auc", own[1])
        sound, leaky = areas[NOISE_FOREST]
        ax, series = new_axes(None, 1.7 + 0.45 * len(areas)), {}
        for at, label in enumerate(["Median of the training fold", "Median of the class (a leak)"]):
            series[label] = pd.DataFrame([pair[at] for pair in areas.values()], list(areas))
            style, offset = cue(at) | {"label": label}, 0.3 * at - 0.15
            interval_plot(series[label], ax=ax, reference=0.5, numbers=None, offset=offset, **style)
        title = f"Filling gaps by class gives a forest an AUC of {leaky.value:.2f} on pure noise"
        ax.set(title=title, xlabel=AUC_AXIS)
        ax.figure.legend(loc="outside lower center", ncols=2)
        caption = (
            f"The noise is simulated: {NOISE_SHAPE[0]:,} rows of {NOISE_SHAPE[1]} random numbers, "
            f"with random labels and {NOISE_MISSING:.0%} missing."
        )
        numbers = pd.concat(series, names=["Gaps filled with", "Data and model"])
        self.chapter.figure("imputation-leak", ax, numbers, caption)
        name = "per_class_imputation_noise_auc"
        self.chapter.say(
            "A forest can learn the fill values, while logistic regression scores",
            f"{areas[NOISE_LINEAR][1]} on the same leaky noise. After such imputation, a forest",
            "far ahead of a linear model is a warning sign.",
            *(row.why for row in self.study.spec.published if row.fact == name),
        )
        fact(name, leaky)
        fact("in_fold_imputation_noise_auc", sound)
        fact("noise_missing_share", NOISE_MISSING)

    def conclude(self, markers: Markers) -> None:
        late = markers.late
        self.chapter.answer(*self._findings.values(), words.outlook(late, None, ""))
        limits = [
            f"Markers are picked from {len(markers.features):,} features and measured in the same "
            f"{len(set(late.data.subject)):,} people, so their AUCs are optimistic. Their "
            "directions are not adjusted for age, sex or each other."
        ]
        if undecided := markers.overlap()["Undecided"].sum():
            limits.append(
                f"Boruta leaves {words.count(undecided, 'feature')} undecided. It judges each "
                "block alone, so a block with few features sets a lower bar."
            )
        if self._evidence is None:
            limits.append("With no evidence file, the markers are not set against the literature.")
        self.chapter.bullets(limits)


def sharing(blocks: Iterable[str], correlation: Estimate, auc: Estimate) -> str:
    """Whether two blocks agree in held-out rows, and whether that has to do with the outcome."""
    axis = "an axis" if correlation.low > 0 else "no clear axis"
    sentence = (
        f"The {words.joined(blocks)} blocks share {axis} "
        f"(held-out correlation {correlation.value:z.2f})"
    )
    if not correlation.low > 0 or np.isnan(auc.value):
        return f"{sentence}."
    tracks = "which tracks" if auc.low > 0.5 else "but it does not clearly track"
    return f"{sentence}, {tracks} the outcome."


def imputation_leak(late: HeldOut) -> dict[str, list[Estimate]]:
    """AUCs with gaps filled in-fold and by class: for the study, blocks with gaps, and noise."""
    rng, rows = np.random.default_rng(late.seed), np.arange(NOISE_SHAPE[0])
    values = pd.DataFrame(rng.normal(size=NOISE_SHAPE)).add_prefix("noise ")
    values = values.mask(rng.random(NOISE_SHAPE) < NOISE_MISSING)
    noise = Dataset(values, rng.permutation(rows % 2), ("a", "b"), np.full(len(rows), "All"), rows)
    forest = Recipe(name="random_forest", params={"n_estimators": 100, "min_samples_leaf": 1})
    linear = Recipe(name="logistic", params={"C": 1.0})
    cases: dict[str, tuple[Recipe, Dataset, object]] = {}
    if not late.data.numeric.empty:
        cases[WHOLE_STUDY] = late.recipe, with_gaps(late.data, late.seed), late.plan
    for name in late.data.blocks:
        if has_gaps(block := late.data.select([name])):
            cases[f"{name}, forest"] = forest, block, late.plan
    folds = SubjectKFold(random_state=late.seed)
    cases |= {NOISE_FOREST: (forest, noise, folds), NOISE_LINEAR: (linear, noise, folds)}
    return {
        name: [
            cross_validate(without_calibration(model), filled, cv).headline
            for filled in (data, impute_per_class(data))
        ]
        for name, (model, data, cv) in cases.items()
    }


def _some(names: np.ndarray) -> str:
    rest = len(names) - MOST_NAMED
    return words.joined([*names[:MOST_NAMED], f"{rest} more"] if rest > 0 else names)

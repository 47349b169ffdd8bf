"""The methylation chapter's sentences, captions, facts and files."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crosscohort import chapter
from crosscohort.chapters.methylation import figures
from crosscohort.chapters.methylation.contrast import UNEVEN_P, Contrast
from crosscohort.chapters.methylation.scan import Scan, scan, scan_notes
from crosscohort.chapters.methylation.settings import Methylation
from crosscohort.chapters.methylation.study import open_comparison
from crosscohort.errors import UserError
from crosscohort.report.style import panels, short
from crosscohort.report.words import count, joined, slug
from crosscohort.stats.moderated import moderate

TOP = 10
MASKS = r"^(No SNP near|Not in the )"
ANNOTATION = ["chromosome", "position", "genes", "region", "island", "transcript"]
TOP_COLUMNS = {
    "p": "p",
    "q": "q",
    "chromosome": "Chr",
    "genes": "Gene",
    "region": "Region",
    "effect": "Model's M difference",
    "beta_difference": "Raw beta difference",
}
Tests = Mapping[str, pd.DataFrame]


class Page(chapter.Page):
    """The methylation chapter's bookkeeping: a method for each section.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).groups(contrast)
    """

    def groups(self, contrast: Contrast) -> None:
        balance = contrast.balance.sort_values("difference", key=abs, ascending=False)
        uneven = joined(balance.loc[balance["p"] < UNEVEN_P, "column"][:3])
        self.chapter.say(
            f"The comparison is {contrast.describe()}.",
            f"The groups differ most in {uneven}." if uneven else "",
            *contrast.warnings(),
        )
        if len(balance):
            caption = (
                "The groups' make-up. A category shows its most uneven level; p tests them all"
            )
            self.chapter.table("balance", _balance_table(contrast), caption, digits=3)
        self.chapter.bullets(contrast.notes)

    def filters(self, scanned: Scan, passes: pd.DataFrame, settings: Methylation) -> None:
        left = passes.cummin(axis=1).sum()
        if not left.iloc[-1]:
            step = left.idxmin()
            raise UserError(f"No probe passes the filter {step!r}: see `methylation.filters`.")
        self.chapter.save_table("cascade", _cascade(passes).to_frame("Probes left"))
        self.chapter.fact("probes_tested", left.iloc[-1])
        self.chapter.fact("probes_before_masks", _unmasked(passes).sum())
        lacking = {
            "autosomes (no manifest)": "chromosome" not in scanned.probes,
            "detection (no p-values)": not scanned.arrays.betas.has_detection,
            "nearby SNPs (none in a manifest)": "snp" not in scanned.probes,
        }
        skipped = joined(name for name, is_lacking in lacking.items() if is_lacking)
        self.chapter.say(
            f"Of the {count(len(passes), 'probe')} read, {left.iloc[-1]:,} are tested.",
            f"They could not be filtered on {skipped}." if skipped else "",
        )
        for name in settings.further_tasks:
            self._further(name, settings)

    def _further(self, name: str, settings: Methylation) -> None:
        """Other arrays, to show the filters that the main ones cannot."""
        task, filters = self.study.task(name), settings.filters
        arrays, groups = open_comparison(task, Methylation())
        contrast, jobs = groups.contrast({}), self.study.jobs
        other = scan(arrays, contrast, detection_p=filters.detection_p, two_groups=False, jobs=jobs)
        complete, eligible = (
            other.passes(filters.replace(max_missing=share, masks=False)).all(axis=1).sum()
            for share in (0, 1)
        )
        lost, title = 1 - complete / eligible, task.spec.title or name
        table = _cascade(other.passes(filters)).to_frame("Probes left")
        self.chapter.table(f"cascade-{name}", table, f"{title}, only to illustrate the filters")
        self.chapter.say(
            f"There, requiring a reading from everyone, as the next test does, drops {lost:.1%} "
            "of probes."
        )
        self.chapter.fact(f"{name}_probes_complete", complete)
        self.chapter.fact(f"{name}_percent_incomplete", round(100 * lost, 1))
        self.chapter.fact(f"{name}_share_incomplete", lost)

    def published(
        self, published: pd.DataFrame, ax: Axes, scanned: Scan, contrast: Contrast, q: float
    ) -> None:
        numbers = figures.drawn_probes(published, "log2_fold_change", "mann_whitney_p")
        caption = (
            f"Triangles are hits: they have q < {q:g} and lie beyond a dotted line. The ratio is "
            f"{contrast.levels[1]} over {contrast.levels[0]}. Overlapping points are thinned."
        )
        self.chapter.figure("published", ax, numbers, caption)
        ranks, welch = published[["mann_whitney_q", "welch_q"]].lt(q).sum()
        self.chapter.say(
            "Without the threshold on the ratio, Mann-Whitney's test passes "
            f"{count(ranks, 'probe')} and Welch's {welch:,}."
            if len(published)
            else "No probe has a usable reading from everyone, so this test cannot be run.",
            "Both tests ignore the pairing; the model below uses it." if contrast.pairs else "",
        )
        self.chapter.fact("hits_published_rule", published["hit"].sum())
        table = published.filter(regex="^(median|log2|welch|mann|hit)")
        self._save_probes("published", table, scanned)

    def models(
        self,
        counts: pd.DataFrame,
        scanned: Scan,
        passes: pd.DataFrame,
        q: float,
        ax: Axes,
        tests: Tests,
    ) -> None:
        unmasked, before = _unmasked(passes), {}
        for model, hits, inflation in counts[["hits", "inflation"]].itertuples():
            before[model] = (moderate(scanned.fits[model][unmasked])["q"] < q).sum()
            self.chapter.fact(f"hits_{slug(model)}", before[model])
            self.chapter.fact(f"hits_{slug(model)}_masked", hits)
            self.chapter.fact(f"inflation_{slug(model)}", inflation)
        self.chapter.save_table("models", counts.assign(hits_before_masks=before))
        caption = "A few true effects lift only the right end. A curve that leaves the band early "
        caption += "means that something shifts many probes at once."
        numbers = pd.concat({m: figures.quantiles(t) for m, t in tests.items()}, names=["model"])
        self.chapter.figure("qq", ax, numbers, caption)
        if masked := (unmasked & ~passes.all(axis=1)).sum():
            hits = joined(f"{number:,}" for number in before.values())
            self.chapter.say(f"With {count(masked, 'masked probe')} put back, the hits are {hits}.")

    def effects(
        self,
        tests: Tests,
        figure: Figure,
        scanned: Scan,
        contrast: Contrast,
        published: pd.DataFrame,
    ) -> None:
        caption = (
            f"A point for each probe, thinned where they overlap; triangles are hits. Differences "
            f"are {contrast.levels[1]} minus {contrast.levels[0]}."
        )
        numbers = {model: figures.drawn_probes(test) for model, test in tests.items()}
        self.chapter.figure("volcano", figure, pd.concat(numbers, names=["model"]), caption)
        first, primary = next(iter(tests)), tests[contrast.primary]
        if first != contrast.primary and (hit := tests[first]["hit"]).any():
            self._shrinkage(first, tests[first][hit], primary[hit])
        if len(called := published.index[published["hit"]]):
            kept = primary.index[primary["hit"]].isin(called).sum()
            self.chapter.say(
                f"Of the published rule's hits, the primary model keeps {kept or 'none'}."
            )

        groups = scanned.two_groups
        primary = primary.assign(
            beta_difference=groups["mean_1"] - groups["mean_0"],
            samples=(groups["n_0"] + groups["n_1"]).astype(int),
        )
        top = self._save_probes("primary", primary, scanned).nsmallest(TOP, "p")
        top = top.filter(TOP_COLUMNS).rename(columns=TOP_COLUMNS).rename_axis("Probe")
        caption = "The smallest p-values under the primary model"
        caption += "" if primary["hit"].any() else ". None is a hit"
        self.chapter.table("top", top.mask(top == ""), caption, digits=3)
        self.chapter.bullets(scan_notes(scanned.probes.loc[primary.index], primary))

    def _shrinkage(self, model: str, before: pd.DataFrame, after: pd.DataFrame) -> None:
        """Whether adjustment removes a model's effects, or only the power to see them."""
        effect = (after["effect"] / before["effect"]).median()
        width = ((after["high"] - after["low"]) / (before["high"] - before["low"])).median()
        cause = ""
        if width > 3 / 2:
            cause = "So adjustment costs power, and a lost hit may still be real."
        elif effect < 1 / 2:
            cause = "So those effects came mostly from the covariates, and little power is lost."
        self.chapter.say(
            f"At a typical hit of the {_label(model)} model, the primary model leaves",
            f"{effect:z.0%} of the effect, with an interval {width:.2f} times as wide.",
            cause,
        )
        self.chapter.fact("adjusted_share_of_effect", effect)
        self.chapter.fact("adjusted_interval_ratio", width)

    def _save_probes(self, name: str, table: pd.DataFrame, scanned: Scan) -> pd.DataFrame:
        annotated = table.join(scanned.probes.filter(ANNOTATION))
        self.chapter.write_table("probes", name, annotated.reset_index())
        return annotated

    def genome(self, tests: Tests, scanned: Scan) -> None:
        places = scanned.probes.reindex(columns=["chromosome", "position"])
        places = places[places["chromosome"].isin(figures.CHROMOSOMES)].dropna()
        models = list(dict.fromkeys([next(iter(tests)), list(tests)[-1]]))
        if not places.index.isin(tests[models[0]].index).any():
            self.chapter.say("Without a manifest, the probes have no positions or genes.")
            return
        title, numbers = "Each probe's p-value, along the genome", {}
        figure, axes = panels(title, len(models), height=1 + 1.7 * len(models), sharey=True)
        for ax, model in zip(axes, models, strict=True):
            placed = tests[model].join(places, how="inner")
            numbers[model] = figures.manhattan_plot(placed, ax)
            spread = placed.loc[placed["hit"], "chromosome"].nunique()
            hits = f"hits on {count(spread, 'chromosome')}" if spread else "no hit"
            ax.set_title(f"{short(_label(model)).capitalize()}: {hits}")
        axes[-1].set_xlabel("Chromosome")
        numbers = pd.concat(numbers, names=["model"])
        self.chapter.figure("manhattan", figure, numbers, "Triangles are hits.")

    def gene_sets(self, sets: pd.DataFrame, model: str, tests: Tests, q: float) -> None:
        if not tests[model]["hit"].any():
            self.chapter.say("No model has a hit, so there is nothing to test.")
            return
        if sets.empty:
            self.chapter.say("No gene set has enough tested genes, or none was given.")
            return
        sets = sets.assign(enriched=(sets["q"] < q) & (sets["hits"] > 1))
        self.chapter.say(
            ""
            if model == list(tests)[-1]
            else f"The primary model has no hit, so the {_label(model)} model's hits are tested; "
            "they may be confounded.",
            f"Of {count(len(sets), 'set')} with a usable number of tested genes, the test finds",
            f"{sets['enriched'].sum() or 'none'} enriched at q < {q:g}.",
        )
        self.chapter.write_table("probes", "gene-sets", sets)
        if len(top := sets[sets.pop("enriched")].head(TOP)):
            top = top.assign(genes=[textwrap.shorten(genes, 60) for genes in top["genes"]])
            names = ["Gene set", "Genes tested", "With a hit", "Expected", "p", "q", "Genes hit"]
            self.chapter.table("gene-sets", top.set_axis(names, axis=1), "The enriched gene sets")

    def conclude(self, tests: Tests, contrast: Contrast, q: float) -> None:
        primary = tests[contrast.primary]
        hits = pd.Series({model: test["hit"].sum() for model, test in tests.items()})
        self.chapter.answer(verdict(hits, contrast, len(primary), q))
        self.chapter.fact("median_margin", margin := (primary["high"] - primary["effect"]).median())
        limits = [
            "Betas are taken as given: nothing here normalises them, estimates cell fractions or "
            "finds a batch that is not a covariate.",
            f"A typical probe's 95% interval spans {margin:.2g} in M-value either way, before any "
            "allowance for testing many. Smaller differences are not ruled out.",
        ]
        if primary["hit"].any():
            limits.append(
                "A hit is an association in these people until another cohort repeats it."
            )
        self.chapter.bullets(limits)


def verdict(hits: pd.Series, contrast: Contrast, probes: int, q: float) -> str:
    """The primary model's hits beside the first model's, and the covariates that matter most."""
    terms, first, last = contrast.covariates, hits.index[0], contrast.primary
    how = "after adjustment" if terms[last] else "with no adjustment"
    sentence = (
        f"{f'{hits[last]:,}' if hits[last] else 'None'} of {count(probes, 'probe')} "
        f"{'differ' if hits[last] > 1 else 'differs'} between {contrast.levels[1]} and "
        f"{contrast.levels[0]} {how} (q < {q:g})"
    )
    if first != last:
        other = f"in the {_label(first)} model" if terms[first] else "with no adjustment"
        same = hits[first] == hits[last]
        sentence += f", the same as {other}" if same else f", against {hits[first]:,} {other}"
    step = int(hits.diff().fillna(0).argmin())
    before, after = hits.index[step - 1], hits.index[step]
    added = [name for name in terms[after] if name not in terms[before]]
    if len(hits) > 2 and step and added:
        return (
            f"{sentence}. The largest fall, from {hits[before]:,} to {hits[after]:,}, comes with "
            f"the {_label(after)} model, which adds {_few(added)}."
        )
    return f"{sentence}. The covariates are {_few(terms[last])}." if terms[last] else f"{sentence}."


def _few(names: list[str]) -> str:
    return joined(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} others"])


def _label(model: str) -> str:
    return model.replace("_", "-")


def _unmasked(passes: pd.DataFrame) -> pd.Series:
    return passes.drop(columns=passes.filter(regex=MASKS).columns).all(axis=1)


def _cascade(passes: pd.DataFrame) -> pd.Series:
    steps = {"Probes read": len(passes)} | passes.cummin(axis=1).sum().to_dict()
    return pd.Series(steps).rename_axis("Step")


def _balance_table(contrast: Contrast) -> pd.DataFrame:
    rows = []
    for column, level, *means, difference, p in contrast.balance.itertuples(index=False):
        if pd.isna(level):
            rows.append((f"{column} (mean)", *means, difference, p))
        else:
            rows.append((f"{column}: {level}", *(f"{share:.0%}" for share in means), difference, p))
    columns = ["Covariate", *(f"In {level}" for level in contrast.levels[::-1])]
    return pd.DataFrame(rows, columns=[*columns, "Standardised difference", "p"])

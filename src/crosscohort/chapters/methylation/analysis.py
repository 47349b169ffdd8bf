"""A study's differential methylation: its groups, its probes, its tests and its gene sets."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosscohort.cache import digest, source_digest
from crosscohort.chapters.methylation.arrays import ATTACHMENT, Arrays, open_arrays
from crosscohort.chapters.methylation.cascade import cascade
from crosscohort.chapters.methylation.contrast import Contrast, build_contrast, sex_and_age
from crosscohort.chapters.methylation.enrichment import enrich
from crosscohort.chapters.methylation.options import Filters
from crosscohort.chapters.methylation.scan import moderated_test, scan, scan_notes
from crosscohort.chapters.methylation.settings import Methylation
from crosscohort.errors import UserError
from crosscohort.stats.multiple_testing import benjamini_hochberg, inflation
from crosscohort.study import Study, Task
from crosscohort.tables.build import build_dataset, spelt_as_in_table
from crosscohort.tables.table import Table

SCAN_CODE = ("chapters/methylation", "stats")


@dataclass(frozen=True)
class Differential:
    contrast: Contrast
    arrays: Arrays
    settings: Methylation
    scanned: pd.DataFrame = field(repr=False)
    """A row for every probe that was read; see `scan`."""

    def cascade(self, filters: Filters | None = None) -> tuple[np.ndarray, pd.DataFrame]:
        kept, steps = cascade(self.scanned, self.arrays, filters or self.settings.filters)
        if not kept.any() and filters is None:
            step = steps["Step"][steps["Probes left"].idxmin()]
            raise UserError(f"No probe passes the filter {step!r}: see `methylation.filters`.")
        return kept, steps

    @cached_property
    def kept(self) -> np.ndarray:
        return self.cascade()[0]

    @cached_property
    def unmasked(self) -> np.ndarray:
        """The probes that pass every filter but the masks."""
        return self.cascade(self.settings.filters.replace(masks=False))[0]

    @cached_property
    def models(self) -> dict[str, pd.DataFrame]:
        """Each model's moderated test of the probes that pass every filter."""
        tests = {
            model: moderated_test(self.scanned, model, self.kept) for model in self.contrast.designs
        }
        return {
            model: test.assign(hit=test["q"] < self.settings.q) for model, test in tests.items()
        }

    @property
    def notes(self) -> list[str]:
        return scan_notes(
            self.scanned.loc[self.kept, ["unusable", "at_bounds"]],
            self.models[self.contrast.primary],
        )

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Hits and inflation under each model, with the masks and before them."""
        rows = {}
        for model, test in self.models.items():
            before = moderated_test(self.scanned, model, self.unmasked)["q"] < self.settings.q
            rows[model] = int(before.sum()), int(test["hit"].sum()), inflation(test["p"])
        return pd.DataFrame(rows.values(), list(rows), ["before_masks", "hits", "inflation"])

    def shrinkage(self) -> tuple[float, float] | None:
        """At the first model's hits, the primary model's median share of their effect and interval.

        An effect that shrinks was carried by the covariates; an interval that widens is lost power.
        """
        first, *others = self.models.values()
        if not others or not first["hit"].any():
            return None
        before, after = first[first["hit"]], others[-1][first["hit"]]
        width = (after["high"] - after["low"]) / (before["high"] - before["low"])
        return (after["effect"] / before["effect"]).median(), width.median()

    @property
    def published_filters(self) -> Filters:
        """Complete probes only, and no masks."""
        return self.settings.filters.replace(max_missing=0, masks=False)

    @cached_property
    def published(self) -> pd.DataFrame:
        """The unadjusted tests of beta values. A hit needs Mann-Whitney and the fold change."""
        columns = ["median_1", "median_0", "log2_fold_change", "welch_p", "mann_whitney_p"]
        complete = self.cascade(self.published_filters)[0]
        table = self.scanned.loc[complete, columns]
        for test in "welch", "mann_whitney":
            table[f"{test}_q"] = benjamini_hochberg(table[f"{test}_p"])
        large = table["log2_fold_change"].abs() > self.settings.fold_change
        table["hit"] = (table["mann_whitney_q"] < self.settings.q) & large
        return self._with_manifest(table, complete)

    @property
    def incomplete(self) -> float:
        """The share of probes lost by requiring a usable reading from everyone."""
        eligible = self.cascade(self.published_filters.replace(max_missing=1))[0]
        return 1 - len(self.published) / eligible.sum()

    @property
    def places(self) -> pd.DataFrame:
        """The tested probes' chromosomes and positions, missing where they are unknown."""
        manifest = self.arrays.manifest
        if manifest is None:
            manifest = pd.DataFrame(index=self.scanned.index)
        return manifest.reindex(columns=["chromosome", "position"])[self.kept]

    def annotated(self, model: str) -> pd.DataFrame:
        """One model's results with the manifest's columns."""
        scanned = self.scanned.loc[self.kept, ["mean_0", "mean_1", "n_0", "n_1"]]
        table = self.models[model].assign(
            beta_difference=scanned["mean_1"] - scanned["mean_0"],
            samples=(scanned["n_0"] + scanned["n_1"]).astype(int),
        )
        return self._with_manifest(table, self.kept)

    def _with_manifest(self, table: pd.DataFrame, probes: np.ndarray) -> pd.DataFrame:
        if self.arrays.manifest is None:
            return table
        known = self.arrays.manifest.drop(columns="snp", errors="ignore")
        return table.assign(**{name: column.array[probes] for name, column in known.items()})

    def enrichment(self, model: str) -> pd.DataFrame | None:
        """None without genes or gene sets. A set is not enriched on the strength of one gene."""
        manifest, test = self.arrays.manifest, self.models[model]
        if manifest is None or "genes" not in manifest or not self.arrays.gene_sets:
            return None
        # A probe counts once, or one hit in a cluster of overlapping genes would count as many.
        genes = manifest["genes"][self.kept].fillna("").str.replace(r";.*", "", regex=True)
        usable = (genes != "").to_numpy(bool) & test["p"].notna().to_numpy()
        sets = enrich(genes[usable], test["hit"][usable], self.arrays.gene_sets)
        return sets.assign(enriched=(sets["q"] < self.settings.q) & (sets["hits"] > 1))


def differential(study: Study) -> Differential:
    """The study's main comparison."""
    return _compare(study.task(), study.spec.methylation or Methylation())


def further(study: Study) -> dict[str, Differential]:
    """The comparison of each of `further_tasks`, under the default models."""
    main = study.spec.methylation or Methylation()
    settings = Methylation(filters=main.filters, q=main.q, fold_change=main.fold_change)
    return {name: _compare(study.task(name), settings) for name in main.further_tasks}


def _compare(task: Task, settings: Methylation) -> Differential:
    study, spec = task.study, spelt_as_in_table(task.spec, task.table.frame.columns)
    if (id := settings.id or spec.id) is None:
        raise UserError("Name the column of the arrays' sample ids with `methylation.id`.")
    if settings.groups == "predicted":
        table, group, positive = _predicted(study)
    else:
        table, group, positive = _observed(task)
    if settings.arrays:
        arrays = open_arrays(settings.arrays, study.context)
    elif ATTACHMENT in table.attachments:
        arrays = table.attachments[ATTACHMENT]
    else:
        raise UserError("Chapter 09 needs beta values: name them in `methylation.arrays.betas`.")

    # An external cohort has its own columns, so the task's roles do not apply to it.
    cohort = [spec.cohort] if spec.cohort and settings.groups == "observed" else []
    usual = [*sex_and_age(table.frame.columns, (id, group)), *cohort]
    usual = [name for name in usual if table.frame[name].nunique() > 1]
    contrast = build_contrast(
        table.frame,
        arrays.betas.samples,
        id=id,
        group=group,
        positive=positive,
        models=settings.adjustments or {"unadjusted": []} | ({"adjusted": usual} if usual else {}),
        categorical=[name for name in [*spec.categorical, *cohort] if name in table.frame],
        problems=table.attachments.get("problems"),
    )
    contrast = replace(contrast, notes=(*table.notes, *arrays.betas.notes, *contrast.notes))
    detection_p = settings.filters.detection_p
    code = [source_digest(Path(__file__).parents[2] / folder) for folder in SCAN_CODE]
    inputs = repr(contrast.samples), contrast.designs, detection_p
    scanned = study.cache.frame(
        digest(code, arrays.betas.digest(), *inputs),
        lambda: scan(
            arrays.betas,
            contrast,
            detection_p=detection_p,
            unadjusted_tests=True,
            jobs=study.jobs,
            scratch=study.cache.folder,
        ),
    )
    return Differential(contrast, arrays.aligned(scanned.index), settings, scanned)


def _observed(task: Task) -> tuple[Table, str, str]:
    """The task's rows and classes. They are chosen as for a model, which here has no inputs."""
    table, blank = task.table, "no predictor"
    spec = spelt_as_in_table(task.spec, table.frame.columns)
    roles = spec.replace(predictors=[blank], allow=[blank], exclude=[], categorical=[])
    roles = roles.replace(cohort=None, grid=None, single_cohort=True)
    data = build_dataset(replace(table, frame=table.frame.assign(**{blank: 0.0})), roles)
    if not data.binary:
        raise UserError("Chapter 09 compares two groups: give `positive`.")
    if data.subjects_repeat:
        raise UserError(
            "Samples or subjects repeat, and the tests of chapter 09 assume independent samples. "
            "Keep one row for each person."
        )
    group, labels = str(spec.outcome), np.array(data.classes)[data.outcome]
    frame = table.frame.iloc[data.features.index].assign(**{group: labels})
    return replace(table, frame=frame, notes=data.notes), group, data.classes[1]


def _predicted(study: Study) -> tuple[Table, str, str]:
    from crosscohort.chapters.external_scoring.external import scored

    frame = scored(study)
    labels = np.where(frame["predicted"] == 1, "predicted positive", "predicted negative")
    note = "The groups are a model's calls, not measurements: a hit may follow any of its inputs."
    return Table(frame.assign(predicted=labels), notes=(note,)), "predicted", "predicted positive"

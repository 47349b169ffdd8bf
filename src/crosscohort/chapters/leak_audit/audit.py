"""The leak audit: each mistake beside the same procedure without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosscohort.engine import leaks
from crosscohort.engine.folds import Plan, within_cohort_plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Job
from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator, best_threshold
from crosscohort.models.features import Features
from crosscohort.models.recipe import Recipe
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate, auc
from crosscohort.stats.bootstrap import bootstrap, weighted_auc
from crosscohort.tables.dataset import Dataset

WITHIN, ALL_ROWS = "AUC within cohorts", "AUC of all rows"
BALANCED, BRIER = "Balanced accuracy", "Brier score"
MEASURES = WITHIN, ALL_ROWS, BALANCED, BRIER
FEW_GAPS, HIDDEN_SHARE = 0.005, 0.1
L1_STRENGTH = 0.1
PARTITIONS = 5


@dataclass(frozen=True, eq=False)
class Mistake:
    name: str
    doing: str
    """The mistake, as the subject of a sentence."""
    instead_of: str
    sound: HeldOut
    leaky: HeldOut
    staged: bool = False
    """Whether the table had to be altered for the mistake to be possible."""

    @property
    def scores(self) -> dict[str, tuple[float, float]]:
        """Each measure without the mistake, and with it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            pair = [_measures(r)(np.ones_like(r.rows)) for r in (self.sound, self.leaky)]
        return dict(zip(MEASURES, zip(*pair, strict=True), strict=True))

    @cached_property
    def gains(self) -> dict[str, Estimate]:
        """Leaky minus sound on each measure, paired. The cohorts are taken as given."""
        after, before = _measures(self.leaky), _measures(self.sound)
        paired = bootstrap(
            lambda w: after(w) - before(w), self.sound.clusters, count=500, seed=self.sound.seed
        )
        gains = dict(zip(MEASURES, paired, strict=True))
        if self.sound.plan.headline != "within_cohort":
            del gains[WITHIN]
        return gains

    @property
    def auc_gain(self) -> Estimate:
        """In the AUC that the headline rests on."""
        return self.gains.get(WITHIN, self.gains[ALL_ROWS])


def _measures(result: HeldOut) -> Callable[[np.ndarray], np.ndarray]:
    """Balanced accuracy is averaged within cohorts if the headline is."""
    outcome, probability, cohort = result.outcome, result.probability, result.cohort
    groups = [np.arange(len(outcome))]
    if result.plan.headline == "within_cohort":
        groups = [np.flatnonzero(cohort == name) for name in result.cohort_aucs]
    areas = [weighted_auc(outcome[rows], probability[rows]) for rows in groups]
    overall, right = weighted_auc(outcome, probability), result.called == outcome

    def mean(values: Sequence[float] | np.ndarray) -> float:
        finite = np.isfinite(values)
        return np.sum(values, where=finite) / finite.sum()

    def balanced(rows: np.ndarray, weights: np.ndarray) -> float:
        hits = np.bincount(outcome[rows], weights * right[rows])
        return mean(hits / np.bincount(outcome[rows], weights))

    def measure(weights: np.ndarray) -> np.ndarray:
        within = mean([area(weights[rows]) for area, rows in zip(areas, groups, strict=True)])
        accuracy = mean([balanced(rows, weights[rows]) for rows in groups])
        brier = metrics.brier(outcome, probability, weights)
        return np.array([within, overall(weights), accuracy, brier])

    return measure


def has_gaps(data: Dataset) -> bool:
    """Whether there are enough to show the leak. If not, the audit hides some values."""
    gaps = data.numeric.isna().to_numpy()
    return bool(gaps.size and gaps.mean() >= FEW_GAPS)


def with_gaps(data: Dataset, seed: int) -> Dataset:
    if has_gaps(data):
        return data
    numbers = data.numeric
    hidden = np.random.RandomState(seed).rand(*numbers.shape) < HIDDEN_SHARE
    return data.with_features(
        data.features.drop(columns=numbers.columns).join(numbers.mask(hidden))
    )


def people_mixed_and_apart(
    engine: Engine, data: Dataset, recipe: Recipe, like: Plan
) -> list[HeldOut]:
    """Folds of rows, then of whole people. With few people one partition is mostly luck."""
    if not data.classes:
        raise UserError("`audit.repeated` must name a task with classes.")
    seeds = range(engine.seed, engine.seed + (2 if engine.runtime.quick else PARTITIONS))
    jobs = []
    for split in (leaks.random_split, within_cohort_plan):
        plans = [split(data, like, seed) for seed in seeds]
        plan = replace(plans[0], folds=[fold for each in plans for fold in each.folds])
        jobs.append(Job(data, recipe.for_ranking(), plan))
    return engine.run(jobs)


@dataclass(frozen=True, eq=False)
class Auditor:
    """Each public method makes one mistake, or returns the reason that it cannot be made here."""

    engine: Engine
    data: Dataset
    plan: Plan
    recipe: Recipe

    def __post_init__(self) -> None:
        if not self.data.classes:
            raise UserError("The leak audit needs classes. Name such a task under `audit.task`.")

    def _run(
        self, *, data: Dataset | None = None, recipe: Recipe | None = None, plan: Plan | None = None
    ) -> HeldOut:
        data = self.data if data is None else data
        plan, recipe = plan or self.plan, recipe or self.recipe.for_ranking()
        return self.engine.cross_validate(data, recipe, plan)

    def _mixed(self, split: Callable[[Dataset, Plan, int], Plan]) -> HeldOut:
        """Scored on the rows that the study tests, which for a holdout are only some."""
        result = self._run(plan=split(self.data, self.plan, self.engine.seed))
        return result.where(np.isin(result.rows, self.sound.rows))

    @cached_property
    def sound(self) -> HeldOut:
        return self._run()

    @cached_property
    def _with_threshold(self) -> HeldOut:
        rule = self.recipe.replace(threshold="youden") if self.data.binary else self.recipe
        return self._run(recipe=rule)

    def mix_cohorts(self) -> Mistake | str:
        if self.plan.internal:
            return "Cohorts mixed: the study's own folds already share a cohort."
        how = "mixing cohorts across folds", "holding cohorts out"
        return Mistake("Cohorts mixed", *how, self.sound, self._mixed(within_cohort_plan))

    def mix_subjects(self) -> Mistake | str:
        if not self.data.subjects_repeat:
            return "Subjects mixed: nobody is known to have more than one row."
        how = "dealing a person's rows to different folds", "keeping people whole, cohorts mixed"
        pair = self._mixed(within_cohort_plan), self._mixed(leaks.random_split)
        return Mistake("Subjects mixed", *how, *pair)

    def select_on_all_rows(self) -> Mistake | str:
        recipe = self.recipe.voters()[0].for_ranking()
        if recipe.input == "raw" or recipe.represent:
            return "Selection on all rows: this model prepares its own input."
        # Steps that read a whole row would see fewer columns in the leaky arm, so both skip them.
        transform = "log" if recipe.transform == "clr" else recipe.transform
        strength = recipe.select_l1 or L1_STRENGTH
        recipe = recipe.replace(relative=False, transform=transform, select_l1=strength)
        features = Features(recipe.replace(pca=None), seed=self.engine.seed)
        features.fit_transform(self.data)
        chosen = recipe.replace(select_l1=None, columns=list(dict.fromkeys(features.origins_)))
        how = "selecting predictors on the whole table", "L1 selection in each training fold"
        pair = self._run(recipe=recipe), self._run(recipe=chosen)
        return Mistake("Selection on all rows", *how, *pair)

    def stop_on_test(self) -> Mistake | str:
        folds = [fold for fold in self.plan.folds if self._has_every_class(fold.test)]
        if not folds:
            return "Early stopping on test: no test fold holds every class."
        recipe = self.recipe
        if not recipe.early_stopping:
            inputs = {"columns": recipe.columns, "represent": recipe.represent}
            booster = {"name": "xgboost", "early_stopping": 30, "params": {"stop_on_auc": True}}
            recipe = Recipe.parse(booster | inputs)
        job = Job(self.data, recipe.for_ranking(), replace(self.plan, folds=folds))
        how = f"stopping {recipe.title} on the test fold", "stopping it on inner folds"
        sound, leaky = self.engine.run([job, leaks.stop_on_test_fold(job)])
        return Mistake("Early stopping on test", *how, sound, leaky)

    def threshold_on_test(self) -> Mistake | str:
        if not self.data.binary:
            return "Threshold on test: more than two classes have no single threshold."
        sound = self._with_threshold
        called = sound.called.copy()
        for own in self._whole_folds(sound):
            score = sound.score[own]
            called[own] = score >= best_threshold(sound.outcome[own] == 1, score, "youden")
        how = "setting the cut-off on the test fold", "Youden's cut-off from inner folds"
        return Mistake("Threshold on test", *how, sound, replace(sound, called=called))

    def calibrate_on_test(self) -> Mistake:
        sound = self._with_threshold
        probability = sound.probability.copy()
        for own in self._whole_folds(sound):
            scores = np.log(probability[own] + 1e-9)
            probability[own] = Calibrator().fit(scores, sound.outcome[own]).predict_proba(scores)
        how = "calibrating on the test fold", "calibrating on inner folds"
        return Mistake("Calibration on test", *how, sound, replace(sound, probability=probability))

    def impute_per_class(self) -> Mistake | str:
        data, name = self.data, "Imputation per class"
        how = "filling gaps with their own class's median", "the training median"
        used = data.select(self.recipe.columns) if self.recipe.columns else data
        if (numbers := used.numeric).empty:
            return "Imputation per class: no predictor is a number."
        if staged := not has_gaps(used):
            hidden = np.random.RandomState(self.engine.seed).rand(*numbers.shape) < HIDDEN_SHARE
            features = data.features.drop(columns=numbers.columns).join(numbers.mask(hidden))
            data = data.with_features(features)
            name += " (of added gaps)"
        pair = self._run(data=data), self._run(data=leaks.impute_per_class(data))
        return Mistake(name, *how, *pair, staged=staged)

    def pick_on_test(self, results: Sequence[HeldOut]) -> Mistake:
        """`results` starts with the declared model's."""
        declared = results[0]
        probability, called = declared.probability.copy(), declared.called.copy()
        rivals = [result for result in results if result.recipe.name != "majority"] or [declared]
        for own in self._whole_folds(declared):
            areas = [auc(declared.outcome[own], rival.probability[own]) for rival in rivals]
            best = rivals[int(np.argmax(areas))]
            probability[own], called[own] = best.probability[own], best.called[own]
        how = f"picking the best of {len(rivals)} models on each test fold", declared.recipe.title
        picked = replace(declared, probability=probability, called=called)
        return Mistake("Best model picked on test", *how, declared, picked)

    def _has_every_class(self, rows: np.ndarray) -> bool:
        return len(np.unique(self.data.outcome[rows])) == len(self.data.classes)

    def _whole_folds(self, result: HeldOut) -> list[np.ndarray]:
        """A mask for each test fold that holds every class; nothing can be tuned on the others."""
        masks = [result.fold == at for at in range(len(result.plan.folds))]
        return [own for own in masks if self._has_every_class(result.rows[own])]

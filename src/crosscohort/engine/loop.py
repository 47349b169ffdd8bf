"""The one evaluation loop: fit on each training fold, predict its test fold, cache the result."""

import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

import numpy as np
from joblib import cpu_count

from crosscohort import device as devices
from crosscohort.cache import Arrays, Cache, content_digest, digest, source_digest
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.identity import identify
from crosscohort.engine.nested import Predictor
from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.splitters import Fold
from crosscohort.engine.workers import Workers
from crosscohort.errors import UserError
from crosscohort.models.learner import Runtime
from crosscohort.models.recipe import Recipe
from crosscohort.tables.dataset import Dataset

Probe = Callable[[Predictor, Dataset, Dataset], Arrays]
LARGE_CELLS = 5_000_000
ON_THREADS = ("blend", "majority")
# How each library refuses an argument; by name, so that none has to be imported.
_REFUSALS = ("InvalidParameterError", "XGBoostError", "CatBoostError", "LightGBMError")


@dataclass(frozen=True, eq=False)
class Job:
    data: Dataset
    recipe: Recipe
    plan: Plan
    probe: Probe | None = None
    """Called with each fold's model, training rows and test rows."""
    stops_on_test: bool = False
    """A leak, set only by `engine.leaks`."""


class Engine:
    _current: ClassVar["Engine | None"] = None

    def __init__(
        self,
        *,
        seed: int = 0,
        jobs: int | None = None,
        device: str = "auto",
        quick: bool = False,
        offline: bool = False,
        cache: Cache | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.seed = seed
        self.cache = cache or Cache()
        threads = jobs or cpu_count()
        self.runtime = Runtime(seed, threads, devices.resolve(device), quick, offline=offline)
        self.workers = Workers(threads, scheduler)
        self.ran_own_code = False
        """Whether any result came from code that `identify` cannot vouch for."""

    @classmethod
    def current(cls) -> "Engine":
        """The open chapter's engine, or else one with the default settings and no cache."""
        return cls._current or cls()

    def make_current(self) -> None:
        Engine._current = self

    def cross_validate(
        self, data: Dataset, recipe: Recipe, plan: Plan, probe: Probe | None = None
    ) -> HeldOut:
        return self.run([Job(data, recipe, plan, probe)])[0]

    def run(self, jobs: Sequence[Job]) -> list[HeldOut]:
        """Several evaluations at once, which keeps the cores busier than one at a time."""
        keys: list[list[str]] = []
        done: dict[str, Arrays] = {}
        missing: dict[str, tuple[Job, Fold]] = {}
        uncached: set[str] = set()
        for job in jobs:
            job.plan.check(job.data)
            stem = self._key(job)
            unique = stem or uuid.uuid4().hex
            keys.append([digest(unique, fold.train, fold.test) for fold in job.plan.folds])
            uncached.update([] if stem else keys[-1])
            for key, fold in zip(keys[-1], job.plan.folds, strict=True):
                if (stored := self.cache.load(key)) is None:
                    missing[key] = (job, fold)
                else:
                    done[key] = stored
        if uncached:
            self.ran_own_code = True
            Workers.forget_imports()
        names = list(missing)
        tasks = [
            (job.data, fold, job.recipe, job.probe, job.stops_on_test, self.runtime)
            for job, fold in missing.values()
        ]
        large = any(job.data.features.size > LARGE_CELLS for job in jobs)
        threads = all(job.recipe.name in ON_THREADS and not job.probe for job in jobs)
        for position, result in self.workers.run(_run_fold, tasks, large=large, threads=threads):
            # Stored here as each fold ends: workers need no disk, and a kill loses little.
            if names[position] not in uncached:
                self.cache.store(names[position], result)
            done[names[position]] = result
        return [
            self._assemble(job, [done[key] for key in own])
            for job, own in zip(jobs, keys, strict=True)
        ]

    def fit(self, data: Dataset, recipe: Recipe) -> Predictor:
        """The same procedure on all rows, for use on new data."""
        return Predictor(recipe, replace(self.runtime, portable=True)).fit(data)

    def _key(self, job: Job) -> str | None:
        """None if the model or the probe cannot be identified, and so must not be cached."""
        candidates = [one for voter in job.recipe.voters() for _, one in voter.candidates()]
        settings = [
            (one.model_dump(exclude={"label", "members"}), one.estimator) for one in candidates
        ]
        if (identity := identify((settings, job.probe))) is None:
            return None
        if self.cache.folder is None:
            return str(id(job))
        return digest(
            job.data.digest,
            identity,
            repr((job.recipe.calibration, job.recipe.threshold, job.stops_on_test)),
            repr([_model_code(candidate) for candidate in candidates]),
            repr(replace(self.runtime, threads=1)),
            _engine_code(),
        )

    def _assemble(self, job: Job, results: list[Arrays]) -> HeldOut:
        details = [json.loads(result["details"].item()) for result in results]
        rows = np.concatenate([fold.test for fold in job.plan.folds])
        order = np.argsort(rows, kind="stable")
        sizes = [len(fold.test) for fold in job.plan.folds]
        fold = np.repeat(np.arange(len(sizes)), sizes)[order]
        outputs, outcome = [result["probability"] for result in results], outcome_of(job.data)
        each = [outcome.calls(p, one["threshold"]) for p, one in zip(outputs, details, strict=True)]
        made = [own for own in each if own is not None]
        called = np.concatenate(made)[order] if made else None
        probes = [
            {name[6:]: array for name, array in result.items() if name.startswith("probe_")}
            for result in results
        ]
        parts = rows[order], fold, np.concatenate(outputs)[order], called, details, probes
        return HeldOut(job.data, job.recipe, job.plan, *parts, self.seed, details[0]["ranks_only"])


def _run_fold(
    data: Dataset,
    fold: Fold,
    recipe: Recipe,
    probe: Probe | None,
    stops_on_test: bool,
    runtime: Runtime,
    threads: int,
) -> Arrays:
    train, test = data.take(fold.train), data.take(fold.test)
    model = Predictor(recipe, replace(runtime, threads=threads, portable=probe is not None))
    try:
        model.fit(train, watch=test if stops_on_test else None)
    except Exception as error:
        theirs = recipe.name == "custom" or recipe.params or recipe.tune
        if type(error).__name__ in _REFUSALS or (theirs and type(error) is ValueError):
            raise UserError(f"{recipe.title}: {str(error).splitlines()[0]}") from error
        raise
    probability = model.predict_proba(test.features, test.cohort)
    if not np.isfinite(probability).all():
        raise UserError(f"{recipe.title} gave missing predictions in fold {fold.name!r}.")
    found = probe(model, train, test) if probe else {}
    if describe := getattr((learner := model.learners_[0]).estimator_, "details", None):
        found |= describe(learner.features_.transform(test.features, test.cohort))
    return {"probability": probability, "details": np.array(json.dumps(model.details_))} | {
        f"probe_{name}": array for name, array in found.items()
    }


@cache
def _engine_code() -> str:
    package = Path(__file__).parents[1]
    patterns = ("device.py", "tables/**/*.py", "stats/*.py", "models/**/*.py", "engine/*.py")
    libraries = [version(name) for name in ("crosscohort", "scikit-learn", "numpy", "scipy")]
    return digest([source_digest(package, pattern) for pattern in patterns], libraries)


def _model_code(recipe: Recipe) -> list[str]:
    """What else decides this recipe's numbers: its library's version, and its weights."""
    library = "lightgbm" if recipe.name == "blend" else recipe.name
    found = [version(library)] if library in ("xgboost", "catboost", "lightgbm") else []
    if (checkpoint := recipe.params.get("checkpoint")) and Path(checkpoint).is_dir():
        found.append(content_digest(Path(checkpoint)))
    return found

"""The whole modelling procedure on one training set, with its inner loop."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from crosscohort.engine.outcomes import outcome_of
from crosscohort.engine.splitters import Fold, inner_folds
from crosscohort.errors import UserError
from crosscohort.models.catalogue import INNER_TREES, Splits
from crosscohort.models.features import Features
from crosscohort.models.learner import Learner, Runtime
from crosscohort.models.recipe import THRESHOLD_RULES, Recipe
from crosscohort.models.survival import SIZEABLE_COHORT
from crosscohort.tables.dataset import Dataset


class Predictor(BaseEstimator):
    """Tunes, stops, calibrates and sets a threshold on one pass of inner folds, then refits.

    `learners_` holds one fitted Learner, or one per member of a vote. `details_` records what
    was chosen, and on which back end.
    """

    def __init__(self, recipe: Recipe, runtime: Runtime) -> None:
        self.recipe = recipe
        self.runtime = runtime

    def fit(self, data: Dataset, *, watch: Dataset | None = None) -> Self:
        """Boosters stop on inner folds, or on `watch` if it is given."""
        recipe, self.classes_ = self.recipe, data.classes
        self.outcome_ = outcome = outcome_of(data)
        self.calibrator_ = outcome.calibrator(recipe)
        needs_inner = self.calibrator_ is not None or recipe.threshold in THRESHOLD_RULES
        folds: list[Fold] = []
        self.learners_: list[Learner] = []
        self.details_: dict[str, Any] = dict.fromkeys(["inner_split", "inner_score", "rounds"])
        self.details_["chosen"] = {}
        outputs, priors = [], []
        for voter in recipe.voters():
            choices, candidates = zip(*voter.candidates(), strict=True)
            stops = any(one.patience for one in candidates) and watch is None
            best, rounds = 0, None
            if needs_inner or stops or len(candidates) > 1:
                folds = folds or self._inner_folds(data)
                trials = self._inner_loop(candidates, data, folds)
                merits = [_merit(data, folds, trial.output) for trial in trials]
                best = int(np.argmax(merits))
                self.details_["inner_score"] = merits[best]
                outputs.append(trials[best].output)
                priors.append(trials[best].prior)
                if stops and candidates[best].patience:
                    rounds = round(np.mean(trials[best].rounds))
            learner = Learner(candidates[best], self.runtime)
            learner.fit(data, splits=partial(self._splits, data), watch=watch, rounds=rounds)
            self.learners_.append(learner)
            if not self.details_["inner_split"]:
                self.details_["inner_split"] = getattr(learner.estimator_, "inner_split_", None)
            self.details_["chosen"] |= choices[best]
            if candidates[best].patience:
                self.details_["rounds"] = learner.rounds_

        inner = np.mean(outputs, axis=0) if needs_inner else None
        shares = np.mean([learner.expected_shares() for learner in self.learners_], axis=0)
        if self.calibrator_ is not None:
            scores = outcome.evidence(np.mean(outputs, axis=0), np.mean(priors, axis=0))
            self.calibrator_.fit(scores, data.outcome, data.cohort_codes)
            inner = self.calibrator_.predict_proba(scores)
            shares = np.bincount(data.strata) / len(data)
        self.threshold_ = outcome.threshold(recipe, data.outcome, inner, shares)
        steps = [*self.learners_, *(one.features_.representation_ for one in self.learners_)]
        self.details_ |= {
            "threshold": self.threshold_,
            "ranks_only": self.ranks_only,
            "features": max(len(learner.features_.names_) for learner in self.learners_),
            "backends": sorted({getattr(step, "backend_", "") for step in steps} - {""}),
            "notes": sorted({note for learner in self.learners_ for note in learner.notes_}),
        }
        return self

    @property
    def ranks_only(self) -> bool:
        return self.outcome_.needs_calibration and self.calibrator_ is None

    def predict_proba(self, X: pd.DataFrame, cohorts: np.ndarray | None = None) -> np.ndarray:
        """A column per class, or one column of predicted numbers or of risks."""
        output = np.mean([learner.predict(X, cohorts) for learner in self.learners_], axis=0)
        if self.calibrator_ is None:
            return output
        prior = np.array([learner.prior_ for learner in self.learners_], dtype=float).mean(axis=0)
        return self.calibrator_.predict_proba(self.outcome_.evidence(output, prior))

    def predict(self, X: pd.DataFrame, cohorts: np.ndarray | None = None) -> np.ndarray:
        """Positions in `classes_`, or else numbers or risks."""
        output = self.predict_proba(X, cohorts)
        return self.outcome_.calls(output, self.threshold_) if self.classes_ else output[:, 0]

    def _inner_folds(self, data: Dataset) -> list[Fold]:
        folds, self.details_["inner_split"] = inner_folds(data, self.runtime.seed)
        if not folds:
            raise UserError(
                "A training fold has a single subject in a class, or with the event, which is too "
                "few to tune or calibrate on."
            )
        return folds

    def _splits(self, data: Dataset) -> Splits:
        folds, kept_whole = inner_folds(data, self.runtime.seed)
        self.details_["inner_split"] = self.details_["inner_split"] or kept_whole
        return [(fold.train, fold.test) for fold in folds]

    def _inner_loop(
        self, candidates: Sequence[Recipe], data: Dataset, folds: list[Fold]
    ) -> list["_Trial"]:
        trials = [_Trial(data) for _ in candidates]
        for fold in folds:
            train, test = data.take(fold.train), data.take(fold.test)
            prepared: dict[str, tuple[Features, Any]] = {}
            tested: dict[Features, Any] = {}
            for candidate, trial in zip(candidates, trials, strict=True):
                learner = Learner(candidate, self.runtime, trees=INNER_TREES)
                splits = partial(self._splits, train)
                features = learner.fit(
                    train, splits=splits, watch=test, prepared=prepared
                ).features_
                if features not in tested:
                    tested[features] = features.transform(test.features, test.cohort)
                trial.output[fold.test] = learner.output(tested[features])
                trial.prior[fold.test] = learner.prior_
                trial.rounds.append(learner.rounds_)
        return trials


class _Trial:
    """One candidate's predictions on the inner folds."""

    def __init__(self, data: Dataset) -> None:
        self.output = np.empty((len(data), len(data.classes) or 1))
        self.prior = np.empty_like(self.output)
        self.rounds: list[int] = []


def _merit(data: Dataset, folds: list[Fold], output: np.ndarray) -> float:
    """Within sizeable cohorts if it can be measured there, or else within folds, or overall."""
    sizeable = np.flatnonzero(np.bincount(data.cohort_codes) >= SIZEABLE_COHORT)
    by_cohort = [np.flatnonzero(data.cohort_codes == code) for code in sizeable]
    by_fold, overall = [fold.test for fold in folds], [np.arange(len(data))]
    for groups in (by_cohort if len(by_cohort) > 1 else [], by_fold, overall):
        if np.isfinite(merit := outcome_of(data).merit(data, groups, output)):
            break
    return merit

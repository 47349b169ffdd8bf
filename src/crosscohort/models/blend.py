"""The default model: heavily shrunk ridge regression, blended with small boosted trees.

Little of what a flexible model learns in a few cohorts holds in the next. So the blend has fixed
shares, and departs from them only as far as held-out training cohorts give strong evidence.
"""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crosscohort.errors import UserError
from crosscohort.models.blend_members import (
    MEMBERS,
    MOST_TREE_ROWS,
    Rows,
    Score,
    fit_members,
    rank_columns,
)
from crosscohort.models.calibration import SLOPE_BOUNDS, Calibrator
from crosscohort.models.standardise import Standardiser, sample
from crosscohort.models.survival import strata
from crosscohort.models.weights import equal_weights
from crosscohort.stats.cox import fit_cox, martingale_residuals

INNER_FOLDS = 3
INNER_TREES = {"n_estimators": 15, "learning_rate": 0.3}
# Trees need data: their usual share rises towards a half, and is a quarter at this many people.
PEOPLE_FOR_TREES = 1000
# Cohorts differ, so however large one is, its evidence is worth no more than this many people's.
COHORT_WORTH = 100
# How much better other shares must fit, as a chi-squared statistic, before they count at all.
DOUBT = 10
INTERCEPT_STEPS = 20


class Blend(BaseEstimator):
    """What the three outcomes share. Each supplies its targets, and calibrates the scores."""

    def __init__(
        self,
        *,
        shrinkage: float = 20.0,
        max_rounds: int = 300,
        abundances: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.shrinkage = shrinkage
        self.max_rounds = max_rounds
        self.abundances = abundances
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        cohorts: Any = None,
        subjects: Any = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """`cohorts` and `subjects` label the rows. `feature_names` stand in for a DataFrame's."""
        for name in ("shrinkage", "max_rounds"):
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < np.inf):
                raise UserError(f"`{name}` must be a positive number, not {value!r}.")
        X, y = self._validated(X, y)
        cohorts = _codes(np.zeros(len(X)) if cohorts is None else cohorts, X)
        subjects = _codes(np.arange(len(X)) if subjects is None else subjects, X)
        self.standardiser_ = Standardiser(abundances=self.abundances)
        Z = self.standardiser_.fit_transform(X, getattr(self, "feature_names_in_", feature_names))
        self.notes_ = self.standardiser_.notes_

        groups, classes = strata(cohorts), y if hasattr(self, "classes_") else None
        weights = equal_weights(subjects, groups, classes, _checked(sample_weight, X))
        rows = Rows(Z, weights, groups, cohorts, subjects, balanced=classes is not None)
        folds, self.inner_split_ = _inner_folds(rows, classes)
        blends = [self._blend(rows, target, folds) for target in self._targets(y, groups)]
        scores, shares, held_out = zip(*blends, strict=True)
        self.shares_ = dict(zip(MEMBERS, np.mean(shares, axis=0).tolist(), strict=True))

        tested = np.concatenate([test for _, test in folds])
        slope, intercepts = self._calibration(np.column_stack(held_out), y, rows, tested)
        self.scores_ = [one.times(slope).plus(b) for one, b in zip(scores, intercepts, strict=True)]
        return self

    def shap_values(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Exact values as rows x columns x outputs, and the base that they are added to."""
        Z = self._standardised(X)
        values, bases = zip(*(score.contributions(Z) for score in self.scores_), strict=True)
        return np.dstack(values), np.array(bases)

    def _blend(
        self, rows: Rows, target: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
    ) -> tuple[Score, np.ndarray, np.ndarray]:
        """The blend, its members' shares, and its scores for the rows that the folds test."""
        trains, tests = zip(*folds, strict=True)
        everyone = np.arange(len(target))
        columns, *inner_columns = rank_columns(rows, target, [everyone, *trains])
        fit = partial(
            fit_members, rows, target, shrinkage=self.shrinkage, random_state=self.random_state
        )
        inner = zip(trains, inner_columns, tests, strict=True)
        held_out = np.vstack(
            [fit(train, own, **INNER_TREES)(rows.Z, test) for train, own, test in inner]
        )
        shares = _shares(held_out, target, rows, np.concatenate(tests))
        # The trees get as many rounds as their share is worth.
        rounds = max(round(self.max_rounds * shares[-1]), INNER_TREES["n_estimators"])
        final = fit(everyone, columns, n_estimators=rounds, learning_rate=0.07)
        return final.times(shares[:, None]), shares, held_out @ shares

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return validate_data(self, X, y, ensure_min_samples=INNER_FOLDS, **_NUMBERS_OR_GAPS)

    def _targets(self, y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
        raise NotImplementedError

    def _calibration(
        self, held_out: np.ndarray, y: np.ndarray, rows: Rows, tested: np.ndarray
    ) -> tuple[float, Sequence[float]]:
        """One slope, and an intercept for each target."""
        raise NotImplementedError

    def _standardised(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_NUMBERS_OR_GAPS)
        return self.standardiser_.transform(X)

    def _output(self, X: Any) -> np.ndarray:
        Z = self._standardised(X)
        return np.hstack([score(Z) for score in self.scores_])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BlendClassifier(ClassifierMixin, Blend):
    """The default classifier, made to hold up in a cohort that it has never seen.

    It recognises abundances and takes their logarithms, standardises every column, and weights
    rows so that each person counts once and the classes count equally within each cohort. It then
    blends a heavily shrunk ridge with small boosted trees. Inner folds of whole cohorts calibrate
    the probabilities, and can move the blend towards the trees or a lighter ridge.

    Parameters
    ----------
    shrinkage : float, default 20
        The ridge's penalty for each column, on standardised columns.
    max_rounds : int, default 300
        The rounds of boosting if the trees had the whole blend. They get their share of them.
    abundances : bool, default True
        Whether to look for counts or fractions of taxa, genes and the like.
    random_state : int, default 0
        Seeds the trees.

    Attributes
    ----------
    shares_ : dict
        Each member's share of the blend.
    notes_ : list of str
        Says whether abundances were recognised.

    Examples
    --------
    >>> model = BlendClassifier().fit(X, y, cohorts=site)
    >>> model.predict_proba(new_rows), model.shares_
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """A calibrated probability for each of `classes_`."""
        odds = self._output(X)
        return expit(np.hstack([-odds, odds])) if odds.shape[1] == 1 else softmax(odds, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = super()._validated(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise UserError("`y` holds only one class.")
        return X, codes

    def _targets(self, y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
        codes = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return [np.where(y == code, 1.0, -1.0) for code in codes]

    def _calibration(
        self, held_out: np.ndarray, y: np.ndarray, rows: Rows, tested: np.ndarray
    ) -> tuple[float, Sequence[float]]:
        binary = held_out.shape[1] == 1
        scores = np.hstack([-held_out, held_out]) / 2 if binary else held_out
        y, count = y[tested], len(self.classes_)
        slope = Calibrator().fit(scores, y, rows.cohorts[tested]).slope_
        # A new cohort will shift the scores as these did, and that is a reason for caution.
        by_class, by_cohort = (
            rows.contrasts(held_out, tested, groups)
            for groups in (y, rows.strata[tested] * count + y)
        )
        slope *= (np.linalg.norm(by_cohort) + 1e-9) / (np.linalg.norm(by_class) + 1e-9)
        intercepts, observed = np.zeros(count), np.bincount(y, minlength=count) + 0.5
        for _ in range(INTERCEPT_STEPS):
            expected = softmax(slope * scores + intercepts, axis=1).sum(axis=0)
            intercepts += np.log(observed / expected)
        return float(slope), list(np.diff(intercepts) if binary else intercepts)


class BlendRegressor(RegressorMixin, Blend):
    """`BlendClassifier`'s counterpart for a number. It learns from differences within cohorts.

    Parameters
    ----------
    shrinkage, max_rounds, abundances, random_state
        As for `BlendClassifier`.

    Examples
    --------
    >>> BlendRegressor().fit(X, age, cohorts=site).predict(new_rows)
    """

    def predict(self, X: Any) -> np.ndarray:
        """Each row's number, for a cohort of average level."""
        return self._output(X)[:, 0]

    def _targets(self, y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
        y = y.astype(float)
        return [(y - y.mean()) / (y.std() or 1)]

    def _calibration(
        self, held_out: np.ndarray, y: np.ndarray, rows: Rows, tested: np.ndarray
    ) -> tuple[float, Sequence[float]]:
        y = y.astype(float)
        score, outcome = rows.contrasts(np.c_[held_out, y[tested]], tested, rows.strata[tested]).T
        slope = score @ outcome / (score @ score or 1)
        return max(slope, SLOPE_BOUNDS[0] * outcome.std()), [np.average(y, weights=rows.weights)]


class BlendSurvival(Blend):
    """`BlendClassifier`'s counterpart for a time to an event.

    It learns who had more events than their follow-up and cohort would lead one to expect (the
    martingale residuals), and a Cox model on the inner folds turns that score into a log hazard.
    `y` is a structured array with the fields `event` and `time`, as in scikit-survival.

    Parameters
    ----------
    shrinkage, max_rounds, abundances, random_state
        As for `BlendClassifier`.

    Examples
    --------
    >>> y = np.rec.fromarrays([died, months], names=["event", "time"])
    >>> BlendSurvival().fit(X, y, cohorts=site).predict(new_rows)
    """

    def predict(self, X: Any) -> np.ndarray:
        """Each row's log relative hazard: higher is sooner."""
        return self._output(X)[:, 0]

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if not {"event", "time"} <= set((y := np.asarray(y)).dtype.names or ()):
            raise UserError("`y` must be a structured array with the fields `event` and `time`.")
        return super()._validated(X, y["time"])[0], y

    def _targets(self, y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
        return [martingale_residuals(y, groups)]

    def _calibration(
        self, held_out: np.ndarray, y: np.ndarray, rows: Rows, tested: np.ndarray
    ) -> tuple[float, Sequence[float]]:
        return fit_cox(held_out, y[tested], strata=rows.strata[tested], bounds=SLOPE_BOUNDS)[0], [0]


_NUMBERS_OR_GAPS = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


def _codes(labels: Any, X: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.asarray(labels), sort=True, use_na_sentinel=False)[0]
    if len(codes) != len(X):
        raise UserError(f"There are {len(X):,} rows, but {len(codes):,} cohort or subject labels.")
    return codes


def _checked(sample_weight: Any, X: np.ndarray) -> np.ndarray:
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (len(X),) or not (weights.min() >= 0 and weights.max() > 0):
        raise UserError("`sample_weight` needs a weight for each row: none negative, not all zero.")
    return weights


def _inner_folds(
    rows: Rows, classes: np.ndarray | None
) -> tuple[list[tuple[np.ndarray, np.ndarray]], str]:
    """Folds of whole cohorts if each leaves every class to train on, or else of whole subjects."""
    some = np.flatnonzero(rows.weights)
    some = some[sample(len(some), MOST_TREE_ROWS)]
    labels = np.zeros(len(rows.Z), dtype=int) if classes is None else classes
    for unit, groups in (("cohort", rows.cohorts), ("subject", rows.subjects)):
        codes = np.unique(groups[some], return_inverse=True)[1]
        # Dealing the groups in order of their mix of classes gives each fold a like share.
        order = np.argsort(np.bincount(codes, labels[some]) / np.bincount(codes), kind="stable")
        fold = (np.argsort(order) % INNER_FOLDS)[codes]
        tests = [some[fold == at] for at in np.unique(fold)]
        trains = [some[~np.isin(rows.subjects[some], rows.subjects[test])] for test in tests]
        whole = all(np.array_equal(np.unique(labels[one]), np.unique(labels)) for one in trains)
        if min(map(len, trains)) > 1 and (whole or unit == "subject"):
            return list(zip(trains, tests, strict=True)), unit
    raise UserError(
        "A training fold has fewer than three subjects, which is too few to learn from."
    )


def _shares(held_out: np.ndarray, target: np.ndarray, rows: Rows, tested: np.ndarray) -> np.ndarray:
    """The usual shares, moved towards the best-fitting ones as James and Stein would."""
    people = np.bincount(rows.cohorts, 1 / np.bincount(rows.subjects)[rows.subjects])
    trees = 0.5 * people.sum() / (people.sum() + PEOPLE_FOR_TREES)
    usual = np.array([1 - trees, 0, 0, trees])
    contrasts = rows.contrasts(np.c_[held_out, target[tested]], tested, rows.strata[tested])
    scores, outcome = contrasts[:, :-1], contrasts[:, -1]
    best, least_error = nnls(scores, outcome)
    _, usual_error = nnls(scores @ usual[:, None], outcome)
    worth = np.sum(people * COHORT_WORTH / (people + COHORT_WORTH))
    evidence = 2 * worth * np.log((usual_error + 1e-6) / (least_error + 1e-6))
    return (
        usual + (1 - DOUBT / evidence) * (best / best.sum() - usual) if evidence > DOUBT else usual
    )

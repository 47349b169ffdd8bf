"""SHAP values of one fitted estimator, by the best method that it allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge

from crosscohort.errors import UserError
from crosscohort.models.blend import Blend, BlendClassifier
from crosscohort.models.boosters import library_of, predicts_classes
from crosscohort.models.linear import SparseLogistic
from crosscohort.models.survival import Cox

Output = Callable[[np.ndarray], np.ndarray]
FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
LINEAR = (LogisticRegression, SparseLogistic, Ridge, Cox)
STEPS_PER_ROW = 256
MOST_SAMPLED_COLUMNS = 2000


class CannotExplain(UserError):
    """No method here suits this model."""


@dataclass(frozen=True)
class Shapley:
    values: np.ndarray
    """Rows x columns x outputs. A binary classifier has one output, its positive class."""
    base: np.ndarray
    link: Output | None = None
    """What turns the outputs into probabilities, if they are log-odds."""

    def as_probability(self) -> "Shapley":
        """Rescale by the link's mean slope between the base and each row, so they still add up."""
        if self.link is None:
            return self
        points, weights = np.polynomial.legendre.leggauss(48)
        path = self.base + (points[:, None, None] + 1) / 2 * self.values.sum(axis=1)
        nudges = 1e-4 * np.eye(len(self.base))[:, None, None]
        slopes = (self.link(path + nudges) - self.link(path - nudges)) / 2e-4
        mean_slopes = np.einsum("p,iprj->rij", weights / 2, slopes)
        return Shapley(self.values @ mean_slopes, self.link(self.base))


def has_exact_method(estimator: Any) -> bool:
    return bool(library_of(estimator)) or isinstance(estimator, (Blend, *FORESTS, *LINEAR))


def exact(estimator: Any, matrix: np.ndarray, means: np.ndarray) -> Shapley:
    """`means` is the mean training row."""
    if library := library_of(estimator):
        found = library.contributions(estimator, matrix).astype(float)
        found = found.reshape(len(matrix), -1, matrix.shape[1] + 1).transpose(0, 2, 1)
        link = _probability if predicts_classes(estimator) else None
        return Shapley(found[:, :-1], found[0, -1], link)
    if isinstance(estimator, Blend):
        link = _probability if isinstance(estimator, BlendClassifier) else None
        return Shapley(*estimator.shap_values(matrix), link)
    if isinstance(estimator, FORESTS):
        return _forest(estimator, matrix)
    slopes = np.atleast_2d(estimator.coef_).T
    values, base = (matrix - means)[..., None] * slopes, means @ slopes + estimator.intercept_
    if isinstance(estimator, Ridge | Cox):
        return Shapley(values, np.atleast_1d(base))
    if isinstance(estimator, SparseLogistic) and len(base) > 1:
        return Shapley(values, base, lambda odds: _probability(log_expit(odds)))
    return Shapley(values, base, _probability)


def _probability(odds: np.ndarray) -> np.ndarray:
    return expit(odds) if odds.shape[-1] == 1 else softmax(odds, axis=-1)


def _forest(forest: Any, matrix: np.ndarray) -> Shapley:
    from crosscohort.models.tree_shap import forest_shap

    trees = [tree.tree_ for tree in forest.estimators_]
    base = np.mean([tree.value[0, 0] for tree in trees], axis=0)
    if len(base) <= 2:
        return Shapley(forest_shap(trees, matrix, len(base) - 1)[..., None], base[-1:])
    others = np.dstack([forest_shap(trees, matrix, code) for code in range(1, len(base))])
    # Probabilities sum to 1, so the first class loses what the others gain.
    return Shapley(np.dstack([-others.sum(axis=2), others]), base)


def sampled_steps(columns: int) -> int:
    """How many predictions `sampled` makes for each row."""
    return 2 * (columns + 1) * int(np.clip(STEPS_PER_ROW // (2 * columns), 1, 8))


def sampled(output: Output, matrix: np.ndarray, reference: np.ndarray) -> Shapley:
    """Walk from the reference to each row a column at a time, in random orders and their reverses.

    The values add up exactly, and are exact unless three or more columns interact. Every row takes
    the same walks, so its values do not depend on the other rows.
    """
    columns = matrix.shape[1]
    if columns > MOST_SAMPLED_COLUMNS:
        raise CannotExplain(
            f"This model's SHAP values must be sampled, which is limited to "
            f"{MOST_SAMPLED_COLUMNS:,} columns; it has {columns:,}."
        )
    rng, pairs = np.random.RandomState(0), sampled_steps(columns) // (2 * columns + 2)
    turns = np.array([rng.permutation(columns) for _ in range(pairs)])
    turns = np.vstack([turns, columns - 1 - turns])
    switched = turns[:, None] < np.arange(columns + 1)[:, None]
    values, batch = [], max(1, 2_000_000 // switched.size)
    for rows in np.split(matrix, range(batch, len(matrix), batch)):
        steps = np.where(switched, rows[:, None, None], reference)
        scores = output(steps.reshape(-1, columns)).reshape(*steps.shape[:3], -1)
        scores = scores[..., 1:] if scores.shape[-1] == 2 else scores
        gains = np.take_along_axis(np.diff(scores, axis=2), turns[None, ..., None], axis=2)
        values.append(gains.mean(axis=1))
    return Shapley(np.concatenate(values), scores[0, 0, 0])

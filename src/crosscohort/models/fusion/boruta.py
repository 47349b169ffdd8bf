"""Boruta: which features does a forest find more useful than shuffled copies of them?"""

from typing import Any, Self

import numpy as np
from scipy.stats import binom
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class Boruta(SelectorMixin, BaseEstimator):
    """Select all relevant features, not a smallest sufficient set.

    In each round `forest` is fitted to the features and to a shuffled shadow of each, and a
    feature scores a hit if it outranks every shadow. A binomial test of its hits, with a Bonferroni
    correction at level `alpha`, confirms or rejects it; what is left after `rounds` is tentative.
    A rejected feature leaves but its shadow stays, so the bar does not drop as the field thins.

    Shadows are shuffled within `fit`'s `cohorts`, so that merely marking a cohort wins nothing.
    """

    def __init__(
        self, forest: Any, *, rounds: int = 40, alpha: float = 0.01, random_state: int | None = 0
    ) -> None:
        self.forest = forest
        self.rounds = rounds
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any, cohorts: Any = None) -> Self:
        X, y = validate_data(self, X, y)
        rng, level = np.random.default_rng(self.random_state), self.alpha / X.shape[1]
        strata = np.zeros(len(y)) if cohorts is None else np.asarray(cohorts)
        members, shuffled = [strata == name for name in np.unique(strata)], X.copy()
        self.decisions_ = np.full(X.shape[1], "tentative")
        hits = np.zeros(X.shape[1], dtype=int)
        for played in range(1, self.rounds + 1):
            playing, open_ = self.decisions_ != "rejected", self.decisions_ == "tentative"
            if not open_.any():
                break
            forest = clone(self.forest).set_params(random_state=int(rng.integers(2**31)))
            for rows in members:
                shuffled[rows] = rng.permuted(X[rows], axis=0)
            forest.fit(np.hstack([X[:, playing], shuffled]), y)
            real, shadows = np.split(forest.feature_importances_, [playing.sum()])
            hits[playing] += real > shadows.max()
            self.decisions_[open_ & (binom.sf(hits - 1, played, 0.5) < level)] = "confirmed"
            self.decisions_[open_ & (binom.cdf(hits, played, 0.5) < level)] = "rejected"
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.decisions_ == "confirmed"

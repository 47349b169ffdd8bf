"""Correction of cohort effects, learned from the training cohorts and never from an outcome."""

from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from crosscohort.errors import unknown

METHODS = ("combat", "centre")
MOST_ITERATIONS = 200


class CohortCorrection(BaseEstimator):
    """Move every cohort to the training cohorts' common mean and, with ComBat, their spread.

    `centre` subtracts each cohort's mean. `combat` also rescales, and shrinks both estimates
    towards the cohort's average over features by parametric empirical Bayes.

    Nothing is known about a cohort that `fit` did not see, so its rows pass through unchanged:
    the common mean is the best guess of where it lies. Only `transductive=True` estimates its
    shift from its own unlabelled rows, which makes each prediction depend on the others.
    """

    def __init__(
        self, method: Literal["combat", "centre"] = "combat", *, transductive: bool = False
    ) -> None:
        self.method = method
        self.transductive = transductive

    def fit(self, X: np.ndarray, cohorts: np.ndarray) -> Self:
        if self.method not in METHODS:
            raise unknown("batch correction", self.method, METHODS)
        X = np.asarray(X, dtype=float)
        names, codes = np.unique(np.asarray(cohorts, dtype=str), return_inverse=True)
        groups = [X[codes == code] for code in range(len(names))]
        self.mean_ = X.mean(axis=0)
        self.spread_ = np.sqrt(sum(len(rows) * rows.var(axis=0) for rows in groups) / len(X))
        effects = [self._effects(rows) for rows in groups]
        self.cohorts_ = names.tolist()
        self.shifts_, self.scales_ = map(np.array, zip(*effects, strict=True))
        return self

    def transform(self, X: np.ndarray, cohorts: np.ndarray) -> np.ndarray:
        X = np.asarray(X)
        corrected = X.astype(np.result_type(X, np.float32))
        names, codes = np.unique(np.asarray(cohorts, dtype=str), return_inverse=True)
        for code, name in enumerate(names):
            rows = codes == code
            if name in self.cohorts_:
                known = self.cohorts_.index(name)
                shift, scale = self.shifts_[known], self.scales_[known]
            elif self.transductive:
                shift, scale = self._effects(X[rows].astype(float))
            else:
                continue
            corrected[rows] = (X[rows] - self.mean_ - shift) / scale + self.mean_
        return corrected

    def _effects(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One cohort's shift, in the features' own units, and its factor on their spread."""
        shift, scale = np.zeros_like(self.mean_), np.ones_like(self.mean_)
        if len(rows) < 2:
            # Centring a single row would erase it.
            return shift, scale
        shift = rows.mean(axis=0) - self.mean_
        # A feature that is constant here, such as an absent taxon, has no spread to rescale.
        varies = (np.ptp(rows, axis=0) > 0) & (self.spread_ > 0)
        if self.method == "combat" and varies.sum() > 1:
            spread = self.spread_[varies]
            means, variances = _shrink((rows[:, varies] - self.mean_[varies]) / spread)
            shift[varies], scale[varies] = means * spread, np.sqrt(variances)
        return shift, scale


def _shrink(standardised: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Posterior means and variances, under normal and inverse-gamma priors matched by moments."""
    n = len(standardised)
    means, variances = standardised.mean(axis=0), standardised.var(axis=0, ddof=1)
    prior_mean, prior_variance = means.mean(), means.var(ddof=1)
    shape = 2 + variances.mean() ** 2 / max(variances.var(ddof=1), 1e-12)
    rate = variances.mean() * (shape - 1)
    shrunk_variances = variances
    for _ in range(MOST_ITERATIONS):
        weight = n * prior_variance / (n * prior_variance + shrunk_variances)
        shrunk_means = weight * means + (1 - weight) * prior_mean
        squares = (n - 1) * variances + n * (means - shrunk_means) ** 2
        previous, shrunk_variances = shrunk_variances, (squares / 2 + rate) / (n / 2 + shape - 1)
        if np.allclose(previous, shrunk_variances, rtol=1e-7, atol=0):
            break
    return shrunk_means, shrunk_variances

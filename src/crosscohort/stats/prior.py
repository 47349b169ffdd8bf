"""Random-effects pooling of logit AUCs, with a prior on how far cohorts differ.

A few cohorts say almost nothing about their own spread, so the classical range for a new one
covers nearly the whole scale. The prior borrows the spread that other models have shown: van
Leeuwen and colleagues (Statistics in Medicine, 2025) found about 0.3 on the logit scale.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from crosscohort.stats.auc import Estimate

TAU_MEDIAN, TAU_LOG_SD = 0.3, 0.6
# In prior standard deviations. It is wide, so that cohorts that truly disagree overrule the prior.
_GRID = np.linspace(-8, 8, 801)


class Posterior(NamedTuple):
    mean: Estimate
    new_cohort: tuple[float, float]
    tau: float
    """The median of the between-cohort standard deviation."""


def posterior(effects: np.ndarray, variances: np.ndarray, new_variance: float = 0.0) -> Posterior:
    """With a log-normal prior on the between-cohort SD, and a flat one on the mean.

    Given a new cohort's sampling variance, the range is that of its observed value.
    """
    tau = TAU_MEDIAN * np.exp(TAU_LOG_SD * _GRID)
    weights = 1 / (variances + tau[:, None] ** 2)
    precision = weights.sum(axis=1)
    means = weights @ effects / precision
    misfit = np.sum(weights * (effects - means[:, None]) ** 2, axis=1)
    mass = softmax((np.log(weights).sum(axis=1) - np.log(precision) - misfit - _GRID**2) / 2)

    def quantile(share: float, spread: np.ndarray) -> float:
        """Given the SD, the answer is normal; so it is a mixture of normals over the grid."""
        ends = (means - 3 * spread).min(), (means + 3 * spread).max()
        return float(brentq(lambda at: mass @ ndtr((at - means) / spread) - share, *ends))

    of_mean, of_new = np.sqrt(1 / precision), np.sqrt(1 / precision + tau**2 + new_variance)
    return Posterior(
        Estimate(*(quantile(share, of_mean) for share in (0.5, 0.025, 0.975))),
        (quantile(0.025, of_new), quantile(0.975, of_new)),
        float(np.interp(0.5, mass.cumsum() - mass / 2, tau)),
    )

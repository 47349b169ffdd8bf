"""Prevalence in a complex survey."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from crosscohort.stats.auc import Estimate


def weighted_prevalence(
    outcome: ArrayLike, weight: ArrayLike, stratum: ArrayLike, cluster: ArrayLike
) -> Estimate:
    """A weighted proportion, with a 95% logit interval from Taylor linearisation.

    Clusters are nested in strata. A stratum with one cluster is centred on the overall mean.
    """
    events, weights = np.asarray(outcome, dtype=float), np.asarray(weight, dtype=float)
    estimate = float(np.average(events, weights=weights))
    influence = pd.Series(weights * (events - estimate) / weights.sum())
    totals = influence.groupby([np.asarray(stratum), np.asarray(cluster)]).sum()
    by_stratum = totals.groupby(level=0)
    clusters = by_stratum.transform("size")
    deviations = totals - by_stratum.transform("mean").where(clusters > 1, 0.0)
    variance = (deviations**2 * clusters / (clusters - 1).clip(lower=1)).sum()
    freedom = len(totals) - by_stratum.ngroups
    if freedom < 1 or estimate in (0, 1):
        return Estimate(estimate)
    margin = stats.t.ppf(0.975, freedom) * np.sqrt(variance) / (estimate * (1 - estimate))
    low, high = special.expit(special.logit(estimate) + np.array([-margin, margin]))
    return Estimate(estimate, float(low), float(high))

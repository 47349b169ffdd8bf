"""Random-effects pooling over cohorts: REML, with Hartung and Knapp's interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, stdtrit

from crosscohort.stats.auc import Z95, DeLong, Estimate
from crosscohort.stats.prior import posterior

FEW_CASES = 10


@dataclass(frozen=True)
class Pooled:
    estimate: Estimate
    new_cohort: tuple[float, float] | None = None
    """Where a new cohort's true value should lie, 95 times in 100."""
    tau2: float = np.nan
    i2: float = np.nan
    """The percentage of the cohorts' scatter that is not sampling error. It uses no prior."""
    standard_error: float = np.nan
    classical: "Pooled | None" = None
    """If a prior was used, the result without it. Its range needs three cohorts."""

    @property
    def tau(self) -> float:
        """The standard deviation between cohorts, on the scale of pooling."""
        return float(np.sqrt(self.tau2))

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Pooled":
        """Back on a measure's own scale. `tau2` and `standard_error` stay as they are."""
        value, *ends = function(np.array(self.estimate)).tolist()
        span = self.new_cohort and sorted(function(np.array(self.new_cohort)).tolist())
        return replace(
            self,
            estimate=Estimate(value, *sorted(ends)),
            new_cohort=(span[0], span[1]) if span else None,
            classical=self.classical and self.classical.mapped(function),
        )


def _reml_tau2(effects: np.ndarray, variances: np.ndarray) -> float:
    def deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        residuals = effects - np.average(effects, weights=weights)
        return float(np.log(weights.sum()) - np.log(weights).sum() + weights @ residuals**2)

    # The likelihood can have two peaks, so a coarse search brackets the higher one.
    grid = np.linspace(0, np.ptp(effects) + 1e-9, 41)
    best = int(np.argmin([deviance(tau) for tau in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-11}).x) ** 2


def random_effects(effects: np.ndarray, variances: np.ndarray) -> Pooled:
    count = len(effects)
    if count == 0:
        return Pooled(Estimate(np.nan))
    precision = 1 / variances
    common_margin = Z95 / float(np.sqrt(precision.sum()))
    if count == 1:
        only = float(effects[0])
        return Pooled(Estimate(only, only - common_margin, only + common_margin))
    tau2 = _reml_tau2(effects, variances)
    weights = 1 / (variances + tau2)
    mean = float(np.average(effects, weights=weights))
    error = float(np.sqrt(np.average((effects - mean) ** 2, weights=weights) / (count - 1)))
    # Cohorts that agree by luck shrink Hartung-Knapp below sampling error, hence the floor.
    margin = float(max(stdtrit(count - 1, 0.975) * error, common_margin))
    new_cohort = None
    if count > 2:
        spread = max(float(stdtrit(count - 2, 0.975) * np.sqrt(tau2 + error**2)), margin)
        new_cohort = (mean - spread, mean + spread)
    typical = (count - 1) * precision.sum() / (precision.sum() ** 2 - precision @ precision)
    interval = Estimate(mean, mean - margin, mean + margin)
    return Pooled(interval, new_cohort, tau2, 100 * tau2 / (tau2 + typical), error)


def on_logit_scale(cohorts: Sequence[DeLong]) -> list[tuple[float, float]]:
    """With few cases, a lucky cohort also looks precise, so it is measured at the common AUC."""
    weights = [1 / cohort.expected_variance(0.5) for cohort in cohorts]
    pairs = sum(cohort.sizes[0] * cohort.sizes[1] for cohort in cohorts)
    mean = (np.average([one.auc for one in cohorts], weights=weights) * pairs + 0.5) / (pairs + 1)
    slope = mean * (1 - mean)
    return [
        one.on_logit_scale()
        if one.sizes[0] >= FEW_CASES
        else (logit(mean) + (one.auc - mean) / slope, one.expected_variance(mean) / slope**2)
        for one in cohorts
    ]


def pool_aucs(cohorts: Sequence[DeLong]) -> Pooled:
    """Pool on the logit scale, where `tau2` stays, with a prior on how far cohorts differ."""
    if len(cohorts) < 2:
        return Pooled(cohorts[0].estimate() if cohorts else Estimate(np.nan))
    effects, variances = np.array(on_logit_scale(cohorts)).T
    classical = random_effects(effects, variances)
    mean, new_cohort, tau = posterior(effects, variances)
    return Pooled(mean, new_cohort, tau**2, classical.i2, classical=classical).mapped(expit)


def pool_differences(first: Sequence[DeLong], second: Sequence[DeLong]) -> Estimate:
    """Pool each cohort's paired difference in AUC, first minus second."""
    pairs = list(zip(first, second, strict=True))
    differences = np.array([one.auc - other.auc for one, other in pairs])
    variances = np.array([np.sum((one.influence - other.influence) ** 2) for one, other in pairs])
    perfect = any(one.auc in (0, 1) for one in first)
    if pairs and not (differences.any() or variances.any() or perfect):
        return Estimate(0.0, 0.0, 0.0)
    # A tiny cohort that two models rank alike has no variance, and would take all the weight.
    floors = np.array([(0.25 / one.sizes[0]) ** 2 for one in first])
    return random_effects(differences, np.maximum(variances, floors)).estimate

"""Putting scores to work: a threshold, a calibration, and a limited number of visits."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.models.calibration import best_threshold
from crosscohort.report.plots import Drawn
from crosscohort.report.style import GREY, cue, panels
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap

CURVES = ("Sensitivity", "Specificity", "F1")


def at_threshold(result: HeldOut, threshold: float) -> dict[str, float]:
    called = (result.score >= threshold).astype(int)
    return metrics.call_metrics(metrics.confusion(result.outcome, called, 2))


def f1_in_hindsight(result: HeldOut) -> float:
    """At the threshold that suits the scored rows best, which is a leak."""
    return at_threshold(result, best_threshold(result.outcome == 1, result.score, "f1"))["F1"]


def threshold_curve(result: HeldOut) -> Drawn:
    """Held-out calls at each threshold, and the one that each training fold chose."""
    cuts = pd.Index(np.arange(2, 99) / 100, name="Threshold")
    curves = pd.DataFrame([at_threshold(result, cut) for cut in cuts], cuts)[list(CURVES)]
    chosen = [fold["threshold"] for fold in result.details]
    near = cuts[curves["F1"] >= curves["F1"].max() - 0.02]
    title = f"F1 comes within 0.02 of its best at thresholds from {near[0]:.2f} to {near[-1]:.2f}"
    figure, (axes,) = panels(title)
    for at, name in enumerate(CURVES):
        axes.plot(curves[name], label=name, **cue(at, line=True))
    axes.vlines(chosen, 0, 1, color=GREY, linewidth=0.6, label="Chosen in a fold", zorder=0)
    axes.set(
        xlabel="Threshold on the probability", ylabel="Held-out value", xlim=(0, 1), ylim=(0, 1)
    )
    figure.legend(loc="outside lower center", ncols=4)
    return figure, curves.reset_index()


def brier_change(result: HeldOut, other: HeldOut) -> Estimate:
    """The paired difference in Brier score. Lower is better."""
    gaps = (result.score - result.outcome) ** 2 - (other.score - other.outcome) ** 2
    return bootstrap(lambda w: np.average(gaps, weights=w), result.clusters, seed=result.seed)[0]


def calibration_table(results: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Each against the first."""
    first = next(iter(results.values()))
    return pd.DataFrame(
        {
            "Calibration": name,
            "Brier score": result.metrics["Brier score"],
            "Paired change": None if result is first else brier_change(result, first),
            "Slope": result.metrics["Calibration slope"],
        }
        for name, result in results.items()
    )


def positivity(result: HeldOut, shares: Sequence[float]) -> list[Estimate]:
    """The share of positives among the riskiest rows. Tied rows count equally at the margin."""
    counts = metrics.operating_points(result.outcome == 1, result.score)[1]

    def statistic(weights: np.ndarray) -> np.ndarray:
        true, false = counts(weights)
        visits = np.array(shares) * weights.sum()
        return np.interp(visits, np.r_[0, true + false], np.r_[0, true]) / visits

    return bootstrap(statistic, result.clusters, seed=result.seed)


def capacity_table(results: Mapping[str, HeldOut], shares: Sequence[float]) -> pd.DataFrame:
    """Positivity at each capacity, and then among all rows."""
    visited = [f"Top {share:.0%}" for share in shares] + ["All"]
    columns = {name: positivity(result, [*shares, 1]) for name, result in results.items()}
    return pd.DataFrame({"Visited": visited} | columns)

"""The kinds of outcome. Each knows how it is measured, calibrated, called and written down.

A model's `output` has a row per prediction: a column per class, or else one column, which holds
the predicted number or the risk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator, HazardCalibrator, best_threshold, evidence
from crosscohort.models.catalogue import entry
from crosscohort.models.recipe import Recipe
from crosscohort.stats import measures
from crosscohort.stats.auc import DeLong, Estimate, delong
from crosscohort.stats.bootstrap import bootstrap, bootstrap_auc, weighted_auc
from crosscohort.stats.correlation import (
    Correlation,
    correlation,
    pool_correlation_differences,
    pool_correlations,
)
from crosscohort.stats.measures import Measures
from crosscohort.stats.pooling import Pooled, pool_aucs, pool_differences
from crosscohort.stats.survival import concordance, kaplan_meier
from crosscohort.tables.dataset import Dataset

Scored = DeLong | Correlation
RISK_GROUPS = ("low", "middle", "high")


class Outcome:
    """What the kinds share. The defaults are those of an outcome that is not calibrated."""

    measure: ClassVar[str]
    """The headline's key in JSON and in tables."""
    measure_name: ClassVar[str]
    chance: ClassVar[float] = 0.5
    limits: ClassVar[tuple[float, float]] = (0, 1)
    unscorable: ClassVar[str]
    """What a cohort with no headline measure has."""
    linear_model: ClassVar[str]
    """The baseline that a model is set beside, with `majority`."""
    key_metrics: ClassVar[tuple[str, ...]]
    """What is reported beside the headline."""
    scale: ClassVar[str]
    """Of a model's own output, and so of its SHAP values."""
    needs_calibration: ClassVar[bool] = False
    """Whether a model's own output is only a ranking."""

    def score(self, observed: np.ndarray, output: np.ndarray, clusters: Any = None) -> Any:
        """The headline measure in one cohort, as a `Scored`; None if there is none."""
        raise NotImplementedError

    def pool(self, cohorts: Sequence[Any]) -> Pooled:
        return pool_aucs(cohorts)

    def pool_differences(self, first: Sequence[Any], second: Sequence[Any]) -> Estimate:
        return pool_differences(first, second)

    def together(
        self, observed: np.ndarray, output: np.ndarray, clusters: np.ndarray, seed: int
    ) -> Estimate:
        """The headline measure of rows from any cohorts."""
        scored = self.score(observed, output, clusters)
        return scored.estimate() if scored else Estimate(np.nan)

    def difference_together(
        self, observed: np.ndarray, outputs: Sequence[np.ndarray], clusters: np.ndarray, seed: int
    ) -> Estimate:
        first, second = (self.score(observed, output, clusters) for output in outputs)
        return self.pool_differences([first], [second]) if first else Estimate(np.nan)

    def of_ranking(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        """Further measures that suit a score of any scale."""
        return {}

    def of_calls(self, observed: np.ndarray, called: np.ndarray) -> Measures:
        return {}

    def of_calibration(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        """Measures that need predictions on the outcome's own scale."""
        raise NotImplementedError

    def level(self, observed: np.ndarray) -> float:
        """What the mean prediction for these rows should be."""
        return float(observed.mean())

    def merit(self, data: Dataset, groups: Sequence[np.ndarray], output: np.ndarray) -> float:
        """What tuning maximises: the mean headline measure over groups of rows. NaN if none."""
        scored = [self.score(data.outcome[rows], output[rows]) for rows in groups]
        return float(np.mean([one.value for one in scored if one] or np.nan))

    def calibrator(self, recipe: Recipe) -> Any:
        """The step to fit on inner folds, if the recipe needs one."""
        if recipe.threshold not in ("prevalence", 0.5) or recipe.calibration == "isotonic":
            raise UserError("`threshold` and isotonic calibration need a binary outcome.")
        return None

    def evidence(self, output: np.ndarray, prior: Any) -> np.ndarray:
        """What the calibrator is given."""
        return output

    def threshold(
        self, recipe: Recipe, observed: np.ndarray, inner: np.ndarray | None, shares: Any
    ) -> Any:
        """Where calls are cut, from the inner folds' output and the shares that it expects."""
        return None

    def calls(self, output: np.ndarray, threshold: Any) -> Any:
        """Each row's class or risk group, as a position."""
        return None

    def answers(self, output: np.ndarray, called: np.ndarray | None) -> pd.DataFrame:
        """The columns that `predict` writes."""
        raise NotImplementedError

    def beside_answers(
        self, observed: np.ndarray, output: np.ndarray, called: np.ndarray | None
    ) -> pd.DataFrame:
        """The columns that `--predictions` writes: `outcome`, and what was predicted."""
        return pd.DataFrame({"outcome": observed}).join(self.answers(output, called))


@dataclass(frozen=True)
class Classes(Outcome):
    """Three classes or more. A row is called for the likeliest."""

    classes: tuple[str, ...]

    measure, measure_name, unscorable, linear_model = "auc", "AUC", "one class", "logistic"
    key_metrics: ClassVar[tuple[str, ...]] = ("Sensitivity", "Specificity", "Brier score")
    scale = "probability"

    def score(self, observed: np.ndarray, output: np.ndarray, clusters: Any = None) -> Any:
        return delong(observed, output, clusters)

    def together(
        self, observed: np.ndarray, output: np.ndarray, clusters: np.ndarray, seed: int
    ) -> Estimate:
        return bootstrap_auc(observed, output, clusters, seed=seed)

    def difference_together(
        self, observed: np.ndarray, outputs: Sequence[np.ndarray], clusters: np.ndarray, seed: int
    ) -> Estimate:
        first, second = (weighted_auc(observed, output) for output in outputs)
        return bootstrap(lambda weights: first(weights) - second(weights), clusters, seed=seed)[0]

    def of_ranking(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        return measures.of_precision(observed, output)

    def of_calls(self, observed: np.ndarray, called: np.ndarray) -> Measures:
        return measures.of_calls(observed, called, self.classes)

    def of_calibration(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        return measures.of_probabilities(observed, output)

    def calibrator(self, recipe: Recipe) -> Any:
        if len(self.classes) > 2:
            super().calibrator(recipe)
        needs_none = recipe.name == "majority" or entry(recipe.name).calibrated
        if recipe.calibration == "sigmoid" and needs_none and not recipe.weights:
            return None
        return None if recipe.calibration == "none" else Calibrator(method=recipe.calibration)

    def evidence(self, output: np.ndarray, prior: Any) -> np.ndarray:
        return evidence(output, prior)

    def calls(self, output: np.ndarray, threshold: Any) -> Any:
        return output.argmax(axis=1)

    def answers(self, output: np.ndarray, called: np.ndarray | None) -> pd.DataFrame:
        each = pd.DataFrame(output, columns=[f"probability_{name}" for name in self.classes])
        likeliest = {"probability": output.max(axis=1), "class": _named(self.classes, called)}
        return pd.DataFrame(likeliest).join(each)

    def beside_answers(
        self, observed: np.ndarray, output: np.ndarray, called: np.ndarray | None
    ) -> pd.DataFrame:
        table = super().beside_answers(_named(self.classes, observed), output, called)
        of_observed = output[np.arange(len(output)), observed]
        return table.drop(columns="class").assign(probability=of_observed)


@dataclass(frozen=True)
class Binary(Classes):
    """Two classes. A row is called positive from a threshold."""

    specificity: float = 0.9

    key_metrics = ("Sensitivity", "Specificity", measures.RATIO, measures.SLOPE)

    def of_ranking(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        fixed = measures.at_specificity(observed == 1, output[:, -1], self.specificity)
        return super().of_ranking(observed, output) | fixed

    def threshold(
        self, recipe: Recipe, observed: np.ndarray, inner: np.ndarray | None, shares: Any
    ) -> Any:
        if recipe.threshold == "prevalence":
            # The majority's probability is the prevalence itself, and it names the commoner class.
            return 0.5 if recipe.name == "majority" else float(shares[1])
        if isinstance(recipe.threshold, str) and inner is not None:
            return best_threshold(observed == 1, inner[:, 1], recipe.threshold)
        return recipe.threshold

    def calls(self, output: np.ndarray, threshold: Any) -> Any:
        return None if threshold is None else (output[:, -1] >= threshold).astype(int)

    def answers(self, output: np.ndarray, called: np.ndarray | None) -> pd.DataFrame:
        return pd.DataFrame({"probability": output[:, -1], "class": _named(self.classes, called)})

    def beside_answers(
        self, observed: np.ndarray, output: np.ndarray, called: np.ndarray | None
    ) -> pd.DataFrame:
        return pd.DataFrame({"outcome": observed, "probability": output[:, -1]})


@dataclass(frozen=True)
class Number(Outcome):
    measure = measure_name = "correlation"
    chance, limits = 0.0, (-1, 1)
    unscorable, linear_model = "under five people or a single value", "linear"
    key_metrics = ("RMSE", "R²", measures.SLOPE)
    scale = "outcome units"

    def score(self, observed: np.ndarray, output: np.ndarray, clusters: Any = None) -> Any:
        return correlation(observed, output[:, 0], clusters)

    def pool(self, cohorts: Sequence[Any]) -> Pooled:
        return pool_correlations(cohorts)

    def pool_differences(self, first: Sequence[Any], second: Sequence[Any]) -> Estimate:
        return pool_correlation_differences(first, second)

    def of_calibration(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        return measures.of_numbers(observed, output[:, 0])

    def merit(self, data: Dataset, groups: Sequence[np.ndarray], output: np.ndarray) -> float:
        """Nothing calibrates a number afterwards, so it is tuned on its error."""
        return -float(np.mean((output[:, 0] - data.outcome) ** 2))

    def answers(self, output: np.ndarray, called: np.ndarray | None) -> pd.DataFrame:
        return pd.DataFrame({"prediction": output[:, 0]})


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    """The risk is the probability of the event by the horizon; without one, a log hazard ratio."""

    horizon: float | None = None

    measure, measure_name = "c_index", "C-index"
    unscorable, linear_model = "no event that another row outlasts", "cox"
    key_metrics = (measures.RATIO, measures.SLOPE, "Brier score")
    scale, needs_calibration = "log hazard", True

    def score(self, observed: np.ndarray, output: np.ndarray, clusters: Any = None) -> Any:
        return concordance(observed, output[:, 0], clusters)

    def of_calibration(self, observed: np.ndarray, output: np.ndarray) -> Measures:
        if self.horizon is None:
            return measures.of_hazards(observed, output[:, 0])
        return measures.of_risks(observed, output[:, 0], self.horizon)

    def level(self, observed: np.ndarray) -> float:
        return np.nan if self.horizon is None else float(1 - kaplan_meier(observed, self.horizon))

    def calibrator(self, recipe: Recipe) -> Any:
        super().calibrator(recipe)
        return None if recipe.calibration == "none" else HazardCalibrator(horizon=self.horizon)

    def threshold(
        self, recipe: Recipe, observed: np.ndarray, inner: np.ndarray | None, shares: Any
    ) -> Any:
        if inner is None or recipe.calibration == "none":
            return None
        return np.quantile(inner, np.linspace(0, 1, len(RISK_GROUPS) + 1)[1:-1]).tolist()

    def calls(self, output: np.ndarray, threshold: Any) -> Any:
        return None if threshold is None else np.searchsorted(threshold, output[:, 0])

    def answers(self, output: np.ndarray, called: np.ndarray | None) -> pd.DataFrame:
        groups = {} if called is None else {"risk_group": _named(RISK_GROUPS, called)}
        return pd.DataFrame({"risk": output[:, 0]} | groups)

    def beside_answers(
        self, observed: np.ndarray, output: np.ndarray, called: np.ndarray | None
    ) -> pd.DataFrame:
        table = super().beside_answers(observed["event"].astype(int), output, called)
        return table.assign(time=observed["time"])


def outcome_of(data: Dataset) -> Outcome:
    if data.kind == "time":
        return TimeToEvent(data.horizon)
    if data.kind == "number":
        return Number()
    return Binary(data.classes, data.specificity) if data.binary else Classes(data.classes)


def _named(names: Sequence[str], positions: np.ndarray | None) -> Any:
    return None if positions is None else np.array(names, dtype=object)[positions]

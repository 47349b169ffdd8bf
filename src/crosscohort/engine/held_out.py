"""Predictions for rows that the model did not see, and what they add up to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from crosscohort.cache import Arrays
from crosscohort.engine.plan import Plan
from crosscohort.models.recipe import Recipe
from crosscohort.stats import metrics as measures
from crosscohort.stats.auc import DeLong, Estimate, auc, contrasts, delong
from crosscohort.stats.bootstrap import bootstrap, weighted_auc
from crosscohort.stats.pooling import Pooled, pool_aucs, pool_differences
from crosscohort.tables.dataset import Dataset

MEASURE_RESAMPLES = 500


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One entry per prediction. Repeats add entries but no people, so no interval narrows."""

    data: Dataset
    recipe: Recipe
    plan: Plan
    rows: np.ndarray
    """Each prediction's position in `data`."""
    fold: np.ndarray
    probability: np.ndarray
    """A column per class, or one column of predictions for a continuous outcome."""
    called: np.ndarray
    details: list[dict[str, Any]]
    """For each fold: its inner split, tuned values, rounds, threshold, back ends and notes."""
    probes: list[Arrays]
    """For each fold: what the probe returned, and any `details(X)` of the estimator."""
    seed: int = 0

    @property
    def outcome(self) -> np.ndarray:
        return self.data.outcome[self.rows]

    @property
    def cohort(self) -> np.ndarray:
        return self.data.cohort[self.rows]

    @property
    def subject(self) -> np.ndarray:
        return self.data.subject[self.rows]

    @property
    def score(self) -> np.ndarray:
        """The positive class's probability, or the predicted number."""
        return self.probability[:, -1]

    @property
    def clusters(self) -> np.ndarray:
        """What the bootstrap resamples: small cohorts such as grid cells, or else people."""
        by_cohort = self.plan.headline == "out_of_fold" and len(self.data.cohorts) > 1
        return self.data.cohort_codes[self.rows] if by_cohort else self.subject

    def where(self, mask: np.ndarray) -> Self:
        """Some of the predictions."""
        return replace(
            self,
            rows=self.rows[mask],
            fold=self.fold[mask],
            probability=self.probability[mask],
            called=self.called[mask],
        )

    @cached_property
    def cohort_aucs(self) -> dict[str, DeLong]:
        """For each cohort that holds at least two classes."""
        outcome, subject = self.outcome, self.subject
        areas = {
            name: delong(outcome[at], self.probability[at], subject[at])
            for name, at in self._by_cohort.items()
        }
        return {name: area for name, area in areas.items() if area is not None}

    @property
    def unscored(self) -> list[str]:
        """The tested cohorts that hold one class, and so have no AUC."""
        return [name for name in self._by_cohort if name not in self.cohort_aucs]

    @cached_property
    def _by_cohort(self) -> dict[str, np.ndarray]:
        codes = self.data.cohort_codes[self.rows]
        groups = pd.Series(codes).groupby(codes).indices
        return {self.data.cohorts[code]: positions for code, positions in groups.items()}

    @cached_property
    def pooled(self) -> Pooled:
        """The headline, with the range to expect in a new cohort if that can be estimated."""
        if self.plan.headline != "within_cohort":
            return Pooled(self.out_of_fold)
        pooled = pool_aucs(list(self.cohort_aucs.values()))
        scores = [self.probability[self._by_cohort[name]] for name in self.cohort_aucs]
        if scores and all((own == own[0]).all() for own in scores):
            # A model that gives all of a cohort one score has an AUC of exactly 0.5 there.
            span = pooled.new_cohort and (0.5, 0.5)
            return replace(pooled, estimate=Estimate(0.5, 0.5, 0.5), new_cohort=span)
        return pooled

    @property
    def headline(self) -> Estimate:
        return self.pooled.estimate

    @cached_property
    def out_of_fold(self) -> Estimate:
        """The AUC of all predictions together, which also rewards or punishes prevalence."""
        statistic = weighted_auc(self.outcome, self.probability)
        return bootstrap(statistic, self.clusters, seed=self.seed)[0]

    @property
    def mean_auc(self) -> float:
        areas = [area.auc for area in self.cohort_aucs.values()]
        return float(np.mean(areas)) if areas else np.nan

    @property
    def prevalence_auc(self) -> float:
        """What knowing each cohort's class shares, and nothing else, scores on all rows."""
        indicators = pd.DataFrame(np.eye(len(self.data.classes))[self.outcome])
        shares = indicators.groupby(self.data.cohort_codes[self.rows]).transform("mean")
        return auc(self.outcome, shares.to_numpy())

    @property
    def confusion(self) -> np.ndarray:
        return measures.confusion(self.outcome, self.called, len(self.data.classes))

    @property
    def recalls(self) -> dict[str, float]:
        """The share of each class that is called correctly, as `Recall of NAME`."""
        return measures.recalls(self.confusion, self.data.classes)

    def minus(self, other: "HeldOut") -> Estimate:
        """The paired gain in the headline over another result on the same rows."""
        if not np.array_equal(self.rows, other.rows):
            raise ValueError("A paired difference needs predictions for the same rows.")
        if self.plan.headline == "within_cohort":
            return pool_differences([*self.cohort_aucs.values()], [*other.cohort_aucs.values()])
        mine, theirs = (weighted_auc(self.outcome, one.probability) for one in (self, other))
        return bootstrap(lambda w: mine(w) - theirs(w), self.clusters, seed=self.seed)[0]

    def by_cohort(self) -> pd.DataFrame:
        """Columns name, n, events, auc, low and high. `events` is empty unless binary."""
        table = []
        for name, positions in self._by_cohort.items():
            outcome = self.data.outcome[np.unique(self.rows[positions])]
            area = self.cohort_aucs[name].estimate() if name in self.cohort_aucs else [np.nan] * 3
            events = int(outcome.sum()) if self.data.binary else None
            table.append((name, len(outcome), events, *area))
        return pd.DataFrame(table, columns=["name", "n", "events", "auc", "low", "high"])

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Measures of all predictions together, with cluster-bootstrap intervals."""
        outcome, classes = self.outcome, self.data.classes
        curves = [measures.operating_points(*p)[1] for p in contrasts(outcome, self.probability)]

        def measure(weights: np.ndarray) -> dict[str, float]:
            matrix = measures.confusion(outcome, self.called, len(classes), weights)
            precision = [measures.average_precision(*curve(weights)) for curve in curves]
            values = {"PR AUC": float(np.mean(precision or np.nan))}
            values |= measures.call_metrics(matrix)
            if not self.data.binary:
                values |= measures.recalls(matrix, classes)
            values["Brier score"] = measures.brier(outcome, self.probability, weights)
            if self.data.binary:
                line = measures.calibration_line(outcome, self.score, weights)
                values["Calibration slope"], values["Calibration intercept"] = line
            return values

        with np.errstate(divide="ignore", invalid="ignore"):
            names = list(measure(np.ones(len(outcome), dtype=int)))
        estimates = bootstrap(
            lambda weights: np.array(list(measure(weights).values())),
            self.clusters,
            count=MEASURE_RESAMPLES,
            seed=self.seed,
        )
        return {"ROC AUC": self.out_of_fold} | dict(zip(names, estimates, strict=True))

    def noted(self, key: str) -> list[Any]:
        """The distinct values of one of the folds' `details`."""
        found = [fold[key] for fold in self.details if fold[key] is not None]
        return sorted({one for v in found for one in (v if isinstance(v, list) else [v])})

    def summary(self) -> dict[str, Any]:
        """The object that `evaluate --json` prints."""
        headline, span = self.headline, self.pooled.new_cohort
        named = self.recipe.name != "custom" and "name" not in self.recipe.tune
        return {
            "n": len(np.unique(self.rows)),
            "model": self.recipe.name if named else self.recipe.title,
            "headline": {
                "auc": _number(headline.value),
                "ci": None if np.isnan(headline.low) else [headline.low, headline.high],
                "new_cohort": span and list(span),
                "method": self.plan.headline,
            },
            "mean_auc": _number(self.mean_auc),
            "pooled_auc": _number(auc(self.outcome, self.probability)),
            "prevalence_auc": _number(self.prevalence_auc),
            "cohorts": [
                {"name": row["name"], "n": row["n"], "events": row["events"]}
                | {"auc": _number(row["auc"])}
                for row in self.by_cohort().to_dict("records")
            ],
            "model_title": self.recipe.title,
            "classes": list(self.data.classes),
            "subjects": len(np.unique(self.subject)),
            "predictors": self.data.tabular.shape[1],
            "split": self.plan.description,
            "internal_validation": self.plan.internal,
            "inner_split": self.noted("inner_split"),
            "backends": self.noted("backends"),
            "seed": self.seed,
            "notes": [*self.data.notes, *self.noted("notes")],
        }

    def predictions(self) -> pd.DataFrame:
        """Row-level, in input order. `row` counts the table's data rows from 0."""
        table = pd.DataFrame(
            {
                "row": self.data.features.index[self.rows],
                "cohort": self.cohort,
                "fold": self.fold,
                "outcome": self.outcome,
            }
        )
        if len(self.data.classes) <= 2:
            return table.assign(probability=self.score)
        names = [f"probability_{name}" for name in self.data.classes]
        table["outcome"] = np.array(self.data.classes)[self.outcome]
        table["probability"] = self.probability[np.arange(len(table)), self.outcome]
        return table.join(pd.DataFrame(self.probability, columns=names))


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None

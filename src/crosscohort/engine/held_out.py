"""Predictions for rows that the model did not see, and what they add up to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from crosscohort.cache import Arrays
from crosscohort.engine.folds import Plan
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.stats import metrics as measures
from crosscohort.stats.auc import DeLong, Estimate, auc, contrasts, delong
from crosscohort.stats.bootstrap import bootstrap, bootstrap_auc, weighted_auc
from crosscohort.stats.boundaries import covering, square_and_add, touches_boundary, widened_share
from crosscohort.stats.pooling import Pooled, pool_aucs, pool_differences
from crosscohort.tables.dataset import Dataset

MEASURE_RESAMPLES = 500
MIXED = "These folds put the same people on both sides, a mistake that flatters the model."


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """Predictions for rows that the model did not see. `cross_validate` returns one.

    Arrays have an entry per prediction. Repeats add entries but no people, so no interval narrows.

    Parameters
    ----------
    data, recipe, plan
        The Dataset, the model's settings and the folds.
    rows, fold : ndarray
        Each prediction's position in `data`, and the number of its fold.
    probability : ndarray
        A column per class, or one column of predictions for a continuous outcome.
    called : ndarray
        The class that each row was given, at its fold's threshold.
    details : list of dict
        For each fold: its inner split, tuned values, rounds, threshold, back ends and notes.
    probes : list of dict
        For each fold: what the probe returned, and any `details(X)` of the estimator.
    seed : int
        Seeds the bootstrap.

    Examples
    --------
    >>> held_out = cross_validate(model, data)
    >>> held_out.cohorts
    >>> roc_auc_score(held_out.outcome, held_out.score)
    """

    data: Dataset
    recipe: Recipe
    plan: Plan
    rows: np.ndarray
    fold: np.ndarray
    probability: np.ndarray
    called: np.ndarray
    details: list[dict[str, Any]]
    probes: list[Arrays]
    seed: int = 0

    def __repr__(self) -> str:
        area = f": AUC {self.headline}" if self.data.classes else ""
        return f"HeldOut({self.title}, {self.plan.description}{area})"

    @property
    def title(self) -> str:
        """What figures and tables call the model."""
        return self.recipe.title

    @property
    def cohorts(self) -> pd.DataFrame:
        """A row per tested cohort: `n`, `events`, and `auc` with its 95% `low` and `high`."""
        table = self.by_cohort().set_index("name").rename_axis(self.data.cohort_word)
        return table if self.data.binary else table.drop(columns="events")

    @property
    def folds(self) -> pd.DataFrame:
        """A row per fold: its training and test rows, and any weakness."""
        return self.plan.table(self.data).set_index("Fold")

    @property
    def outcome(self) -> np.ndarray:
        """The observed class, as a position in `data.classes`, or the observed number."""
        return self.data.outcome[self.rows]

    @property
    def cohort(self) -> np.ndarray:
        """Each prediction's cohort."""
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
        outcome, subject = self._classes, self.subject
        areas = {
            name: delong(outcome[at], self.probability[at], subject[at])
            for name, at in self._by_cohort.items()
        }
        return {name: area for name, area in areas.items() if area is not None}

    @property
    def unscored(self) -> list[str]:
        """The tested cohorts that hold one class, and so have no AUC."""
        return [name for name in self._by_cohort if name not in self.cohort_aucs]

    @property
    def _classes(self) -> np.ndarray:
        if not self.data.classes:
            raise UserError("A continuous outcome has no AUC. Chapter 10 gives its R² and errors.")
        return self.outcome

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
        """The AUC within cohorts, pooled; or of all rows, if cohorts are one or very small."""
        return self.pooled.estimate

    @cached_property
    def out_of_fold(self) -> Estimate:
        """The AUC of all predictions together, which also rewards or punishes prevalence."""
        return bootstrap_auc(self._classes, self.probability, self.clusters, seed=self.seed)

    @property
    def mean_auc(self) -> float:
        """The plain mean of the cohorts' AUCs."""
        areas = [area.auc for area in self.cohort_aucs.values()]
        return float(np.mean(areas)) if areas else np.nan

    @property
    def prevalence_auc(self) -> float:
        """What knowing each cohort's class shares, and nothing else, scores on all rows."""
        indicators = pd.DataFrame(np.eye(len(self.data.classes))[self._classes])
        shares = indicators.groupby(self.data.cohort_codes[self.rows]).transform("mean")
        return auc(self.outcome, shares.to_numpy())

    @property
    def confusion(self) -> np.ndarray:
        """Counts, with observed classes in rows and called classes in columns."""
        return measures.confusion(self.outcome, self.called, len(self.data.classes))

    @property
    def recalls(self) -> dict[str, float]:
        """The share of each class that is called correctly, as `Recall of NAME`."""
        return measures.recalls(self.confusion, self.data.classes)

    def minus(self, other: "HeldOut") -> Estimate:
        """The paired gain in the headline over another result on the same rows."""
        if not np.array_equal(self.rows, other.rows):
            raise UserError("A paired difference needs predictions for the same rows.")
        if self.plan.headline == "within_cohort":
            gap = pool_differences([*self.cohort_aucs.values()], [*other.cohort_aucs.values()])
        else:
            mine, theirs = (weighted_auc(self._classes, one.probability) for one in (self, other))
            gap = bootstrap(lambda w: mine(w) - theirs(w), self.clusters, seed=self.seed)[0]
        if np.array_equal(self.probability, other.probability) and np.isfinite(gap.value):
            return Estimate(0.0, 0.0, 0.0)
        if self._at_boundary or other._at_boundary:
            gap = covering(gap, square_and_add(self.headline, other.headline))
        return Estimate(*np.clip(gap, -1, 1).tolist())

    @property
    def _at_boundary(self) -> bool:
        """Whether the classes separate, so that a difference's own variance is far too small."""
        if self.plan.headline == "within_cohort":
            return all(area.auc in (0, 1) for area in self.cohort_aucs.values())
        return touches_boundary(self.out_of_fold)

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
        outcome, classes = self._classes, self.data.classes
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
        found = dict(zip(names, estimates, strict=True))
        for name, rows in self._denominators().items():
            found[name] = widened_share(found[name], len(np.unique(self.clusters[rows])))
        return {"ROC AUC": self.out_of_fold} | found

    def _denominators(self) -> dict[str, np.ndarray]:
        """For each measure that is a share, the predictions that it is a share of."""
        outcome, everyone = self.outcome, np.ones(len(self.rows), dtype=bool)
        if not self.data.binary:
            recalls = {name: outcome == code for code, name in enumerate(self.recalls)}
            return recalls | dict.fromkeys(["PR AUC", "Accuracy", "Macro F1"], everyone)
        return dict.fromkeys(["PR AUC", "Sensitivity", "F1"], outcome == 1) | {
            "Accuracy": everyone,
            "Specificity": outcome == 0,
            "PPV": self.called == 1,
            "NPV": self.called == 0,
        }

    def noted(self, key: str) -> list[Any]:
        """The distinct values of one of the folds' `details`."""
        found = [fold[key] for fold in self.details if fold[key] is not None]
        return sorted({one for v in found for one in (v if isinstance(v, list) else [v])})

    def summary(self) -> dict[str, Any]:
        """The object that `evaluate --json` prints."""
        headline, span = self.headline, self.pooled.new_cohort
        mixed = self.plan.mixes_subjects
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
            "notes": [*self.data.notes, *self.noted("notes"), *([MIXED] if mixed else [])],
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

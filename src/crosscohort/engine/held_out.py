"""Predictions for rows that the model did not see, and what they add up to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosscohort.cache import Arrays
from crosscohort.engine import summary
from crosscohort.engine.folds import Plan, frozen_plan
from crosscohort.engine.outcomes import Outcome, Scored, outcome_of
from crosscohort.errors import UserError, unknown
from crosscohort.models.recipe import Recipe
from crosscohort.stats import measures, metrics
from crosscohort.stats.auc import Estimate, auc
from crosscohort.stats.boundaries import covering, square_and_add
from crosscohort.stats.pooling import Pooled
from crosscohort.stats.resampled import Sampled, pool, sample
from crosscohort.tables.dataset import Dataset

Metric = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """Predictions for rows that the model did not see. `cross_validate` returns one.

    Everything is measured within cohorts and then pooled, unless there is one cohort or they are
    very small. The headline is the AUC for classes, the correlation for a number, and Harrell's C
    for a time to an event. Arrays have an entry per prediction. Repeats add entries but no people,
    so no interval narrows.

    Parameters
    ----------
    data, recipe, plan
        The Dataset, the model's settings and the folds.
    rows, fold : ndarray
        Each prediction's position in `data`, and the number of its fold.
    probability : ndarray
        A column per class, or one column of predicted numbers or of risks.
    called : ndarray or None
        The class or the risk group that each row was given, at its fold's threshold.
    details : list of dict
        For each fold: its inner split, tuned values, rounds, threshold, back ends and notes.
    probes : list of dict
        For each fold: what the probe returned, and any `details(X)` of the estimator.
    seed : int
        Seeds the bootstrap.
    ranks_only : bool
        Whether the predictions are a score of any scale, whose calibration means nothing.

    Examples
    --------
    >>> held_out = cross_validate(model, data)
    >>> held_out.cohorts
    >>> held_out.metrics["Sensitivity"]
    """

    data: Dataset
    recipe: Recipe
    plan: Plan
    rows: np.ndarray
    fold: np.ndarray
    probability: np.ndarray
    called: Any
    details: list[dict[str, Any]]
    probes: list[Arrays]
    seed: int = 0
    ranks_only: bool = False

    @classmethod
    def frozen(
        cls,
        data: Dataset,
        predictions: ArrayLike,
        *,
        title: str,
        threshold: Any = None,
        ranks_only: bool = False,
        seed: int = 0,
    ) -> Self:
        """A frozen model's predictions, or any scores, for each row of `data`. Nothing is fitted.

        Rows without a prediction are left out. Calls are measured only given a `threshold`.
        """
        output = np.asarray(predictions, dtype=float).reshape(len(data), -1)
        if len(data.classes) > max(2, output.shape[1]):
            raise UserError("Three or more classes need a score for each class.")
        if data.binary and output.shape[1] == 1 and not ranks_only:
            output = np.c_[1 - output, output]
        rows = np.flatnonzero(np.isfinite(output).all(axis=1))
        called = outcome_of(data).calls(output[rows], threshold)
        parts = frozen_plan(data, rows), rows, np.zeros_like(rows), output[rows], called
        return cls(data, Recipe(label=title), *parts, [], [], seed, ranks_only)

    def __repr__(self) -> str:
        return f"HeldOut({self.title}, {self.plan.description}: {self.measure} {self.headline})"

    @property
    def title(self) -> str:
        """What figures and tables call the model."""
        return self.recipe.title

    @cached_property
    def kind(self) -> Outcome:
        """The kind of outcome, with its headline's `measure_name`, `chance` and `limits`."""
        return outcome_of(self.data)

    @property
    def measure(self) -> str:
        """The headline's column in tables: `auc`, `correlation` or `c_index`."""
        return self.kind.measure

    @property
    def cohorts(self) -> pd.DataFrame:
        """A row per tested cohort: `n`, `events`, and the measure with its 95% `low` and `high`."""
        table = self.by_cohort().set_index("name").rename_axis(self.data.cohort_word)
        return table.drop(columns="events") if self.data.events is None else table

    @property
    def folds(self) -> pd.DataFrame:
        """A row per fold: its training and test rows, and any weakness."""
        return self.plan.table(self.data).set_index("Fold")

    @property
    def outcome(self) -> np.ndarray:
        """What was observed, in the form of `data.outcome`."""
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
        """The positive class's probability, the predicted number, or the risk."""
        return self.probability[:, -1]

    @property
    def within_cohorts(self) -> bool:
        """Whether cohorts are measured apart and pooled. If not, all rows are measured together."""
        return self.plan.headline == "within_cohort"

    @property
    def clusters(self) -> np.ndarray:
        """What the bootstrap resamples: small cohorts such as grid cells, or else people."""
        by_cohort = not self.within_cohorts and len(self.data.cohorts) > 1
        return self.data.cohort_codes[self.rows] if by_cohort else self.subject

    def where(self, mask: np.ndarray) -> Self:
        """Some of the predictions."""
        return replace(
            self,
            rows=self.rows[mask],
            fold=self.fold[mask],
            probability=self.probability[mask],
            called=None if self.called is None else self.called[mask],
        )

    def paired_with(self, scores: ArrayLike, title: str) -> tuple[Self, Self]:
        """This result and a bare score for each row of `data`, on the rows that have both."""
        bare = self.frozen(self.data, scores, title=title, ranks_only=True, seed=self.seed)
        ours = self.where(np.isin(self.rows, bare.rows))
        theirs = bare.where(np.searchsorted(bare.rows, ours.rows))
        return ours, replace(theirs, plan=self.plan, fold=ours.fold)

    @cached_property
    def positions(self) -> dict[str, np.ndarray]:
        """Where each tested cohort's predictions are."""
        codes = self.data.cohort_codes[self.rows]
        groups = pd.Series(codes).groupby(codes).indices
        return {self.data.cohorts[code]: positions for code, positions in groups.items()}

    @cached_property
    def scored(self) -> dict[str, Scored]:
        """The headline measure in each cohort that has one, with its `value` and `estimate()`."""
        outcome, subject = self.outcome, self.subject
        each = {
            name: self.kind.score(outcome[at], self.probability[at], subject[at])
            for name, at in self.positions.items()
        }
        return {name: scored for name, scored in each.items() if scored is not None}

    @property
    def unscored(self) -> list[str]:
        """The tested cohorts without one, such as those that hold one class or no event."""
        return [name for name in self.positions if name not in self.scored]

    @cached_property
    def pooled(self) -> Pooled:
        """The headline, the range to expect in a new cohort, and how far cohorts differ."""
        if not self.within_cohorts:
            return Pooled(self.out_of_fold)
        pooled = self.kind.pool(list(self.scored.values()))
        outputs = [self.probability[self.positions[name]] for name in self.scored]
        if outputs and all((own == own[0]).all() for own in outputs):
            # A model that gives all of a cohort one score does exactly as well as chance there.
            return pooled.mapped(lambda values: np.full_like(values, self.kind.chance))
        return pooled

    @property
    def headline(self) -> Estimate:
        """The measure within cohorts, pooled; or of all rows, if cohorts are one or very small."""
        return self.pooled.estimate

    @cached_property
    def out_of_fold(self) -> Estimate:
        """The measure of all predictions together, which also rewards or punishes prevalence."""
        return self.kind.together(self.outcome, self.probability, self.clusters, self.seed)

    @property
    def cohort_mean(self) -> float:
        """The plain mean of the cohorts' measures."""
        return float(np.mean([scored.value for scored in self.scored.values()] or np.nan))

    @property
    def prevalence_auc(self) -> float:
        """What knowing each cohort's class shares, and nothing else, scores on all rows."""
        indicators = pd.DataFrame(np.eye(len(self.data.classes))[self.outcome])
        shares = indicators.groupby(self.data.cohort_codes[self.rows]).transform("mean")
        return auc(self.outcome, shares.to_numpy())

    @property
    def confusion(self) -> np.ndarray:
        """Counts over all cohorts, with observed classes in rows and called classes in columns."""
        return metrics.confusion(self.outcome, self.called, len(self.data.classes))

    @property
    def recalls(self) -> dict[str, float]:
        """The share of each class that is called correctly, from `metrics`, as `Recall of NAME`."""
        names = [f"Recall of {name}" for name in self.data.classes]
        keys = ("Specificity", "Sensitivity") if self.data.binary else names
        return {name: self.metrics[key].value for name, key in zip(names, keys, strict=True)}

    def minus(self, other: "HeldOut", metric: str | None = None) -> Estimate:
        """The paired gain over another result on the same rows, in the headline or in a metric."""
        if not np.array_equal(self.rows, other.rows):
            raise UserError("A paired difference needs predictions for the same rows.")
        if metric:
            pairs = zip(self._sampled(metric), other._sampled(metric), strict=True)
            return pool([mine.minus(theirs) for mine, theirs in pairs]).estimate
        if self.within_cohorts:
            gap = self.kind.pool_differences([*self.scored.values()], [*other.scored.values()])
        else:
            outputs = self.probability, other.probability
            gap = self.kind.difference_together(self.outcome, outputs, self.clusters, self.seed)
        if np.array_equal(self.probability, other.probability) and np.isfinite(gap.value):
            return Estimate(0.0, 0.0, 0.0)
        if self._at_limit or other._at_limit:
            gap = covering(gap, square_and_add(self.headline, other.headline))
        widest = np.ptp(self.kind.limits)
        return Estimate(*np.clip(gap, -widest, widest).tolist())

    @property
    def _at_limit(self) -> bool:
        """Whether the ranking is perfect, so that a difference's own variance is far too small."""
        if self.within_cohorts:
            return all(scored.value in self.kind.limits for scored in self.scored.values())
        return bool(np.isclose(self.out_of_fold[1:], self.kind.limits, rtol=0, atol=1e-9).any())

    def by_cohort(self) -> pd.DataFrame:
        """Columns name, n, events, the measure, low and high. `events` is empty if it has none."""
        table, events = [], self.data.events
        for name, positions in self.positions.items():
            rows = np.unique(self.rows[positions])
            estimate = self.scored[name].estimate() if name in self.scored else [np.nan] * 3
            count = None if events is None else int(events[rows].sum())
            table.append((name, len(rows), count, *estimate))
        return pd.DataFrame(table, columns=["name", "n", "events", self.measure, "low", "high"])

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Calls, calibration and errors, each measured and pooled as the headline is."""
        headline = "ROC AUC" if self.data.classes else self.kind.measure_name.capitalize()
        return {headline: self.headline} | self.metrics_in(self.scored)

    def metrics_in(self, cohorts: Iterable[str]) -> dict[str, Estimate]:
        """The same but for the headline, pooled over these cohorts in place of the scored ones."""
        names, cohorts = next(iter(self._samples.values()), {}), list(cohorts)
        return {name: pool(self._sampled(name, cohorts)).estimate for name in names}

    @cached_property
    def metrics_together(self) -> dict[str, Estimate]:
        """Of all predictions as if one cohort's. Differences in prevalence distort these."""
        samples = sample(self._measures(np.arange(len(self.rows))), self.clusters, self.seed)
        return {name: pool([one]).estimate for name, one in samples.items()}

    @property
    def cohort_metrics(self) -> pd.DataFrame:
        """A row per tested cohort and a column per metric. Cells are Estimates."""
        table = {
            cohort: {name: pool([one]).estimate for name, one in samples.items()}
            for cohort, samples in self._samples.items()
        }
        return pd.DataFrame.from_dict(table, "index").rename_axis(self.data.cohort_word)

    def range_over_cohorts(self, metric: str) -> tuple[float, float] | None:
        """The lowest and highest value of a metric, if at least two scored cohorts have it."""
        values = [one.value for one in self._sampled(metric) if np.isfinite(one.value)]
        return (min(values), max(values)) if len(values) > 1 else None

    def measure_with(self, function: Metric) -> Estimate:
        """A metric of your own, `function(outcome, score)`, measured and pooled as the others."""
        outcome, clusters = self.outcome, self.clusters
        scores = self.probability if len(self.data.classes) > 2 else self.score
        groups = [at for name, at in self._groups.items() if self._counts(name, self.scored)]
        own = [{"": measures.of_function(function, outcome[at], scores[at])} for at in groups]
        pairs = zip(own, groups, strict=True)
        return pool([sample(one, clusters[at], self.seed)[""] for one, at in pairs]).estimate

    def predictive_values(self, prevalence: float) -> dict[str, Estimate]:
        """PPV and NPV at a prevalence, if the pooled sensitivity and specificity carry over."""
        if not (self.data.binary and self.called is not None):
            raise UserError("Predictive values need two classes and a threshold.")
        if not 0 < prevalence < 1:
            raise UserError("`prevalence` must lie between 0 and 1: write 5% as 0.05.")
        rates = self.metrics["Sensitivity"], self.metrics["Specificity"]
        return dict(
            zip(("PPV", "NPV"), measures.predictive_values(*rates, prevalence), strict=True)
        )

    @property
    def _groups(self) -> dict[str, np.ndarray]:
        return self.positions if self.within_cohorts else {"All": np.arange(len(self.rows))}

    def _counts(self, group: str, cohorts: Iterable[str]) -> bool:
        return not self.within_cohorts or group in cohorts

    def _measures(self, at: np.ndarray) -> measures.Measures:
        outcome, output = self.data.outcome[self.rows[at]], self.probability[at]
        found = self.kind.of_ranking(outcome, output)
        if self.called is not None:
            found |= self.kind.of_calls(outcome, self.called[at])
        return found if self.ranks_only else found | self.kind.of_calibration(outcome, output)

    @cached_property
    def _samples(self) -> dict[str, dict[str, Sampled]]:
        clusters = self.clusters
        return {
            name: sample(self._measures(at), clusters[at], self.seed)
            for name, at in self._groups.items()
            if len(at)
        }

    def _sampled(self, metric: str, cohorts: Iterable[str] | None = None) -> list[Sampled]:
        if metric not in (known := next(iter(self._samples.values()), {})):
            raise unknown("metric", metric, known)
        cohorts = set(self.scored if cohorts is None else cohorts)
        return [own[metric] for name, own in self._samples.items() if self._counts(name, cohorts)]

    def noted(self, key: str) -> list[Any]:
        """The distinct values of one of the folds' `details`."""
        found = [fold[key] for fold in self.details if fold[key] is not None]
        return sorted({one for v in found for one in (v if isinstance(v, list) else [v])})

    def summary(self) -> dict[str, Any]:
        """The object that `evaluate --json` prints."""
        return summary.summarise(self)

    def predictions(self) -> pd.DataFrame:
        """Row-level, in input order. `row` counts the table's data rows from 0."""
        rows = self.data.features.index[self.rows]
        table = pd.DataFrame({"row": rows, "cohort": self.cohort, "fold": self.fold})
        return table.join(self.kind.beside_answers(self.outcome, self.probability, self.called))

"""Transfer between cohorts: from one to another, from more of them, and with local labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine
from crosscohort.engine.splitters import Fold, grouped_kfold, hold_out
from crosscohort.errors import UserError, unknown
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset

FEWEST_PEOPLE = 5
MOST_SOURCES, MOST_TARGETS = 8, 10
FEWEST_TESTED = 20
LOCAL_FOLDS = 5


def regroup(data: Dataset, frame: pd.DataFrame, column: str | None) -> Dataset:
    """The same rows, with another column of the table as their cohort."""
    if column is None:
        return data
    if column not in frame.columns:
        raise unknown("column", column, frame.columns)
    labels = as_labels(frame.loc[data.features.index, column])[0]
    if labels.isna().any():
        raise UserError(f"{column!r} has empty cells, so it cannot name the cohorts.")
    return replace(data, cohort=labels.to_numpy(dtype=object))


@dataclass(frozen=True, eq=False)
class TransferTrial:
    """One model, trained and tested on different sets of one table's cohorts."""

    engine: Engine
    data: Dataset
    recipe: Recipe

    @cached_property
    def sources(self) -> list[str]:
        """The largest cohorts that have enough people of every class to train on alone."""
        data = self.data
        if not data.classes:
            return []
        people = pd.Series(data.subject).groupby([data.cohort, data.outcome]).nunique()
        rarest = people.unstack(fill_value=0).min(axis=1)
        return sorted(rarest[rarest >= FEWEST_PEOPLE].nlargest(MOST_SOURCES).index)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Train on each source, test on each. Within one cohort, folds keep people whole."""
        across = [self._from_some([name]) for name in self.sources]
        return self._aucs(across + [fold for name in self.sources for fold in self._within(name)])

    def learning_curve(self) -> pd.DataFrame:
        """Each source's mean AUC (columns) by the number of others in training (rows).

        The training sets are the windows of one random ring of cohorts, so that at each size every
        cohort is trained on, and tested on, equally often.
        """
        count, curve = len(self.sources), {}
        ring = np.random.RandomState(self.engine.seed).permutation(self.sources).tolist() * 2
        for size in sorted({size for size in (1, 2, 4) if size < count} | {count - 1}):
            folds = [self._from_some(ring[at : at + size]) for at in range(count)]
            curve[size] = self._aucs(folds).groupby("Tested on")["AUC"].mean()
        return pd.DataFrame(curve).T

    @cached_property
    def unseen(self) -> HeldOut:
        """Calibrated predictions for sources and other large cohorts, from models of the rest."""
        data, sizes = self.data, pd.Series(self.data.cohort).value_counts()
        names = sorted({*self.sources, *sizes[sizes >= FEWEST_TESTED].index[:MOST_TARGETS]})
        folds = [hold_out(data, name, data.cohort == name) for name in names]
        return self.engine.cross_validate(data, self.recipe, Plan(folds, "transfer"))

    def retrained(self) -> pd.DataFrame:
        """Each source's AUC, after training on the other cohorts, on its own people, and on both.

        "Both" tests the same folds as "Local". One fit serves every source, so it also leaves out
        a fold of each of the others.
        """
        data, fold_of = self.data, np.full(len(self.data), -1)
        for name in self.sources:
            for at, fold in enumerate(self._within(name)):
                fold_of[fold.test] = at
        both = self._aucs([hold_out(data, "Both", fold_of == at) for at in range(LOCAL_FOLDS)])
        local = self.pairs[self.pairs["Trained on"] == self.pairs["Tested on"]]
        columns = {"Others": {name: a.estimate() for name, a in self.unseen.cohort_aucs.items()}}
        for title, areas in (("Local", local), ("Both", both)):
            columns[title] = {name: Estimate(*area) for _, name, *area in areas.to_numpy()}
        return pd.DataFrame(columns).loc[self.sources]

    def _from_some(self, trained: Sequence[str]) -> Fold:
        """Train on some cohorts and test on the other sources, less anyone seen in training."""
        data = self.data
        train = np.isin(data.cohort, trained)
        test = np.isin(data.cohort, self.sources) & ~np.isin(data.subject, data.subject[train])
        return Fold(", ".join(trained), np.flatnonzero(train), np.flatnonzero(test))

    def _within(self, name: str) -> list[Fold]:
        rows = np.flatnonzero(self.data.cohort == name)
        own = self.data.take(rows)
        folds = grouped_kfold(own, own.subject, LOCAL_FOLDS, seed=self.engine.seed)
        return [Fold(name, rows[fold.train], rows[fold.test]) for fold in folds]

    def _aucs(self, folds: list[Fold]) -> pd.DataFrame:
        """The AUC in each tested cohort, for each distinct name among the folds."""
        folds = [fold for fold in folds if len(fold.test)]
        plan = Plan(folds, "transfer")
        result = self.engine.cross_validate(self.data, self.recipe.for_ranking(), plan)
        trained = np.array([fold.name for fold in folds])
        rows = [
            (name, tested, *area.estimate())
            for name in pd.unique(trained)
            for tested, area in result.where((trained == name)[result.fold]).cohort_aucs.items()
        ]
        return pd.DataFrame(rows, columns=["Trained on", "Tested on", "AUC", "Low", "High"])


def operating_points(result: HeldOut) -> pd.DataFrame:
    """Sensitivity and specificity in each cohort, with a bootstrap of its people.

    Unless the recipe sets a threshold, it is the training prevalence. That is where calibrated
    probabilities balance the two errors; at 0.5, a weak model calls everyone the same.
    """
    if "threshold" not in result.recipe.model_fields_set:
        shares = np.array([result.data.outcome[fold.train].mean() for fold in result.plan.folds])
        result = replace(result, called=(result.score >= shares[result.fold]).astype(int))

    def recall(own: HeldOut) -> Estimate:
        right, people = own.called == own.outcome, len(np.unique(own.subject))
        if people == 0:
            return Estimate(np.nan)
        if right.all() or not right.any():
            # Every resample would agree, so take the exact binomial limit.
            limit = 0.025 ** (1 / people)
            return Estimate(1.0, limit, 1.0) if right[0] else Estimate(0.0, 0.0, 1 - limit)
        return bootstrap(lambda w: w @ right / w.sum(), own.subject, seed=own.seed)[0]

    outcome, cohort = result.outcome, result.cohort
    rows = {
        name: [recall(result.where((cohort == name) & (outcome == code))) for code in (1, 0)]
        for name in np.unique(cohort)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Sensitivity", "Specificity"])


def recalibration(result: HeldOut, sizes: Sequence[int], draws: int) -> pd.DataFrame:
    """Mean Brier score of a cohort's other people, after labelling one sample from a few.

    The update moves the intercept alone: so few labels cannot also estimate a slope. The labels
    tell the prevalence among people, not among samples, so each tested person counts once too.
    """
    rng, rows = np.random.RandomState(result.seed), []
    for name in result.cohort_aucs:
        own = result.where(result.cohort == name)
        outcome, odds = own.outcome, logit(np.clip(own.score, 1e-6, 1 - 1e-6))
        person = np.unique(own.subject, return_inverse=True)[1]
        weights = 1 / np.bincount(person)[person]
        usable = [size for size in sorted(set(sizes)) if size + FEWEST_TESTED <= person.max() + 1]
        for _ in range(draws if usable else 0):
            shuffled = rng.permutation(len(person))
            one_each = rng.permutation(shuffled[np.unique(person[shuffled], return_index=True)[1]])
            # Every size is scored on the same people: those whom the largest did not label.
            tested = ~np.isin(person, person[one_each[: usable[-1]]])
            for size in usable:
                labelled = one_each[:size]
                share = (outcome[labelled].sum() + 0.5) / (size + 1)
                updated = odds[tested] + _shift(odds[labelled], share)
                forecasts = own.score[tested], expit(updated), share
                errors = [(forecast - outcome[tested]) ** 2 for forecast in forecasts]
                scores = np.average(errors, axis=1, weights=weights[tested])
                rows.append((name, size, *scores))
    table = pd.DataFrame(
        rows, columns=["Cohort", "Labels", "As it is", "Recalibrated", "Local prevalence alone"]
    )
    return table.groupby(["Cohort", "Labels"], as_index=False).mean()


def _shift(odds: np.ndarray, share: float) -> float:
    """What to add to the log odds for the mean probability to equal `share`."""
    return float(brentq(lambda shift: expit(odds + shift).mean() - share, -40, 40, xtol=1e-5))

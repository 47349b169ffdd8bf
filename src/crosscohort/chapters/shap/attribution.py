"""SHAP values of held-out rows, and whether cohorts agree on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from crosscohort.cache import Arrays
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.nested import Predictor
from crosscohort.models.explain import affordable_rows, explain, used_columns
from crosscohort.stats.auc import Estimate, delong
from crosscohort.stats.pooling import pool_aucs
from crosscohort.tables.dataset import Dataset

FEWEST_ROWS, FEWEST_PER_CLASS, MOST_GROUPS = 15, 5, 10


def probe_columns(predictor: Predictor, train: Dataset, test: Dataset) -> Arrays:
    return {"columns": np.array(used_columns(predictor))}


def probe_shap(
    predictor: Predictor, train: Dataset, test: Dataset, *, rows: int, folds: int
) -> Arrays:
    """Explain this fold's share of `rows`."""
    count = max(min(rows, affordable_rows(predictor)) // folds, 2)
    chosen = np.sort(np.random.RandomState(0).permutation(len(test))[:count])
    found = explain(predictor, test.features.iloc[chosen], test.cohort[chosen])
    return {
        "chosen": chosen,
        "values": found.values.astype(np.float32),
        "columns": np.array(found.columns),
        "words": np.array([found.scale, found.caveat]),
    }


@dataclass(frozen=True, eq=False)
class Attributions:
    """Each row is explained by the model that did not see it."""

    result: HeldOut
    rows: np.ndarray
    """Positions in the result's data."""
    values: np.ndarray
    """Rows x predictors x outputs; zero where a fold's model does not use the predictor."""
    scale: str
    caveat: str

    @classmethod
    def of(cls, result: HeldOut) -> Self:
        """From a result that was made with `probe_shap`."""
        names, rows, blocks = result.data.features.columns, [], []
        for fold, probe in zip(result.plan.folds, result.probes, strict=True):
            count, _, outputs = probe["values"].shape
            blocks.append(np.zeros((count, len(names), outputs), np.float32))
            blocks[-1][:, names.get_indexer(probe["columns"])] = probe["values"]
            rows.append(fold.test[probe["chosen"]])
        # Folds that chose different models may explain on different scales, which do not add up.
        words = [tuple(probe["words"].tolist()) for probe in result.probes]
        scale, caveat = max(words, key=words.count)
        same = [at for at, (own, _) in enumerate(words) if own == scale]
        if left := len(words) - len(same):
            caveat += (
                f" Left out, as their model is on another scale: {left} of {len(words)} folds."
            )
        positions, values = (np.concatenate([part[at] for at in same]) for part in (rows, blocks))
        return cls(result, positions, values, scale, caveat.strip())

    @cached_property
    def features(self) -> pd.DataFrame:
        return self.result.data.features.iloc[self.rows].reset_index(drop=True)

    def frame(self, output: int = -1) -> pd.DataFrame:
        return pd.DataFrame(self.values[..., output], columns=self.features.columns)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """Absolute values, averaged over the classes."""
        return pd.DataFrame(np.abs(self.values).mean(axis=2), columns=self.features.columns)

    @cached_property
    def importance(self) -> pd.Series:
        """Mean absolute SHAP, largest first."""
        return self.sizes.mean().sort_values(ascending=False, kind="stable")

    def top(self, count: int) -> list[str]:
        """The leading predictors that the model uses; at least one, even if it uses none."""
        return self.importance.index[: np.clip((self.importance > 0).sum(), 1, count)].tolist()

    def share(self, count: int) -> float:
        """How much of all the attribution the leading predictors carry."""
        return float(self.importance.head(count).sum() / (self.importance.sum() or 1))

    def directions(self, names: list[str], rows: np.ndarray | slice = slice(None)) -> pd.Series:
        """Rank correlation of each numeric predictor with its own SHAP values."""
        numbers = self.features.loc[rows, names].select_dtypes("number")
        own = self.frame().loc[rows, numbers.columns].where(numbers.notna())
        with np.errstate(invalid="ignore", divide="ignore"):
            return numbers.rank().corrwith(own.rank()).reindex(names)

    @property
    def level_score(self) -> np.ndarray:
        """Held-out scores, moved to one mean in every fold: each fold has its own model."""
        score = pd.Series(self.result.score)
        return (score - score.groupby(self.result.fold).transform("mean") + score.mean()).to_numpy()


@dataclass(frozen=True)
class Agreement:
    """Predictors x groups, for the leading predictors and the groups richest in both classes."""

    ranks: pd.DataFrame
    """Among all predictors."""
    directions: pd.DataFrame
    """Which way the model reads the predictor there."""
    observed: pd.DataFrame
    """The predictor's own AUC for the outcome there, which owes nothing to the model."""
    summary: pd.DataFrame
    """`direction` in the model, own `auc` pooled within all groups, and the `verdict` on them."""
    testable: int
    """How many groups hold enough of both classes."""
    constant: list[str]
    """The predictors that take a single value throughout one of the groups shown."""

    @property
    def borne_out(self) -> int:
        return int((self.summary["verdict"] == "yes").sum())

    @property
    def rank_correlation(self) -> float:
        """The median over pairs of groups."""
        pairs = self.ranks.corr("spearman").to_numpy()[np.triu_indices(self.ranks.shape[1], 1)]
        return float(pd.Series(pairs).median())


def agreement(found: Attributions, groups: np.ndarray, count: int) -> Agreement:
    """`groups` has a label for each row of the data."""
    data, names, own = found.result.data, found.top(count), groups[found.rows]
    tested, positive = found.result.rows, (data.outcome == len(data.classes) - 1).astype(int)
    members = {g: rows.to_numpy() for g, rows in pd.Series(tested).groupby(groups[tested])}
    explained = pd.Series(own).value_counts()
    sizeable = explained.index[explained >= FEWEST_ROWS]
    shown = sorted(sorted(sizeable, key=lambda g: -_rarer(positive[members[g]]))[:MOST_GROUPS])
    means = found.sizes.groupby(own).mean().loc[shown].T
    ranks = means.rank(ascending=False, method="max").loc[names]
    directions = pd.DataFrame({g: found.directions(names, own == g) for g in shown}, index=names)

    observed, pooled = np.full(ranks.shape, np.nan), dict.fromkeys(names, Estimate(np.nan))
    for name, column in data.features[names].select_dtypes("number").items():
        values, areas = column.to_numpy(), {}
        for group, rows in members.items():
            rows = rows[~np.isnan(values[rows])]
            area = delong(positive[rows], values[rows], data.subject[rows])
            if area and _rarer(positive[rows]) >= FEWEST_PER_CLASS:
                areas[group] = area
        observed[names.index(name)] = [areas[g].auc if g in areas else np.nan for g in shown]
        pooled[name] = pool_aucs(list(areas.values())).estimate

    summary = pd.DataFrame(
        {"direction": np.sign(found.directions(names)), "auc": pd.Series(pooled)}
    )
    summary["verdict"] = list(map(_verdict, summary["direction"], summary["auc"]))
    testable = sum(_rarer(positive[rows]) >= FEWEST_PER_CLASS for rows in members.values())
    distinct = data.features[names].groupby(groups).nunique().loc[shown]
    constant = distinct.columns[(distinct == 1).any()].tolist()
    own_aucs = pd.DataFrame(observed, names, shown)
    return Agreement(ranks, directions, own_aucs, summary, testable, constant)


def _verdict(direction: float, area: Estimate) -> str | None:
    """Whether a predictor's own AUC bears out the direction in which the model reads it."""
    if np.isnan(direction * area.low):
        return None
    side = int(area.low > 0.5) - int(area.high < 0.5)
    return {1: "yes", 0: "unclear", -1: "opposite"}[int(side * direction)]


def _rarer(positive: np.ndarray) -> int:
    return int(np.bincount(positive, minlength=2).min())


def selection_frequency(result: HeldOut) -> pd.Series:
    """In how many folds each predictor was used, from a result made with either probe."""
    return pd.Series(np.concatenate([probe["columns"] for probe in result.probes])).value_counts()

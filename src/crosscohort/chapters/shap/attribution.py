"""SHAP values of held-out rows, each from the fold that did not train on it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import shap

from crosscohort.cache import Arrays
from crosscohort.engine.cv import as_plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine
from crosscohort.engine.model import as_recipe
from crosscohort.engine.nested import Predictor
from crosscohort.engine.validation import cross_validate
from crosscohort.errors import UserError
from crosscohort.models.explain import affordable_rows, explain, used_columns
from crosscohort.report.explanations import as_explanation
from crosscohort.tables.dataset import Dataset

QUICK_ROWS = 800


@dataclass(frozen=True, eq=False)
class Explained:
    held_out: HeldOut
    rows: np.ndarray
    """Positions in the data."""
    values: np.ndarray
    """Rows x predictors x outputs; zero where a fold's model does not use the predictor."""
    base: np.ndarray
    """Rows x outputs: what the row's fold gives an average row."""
    scale: str
    caveat: str

    @cached_property
    def features(self) -> pd.DataFrame:
        return self.held_out.data.features.iloc[self.rows].reset_index(drop=True)

    @property
    def explanation(self) -> shap.Explanation:
        """Of three classes or more, for the last."""
        return as_explanation(self.values[..., -1:], self.base[:, -1:], self.features)

    def frame(self, output: int = -1) -> pd.DataFrame:
        return pd.DataFrame(self.values[..., output], columns=self.features.columns)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """Absolute values, averaged over the classes."""
        return pd.DataFrame(np.abs(self.values).mean(axis=2), columns=self.features.columns)

    @cached_property
    def importance(self) -> pd.Series:
        """Mean absolute SHAP of the predictors in use, largest first. Never empty."""
        means = self.sizes.mean().sort_values(ascending=False, kind="stable")
        return means.head(max((means > 0).sum(), 1))

    def top(self, count: int) -> list[str]:
        return self.importance.index[:count].tolist()

    def directions(self, names: list[str], rows: np.ndarray | slice = slice(None)) -> pd.Series:
        """Rank correlation of each numeric predictor with its own SHAP values."""
        numbers = self.features.loc[rows, names].select_dtypes("number")
        own = self.frame().loc[rows, numbers.columns].where(numbers.notna())
        with np.errstate(invalid="ignore", divide="ignore"):
            return numbers.rank().corrwith(own.rank()).reindex(names)


def explain_held_out(model: Any, data: Dataset, cv: Any, *, rows: int = 3000) -> Explained:
    """Cross-validate a model, and let each fold explain some of its own test rows.

    Parameters
    ----------
    model, data, cv
        As for `cross_validate`.
    rows : int
        The most to explain, shared equally among the folds. A quick run explains up to 800.

    Returns
    -------
    Explained
        `explanation` is a `shap.Explanation`, `importance` ranks the predictors in use, and
        `held_out` is the cross-validation's result.

    Examples
    --------
    >>> explained = explain_held_out(model, data, cv)
    >>> shap.plots.bar(explained.explanation)
    """
    if any(one.represent for one in as_recipe(model).voters()):
        raise UserError("A model with `represent` has no SHAP values for the table's columns.")
    plan = as_plan(cv, data)
    rows = min(rows, QUICK_ROWS) if Engine.current().runtime.quick else rows
    probe = partial(_probe_shap, rows=rows, folds=len(plan.folds))
    held_out = cross_validate(model, data, plan, probe=probe)
    # Folds that chose different models may explain on different scales, which do not add up.
    words = [tuple(found["words"].tolist()) for found in held_out.probes]
    scale, caveat = max(words, key=words.count)
    names, parts = data.features.columns, []
    for fold, found in zip(plan.folds, held_out.probes, strict=True):
        if found["words"][0] == scale:
            count, _, outputs = found["values"].shape
            values = np.zeros((count, len(names), outputs), np.float32)
            values[:, names.get_indexer(found["columns"])] = found["values"]
            parts.append((fold.test[found["chosen"]], values, np.tile(found["base"], (count, 1))))
    if left := len(words) - len(parts):
        caveat += f" Left out, as their model is on another scale: {left} of {len(words)} folds."
    positions, values, base = map(np.concatenate, zip(*parts, strict=True))
    return Explained(held_out, positions, values, base, scale, caveat.strip())


def _probe_shap(
    predictor: Predictor, train: Dataset, test: Dataset, *, rows: int, folds: int
) -> Arrays:
    count = max(min(rows, affordable_rows(predictor)) // folds, 2)
    chosen = np.sort(np.random.RandomState(0).permutation(len(test))[:count])
    found = explain(predictor, test.features.iloc[chosen], test.cohort[chosen])
    return {
        "chosen": chosen,
        "values": found.values.astype(np.float32),
        "base": found.base,
        "columns": np.array(found.columns),
        "words": np.array([found.scale, found.caveat]),
    }


def columns_used(predictor: Predictor, train: Dataset, test: Dataset) -> Arrays:
    """A probe for `cross_validate` that records which predictors each fold's model kept.

    Parameters
    ----------
    predictor, train, test
        The fold's fitted model and rows, which `cross_validate` supplies.

    Returns
    -------
    dict
        The names, under `columns`.

    Examples
    --------
    >>> cross_validate(model, data, probe=columns_used).probes[0]["columns"]
    """
    return {"columns": np.array(used_columns(predictor))}

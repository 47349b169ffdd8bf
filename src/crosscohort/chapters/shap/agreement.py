"""Whether each cohort's own data bear out the direction in which the model reads a predictor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscohort.chapters.shap.attribution import Explained
from crosscohort.stats.auc import Estimate

FEWEST_ROWS, FEWEST_OF_A_KIND, MOST_GROUPS = 15, 5, 10


@dataclass(frozen=True)
class Agreement:
    """Predictors x groups, for the groups with most to say about the outcome."""

    ranks: pd.DataFrame
    """Among all predictors."""
    in_model: pd.DataFrame
    """The rank correlation of a predictor with its SHAP values there."""
    in_data: pd.DataFrame
    """The predictor's own AUC, correlation or C-index there, which owes nothing to the model."""
    summary: pd.DataFrame
    """The direction in the model, that measure pooled within all groups, and the verdict."""
    testable: int
    """How many groups have enough rows to test a direction."""
    constant: list[str]
    """The predictors that take a single value throughout one of the groups shown."""


def agreement(explained: Explained, groups: np.ndarray, names: list[str]) -> Agreement:
    """Set the direction in which the model reads each predictor against the outcome itself.

    Parameters
    ----------
    explained : Explained
        From `explain_held_out`.
    groups : array
        A label for each row of the data, such as `data.cohort`.
    names : list of str
        The predictors to test.

    Returns
    -------
    Agreement
        `in_model` and `in_data` have a row per predictor and a column per group, up to ten.
        `summary` pools all groups.

    Examples
    --------
    >>> agreement(explained, data.cohort, explained.top(5)).summary
    """
    data, groups = explained.held_out.data, np.asarray(groups)
    tested, own = np.unique(explained.held_out.rows), groups[explained.rows]
    kind = explained.held_out.kind
    observed = (data.outcome == len(data.classes) - 1).astype(int) if data.classes else data.outcome
    members = {g: rows.to_numpy() for g, rows in pd.Series(tested).groupby(groups[tested])}

    def rarer(rows: np.ndarray) -> int:
        """The rows of the rarer class, or with the event, or on one side of a number's median."""
        if data.classes:
            return int(np.bincount(observed[rows], minlength=2).min())
        return len(rows) // 2 if data.events is None else int(data.events[rows].sum())

    sizes = pd.Series(own).value_counts()
    sizeable = sizes.index[sizes >= min(FEWEST_ROWS, sizes.max())]
    shown = sorted(sorted(sizeable, key=lambda g: -rarer(members[g]))[:MOST_GROUPS])
    means = explained.sizes.groupby(own).mean().loc[shown].T
    ranks = means.rank(ascending=False, method="max").loc[names]
    in_model = pd.DataFrame({g: explained.directions(names, own == g) for g in shown}, names)

    in_data, pooled = pd.DataFrame(np.nan, names, shown), dict.fromkeys(names, Estimate(np.nan))
    for name, column in data.features[names].select_dtypes("number").items():
        values, scored = column.to_numpy(), {}
        for group, rows in members.items():
            if rarer(rows := rows[~np.isnan(values[rows])]) >= FEWEST_OF_A_KIND:
                scored[group] = kind.score(observed[rows], values[rows, None], data.subject[rows])
        scored = {group: one for group, one in scored.items() if one}
        in_data.loc[name] = [scored[g].value if g in scored else np.nan for g in shown]
        pooled[name] = kind.pool(list(scored.values())).estimate

    signs = np.sign(explained.directions(names))
    summary = {
        "Higher values": signs.map({1: "raise", -1: "lower"}),
        "Confirmed": [_verdict(signs[name], pooled[name], kind.chance) for name in names],
        "Alone": pd.Series(pooled),
    }
    testable = sum(rarer(rows) >= FEWEST_OF_A_KIND for rows in members.values())
    distinct = data.features[names].groupby(groups).nunique().loc[shown]
    constant = distinct.columns[(distinct == 1).any()].tolist()
    table = pd.DataFrame(summary).rename_axis("Predictor")
    return Agreement(ranks, in_model, in_data, table, testable, constant)


def _verdict(direction: float, alone: Estimate, chance: float) -> str | None:
    if np.isnan(direction * alone.low):
        return None
    side = int(alone.low > chance) - int(alone.high < chance)
    return {1: "yes", 0: "unclear", -1: "opposite"}[int(side * direction)]

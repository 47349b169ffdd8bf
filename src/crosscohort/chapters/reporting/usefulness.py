"""What a decision curve is computed from, and the groups that a result is taken apart by."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.inventory import thirds
from crosscohort.stats.auc import Estimate
from crosscohort.stats.benefit import useful_runs
from crosscohort.stats.measures import RATIO
from crosscohort.stats.survival import at_horizon

MOST_SUBGROUPS = 12


def decision_rows(held_out: HeldOut, prevalence: float | None = None) -> pd.DataFrame:
    """Each prediction's risk, and how much it counts as a case and as a non-case.

    Only the cohorts behind the headline are used, and the weights add up to 1. For a time to an
    event, a case has the event by the horizon, and the weights make up for those lost before it.

    Parameters
    ----------
    held_out : HeldOut
    prevalence : float, optional
        For two classes: weight every cohort to this share of cases, and move each risk to it from
        the prevalence that its model was trained on.

    Returns
    -------
    DataFrame
        Columns `risk`, `case` and `non_case`. It is empty if the predictions are not risks.

    Examples
    --------
    >>> rows = decision_rows(held_out, prevalence=0.05)
    >>> found = rows.loc[rows["risk"] >= 0.1, "case"].sum()
    """
    data, risk, parts = held_out.data, held_out.score, []
    prevalence = prevalence if data.binary else None
    if prevalence:
        trained = np.array([data.outcome[fold.train].mean() for fold in held_out.plan.folds])
        risk = expit(logit(risk) - logit(trained)[held_out.fold] + logit(prevalence))
    groups = [held_out.positions[name] for name in held_out.scored]
    if not held_out.within_cohorts and np.isfinite(held_out.headline.value):
        groups = [np.arange(len(risk))]
    outcome = held_out.outcome
    for at in groups if (data.binary or data.horizon) and not held_out.ranks_only else []:
        case, weight = at_horizon(outcome[at], data.horizon) if data.horizon else (outcome[at], 1.0)
        if prevalence:
            weight = np.where(case, prevalence / case.mean(), (1 - prevalence) / (1 - case.mean()))
        parts.append(np.c_[risk[at], weight * case, weight * (1 - case)])
    rows = pd.DataFrame(np.vstack([np.empty((0, 3)), *parts]), columns=["risk", "case", "non_case"])
    rows = rows.dropna()
    rows[["case", "non_case"]] /= rows["case"].sum() + rows["non_case"].sum()
    return rows


def useful_thresholds(curve: pd.DataFrame, prevalence: float) -> pd.Index:
    """The widest unbroken run of thresholds at which the first column beats both fixed policies."""
    gain = curve.iloc[:, 0] - curve[["Act on everyone", "Act on no one"]].max(axis="columns")
    runs = useful_runs(gain, prevalence)
    return max(runs, key=lambda run: run[-1] - run[0], default=curve.index[:0])


def decision_finding(curve: pd.DataFrame, prevalence: float) -> str:
    """A run that reaches the end of the curve is said to be open, since that end is no limit."""
    opening = f"Where {prevalence:.1%} are cases, using the model"
    if (useful := useful_thresholds(curve, prevalence)).empty:
        return f"{opening} is no better than acting on everyone or on no one"
    low, high = (f"{risk:.2g}" for risk in useful[[0, -1]])
    low += " (the lowest tried)" if useful[0] == curve.index[0] else ""
    high += " (the highest tried)" if useful[-1] == curve.index[-1] else ""
    risks = (
        f"a risk threshold of {low}" if len(useful) == 1 else f"risk thresholds of {low} to {high}"
    )
    return f"{opening} beats acting on everyone and on no one at {risks}"


def subgroup_labels(column: pd.Series) -> pd.Categorical:
    """A category's twelve commonest levels, or a number's thirds; and `not recorded` for gaps.

    Parameters
    ----------
    column : Series
        One of `described_columns`.

    Returns
    -------
    Categorical

    Examples
    --------
    >>> subgroups(held_out, subgroup_labels(described["age"]))
    """
    labels = column.array if column.dtype == "category" else thirds(column)
    kept = labels.value_counts().nlargest(MOST_SUBGROUPS).index
    levels = [level for level in labels.categories if level in kept]
    named = np.where(labels.isin(levels), labels.astype(object), "(other values)")
    order = list(dict.fromkeys([*levels, "(other values)", "not recorded"]))
    return pd.Categorical(np.where(labels.isna(), "not recorded", named), order)


def weakest_subgroups(table: pd.DataFrame, measure: str) -> list[str]:
    """Which subgroup ranks worst and which is worst calibrated, and which could not be judged."""
    judgements = {
        measure: (lambda value: -value, f"The {measure} is lowest"),
        RATIO: (
            lambda value: abs(np.log(value)),
            "The ratio of observed to expected cases is furthest from 1",
        ),
    }
    sentences, skipped = [], dict[str, None]()
    for column, (badness, subject) in judgements.items():
        cells = table.get(column, {})
        known = {name: one for name, one in cells.items() if isinstance(one, Estimate)}
        if len(known) > 1:
            worst = max(known, key=lambda name: badness(known[name].value))
            sentences.append(f"{subject} for “{worst}”, at {known[worst]}.")
            skipped |= dict.fromkeys(f"“{name}”" for name in table.index if name not in known)
    if skipped:
        names = words.joined(skipped) if len(skipped) <= 4 else f"{len(skipped)} other subgroups"
        sentences.append(
            f"The model may do worse for {names}, where the tested cohorts hold too few "
            "people or cases to say."
        )
    return sentences

"""A result taken apart: by subgroup, by predicted level, by risk group, and by protocol."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.outcomes import RISK_GROUPS
from crosscohort.errors import UserError
from crosscohort.stats.auc import Estimate
from crosscohort.stats.measures import RATIO
from crosscohort.stats.survival import kaplan_meier

FEWEST_PEOPLE, FEWEST_IN_A_CLASS = 10, 5
ROWS_PER_POINT, MOST_POINTS = 20, 10
WIDEST_RATIO = 100
_OF_ONE_CLASS = {"Sensitivity": 1, "Specificity": 0}


def subgroups(held_out: HeldOut, groups: ArrayLike) -> pd.DataFrame:
    """The headline and the key metrics within each subgroup, where they can be estimated.

    A figure needs ten people. An AUC or calibration also needs five of each class in the cohorts
    that hold both, so a column that only cases have, such as stage, gives sensitivity alone.

    Parameters
    ----------
    held_out : HeldOut
        Any result.
    groups : array or Series
        A label for each row of `held_out.data`. Rows with a missing one are left out.

    Returns
    -------
    DataFrame
        A row per subgroup: `Rows`, then an Estimate or None for each measure.

    Examples
    --------
    >>> subgroups(held_out, data.features["sex"])
    """
    labels = pd.Categorical(groups)[held_out.rows].remove_unused_categories()
    table = {level: _subgroup(held_out, labels == level) for level in labels.categories}
    columns = ["Rows", held_out.kind.measure_name, *held_out.kind.key_metrics]
    frame = pd.DataFrame([[row.get(name) for name in columns] for row in table.values()])
    return frame.set_axis(columns, axis=1).set_axis(list(table)).dropna(axis=1, how="all")


def _subgroup(whole: HeldOut, mask: np.ndarray) -> dict[str, object]:
    own, found = whole.where(mask), dict[str, Estimate]()

    def people(cohorts: list[str], stratum: int | None = None) -> int:
        counted = np.isin(own.cohort, cohorts) | (not own.within_cohorts)
        if stratum is not None:
            counted &= own.data.strata[own.rows] == stratum
        return len(np.unique(own.subject[counted]))

    scored = list(own.scored)
    sizes = [people(scored, stratum) for stratum in own.data.needed_strata]
    has_contrast = sum(size >= FEWEST_IN_A_CLASS for size in sizes) >= min(2, len(sizes))
    if people(scored) >= FEWEST_PEOPLE and has_contrast:
        found = own.metrics | {own.kind.measure_name: own.headline}
    # Calls count in the cohorts behind the overall figure, even where the subgroup has one class.
    for name, stratum in _OF_ONE_CLASS.items() if own.data.binary else ():
        found.pop(name, None)
        if own.called is not None and people(list(whole.scored), stratum) >= FEWEST_PEOPLE:
            found[name] = own.metrics_in(whole.scored)[name]
    estimable = {name: value for name, value in found.items() if np.isfinite(value.value)}
    # Two cohorts that disagree can leave a ratio uncertain a thousandfold, which says nothing.
    if (ratio := estimable.get(RATIO)) and ratio.high > WIDEST_RATIO * ratio.low:
        del estimable[RATIO]
    return {"Rows": len(np.unique(own.rows)), **estimable}


def calibration_points(held_out: HeldOut) -> pd.DataFrame:
    """Mean predicted against observed values, in up to ten groups of rows in each scored cohort.

    Parameters
    ----------
    held_out : HeldOut
        For classes, a number, or a time to an event with a horizon. Of three or more classes,
        each row's likeliest is set against how often it is right.

    Returns
    -------
    DataFrame
        A row per point: `cohort`, `n`, `predicted` and `observed`. For a time to an event,
        `observed` is Kaplan and Meier's risk at the horizon.

    Examples
    --------
    >>> seaborn.lineplot(calibration_points(held_out), x="predicted", y="observed", hue="cohort")
    """
    if held_out.ranks_only or (held_out.data.kind == "time" and not held_out.data.horizon):
        raise UserError("Calibration needs calibrated predictions and, for a time, a `horizon`.")
    groups = {name: held_out.positions[name] for name in held_out.scored}
    if not held_out.within_cohorts:
        groups = {"All": np.arange(len(held_out.rows))}
    outcome, score, points = held_out.outcome, held_out.score, []
    if len(held_out.data.classes) > 2:
        outcome, score = held_out.called == outcome, held_out.probability.max(axis=1)
    for name, at in groups.items():
        most = MOST_POINTS if len(groups) == 1 else MOST_POINTS // 2  # Or the lines tangle.
        count = np.clip(len(np.unique(held_out.rows[at])) // ROWS_PER_POINT, 1, most)
        cuts = np.quantile(score[at], np.linspace(0, 1, count + 1)[1:-1])
        for part in pd.Series(at).groupby(np.searchsorted(cuts, score[at])).indices.values():
            rows = at[part]
            if (size := len(np.unique(held_out.rows[rows]))) >= FEWEST_IN_A_CLASS:
                points.append((name, size, score[rows].mean(), held_out.kind.level(outcome[rows])))
    return pd.DataFrame(points, columns=["cohort", "n", "predicted", "observed"]).dropna()


def survival_curves(held_out: HeldOut, times: ArrayLike | None = None) -> pd.DataFrame:
    """Kaplan-Meier curves of the held-out rows, by risk groups that were cut in training.

    Parameters
    ----------
    held_out : HeldOut
        For a time to an event. For one cohort, pass `held_out.where(held_out.cohort == name)`.
    times : array, optional
        By default, 101 evenly spaced times, so that no step stands for one person's.

    Returns
    -------
    DataFrame
        `risk_group`, `time`, `event_free` and `at_risk`. A curve ends with its follow-up.

    Examples
    --------
    >>> survival_curves(held_out).pivot(index="time", columns="risk_group", values="event_free")
    """
    if held_out.data.kind != "time" or held_out.called is None:
        raise UserError("Risk groups need a time to an event, and a calibrated model.")
    rows, first = np.unique(held_out.rows, return_index=True)
    outcome, called = held_out.data.outcome[rows], held_out.called[first]
    grid = np.linspace(0, outcome["time"].max(), 101) if times is None else np.asarray(times)
    curves = []
    for group in np.unique(called):
        own = outcome[called == group]
        at_risk = len(own) - np.searchsorted(np.sort(own["time"]), grid)
        columns = {"time": grid, "event_free": kaplan_meier(own, grid), "at_risk": at_risk}
        curves.append(pd.DataFrame({"risk_group": RISK_GROUPS[group]} | columns))
    return pd.concat(curves, ignore_index=True).dropna()


class Overstatement(NamedTuple):
    """From what a random split reports to the held-out headline, in two steps.

    Parameters
    ----------
    reported : Estimate
        A random split, with all rows measured together, as is usually done.
    like_for_like : Estimate
        The random split, measured as the headline is.
    held_out : Estimate
        The headline.

    Examples
    --------
    >>> gap = Overstatement.of(mixed, held_out)
    >>> gap.by_split, gap.by_measure
    """

    reported: Estimate
    like_for_like: Estimate
    held_out: Estimate

    @classmethod
    def of(cls, mixed: HeldOut, held_out: HeldOut) -> "Overstatement":
        """The random split is measured on the rows that the held-out result tests."""
        same_rows = mixed.where(np.isin(mixed.rows, held_out.rows))
        return cls(mixed.out_of_fold, same_rows.headline, held_out.headline)

    @property
    def by_split(self) -> float:
        """What mixing cohorts or people adds to the same measure."""
        return self.like_for_like.value - self.held_out.value

    @property
    def by_measure(self) -> float:
        """What measuring all rows together adds on top of that."""
        return self.reported.value - self.like_for_like.value

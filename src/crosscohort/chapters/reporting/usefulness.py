"""Chapter 15's evidence: decision curves, predictive values, subgroups and influence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError
from crosscohort.report import words
from crosscohort.report.plots import Drawn, estimates_frame, interval_figure
from crosscohort.report.style import GREY, cue, panels, short
from crosscohort.stats import decisions, metrics
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.stats.pooling import pool_aucs
from crosscohort.tables.build import as_labels

MOST_SUBGROUPS = 12
FEWEST_IN_A_SUBGROUP = 10
MOST_INFLUENCE_ROWS = 30
LEAST_GAIN = 0.01
"""A net benefit under this share of the cases is no gain."""


def claim(result: HeldOut, cohort: str) -> str:
    """The one figure that a paper should lead with."""
    if np.isnan(result.headline.value):
        return words.verdict(result, cohort)
    kind = "an AUC" if result.data.binary else "a macro AUC"
    doubt = "" if result.headline.low > 0.5 else ", and is not clearly better than chance"
    return (
        f"Report that the model reaches {kind} of {result.headline} "
        f"{words.setting(result, cohort)}{doubt}."
    )


@dataclass(frozen=True)
class DecisionCurve:
    """The net benefit of each result at one prevalence. The first is the one that is judged."""

    results: Sequence[HeldOut]
    prevalence: float

    @cached_property
    def thresholds(self) -> np.ndarray:
        return np.linspace(0.01, 0.99, 99) * min(1.0, 8 * self.prevalence)

    @cached_property
    def act_on_all(self) -> np.ndarray:
        return self.prevalence - (1 - self.prevalence) * self.thresholds / (1 - self.thresholds)

    def benefit(self, result: HeldOut) -> np.ndarray:
        positive = result.outcome == 1
        moved = decisions.at_prevalence(result.score, positive.mean(), self.prevalence)
        return decisions.net_benefit(positive, moved, self.thresholds, self.prevalence)

    @cached_property
    def useful(self) -> tuple[float, float] | None:
        """The widest unbroken range of thresholds at which the model beats both fixed policies."""
        gain = self.benefit(self.results[0]) - np.maximum(self.act_on_all, 0)
        if not (better := gain > LEAST_GAIN * self.prevalence).any():
            return None
        stretch = np.cumsum(~better)[better]
        widest = self.thresholds[better][stretch == np.bincount(stretch).argmax()]
        return float(widest[0]), float(widest[-1])

    @property
    def finding(self) -> str:
        opening = f"At {self.prevalence:.1%} prevalence, using the model"
        if self.useful is None:
            return f"{opening} never beats acting on everyone or on no one"
        risks = " to ".join(dict.fromkeys(f"{risk:.2g}" for risk in self.useful))
        return f"{opening} beats acting on everyone or on no one at risk thresholds of {risks}"

    def draw(self) -> Drawn:
        curves = {result.recipe.title: self.benefit(result) for result in self.results}
        figure, (axes,) = panels(self.finding, height=3.6)
        for at, (name, curve) in enumerate(curves.items()):
            axes.plot(self.thresholds, curve, label=short(name, 28), **cue(at, line=True))
        axes.plot(self.thresholds, self.act_on_all, "-.", color=GREY, label="Act on everyone")
        axes.axhline(0, color=GREY, linestyle=":", label="Act on no one")
        axes.set(xlabel="Risk at which one would act", ylabel="Net true positives per person")
        axes.set_ylim(-0.25 * self.prevalence, 1.08 * self.prevalence)
        axes.legend()
        numbers = {"Threshold": self.thresholds, **curves, "Act on everyone": self.act_on_all}
        return figure, pd.DataFrame(numbers)


def predictive_values(result: HeldOut, prevalences: Sequence[float]) -> pd.DataFrame:
    """The held-out calls' PPV and NPV at each prevalence."""

    def values(weights: np.ndarray) -> np.ndarray:
        calls = metrics.call_metrics(metrics.confusion(result.outcome, result.called, 2, weights))
        rates = calls["Sensitivity"], calls["Specificity"]
        return np.ravel([decisions.predictive_values(*rates, share) for share in prevalences])

    estimates = bootstrap(values, result.clusters, seed=result.seed)
    shares = [f"{share:.1%}" for share in prevalences]
    return pd.DataFrame({"Prevalence": shares, "PPV": estimates[::2], "NPV": estimates[1::2]})


def mixing_caution(result: HeldOut, cohort: str) -> str:
    """Why measures of all rows together can contradict the headline, if they do."""
    together, within = result.out_of_fold.value, result.headline
    if not (together < within.low or together > within.high):
        return ""
    lone = len(result.unscored)
    return (
        f"These measures mix the {words.plural(cohort)}, whose class shares differ"
        + f" ({lone} with a single class)" * bool(lone)
        + f". Mixed like this, the rows give an AUC of {together:.2f}, against {within.value:.2f} "
        f"within a {cohort}. They show how the probabilities carry over, not how well they rank."
    )


def subgroups(result: HeldOut, columns: pd.DataFrame) -> pd.DataFrame:
    """The headline within each group. `columns` has a row for each row of the data."""
    rows = []
    for name, column in columns.items():
        title = str(name).replace("_", " ")
        groups = _groups(column)[result.rows].remove_unused_categories()
        for level in groups.categories:
            own = result.where(groups == level)
            row = {
                "Subgroup": f"{title}: {level}",
                "Rows": len(np.unique(own.rows)),
            }
            if len(np.unique(own.subject)) >= FEWEST_IN_A_SUBGROUP:
                row["AUC"] = own.headline
                if result.data.binary:
                    row["Observed share"] = own.outcome.mean()
                    row["Mean predicted"] = own.score.mean()
            rows.append(row)
    return pd.DataFrame(rows)


def _groups(column: pd.Series) -> pd.Categorical:
    """A column's labels, or its thirds from low to high; then `missing`."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_SUBGROUPS:
        # The cuts are rounded before they are used, so that the labels are true.
        exact = column.quantile([1 / 3, 2 / 3])
        digits = 1 - int(np.floor(np.log10(np.ptp(exact) or column.std())))
        edges = np.unique(exact.round(digits))
        edges = edges[edges < column.max()]
        thirds, cuts = pd.cut(column, [-np.inf, *edges, np.inf]), [f"{at:.12g}" for at in edges]
        middle = [f"over {low}, up to {high}" for low, high in pairwise(cuts)]
        levels = [f"up to {cuts[0]}", *middle, f"over {cuts[-1]}"] if cuts else ["all"]
        column = thirds.cat.rename_categories(levels).astype(object)
    else:
        column = as_labels(column)[0]
        levels = sorted(set(column.dropna()) - {"missing"})
    if len(levels) > MOST_SUBGROUPS:
        raise UserError(f"Subgroup column {column.name!r} has more than {MOST_SUBGROUPS} groups.")
    return pd.Categorical(column.fillna("missing"), [*levels, "missing"])


def worst_calibrated(subgroups: pd.DataFrame, positive: str) -> str:
    """The subgroup whose mean prediction lies furthest from its share of positives."""
    # A column is often missing for whole cohorts, and that group says nothing about the column.
    known = subgroups[~subgroups["Subgroup"].str.endswith(": missing")].dropna(axis=1, how="all")
    if "Mean predicted" not in known:
        return ""
    worst = (known["Mean predicted"] - known["Observed share"]).abs().idxmax()
    name, predicted, observed = (
        subgroups[column][worst] for column in ("Subgroup", "Mean predicted", "Observed share")
    )
    return (
        f"The worst calibrated subgroup is “{name}”: its probabilities average {predicted:.0%}, "
        f"where {observed:.0%} are {positive}."
    )


def influence(result: HeldOut, cohort: str) -> Drawn:
    """The headline pooled again without each cohort's result. No model is refitted."""
    areas, whole = result.cohort_aucs, result.headline.value
    estimates = {f"All {words.plural(cohort)}": result.headline} | {
        f"Without {name}": pool_aucs([areas[other] for other in areas if other != name]).estimate
        for name in areas
    }
    numbers = estimates_frame(estimates)
    numbers["Move"] = moves = (numbers["Estimate"] - whole).abs()
    numbers = numbers.loc[sorted({0, *moves.nlargest(MOST_INFLUENCE_ROWS).index})]
    title = f"Leaving out one {cohort}'s result moves the headline by {moves.max():.3f} at most"
    if result.headline.low > 0.5 and (numbers["Low"] <= 0.5).any():
        title += ", but can widen its interval to include chance"
    shown = {name: estimates[name] for name in numbers["Name"]}
    axis = "AUC with 95% interval (dotted: the headline)"
    return interval_figure(title, shown, axis, reference=whole, numbers=".3f"), numbers

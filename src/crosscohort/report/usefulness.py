"""Chapter 15's evidence: decision curves, predictive values, subgroups and influence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosscohort.data.build import as_labels
from crosscohort.errors import UserError
from crosscohort.report import words
from crosscohort.report.plots import Drawn, estimates_frame, interval_figure
from crosscohort.report.style import GREY, cue, panels, short
from crosscohort.stats import decisions, metrics
from crosscohort.stats.auc import Estimate
from crosscohort.stats.bootstrap import bootstrap
from crosscohort.stats.pooling import pool_aucs
from crosscohort.validation.held_out import HeldOut

MOST_SUBGROUPS = 12
FEWEST_IN_A_SUBGROUP = 10
MOST_INFLUENCE_ROWS = 30


def decision_curve(results: Sequence[HeldOut], target: float | None) -> Drawn:
    """Net benefit of each model, at the target prevalence or else at the sample's."""
    positive = results[0].outcome == 1
    prevalence = target or float(positive.mean())
    thresholds = np.linspace(0.01, 0.99, 99) * min(1.0, 8 * prevalence)
    curves = {}
    for result in results:
        moved = decisions.at_prevalence(result.score, positive.mean(), prevalence)
        curves[result.recipe.title] = decisions.net_benefit(positive, moved, thresholds, prevalence)
    everyone = decisions.net_benefit(positive, np.ones(len(positive)), thresholds, prevalence)
    # A gain under 1% of the cases is no gain.
    useful = next(iter(curves.values())) > np.maximum(everyone, 0) + 0.01 * prevalence
    title = f"At {prevalence:.1%} prevalence, the model " + (
        f"beats acting on all or none at {useful.mean():.0%} of the thresholds shown"
        if useful.any()
        else "never beats acting on all or none"
    )
    figure, (axes,) = panels(title, height=3.4)
    for at, (name, curve) in enumerate(curves.items()):
        axes.plot(thresholds, curve, label=short(name), **cue(at, line=True))
    axes.plot(thresholds, everyone, color=GREY, linestyle="-.", label="Act on all")
    axes.axhline(0, color=GREY, linestyle=":", label="Act on none")
    axes.set(xlabel="Risk at which one would act", ylabel="Net true positives per person")
    axes.set_ylim(-0.25 * prevalence, 1.08 * prevalence)
    axes.legend()
    return figure, pd.DataFrame({"Threshold": thresholds, **curves, "Act on all": everyone})


def predictive_values(result: HeldOut, prevalences: Sequence[float]) -> pd.DataFrame:
    """The held-out calls' PPV and NPV at each prevalence."""

    def values(weights: np.ndarray) -> np.ndarray:
        calls = metrics.call_metrics(metrics.confusion(result.outcome, result.called, 2, weights))
        rates = calls["Sensitivity"], calls["Specificity"]
        return np.ravel([decisions.predictive_values(*rates, share) for share in prevalences])

    estimates = bootstrap(values, result.clusters, seed=result.seed)
    shares = [f"{share:.1%}" for share in prevalences]
    return pd.DataFrame({"Prevalence": shares, "PPV": estimates[::2], "NPV": estimates[1::2]})


def subgroups(result: HeldOut, columns: pd.DataFrame) -> pd.DataFrame:
    """The headline within each group. `columns` has a row for each row of the data."""
    rows = []
    for name, column in columns.items():
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_SUBGROUPS:
            thirds = pd.qcut(column, 3, duplicates="drop")
            cuts = [f"{part.right:.12g}" for part in thirds.cat.categories[:-1]]
            bands = [f"up to {cut}" for cut in cuts] + [f"over {cuts[-1]}" if cuts else "all"]
            column = thirds.cat.rename_categories(bands).astype(object)
        labels = as_labels(column)[0].fillna("missing").to_numpy()[result.rows]
        if len(levels := sorted(set(labels))) > MOST_SUBGROUPS + 1:
            raise UserError(f"Subgroup column {name!r} has more than {MOST_SUBGROUPS} groups.")
        for level in levels:
            own = result.where(labels == level)
            row = {"Subgroup": f"{name}: {level}", "Rows": len(np.unique(own.rows))}
            if len(np.unique(own.subject)) >= FEWEST_IN_A_SUBGROUP:
                row["AUC"] = own.headline
                if result.data.binary:
                    row |= {
                        "Observed share": own.outcome.mean(),
                        "Mean predicted": own.score.mean(),
                    }
            rows.append(row)
    return pd.DataFrame(rows)


def influence(result: HeldOut, cohort: str) -> Drawn:
    """The headline pooled again without each cohort's result. No model is refitted."""
    areas, whole = result.cohort_aucs, result.headline.value
    without = {
        f"Without {name}": pool_aucs([areas[other] for other in areas if other != name]).estimate
        for name in areas
    }
    moves = sorted(without, key=lambda name: -abs(without[name].value - whole))
    shown = {name: without[name] for name in without if name in moves[:MOST_INFLUENCE_ROWS]}
    largest = abs(without[moves[0]].value - whole)
    title = f"Leaving out one {cohort}'s result moves the headline by {largest:.3f} at most"
    everything: dict[str, Estimate] = {f"All {words.plural(cohort)}": result.headline} | shown
    figure = interval_figure(title, everything, "Headline AUC with 95% interval", reference=whole)
    return figure, estimates_frame(everything)

"""Tables of held-out performance."""

from collections.abc import Sequence

import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.stats import metrics
from crosscohort.stats.auc import Estimate


def model_table(results: Sequence[HeldOut]) -> pd.DataFrame:
    """Each model's headline, and the first one's paired gain over it."""
    gains = [None, *(results[0].minus(other) for other in results[1:])]
    rows = [
        (one.recipe.title, one.headline, gain) for one, gain in zip(results, gains, strict=True)
    ]
    return pd.DataFrame(rows, columns=["Model", "AUC", "Gain of the declared model"])


def metrics_table(results: dict[str, HeldOut]) -> pd.DataFrame:
    """A column per result, a row per measure."""
    columns = [pd.Series(result.metrics, name=name) for name, result in results.items()]
    return pd.concat(columns, axis=1).rename_axis("Measure").reset_index()


def cohort_table(result: HeldOut) -> pd.DataFrame:
    """Discrimination and calibration in each held-out cohort."""
    rows = []
    for name, n, events, *area in result.by_cohort().itertuples(index=False):
        row = {"Held out": name, "Rows": n, "AUC": Estimate(*area)}
        if result.data.binary:
            own = result.where(result.cohort == name)
            line = metrics.calibration_line(own.outcome, own.score)
            row |= {"Observed share": events / n, "Mean predicted": own.score.mean()}
            row |= dict(zip(["Calibration slope", "Intercept"], line, strict=True))
        rows.append(row)
    return pd.DataFrame(rows)

"""Tables of held-out performance."""

from collections.abc import Sequence

import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.report.words import sentence_case
from crosscohort.stats.auc import Estimate


def model_table(results: Sequence[HeldOut]) -> pd.DataFrame:
    """Each model's headline, and the first one's paired gain over it."""
    gains = [None, *(results[0].minus(other) for other in results[1:])]
    rows = [
        (one.recipe.title, one.headline, gain) for one, gain in zip(results, gains, strict=True)
    ]
    name = sentence_case(results[0].kind.measure_name)
    return pd.DataFrame(rows, columns=["Model", name, "Gain of the declared model"])


def metrics_table(results: dict[str, HeldOut]) -> pd.DataFrame:
    """A column per result, a row per measure."""
    columns = [pd.Series(result.metrics, name=name) for name, result in results.items()]
    return pd.concat(columns, axis=1).rename_axis("Measure").reset_index()


def cohort_table(result: HeldOut) -> pd.DataFrame:
    """The headline measure and the key metrics in each held-out cohort."""
    counts = result.by_cohort().set_index("name")
    table = pd.DataFrame({"Rows": counts["n"], "Events": counts["events"]}).dropna(axis=1)
    estimates = [Estimate(*row) for row in counts.iloc[:, -3:].itertuples(index=False)]
    table[sentence_case(result.kind.measure_name)] = pd.Series(estimates, table.index)
    key_metrics = result.cohort_metrics.filter(result.kind.key_metrics)
    return table.join(key_metrics).reset_index(names="Held out")

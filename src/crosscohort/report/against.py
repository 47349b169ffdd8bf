"""The comparison with an existing test or score, as a sentence, a table and a figure."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.engine.against import Against
from crosscohort.report import words
from crosscohort.report.performance import MOST_FOREST_ROWS
from crosscohort.report.plots import interval_plot
from crosscohort.report.style import short


def sentence(found: Against) -> str:
    ours, theirs, measure = found.ours, found.theirs, found.ours.kind.measure_name
    if np.isnan(found.difference.value):
        return f"Too few rows have {theirs.title} to compare with it."
    text = (
        f"{_standing(found)}: on the same rows, the {measure} is {ours.headline.value:z.2f} "
        f"against {theirs.headline.value:z.2f}, a paired difference of {found.difference:+.3f}."
    )
    if found.both and found.gain:
        effect = words.versus(found.gain, "a clear gain", "a clear loss", "no clear change")
        text += (
            f" Adding the predictors to {theirs.title} gives {found.both.headline.value:z.2f}, "
            f"{effect} at {found.gain:+.3f}."
        )
    return text


def _standing(found: Against) -> str:
    does = words.versus(found.difference, "beats", "falls short of", "does not clearly differ from")
    return f"{found.ours.title} {does} {found.theirs.title}"


def against_table(comparisons: Iterable[Against]) -> pd.DataFrame:
    rows = [
        {
            "Existing score": one.theirs.title,
            "Rows": len(np.unique(one.ours.rows)),
            "Theirs": one.theirs.headline,
            "Ours": one.ours.headline,
            "Ours minus theirs": one.difference,
            "Both together": one.both and one.both.headline,
            "Gain from adding ours": one.gain,
        }
        for one in comparisons
    ]
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def against_plot(found: Against) -> tuple[Axes, pd.DataFrame]:
    """The paired difference in each cohort and pooled, with the numbers behind it."""
    ours, theirs, cohorts = found.ours.headline.value, found.theirs.headline.value, found.cohorts
    shown = cohorts.sort_values("n", ascending=False).head(MOST_FOREST_ROWS).sort_index()
    rows = {
        f"{short(name, 24)} ({row['ours']:z.2f} vs {row['theirs']:z.2f})": row["difference"]
        for name, row in shown.iterrows()
    }
    rows[f"Overall ({ours:z.2f} vs {theirs:z.2f})"] = found.difference
    ax = interval_plot(rows, reference=0, numbers="+.2f")
    measure = words.sentence_case(found.ours.kind.measure_name)
    ax.set(title=_standing(found), xlabel=f"{measure} minus that of {short(found.theirs.title)}")
    overall = [(len(np.unique(found.ours.rows)), ours, theirs, found.difference, np.nan)]
    numbers = pd.concat([cohorts, pd.DataFrame(overall, ["Overall"], cohorts.columns)])
    return ax, numbers.rename_axis(cohorts.index.name)

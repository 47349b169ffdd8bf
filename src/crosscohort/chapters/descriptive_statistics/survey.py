"""Prevalence in the population that a survey stands for."""

import pandas as pd
from matplotlib.axes import Axes

from crosscohort.chapters.descriptive_statistics.settings import Survey
from crosscohort.errors import UserError
from crosscohort.report.plots import estimates_frame, interval_plot
from crosscohort.report.style import cue
from crosscohort.stats.auc import Estimate
from crosscohort.stats.survey import weighted_prevalence
from crosscohort.study import Task
from crosscohort.tables.dataset import Dataset

CAPTION = (
    "Bars are 95% intervals that allow for the survey's strata and clusters. The weights are the "
    "survey's own, not readjusted for the exclusions; rows without one count only in the sample."
)


def design_of(settings: Survey, task: Task, data: Dataset) -> pd.DataFrame:
    """Each row's weight, stratum and cluster, in that order."""
    design = task.columns(settings.model_dump().values(), data)
    if design.shape[1] != 3:
        raise UserError("`survey` needs a different column for the weight, stratum and cluster.")
    weight = design.iloc[:, 0]
    if not data.binary or weight.dtype.kind not in "fi" or (weight < 0).any():
        raise UserError("`survey` needs a binary outcome, and weights of zero or more.")
    return design


def prevalence(data: Dataset, design: pd.DataFrame) -> tuple[Axes, pd.DataFrame]:
    """The positive class's share of each cohort, weighted and not."""
    usable = (design.notna().all(axis=1) & (design.iloc[:, 0] > 0)).to_numpy()
    weighted, sample = {}, {}
    for name in data.cohorts:
        sample[name] = Estimate(100 * data.outcome[data.cohort == name].mean())
        weighted[name] = Estimate(float("nan"))
        if (rows := usable & (data.cohort == name)).any():
            found = weighted_prevalence(data.outcome[rows], *design[rows].to_numpy().T)
            weighted[name] = Estimate(*(100 * share for share in found))
    numbers = estimates_frame(weighted, "Cohort").assign(
        Unweighted=[one.value for one in sample.values()]
    )
    low, high = numbers["Estimate"].min(), numbers["Estimate"].max()
    span = " to ".join(dict.fromkeys([f"{low:.0f}%", f"{high:.0f}%"]))
    title = f"Weighted to the population, {span} are {data.classes[1]}"
    ax = interval_plot(weighted, numbers=".1f", label="Survey-weighted")
    interval_plot(sample, ax=ax, numbers=None, offset=0.25, label="In the sample", **cue(1))
    ax.set(title=title, xlabel="Prevalence (%)")
    ax.figure.legend(loc="outside lower center", ncols=2)
    return ax, numbers

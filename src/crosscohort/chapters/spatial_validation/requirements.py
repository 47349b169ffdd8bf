"""The columns that chapter 11 reads, checked before anything is fitted."""

import pandas as pd

from crosscohort.chapters.spatial_validation.splitters import as_times
from crosscohort.chapters.transfer.transfer import regroup
from crosscohort.errors import UserError
from crosscohort.study import Study, Task

MOST_REGIONS = 60


def check(study: Study) -> None:
    task, settings = study.task(), study.spec.spatial
    coordinates(task)
    dates(task)
    task.data.select(settings.suspect_zeros)
    for name in task.columns(filter(None, [settings.surface])).select_dtypes(exclude="number"):
        raise UserError(f"Column {name!r} must hold numbers.")
    count = len(regroup(task.data, task.frame, settings.region).cohorts)
    if settings.region and not 2 <= count <= MOST_REGIONS:
        raise UserError(f"`spatial.region` needs 2 to {MOST_REGIONS} regions, not {count:,}.")


def coordinates(task: Task) -> pd.DataFrame:
    if (grid := task.spec.grid) is None or not task.data.binary:
        raise UserError("Spatial validation needs a binary outcome and a `grid`.")
    return task.columns([grid.latitude, grid.longitude])


def dates(task: Task) -> pd.Series | None:
    """From the table itself, since `columns` would merge the dates that few samples share."""
    name = task.study.spec.spatial.date
    return as_times(task.frame[task.columns([name]).columns[0]]) if name else None

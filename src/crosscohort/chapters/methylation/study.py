"""A study's arrays and groups, from its parameter file."""

import re
from dataclasses import replace

import numpy as np

from crosscohort.chapters.external_scoring.external import scored
from crosscohort.chapters.methylation.annotation import ATTACHMENT, Arrays, open_arrays
from crosscohort.chapters.methylation.contrast import Groups
from crosscohort.chapters.methylation.settings import Methylation
from crosscohort.errors import UserError
from crosscohort.study import Study, Task
from crosscohort.tables.build import build_dataset, spelt_as_in_table
from crosscohort.tables.table import Table

# Stricter, because these are adjusted for unasked: `age_at_onset` must not be.
PLAIN_SEX_OR_AGE = re.compile(
    r"(sex|gender|(fe)?male|age)[\W_]*(years|yrs|[fm])?\W*", re.IGNORECASE
)
PERSON = "(person)"


def open_comparison(task: Task, settings: Methylation) -> tuple[Arrays, Groups]:
    """Open a task's arrays, and find the two groups in its table of samples.

    Parameters
    ----------
    task : Task
        Its outcome gives the groups, and its subject any pairs.
    settings : Methylation
        The `methylation` section of the parameter file.

    Returns
    -------
    arrays : Arrays
        The `betas`, not yet read, with their `manifest`, `masks` and `gene_sets`.
    groups : Groups
        The sample `table` and the declared `adjustments`. `groups.contrast(adjustments)` matches
        rows to arrays, and builds each model's design.

    Examples
    --------
    >>> arrays, groups = open_comparison(chapter.task, chapter.study.spec.methylation)
    >>> contrast = groups.contrast({"adjusted": ["sex", "age"]})
    """
    spec = spelt_as_in_table(task.spec, task.table.frame.columns)
    if (id := settings.id or spec.id) is None:
        raise UserError("Name the column of the arrays' sample ids with `methylation.id`.")
    observed = settings.groups == "observed"
    table, group, positive = _observed(task) if observed else _predicted(task.study)
    if settings.arrays:
        arrays = open_arrays(settings.arrays, task.study.context)
    elif ATTACHMENT in table.attachments:
        arrays = table.attachments[ATTACHMENT]
    else:
        raise UserError("Name the file of beta values in `methylation.arrays.betas`.")

    # An external cohort has its own columns, so the task's roles do not apply to it.
    frame, cohort = table.frame, [spec.cohort] if spec.cohort and observed else []
    usual = [*filter(PLAIN_SEX_OR_AGE.fullmatch, frame.columns), *cohort]
    usual = [name for name in usual if name not in (id, group) and frame[name].nunique() > 1]
    default = {"unadjusted": [], "adjusted": usual} if usual else {"unadjusted": []}
    return arrays, Groups(
        frame.reset_index(drop=True),
        arrays.betas.samples,
        id,
        group,
        positive,
        subject=PERSON if observed and spec.subject else None,
        categorical=[name for name in [*spec.categorical, *cohort] if name in frame],
        adjustments=settings.adjustments or default,
        problems=table.attachments.get("problems", {}),
        notes=(*table.notes, *arrays.betas.notes),
    )


def _observed(task: Task) -> tuple[Table, str, str]:
    """The task's rows and classes. They are chosen as for a model, which here has no inputs."""
    table, blank = task.table, "no predictor"
    spec = spelt_as_in_table(task.spec, table.frame.columns)
    roles = spec.replace(predictors=[blank], allow=[blank], exclude=[], categorical=[])
    if spec.subject_scope == "table":
        roles = roles.replace(cohort=None, grid=None, single_cohort=True)
    data = build_dataset(replace(table, frame=table.frame.assign(**{blank: 0.0})), roles)
    if not data.binary:
        raise UserError("Methylation is compared between two groups: give `positive`.")
    group = str(spec.outcome)
    columns = {group: np.array(data.classes)[data.outcome], PERSON: data.subject}
    frame = table.frame.iloc[data.features.index].assign(**columns)
    return replace(table, frame=frame, notes=data.notes), group, data.classes[1]


def _predicted(study: Study) -> tuple[Table, str, str]:
    frame = scored(study)
    labels = np.where(frame["predicted"] == 1, "predicted positive", "predicted negative")
    note = "The groups are a model's calls, not measurements: a hit may follow any of its inputs."
    return Table(frame.assign(predicted=labels), notes=(note,)), "predicted", "predicted positive"

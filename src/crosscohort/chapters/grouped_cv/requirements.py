"""What chapter 03 refuses before anything is fitted."""

from crosscohort.study import Study
from crosscohort.tables.scores import existing_scores


def check(study: Study) -> None:
    for task in study.tasks:
        existing_scores(task.table, task.spec, task.data)

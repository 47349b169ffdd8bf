"""What chapter 06 refuses before anything is fitted."""

from crosscohort.chapters.transfer.transfer import regroup
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.transfer
    for task in map(study.task, settings.tasks or [study.task().name]):
        regroup(task.data, task.frame, settings.cohort)

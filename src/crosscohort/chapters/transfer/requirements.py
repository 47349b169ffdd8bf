"""What chapter 06 refuses before anything is fitted."""

from crosscohort.chapters.transfer.transfer import regroup
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.transfer
    for task in study.named_tasks(settings.tasks):
        regroup(task.data, task.frame, settings.cohort)

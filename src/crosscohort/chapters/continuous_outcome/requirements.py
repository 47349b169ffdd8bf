"""The task of chapter 10, and what it refuses before anything is fitted."""

from crosscohort.errors import UserError
from crosscohort.study import Study, Task


def continuous_task(study: Study) -> Task:
    named = study.spec.regression.task
    for task in map(study.task, [named] if named else study.spec.task_names):
        if task.spec.continuous:
            return task
    raise UserError("Predicting a number needs a task with `continuous: true`.")


def check(study: Study) -> None:
    continuous_task(study).data.select(study.spec.regression.blocks)

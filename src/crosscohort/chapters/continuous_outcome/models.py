"""The task and the models of chapter 10."""

from collections.abc import Sequence

from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.study import Study, Task


def continuous_task(study: Study) -> Task:
    named = study.spec.regression.task
    for task in map(study.task, [named] if named else study.spec.task_names):
        if task.spec.continuous:
            return task
    raise UserError("Chapter 10 needs a task with `continuous: true`.")


def regressors(task: Task, blocks: Sequence[str]) -> tuple[dict[str, list[HeldOut]], HeldOut]:
    """Every model on the task's predictors and on each block; and the training mean."""
    models = [recipe for recipe in task.recipes if recipe.name != "majority"] or [task.recipe]
    compared = {"all predictors": task.compare(models)}
    for block in blocks:
        compared[block] = task.compare(model.replace(columns=[block]) for model in models)
    return compared, task.held_out(Recipe.parse({"name": "majority", "label": "Training mean"}))

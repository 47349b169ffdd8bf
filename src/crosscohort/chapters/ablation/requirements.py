"""What chapter 05 refuses before anything is fitted."""

from crosscohort.chapters.ablation.variants import variant_of
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.ablation
    for task in study.named_tasks(settings.tasks):
        for changes in settings.variants.values():
            variant_of(settings.model or task.recipe, changes, task.data)

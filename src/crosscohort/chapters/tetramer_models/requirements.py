"""What the chapter refuses before it fits a model."""

from crosscohort.chapters.tetramer_models.design import Design, protocols
from crosscohort.errors import UserError
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.tetramers
    for task in study.tasks:
        protocols(Design(task))
    if settings.example:
        study.task(settings.example)
    unscored = any(not model.tune and model.calibration == "none" for model in settings.classifiers)
    if unscored and len(settings.features) * len(settings.classifiers) > 1:
        raise UserError("Each classifier needs an inner loop: give it `tune` or `calibration`.")

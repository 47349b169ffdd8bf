"""What the chapter refuses before it reads the betas."""

from crosscohort.chapters.methylation.settings import Methylation
from crosscohort.chapters.methylation.study import open_comparison
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.methylation
    for name in settings.further_tasks:
        open_comparison(study.task(name), Methylation())
    # Predicted groups need a fitted model.
    if settings.groups == "observed":
        _, groups = open_comparison(study.task(), settings)
        groups.contrast(groups.adjustments)

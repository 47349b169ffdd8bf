"""What the chapter refuses before it fits a model."""

from crosscohort.study import Study


def check(study: Study) -> None:
    study.task().columns(study.spec.reporting.subgroups)

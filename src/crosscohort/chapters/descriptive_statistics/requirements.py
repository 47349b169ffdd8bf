"""What the chapter refuses before it describes anything."""

from crosscohort.chapters.descriptive_statistics.survey import design_of
from crosscohort.study import Study


def check(study: Study) -> None:
    if study.spec.survey:
        design_of(study.spec.survey, study.task(), study.task().data)

"""What the chapter refuses before it trains a network."""

from crosscohort.chapters.tetramer_models.design import Design
from crosscohort.study import Study


def check(study: Study) -> None:
    for task in study.tasks:
        Design(task)

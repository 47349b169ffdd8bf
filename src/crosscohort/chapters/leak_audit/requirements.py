"""What chapter 04 refuses before anything is fitted."""

from crosscohort.study import Study


def check(study: Study) -> None:
    if name := study.spec.audit.repeated:
        study.task(name)

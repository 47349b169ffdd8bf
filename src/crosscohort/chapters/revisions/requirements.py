"""What chapter 16 refuses before anything is fitted."""

from crosscohort.chapters.revisions.revise import kept_rows, with_predictors
from crosscohort.errors import UserError
from crosscohort.study import Study


def check(study: Study) -> None:
    task = study.task()
    for title, revision in study.spec.revisions.items():
        try:
            kept_rows(revision, task, task.data)
            with_predictors(revision, task, task.recipe, task.data)
        except UserError as error:
            raise UserError(f"revision {title!r}: {error}") from None

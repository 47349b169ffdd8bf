"""What chapter 08 refuses before anything is fitted."""

from crosscohort.chapters.external_scoring.external import both_tables, external_settings
from crosscohort.errors import UserError, unknown
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = external_settings(study)
    task = study.task(settings.task)
    frames = both_tables(task, task.data)
    if settings.marker and not task.data.binary:
        raise UserError("`external.marker` needs a task with two classes.")
    for frame in frames if settings.marker else ():
        if settings.marker not in (numeric := frame.select_dtypes("number").columns):
            raise unknown("numeric `marker` column", settings.marker, numeric)

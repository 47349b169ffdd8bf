"""What the first lesson needs of a study."""

from crosscohort.errors import UserError
from crosscohort.report import words
from crosscohort.report.inventory import mixed_cohorts
from crosscohort.study import Study


def check(study: Study) -> None:
    data = study.task().modelled
    if not data.binary:
        need = "an outcome with two classes"
    elif data.features.empty:
        need = "predictors that are numbers or categories"
    elif len(mixed_cohorts(data)) < 2:
        need = f"at least two {words.plural(data.cohort_word)} that each hold both classes"
    else:
        return
    raise UserError(
        f"The lesson 00_by_hand needs {need}. Take it out of `chapters`: 03_grouped_cv tests a "
        "model for any study."
    )

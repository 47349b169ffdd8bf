"""What chapter 07 refuses before anything is fitted."""

from crosscohort.errors import UserError
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.shap
    task = study.task(settings.task)
    if any(one.represent for one in (settings.model or task.recipe).voters()):
        raise UserError(
            "A model with `represent` has no SHAP values. Name another as `shap.model`."
        )
    task.columns(filter(None, [settings.cohort]))
    if task.data.select(settings.without).features.shape == task.data.features.shape:
        raise UserError("`shap.without` leaves no predictor.")

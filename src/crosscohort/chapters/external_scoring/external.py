"""A study's external cohort, as the tables and roles that a saved model is tested with."""

from typing import Any

import pandas as pd

from crosscohort.api import saved_model
from crosscohort.chapters.external_scoring.settings import External
from crosscohort.errors import UserError
from crosscohort.saved.reading import without_codes
from crosscohort.study import Study, Task
from crosscohort.tables.build import spelt_as_in_table
from crosscohort.tables.conversion import unconverted
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.labels import match_columns
from crosscohort.validation.frozen import validate
from crosscohort.validation.result import Validation


def external_settings(study: Study) -> External:
    if study.spec.external is None:
        raise UserError("Scoring needs `external`, with the cohort to score under its `data`.")
    return study.spec.external


def both_tables(task: Task, data: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows and the study's external cohort, as a saved model is given them.

    Parameters
    ----------
    task : Task
    data : Dataset
        The task's rows that the model learns from.

    Returns
    -------
    training, external : DataFrame
        They hold individuals: do not publish them.

    Examples
    --------
    >>> training, external = both_tables(task, task.data)
    """
    settings = external_settings(task.study)
    external, forms = task.study.read(settings.data).frame, task.table.attachments.get("forms", {})
    # The model reads its own features. The outcome and the marker get training's codes here.
    trained = match_columns(filter(None, [*task.spec.outcome_columns, settings.marker]), forms)
    blanked = {
        column: without_codes(external[column], forms[name].sentinels)
        for name, column in match_columns(trained.values(), external.columns).items()
    }
    training = unconverted(task.table).iloc[data.features.index].reset_index(drop=True)
    return training, external.assign(**blanked)


def roles_in(external: pd.DataFrame, task: Task) -> dict[str, Any]:
    """`validate`'s keywords for the external cohort: those of the task's roles that it has.

    Parameters
    ----------
    external : DataFrame
    task : Task

    Returns
    -------
    dict
        Empty if the cohort has no outcome, or only one value of it.

    Examples
    --------
    >>> crosscohort.validate(external, model=saved, **roles_in(external, task))
    """
    roles, settings = spelt_as_in_table(task.spec, external.columns), external_settings(task.study)
    if not all(name in external and external[name].nunique() > 1 for name in roles.outcome_columns):
        return {}
    named = ["outcome", "time", "event", "subject", "id"]
    keywords = {key: name for key in named if (name := getattr(roles, key)) in external}
    keywords["against"] = [name for name in roles.against if name in external]
    keywords |= {"positive": roles.positive} if roles.time else {}
    keywords |= {"specificity": roles.specificity} if task.data.binary else {}
    keywords |= {"subject_scope": roles.subject_scope, "cohort_word": task.spec.cohort_word}
    return keywords | {"absent": settings.absent, "allow": settings.allow, "seed": task.study.seed}


def external_validation(study: Study) -> Validation | None:
    """The declared model's test in the external cohort, if there is one with an outcome."""
    if study.spec.external is None:
        return None
    task = study.task(study.spec.external.task)
    training, external = both_tables(task, task.data)
    if not (roles := roles_in(external, task)):
        return None
    return validate(external, model=saved_model(task), training=training, **roles)


def scored(study: Study) -> pd.DataFrame:
    """The external cohort's own columns, with `probability` and `predicted` (1 or 0)."""
    settings = external_settings(study)
    if not (task := study.task(settings.task)).data.binary:
        raise UserError("Predicted groups need an `external.task` with two classes.")
    external, model = both_tables(task, task.data)[1], saved_model(task)
    found = model.score(external, reasons=0, absent=settings.absent, allow=settings.allow).table
    codes = {name: code for code, name in enumerate(model.manifest.classes)}
    return external.assign(probability=found["probability"], predicted=found["class"].map(codes))

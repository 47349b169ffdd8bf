"""The predictors that moved each prediction most."""

import numpy as np
import pandas as pd

from crosscohort.engine.nested import Predictor
from crosscohort.models.explain import affordable_rows, explain
from crosscohort.models.shapley import CannotExplain


def explain_rows(
    predictor: Predictor, X: pd.DataFrame, probability: np.ndarray
) -> tuple[pd.DataFrame | None, str]:
    """Each row's SHAP values, if the model has any, and a note on how to read them."""
    classes, step, parts = predictor.classes_, max(affordable_rows(predictor), 1), []
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        try:
            found = explain(predictor, X.iloc[rows])
        except CannotExplain as error:
            return None, str(error)
        parts.append(found.frame(probability[rows].argmax(axis=1) if len(classes) > 2 else -1))
    target = "a sooner event" if predictor.outcome_.needs_calibration else "more"
    if classes:
        target = "the row's class" if len(classes) > 2 else repr(classes[1])
    note = (
        f"Reasons are SHAP values, in {found.scale} before any calibration; positive ones point "
        f"to {target}. They describe the model, not causes. {found.caveat}"
    )
    return pd.concat(parts, ignore_index=True), note.strip()


def top_reasons(contributions: pd.DataFrame, count: int) -> pd.DataFrame:
    """`reason_1`, `shap_1` and so on, by size. A predictor that added nothing is no reason."""
    values, names = contributions.to_numpy(), contributions.columns.to_numpy()
    columns = {}
    for rank, chosen in enumerate(np.argsort(-np.abs(values), axis=1)[:, :count].T, 1):
        shap = pd.Series(values[np.arange(len(values)), chosen]).replace(0, np.nan)
        columns[f"reason_{rank}"] = pd.Series(names[chosen]).where(shap.notna())
        columns[f"shap_{rank}"] = shap
    return pd.DataFrame(columns)

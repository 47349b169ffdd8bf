"""SHAP values as shap's own `Explanation`, so that shap's plots can draw them."""

from typing import Any

import numpy as np
import pandas as pd
import shap
from sklearn.utils.validation import check_is_fitted

from crosscohort.engine.model import CohortModel
from crosscohort.models.explain import explain


def shap_values(model: CohortModel, X: pd.DataFrame) -> shap.Explanation:
    """Explain a fitted model's predictions, before their calibration.

    Parameters
    ----------
    model : CohortClassifier or CohortRegressor
        A fitted one.
    X : DataFrame
        Rows, as `predict` takes them.

    Returns
    -------
    shap.Explanation
        Rows by the predictors in use, and by class if there are three or more. A category has
        one value, however many levels it has.

    Examples
    --------
    >>> fitted = model.fit(data.features, data.outcome, groups=data.cohort)
    >>> shap.plots.waterfall(shap_values(fitted, data.features)[0])
    """
    check_is_fitted(model)
    features = model._features(X, reset=False)
    found = explain(model.predictor_, features)
    base = np.tile(found.base, (len(features), 1))
    return as_explanation(found.values, base, features[found.columns])


def as_explanation(values: np.ndarray, base: Any, features: pd.DataFrame) -> shap.Explanation:
    """From rows by predictors by outputs. A single output gets no axis, as is usual in shap."""
    if values.shape[2] == 1:
        values, base = values[..., 0], base[:, 0]
    return shap.Explanation(values, base, features.to_numpy(), feature_names=list(features))

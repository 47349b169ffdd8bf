"""Whether a fitted model keeps training rows, and so is as private as its data."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator

# These learn coefficients, trees or summaries. Any other estimator is taken to keep rows.
_SUMMARISING_MODULES = (
    "crosscohort.",
    "catboost.",
    "lightgbm.",
    "xgboost.",
    "sklearn.calibration",
    "sklearn.compose.",
    "sklearn.decomposition._pca",
    "sklearn.discriminant_analysis",
    "sklearn.dummy",
    "sklearn.ensemble.",
    "sklearn.feature_selection.",
    "sklearn.impute._base",
    "sklearn.isotonic",
    "sklearn.linear_model.",
    "sklearn.model_selection.",
    "sklearn.multiclass",
    "sklearn.naive_bayes",
    "sklearn.neural_network.",
    "sklearn.pipeline",
    "sklearn.tree.",
)
_SUMMARISING = {"LabelBinarizer", "LabelEncoder", "LinearSVC", "LinearSVR", "Normalizer"}
_SUMMARISING |= {"PolynomialFeatures", "PowerTransformer", "RobustScaler", "StandardScaler"}


def holds_training_rows(model: Any) -> bool:
    return any(
        kind.__name__ == "Kriging"
        or not (kind.__name__ in _SUMMARISING or kind.__module__.startswith(_SUMMARISING_MODULES))
        for kind in set(map(type, _estimators(model)))
    )


def _estimators(value: Any) -> Iterator[BaseEstimator]:
    """Every estimator at any depth: in a vote, a pipeline, a block or an imputation."""
    if isinstance(value, BaseEstimator):
        yield value
    if isinstance(value, BaseEstimator) or type(value).__module__.startswith("crosscohort."):
        value = getattr(value, "__dict__", value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators(item)

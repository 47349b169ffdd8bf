"""What each input column added to a fitted pipeline's predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.models import shapley
from crosscohort.models.kriging import Kriging
from crosscohort.models.learner import Learner
from crosscohort.models.shapley import CannotExplain, Shapley

IMPORTANCE_ROWS = 256
MOST_CELLS = 10_000_000
MOST_SAMPLED_STEPS = 100_000


@dataclass(frozen=True)
class Explanation:
    """`base` plus a row's values is the model's output on `scale`, before calibration."""

    values: np.ndarray
    """Rows x columns x outputs. A binary model has one output, its positive class."""
    columns: list[str]
    """Those that the model uses. A category's indicators are summed."""
    base: np.ndarray
    scale: str
    """`log-odds`, `probability`, `outcome units` or `log hazard`."""
    caveat: str
    """Empty if the values are exact; otherwise a sentence on how they are not."""

    def frame(self, classes: int | np.ndarray = -1) -> pd.DataFrame:
        """Rows x columns, for one output or for an output per row."""
        chosen = self.values[np.arange(len(self.values)), :, classes]
        return pd.DataFrame(chosen, columns=self.columns)


def explain(predictor: Any, X: pd.DataFrame, cohorts: np.ndarray | None = None) -> Explanation:
    """SHAP values of a fitted `Predictor`, for rows as `predict_proba` takes them."""
    learners: list[Learner] = predictor.learners_
    parts = [_explain_one(learner, X, cohorts) for learner in learners]
    caveats = []
    if not all(map(_is_exact, learners)):
        caveats.append("Values are estimated from a few orderings of the predictors.")
    if len(parts) > 1 and any(part.link for part in parts):
        parts = [part.as_probability() for part in parts]
        caveats.append("Members that work in log-odds are rescaled to probability, then averaged.")
    columns = used_columns(predictor)
    positions = pd.Index(columns).get_indexer([name for one in learners for name in _origins(one)])
    values = np.zeros((len(columns), len(X), len(parts[0].base)))
    np.add.at(values, positions, np.hstack([part.values for part in parts]).swapaxes(0, 1))
    return Explanation(
        values.swapaxes(0, 1) / len(parts),
        columns,
        np.mean([part.base for part in parts], axis=0),
        "log-odds" if parts[0].link else predictor.outcome_.scale,
        " ".join(caveats),
    )


def used_columns(predictor: Any) -> list[str]:
    return list(dict.fromkeys(name for one in predictor.learners_ for name in _origins(one)))


def affordable_rows(predictor: Any) -> int:
    """How many rows can be explained in bounded time and memory."""
    return min(
        _affordable(_is_exact(learner), len(_origins(learner))) for learner in predictor.learners_
    )


def importance(estimator: Any, matrix: np.ndarray) -> np.ndarray:
    """Each column's mean absolute SHAP value, on a bounded sample of the training rows."""
    exact, means = shapley.has_exact_method(estimator), matrix.mean(axis=0, dtype=float)
    count = np.clip(_affordable(exact, matrix.shape[1]) // 10, 16, IMPORTANCE_ROWS)
    rows = matrix[np.random.RandomState(0).permutation(len(matrix))[:count]]
    if exact:
        found = shapley.exact(estimator, rows, means)
    else:
        names = "predict_proba", "decision_function", "predict"
        output = next(getattr(estimator, name) for name in names if hasattr(estimator, name))
        found = shapley.sampled(output, rows, means)
    return np.abs(found.values).mean(axis=(0, 2))


def _affordable(exact: bool, columns: int) -> int:
    return MOST_CELLS // columns if exact else MOST_SAMPLED_STEPS // shapley.sampled_steps(columns)


def _is_opaque(learner: Learner) -> bool:
    """Whether no column that the estimator sees stands for one input."""
    return learner.features_.preparation_ is None or learner.features_.pca_ is not None


def _is_exact(learner: Learner) -> bool:
    return shapley.has_exact_method(learner.estimator_) and not _is_opaque(learner)


def _origins(learner: Learner) -> list[str]:
    return learner.features_.inputs_ if _is_opaque(learner) else learner.features_.origins_


def _explain_one(learner: Learner, X: pd.DataFrame, cohorts: np.ndarray | None) -> Shapley:
    features = learner.features_
    if _is_opaque(learner):
        return _from_empty_row(learner, X[features.inputs_])
    matrix = features.transform(X, cohorts)
    if _is_exact(learner):
        found = shapley.exact(learner.estimator_, matrix, features.means_)
        return replace(found, base=found.base - (learner.centre_ or 0))
    return shapley.sampled(learner.output, matrix, features.means_)


def _from_empty_row(learner: Learner, X: pd.DataFrame) -> Shapley:
    """Start from a row with every value missing, which the pipeline fills as it usually does."""
    first = X.iloc[0]
    if isinstance(learner.estimator_, Kriging) or any(hasattr(one, "digest") for one in first):
        raise CannotExplain(f"{learner.recipe.title} has no SHAP values: it needs all its input.")
    numeric = all(dtype.kind == "f" for dtype in X.dtypes)

    def output(rows: np.ndarray) -> np.ndarray:
        return learner.predict(pd.DataFrame(rows, columns=X.columns).infer_objects())

    matrix = X.to_numpy(float if numeric else object)
    return shapley.sampled(output, matrix, np.full(X.shape[1], np.nan))

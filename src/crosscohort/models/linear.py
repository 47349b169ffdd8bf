"""Linear models whose scikit-learn spelling differs between versions, or takes two steps."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crosscohort.errors import UserError

MOST_QUADRATIC_INPUTS = 100


class SparseLogistic(ClassifierMixin, BaseEstimator):
    """L1 logistic regression, one class against the rest."""

    def __init__(self, *, C: float = 0.1, random_state: int = 0) -> None:
        self.C = C
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("`y` holds only one class.")
        # scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
        older = LogisticRegression().get_params().get("penalty") == "l2"
        penalty = {"penalty": "l1"} if older else {"l1_ratio": 1.0}
        fits = [
            LogisticRegression(
                C=self.C, solver="liblinear", tol=1e-3, random_state=self.random_state, **penalty
            ).fit(X, y == code, sample_weight=sample_weight)
            for code in (self.classes_[1:] if len(self.classes_) == 2 else self.classes_)
        ]
        self.coef_ = np.vstack([fit.coef_ for fit in fits])
        self.intercept_ = np.concatenate([fit.intercept_ for fit in fits])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        each = expit(validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_)
        if len(self.classes_) == 2:
            return np.hstack([1 - each, each])
        return each / each.sum(axis=1, keepdims=True)

    def predict(self, X: np.ndarray) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class Quadratic(RegressorMixin, BaseEstimator):
    """Ridge regression on the predictors, their squares and their products."""

    def __init__(self, *, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True)
        if X.shape[1] > MOST_QUADRATIC_INPUTS:
            raise UserError(f"A polynomial takes at most {MOST_QUADRATIC_INPUTS} predictors.")
        self.ridge_ = Ridge(alpha=self.alpha).fit(self._expand(X), y, sample_weight=sample_weight)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self.ridge_.predict(self._expand(validate_data(self, X, reset=False)))

    @staticmethod
    def _expand(X: np.ndarray) -> np.ndarray:
        return PolynomialFeatures(include_bias=False).fit_transform(X.astype(float))

"""Models of a time to an event. Each predicts a log relative hazard: higher is sooner."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, is_regressor

from crosscohort.stats.cox import fit_cox, martingale_residuals

SIZEABLE_COHORT = 20
COX_OBJECTIVE = "survival:cox"


class Cox(BaseEstimator):
    """Cox regression with a ridge penalty, and a baseline hazard for each cohort.

    statsmodels' `PHReg` gives the same coefficients, but takes no weights and is far slower: see
    the `cox` benchmark.

    Parameters
    ----------
    alpha : float
        The penalty is `alpha` / 2 times the sum of squared coefficients, as in R's `ridge`.

    Examples
    --------
    >>> held_out = cross_validate(Cox(alpha=100), data)
    """

    def __init__(self, *, alpha: float = 10.0) -> None:
        self.alpha = alpha

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        cohorts: np.ndarray | None = None,
    ) -> Self:
        """`y` has the fields `event` and `time`."""
        if not self.alpha >= 0:
            raise ValueError(f"`alpha` must be 0 or more, not {self.alpha!r}.")
        self.coef_ = fit_cox(X, y, strata=strata(cohorts), weights=sample_weight, alpha=self.alpha)
        self.intercept_ = 0.0
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Each row's log relative hazard."""
        return np.asarray(X) @ self.coef_


def strata(cohorts: np.ndarray | None) -> Any:
    """A code for each cohort that is large enough for a baseline of its own; 0 for the rest."""
    if cohorts is None:
        return None
    codes = pd.factorize(np.asarray(cohorts), sort=True)[0]
    return np.where(np.bincount(codes)[codes] >= SIZEABLE_COHORT, codes + 1, 0)


def target(estimator: Any, y: np.ndarray, cohorts: np.ndarray | None = None) -> np.ndarray:
    """What to fit an estimator to, for a time to an event.

    XGBoost's Cox model takes signed times. Any other regressor learns who had more events than
    their follow-up would lead one to expect. The rest take `y` itself, as scikit-survival's do.
    """
    if _is_boosted_cox(estimator):
        # Only the order counts. Ranks stay apart in single precision, and none is an unsigned 0.
        return rankdata(y["time"], "dense") * np.where(y["event"], 1.0, -1.0)
    return martingale_residuals(y, strata(cohorts)) if is_regressor(estimator) else y


def log_hazard(estimator: Any, X: np.ndarray) -> np.ndarray:
    """The predictions of an estimator that was fitted to its `target`, up to a constant."""
    margin = {"output_margin": True} if _is_boosted_cox(estimator) else {}
    return np.asarray(estimator.predict(X, **margin), dtype=float)


def _is_boosted_cox(estimator: Any) -> bool:
    return getattr(estimator, "objective", None) == COX_OBJECTIVE

"""What the default model is compared with: each peer as a plain loop over the same folds.

This file imports nothing from the package, so that FLAML and DEBIAS-M can run it as a script from
an environment of their own: `python transfer_peers.py PEER TASK.npz SCORES.npy`.
"""

import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LEAST_FLAML_SECONDS = 2.0


class Task(NamedTuple):
    X: np.ndarray
    """Fractions for a gut task; otherwise numbers with gaps, and indicators of categories."""
    y: np.ndarray
    cohorts: np.ndarray
    trains: np.ndarray
    """A mask of rows for each fold, as is `tests`."""
    tests: np.ndarray
    gut: bool
    our_seconds: float


def forest(task: Task, X: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(200, n_jobs=-1, random_state=0)
    return model.fit(X[train], task.y[train]).predict_proba(X[test])[:, 1]


def lasso(task: Task, X: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """As SIAMCAT's defaults: standardised logarithms, and a penalty chosen on random folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedKFold

    X = np.log10(X[:, X[train].max(axis=0) >= 1e-3] + 1e-6) if task.gut else X
    spread = X[train].std(axis=0)
    X = (X - X[train].mean(axis=0)) / (spread + (np.quantile(spread, 0.1) if task.gut else 1e-9))
    model = LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-3, random_state=0)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(model, {"C": [0.01, 0.03, 0.1, 0.3]}, scoring="roc_auc", cv=folds)
    return search.fit(X[train], task.y[train]).decision_function(X[test])


def lightgbm(task: Task, X: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(random_state=0, verbosity=-1, n_jobs=1).fit(X[train], task.y[train])
    return model.booster_.predict(X[test])


def flaml(task: Task, X: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ten times our time for each fold, to search on inner folds of whole cohorts."""
    from flaml import AutoML
    from sklearn.model_selection import StratifiedGroupKFold

    y, groups = task.y[train], task.cohorts[train]
    folds = StratifiedGroupKFold(min(3, len(np.unique(groups))))
    has_auc = all(np.ptp(y[rows]) for _, rows in folds.split(y, y, groups))
    model = AutoML(
        task="classification",
        metric="roc_auc" if has_auc else "log_loss",
        time_budget=max(10 * task.our_seconds / len(task.tests), LEAST_FLAML_SECONDS),
        eval_method="cv",
        split_type=folds,
        n_jobs=1,
        seed=0,
        verbose=0,
    )
    model.fit(X[train], y, groups=groups)
    return model.predict_proba(X[test])[:, 1]


def debias_m(task: Task, X: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Transductive: it reads the held-out cohort's features, though not its labels.

    It is given the taxa in 5% of training rows, as the default keeps.
    """
    import torch
    from debiasm import DebiasMClassifier

    torch.manual_seed(0)
    torch.set_num_threads(1)
    X = np.c_[task.cohorts, X[:, (X[train] > 0).mean(axis=0) >= 0.05]]
    model = DebiasMClassifier(x_val=X[test]).fit(X[train], task.y[train])
    return model.predict_proba(X[test])[:, 1]


PEERS: dict[str, Callable[..., np.ndarray]] = {
    "Plain forest": forest,
    "Lasso": lasso,
    "LightGBM": lightgbm,
    "FLAML": flaml,
    "DEBIAS-M": debias_m,
}


def held_out_scores(peer: str, task: Task) -> np.ndarray:
    scores, gaps = np.empty(len(task.y)), np.isnan(task.X)
    for train, test in zip(task.trains, task.tests, strict=True):
        X = task.X
        if gaps.any():
            with warnings.catch_warnings(action="ignore"):  # A column may be empty in training.
                X = np.where(gaps, np.nan_to_num(np.nanmedian(X[train], axis=0)), X)
        scores[test] = PEERS[peer](task, X, train, test)
    return scores


if __name__ == "__main__":
    peer, task_file, scores_file = sys.argv[1:]
    np.save(scores_file, held_out_scores(peer, Task(**np.load(task_file))))

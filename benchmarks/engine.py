"""One nested job, through the engine and as a plain scikit-learn pipeline and loop.

Both leave one of eight cohorts out. In each training fold they impute and scale, choose C among
three values on three grouped inner folds, calibrate on inner held-out predictions, and refit.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crosscohort
from benchmarks.race import Race
from crosscohort.datasets.simulate import simulate_features, simulate_samples

STRENGTHS = [0.01, 0.1, 1.0]


def table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    samples = simulate_samples(rng, ["control", "case"], cohorts=8, subjects=rows // 8)
    names = [f"x{at}" for at in range(columns)]
    features = simulate_features(
        rng, samples, names, signal=0.3, informative=max(8, columns // 250)
    )
    features = features.mask(rng.random(features.shape) < 0.02)
    return pd.concat([samples[["cohort", "label"]], features], axis=1)


def ours(frame: pd.DataFrame) -> float:
    model = {"name": "logistic", "tune": {"C": STRENGTHS}}
    result = crosscohort.evaluate(
        frame, outcome="label", positive="case", cohort="cohort", model=model, device="cpu"
    )
    return result.summary()["mean_auc"]


def _plain_fold(X, y, groups, train, test) -> float:
    inner = list(GroupKFold(3).split(train, groups=groups[train]))
    steps = SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(max_iter=1000)
    grid = {"logisticregression__C": STRENGTHS}
    search = GridSearchCV(make_pipeline(*steps), grid, scoring="roc_auc", cv=inner, refit=False)
    best = make_pipeline(*steps).set_params(**search.fit(X[train], y[train]).best_params_)
    model = CalibratedClassifierCV(best, cv=inner, ensemble=False).fit(X[train], y[train])
    return roc_auc_score(y[test], model.predict_proba(X[test])[:, 1])


def theirs(frame: pd.DataFrame) -> float:
    X, y = frame.iloc[:, 2:].to_numpy(), (frame.label == "case").to_numpy(int)
    groups = pd.factorize(frame.cohort)[0]
    folds = LeaveOneGroupOut().split(X, groups=groups)
    areas = Parallel(cpu_count())(delayed(_plain_fold)(X, y, groups, *fold) for fold in folds)
    return float(np.mean(areas))


def check(mine: float, peer: float) -> str:
    assert abs(mine - peer) < 0.01, (mine, peer)
    return f"mean AUC {mine:.3f} against {peer:.3f}"


def races(scratch: Path, small: bool) -> Iterator[Race]:
    for warm_up in (ours, theirs):
        warm_up(table(400, 10))
    shapes = {"tall": (80_000, 50), "wide": (800, 10_000)}
    for name, (rows, columns) in shapes.items():
        rows, columns = (rows // 2, columns // 5) if small else (rows, columns)
        frame = table(rows, columns)
        case, peer = f"{name}, {rows:,} x {columns:,}", "a scikit-learn pipeline and loop"
        yield Race(case, peer, partial(ours, frame), partial(theirs, frame), check)

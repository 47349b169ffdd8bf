"""The microbiome preset against the published IBD recipe, on the shotgun study's folds.

The published forest ran on cuML. Here it is scikit-learn's, with the same settings except for
cuML's 16 bins. That recipe does not calibrate, so neither does ours here.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

from benchmarks.race import PeerMissing, Race
from crosscohort.engine.design import Design
from crosscohort.engine.folds import Plan
from crosscohort.engine.loop import Engine
from crosscohort.models.linear import SparseLogistic
from crosscohort.study import Study
from crosscohort.tables.dataset import Dataset

CORES = 2


def published(data: Dataset, plan: Plan, trees: int) -> dict[str, np.ndarray]:
    X, y = data.features.to_numpy(), data.outcome
    scores = {"forest": np.empty(len(y)), "XGBoost": np.empty(len(y))}
    for fold in plan.folds:
        train, labels = X[fold.train], y[fold.train]
        scaled = StandardScaler(with_mean=False).fit_transform(train)
        weights = compute_sample_weight("balanced", labels)
        kept = SparseLogistic(C=0.1).fit(scaled, labels, weights).coef_.any(axis=0)
        train, test = train[:, kept], X[fold.test][:, kept]

        forest = RandomForestClassifier(
            trees, max_depth=20, max_features=None, random_state=42, n_jobs=CORES
        )
        scores["forest"][fold.test] = forest.fit(train, labels).predict_proba(test)[:, 1]

        splitter = GroupShuffleSplit(1, test_size=0.25, random_state=42)
        fit, watch = next(splitter.split(train, labels, data.cohort[fold.train]))
        if np.ptp(labels[fit]) == 0 or np.ptp(labels[watch]) == 0:
            fit, watch = train_test_split(np.arange(len(labels)), test_size=0.25, random_state=42)
        booster = XGBClassifier(
            n_estimators=500,
            max_depth=6,
            learning_rate=0.05,
            subsample=0.8,
            colsample_bytree=0.8,
            eval_metric="auc",
            early_stopping_rounds=30,
            n_jobs=CORES,
        )
        booster.fit(
            train[fit], labels[fit], eval_set=[(train[watch], labels[watch])], verbose=False
        )
        scores["XGBoost"][fold.test] = booster.predict_proba(test)[:, 1]
    return scores


def races(scratch: Path, small: bool) -> Iterator[Race]:
    study = Study.load("ibd_shotgun", output=scratch, offline=small)
    if study.simulated and not small:
        raise PeerMissing(f"the AUCs must be compared on the real profiles. {study.unavailable}")
    task = study.task("crohn_vs_uc")
    recipe = Design.parse({"model": {"preset": "microbiome", "columns": ["species"]}}).model
    recipe, plan = recipe.for_ranking(), task.plan
    data = task.data.select(recipe.columns)
    Engine(jobs=1, device="cpu", quick=True).cross_validate(data, recipe, plan)
    engine = Engine(jobs=CORES, device="cpu", quick=small)

    def mean_auc(scores: np.ndarray) -> float:
        cohorts = [data.cohort == name for name in data.cohorts]
        scored = [rows for rows in cohorts if np.ptp(data.outcome[rows])]
        return float(np.mean([roc_auc_score(data.outcome[rows], scores[rows]) for rows in scored]))

    def check(ours: np.ndarray, theirs: dict[str, np.ndarray]) -> str:
        areas = {name: mean_auc(scores) for name, scores in theirs.items()}
        # A small run only checks the set-up, perhaps on the twin, where L1 selection does better.
        assert mean_auc(ours) >= max(areas.values()) - 0.1 * small, (mean_auc(ours), areas)
        peers = " and ".join(f"{area:.3f} ({name})" for name, area in areas.items())
        return f"mean within-cohort AUC {mean_auc(ours):.3f}, against {peers}"

    rows, columns = data.features.shape
    yield Race(
        f"Crohn vs UC, {rows} x {columns}" + (", simulated" if study.simulated else ""),
        "the published selection, forest and XGBoost",
        lambda: engine.cross_validate(data, recipe, plan).score,
        lambda: published(data, plan, 75 if small else 300),
        check,
    )

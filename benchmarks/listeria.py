"""Held-out predictions for the Listeria study, against the published CatBoost protocol.

Both sides use the same folds and give uncalibrated scores. Only the peer looks at the test fold.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.race import PeerMissing, Race
from crosscohort.engine.loop import Engine
from crosscohort.study import Study


def races(scratch: Path, small: bool) -> Iterator[Race]:
    study = Study.load("listeria", output=scratch, offline=small)
    if study.simulated and not small:
        raise PeerMissing(f"the published protocol needs the real survey. {study.unavailable}")
    task = study.task()
    data, recipe = task.data, task.recipe.for_ranking()

    def ours() -> np.ndarray:
        return Engine(jobs=2, device="cpu").cross_validate(data, recipe, task.plan).score

    def theirs() -> np.ndarray:
        matrix, scores = (
            data.features.fillna(data.features.median()).to_numpy(),
            np.empty(len(data)),
        )
        for fold in task.plan.folds:
            model = CatBoostClassifier(
                iterations=100 if small else 20_000,
                learning_rate=0.03,
                depth=8,
                l2_leaf_reg=3,
                eval_metric="AUC",
                early_stopping_rounds=300,
                random_seed=42,
                thread_count=2,
                allow_writing_files=False,
                verbose=False,
            )
            scored = matrix[fold.test], data.outcome[fold.test]
            model.fit(matrix[fold.train], data.outcome[fold.train], eval_set=scored)
            scores[fold.test] = model.predict_proba(matrix[fold.test])[:, 1]
        return scores

    def check(our_scores: np.ndarray, their_scores: np.ndarray) -> str:
        mine, peer = (roc_auc_score(data.outcome, one) for one in (our_scores, their_scores))
        assert abs(mine - peer) < (0.05 if small else 0.01), (mine, peer)
        return f"AUC {mine:.3f} against {peer:.3f}"

    samples = "simulated soil samples" if study.simulated else "soil samples"
    case = f"{len(data)} {samples} in 5 folds of grid cells"
    yield Race(case, "the published CatBoost protocol", ours, theirs, check)

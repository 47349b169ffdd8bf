"""A row's prediction depends on the training cohorts and on that row, and on nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from crosscohort.engine import leaks
from crosscohort.engine.cv import RandomRowKFold
from crosscohort.engine.design import Design
from crosscohort.engine.loop import Engine, Job
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.catalogue import CATALOGUE
from crosscohort.stats.survival import follow_up
from tests.samples import cohort_frame, dataset

# These need reads, and are held to the same rule in tests/models/networks.
NETWORKS = {"hyenadna", "setbert"}
SPECIAL = {"custom": GaussianNB(), "kriging": {"name": "kriging", "columns": ["north", "east"]}}
MODELS = {name: SPECIAL.get(name, name) for name in sorted(CATALOGUE.keys() - NETWORKS)}
STEPS = {
    "preset": "microbiome",
    "selection": {"name": "logistic", "select_l1": 0.5, "impute": "knn"},
    "top_k": {"name": "xgboost", "top_k": 3},
    "pca": {"name": "knn", "pca": 0.9, "transform": "clr", "tune": {"n_neighbors": [3, 9]}},
    "combat": {"name": "logistic", "batch": "combat"},
    "stopping": {"name": "lightgbm", "early_stopping": 5, "threshold": "youden"},
    "isotonic": {"name": "svm", "calibration": "isotonic", "threshold": "f1"},
    "weights": {"name": "catboost", "weights": ["subjects", "cohorts", "classes"]},
}
# The steps that suit a number and a time too.
OTHER_STEPS = {
    "top_k": STEPS["top_k"],
    "pca": STEPS["pca"],
    "combat": {"name": "linear", "batch": "combat"},
    "stopping": {"name": "xgboost", "early_stopping": 5},
    "weights": {"name": "lightgbm", "weights": ["subjects", "cohorts"]},
    "members": {"name": "vote", "members": ["linear", "xgboost"]},
}
CASES = {
    f"{kind}-{name}": (model, kind)
    for kind in ("classes", "number", "time")
    for name, model in (MODELS | (STEPS if kind == "classes" else OTHER_STEPS)).items()
    if model is not MODELS.get(name) or CATALOGUE[name].path(kind)
} | {f"classes-{name}": (MODELS[name], "classes") for name in ("vote", "custom")}


def disturbance(model, kind="classes", wrap=lambda job: job):
    """How far one row's prediction or threshold moves when the rest of its cohort is scrambled."""
    rng, recipe = np.random.default_rng(0), Design.parse({"model": model}).model
    frame = cohort_frame(subjects=24, visits=2)
    frame[["north", "east"]] = rng.uniform(1, 9, (len(frame), 2))
    data = dataset(frame)
    data = replace(data, blocks={"a": ["x0", "x1", "x2"], "b": ["x3", "x4", "north"]})
    if kind == "number":
        data = replace(data, classes=(), outcome=data.outcome + rng.normal(size=len(data)))
    elif kind == "time":
        times = follow_up(rng.exponential(3 - 2 * data.outcome), rng.random(len(data)) < 0.7)
        data = replace(data, classes=(), outcome=times, horizon=1.0)
    plan = make_plan(data, Split(), 0)
    plan = replace(plan, folds=plan.folds[:1])
    test = plan.folds[0].test
    outcome, features = data.outcome.copy(), data.features.copy()
    if kind == "time":
        outcome[test] = follow_up(9 * outcome["time"][test][::-1], ~outcome["event"][test])
    else:
        outcome[test] = 1 - outcome[test]
    features.loc[test[1:], data.numeric.columns] += rng.uniform(1, 3, (len(test) - 1, 10))
    features.loc[test[1:], "sex"] = "F"
    altered = replace(data, outcome=outcome, features=features)
    engine = Engine(jobs=1, quick=True)
    before, after = engine.run([wrap(Job(one, recipe, plan)) for one in (data, altered)])
    moved = np.abs(before.probability[0] - after.probability[0]).max()
    cuts = [one.details[0]["threshold"] or 0 for one in (before, after)]
    return moved + np.abs(np.subtract(*cuts)).max()


@pytest.mark.parametrize("name", CASES)
def test_the_held_out_cohort_changes_no_prediction(name):
    assert disturbance(*CASES[name]) < 1e-12


@pytest.mark.parametrize("kind", ["classes", "number", "time"])
def test_the_check_catches_real_leaks(kind):
    assert disturbance({"name": "svm", "batch": "centre", "transductive": True}, kind) > 1e-3
    stopping = {"name": "xgboost", "early_stopping": 5}
    assert disturbance(stopping, kind, leaks.stop_on_test_fold) > 1e-3


def test_noise_with_cohort_dependent_prevalence_covers_chance():
    covered, fooled = 0, []
    for seed in range(20):
        rng, frame = (
            np.random.default_rng(seed),
            cohort_frame(seed, signal=0, cohorts=6, subjects=60),
        )
        shares = np.repeat(np.linspace(0.15, 0.85, 6), 60)
        data = dataset(frame.assign(label=np.where(rng.random(360) < shares, "case", "control")))
        recipe = Design.parse({"model": "knn"}).model.for_ranking()
        plan, engine = make_plan(data, Split(), seed), Engine(jobs=1)
        headline = engine.cross_validate(data, recipe, plan).headline
        covered += headline.low < 0.5 < headline.high
        fooled.append(engine.cross_validate(data, recipe, RandomRowKFold(5, 1, seed).plan(data)))
    assert covered >= 18
    assert np.mean([result.summary()["pooled_auc"] for result in fooled[:5]]) > 0.55

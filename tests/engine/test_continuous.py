from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from crosscohort.engine import continuous
from crosscohort.engine.folds import Plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.models.recipe import Recipe
from crosscohort.tables.dataset import Dataset


def held_out(observed, predicted, cohorts, copies=1):
    rows = np.arange(len(observed)).repeat(copies)
    names = (np.arange(len(observed)) % cohorts).astype(str).astype(object)
    data = Dataset(pd.DataFrame({"x": observed}), observed, (), names, np.arange(len(observed)))
    plan = Plan([], "", "within_cohort" if cohorts > 1 else "out_of_fold")
    return HeldOut(data, Recipe(), plan, rows, 0 * rows, predicted[rows, None], rows, [], [])


def sample(seed, size=400):
    """The true R² is 0.5."""
    predicted, noise = np.random.default_rng(seed).normal(size=(2, size))
    return predicted + noise, predicted


def test_measures_match_scikit_learn_and_repeats_narrow_nothing():
    observed, predicted = sample(0)
    result = held_out(observed, predicted, 1)
    explained, errors = continuous.explained(result).estimate, continuous.errors(result)
    assert explained.value == pytest.approx(r2_score(observed, predicted))
    assert errors["MAE"].value == pytest.approx(mean_absolute_error(observed, predicted))
    assert errors["RMSE"].value == pytest.approx(root_mean_squared_error(observed, predicted))
    repeated = held_out(observed, predicted, 1, copies=3)
    assert continuous.explained(repeated).estimate == pytest.approx(explained)


def test_intervals_cover_the_truth():
    covered = []
    for seed in range(200):
        result = held_out(*sample(seed), 1)
        halved = replace(result, probability=result.probability / 2)
        r2, gain = continuous.explained(result).estimate, continuous.gain(result, halved)
        covered.append((r2.low < 0.5 < r2.high, gain.low < 0.125 < gain.high))
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)


def test_differences_between_cohorts_earn_no_credit():
    level = 10.0 * (np.arange(400) % 4)
    result = held_out(level + sample(1)[1], level, 4)
    assert r2_score(result.outcome, result.score) > 0.99
    assert continuous.explained(result).estimate.value <= 0


def test_a_cohort_with_a_wild_error_is_not_weighted_away():
    observed, predicted = sample(2, size=4000)
    predicted[0] = 100
    assert continuous.explained(held_out(observed, predicted, 4)).estimate.value < 0.2

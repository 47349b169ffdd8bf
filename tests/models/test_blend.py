"""The default model, on simulated tables whose right answers are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from crosscohort import BlendClassifier, BlendRegressor, BlendSurvival, UserError, evaluate
from crosscohort.chapters.ablation.variants import vary
from crosscohort.engine.loop import Engine
from crosscohort.engine.plan import Split, make_plan
from crosscohort.models.blend_members import _ridges
from crosscohort.models.explain import explain
from crosscohort.models.recipe import Recipe
from crosscohort.saved import parts
from crosscohort.stats.cox import fit_cox
from crosscohort.stats.survival import follow_up
from tests.samples import cohort_frame, dataset

ROWS = 2000
TRAIN, TEST = slice(0, 1200), slice(1200, None)
COHORT = np.arange(ROWS) // 200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(model, X, y):
    return model.fit(X[TRAIN], y[TRAIN], cohorts=COHORT[TRAIN])


def area(model, X, y):
    return roc_auc_score(y[TEST], model.predict_proba(X[TEST])[:, 1])


def read_counts(rng, rows=300):
    sick = rng.integers(2, size=rows)
    means = np.exp(rng.normal(0, 2, 60) + rng.normal(0, 1.5, (rows, 60)))
    means[:, :5] *= 1 + 4 * sick[:, None]
    counts = rng.poisson(means * rng.uniform(1, 20, (rows, 1)))
    return pd.DataFrame(counts).add_prefix("g__"), sick


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_the_ridges_are_scikit_learns(rng, shape):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    for penalty, found in zip([20, 1], _ridges(X, y, [20, 1]).T, strict=True):
        assert found == pytest.approx(
            Ridge(penalty * shape[1], fit_intercept=False).fit(X, y).coef_
        )


def test_columns_that_repeat_each_other_need_no_shrinkage_to_be_solved(rng):
    X = rng.normal(size=(ROWS, 2)) @ rng.normal(size=(2, 30))
    y = X[:, 0] > 0
    assert area(fitted(BlendClassifier(shrinkage=1e-9), X, y), X, y) > 0.99


def test_probabilities_are_calibrated_although_training_is_balanced(rng):
    X = rng.normal(size=(ROWS, 10))
    y = rng.random(ROWS) < expit(X[:, :4].sum(axis=1) * 0.6 - 2)
    risk = fitted(BlendClassifier(), X, y).predict_proba(X[TEST])[:, 1]
    slope = LogisticRegression(C=100).fit(np.log(risk / (1 - risk))[:, None], y[TEST]).coef_.item()
    assert risk.mean() == pytest.approx(y[TEST].mean(), abs=0.03)
    assert slope == pytest.approx(1, abs=0.25)


def test_noise_keeps_the_usual_shares_and_claims_little(rng):
    X, y = rng.normal(size=(ROWS, 200)), rng.integers(2, size=ROWS)
    model = fitted(BlendClassifier(), X, y)
    assert list(model.shares_.values()) == pytest.approx([8 / 11, 0, 0, 3 / 11])
    assert model.predict_proba(X[TEST]).std() < 0.04


@pytest.mark.parametrize(
    ("columns", "rule"),
    [(8, lambda X: X[:, 0] * X[:, 1] > 0), (300, lambda X: abs(X[:, -1]) > 0.7)],
    ids=["an interaction", "a U among many columns"],
)
def test_the_trees_take_over_what_is_not_linear(rng, columns, rule):
    y = rule(X := rng.normal(size=(ROWS, columns)))
    model = fitted(BlendClassifier(), X, y)
    assert model.shares_["trees"] > 0.7 and area(model, X, y) > 0.97


def test_a_lighter_ridge_takes_over_where_the_signal_is_a_small_difference(rng):
    X = rng.normal(size=(ROWS, 1)) + 0.3 * rng.normal(size=(ROWS, 20))
    y = X[:, :10].sum(axis=1) > X[:, 10:].sum(axis=1)
    model = fitted(BlendClassifier(), X, y)
    assert model.shares_["shrunk ridge"] < 0.3 and area(model, X, y) > 0.97


def test_a_column_that_only_marks_a_sick_cohort_is_not_learned(rng):
    share = np.linspace(0.15, 0.85, 10)[COHORT]
    y = rng.random(ROWS) < share
    X = np.c_[share + rng.normal(0, 0.01, ROWS), y + rng.normal(size=ROWS)]
    marker, real = np.abs(fitted(BlendClassifier(), X, y).shap_values(X[TRAIN])[0]).mean(axis=0)
    assert marker < real / 8


def test_repeating_a_person_adds_no_weight(rng):
    X, y = rng.normal(size=(200, 5)), np.arange(200) % 2
    X[:, 0] += y
    X[1, 0] = -2
    people = np.r_[np.arange(200), np.ones(300, dtype=int)]
    for subjects, sign in (people, 1), (None, -1):
        (score,) = BlendClassifier().fit(X[people], y[people], subjects=subjects).scores_
        assert np.sign(score.slopes[score.columns == 0]) == sign


def test_abundances_are_recognised_and_the_depth_then_does_not_matter(rng):
    taxa, sick = read_counts(rng)
    X = taxa.assign(age=rng.integers(20, 80, len(taxa)))
    model = BlendClassifier().fit(X, sick)
    assert "All predictors but 'age' were recognised as abundances" in model.notes_[0]
    deeper = (10 * taxa).assign(age=X["age"])
    assert model.predict_proba(deeper) == pytest.approx(model.predict_proba(X), abs=0.02)
    assert not BlendClassifier(abundances=False).fit(X, sick).notes_


def test_evaluate_says_so_unless_the_recipe_has_its_own_transform(rng):
    taxa, sick = read_counts(rng)
    frame = taxa.assign(sick=sick, site=np.arange(len(taxa)) % 4)
    roles = {"outcome": "sick", "positive": 1, "cohort": "site", "jobs": 1}
    assert "recognised as abundances" in repr(evaluate(frame, **roles))
    assert "recognised" not in repr(evaluate(frame, model={"transform": "sqrt"}, **roles))


@pytest.mark.parametrize("highest", [1, 2], ids=["mutations", "genotypes"])
def test_sparse_flags_are_not_abundances(rng, highest):
    X = rng.binomial(highest, 0.1, (100, 300))
    assert not BlendClassifier().fit(X, np.arange(100) % 2).notes_


def test_a_table_of_rare_taxa_alone_is_still_learned_from(rng):
    y = rng.integers(2, size=ROWS)
    shares = np.where((np.arange(400) < 100) & (y[:, None] == 1), 0.04, 0.01)
    X = (rng.random((ROWS, 400)) < shares) * rng.integers(1, 999, (ROWS, 400))
    assert area(fitted(BlendClassifier(), X, y), X, y) > 0.75


def test_a_number_is_learned_within_cohorts_despite_their_offsets(rng):
    X = rng.normal(size=(ROWS, 20))
    offset = rng.normal(0, 5, 10)[COHORT]
    X[:, 1] += offset
    signal = 3 * X[:, 0]
    predicted = fitted(BlendRegressor(), X, signal + offset + rng.normal(size=ROWS)).predict(
        X[TEST]
    )
    assert np.corrcoef(predicted, signal[TEST])[0, 1] > 0.97
    assert np.polyfit(predicted, signal[TEST], 1)[0] == pytest.approx(1, abs=0.1)


def test_a_time_gives_log_hazards(rng):
    X = rng.normal(size=(ROWS, 10))
    truth = 0.7 * X[:, 0] - 0.5 * X[:, 1]
    time, end = rng.exponential(np.exp(COHORT / 5 - truth)), rng.exponential(4, ROWS)
    y = follow_up(np.minimum(time, end), time < end)
    risk = fitted(BlendSurvival(), X, y).predict(X[TEST])
    assert np.corrcoef(risk, truth[TEST])[0, 1] > 0.95
    assert fit_cox(risk[:, None], y[TEST], strata=COHORT[TEST])[0] == pytest.approx(1, abs=0.2)
    with pytest.raises(UserError, match="fields `event` and `time`"):
        BlendSurvival().fit(X, time)


@pytest.mark.parametrize("roles", [{}, {"classes": ["a", "b", "c"]}], ids=["two", "three"])
def test_it_is_saved_as_data_and_its_shap_values_add_up(roles):
    data = dataset(cohort_frame(**roles), **roles)
    model = Engine(jobs=1).fit(data, Recipe())
    assert model.details_["inner_split"] == "cohort"
    files = parts.to_files(model)
    assert {name.rpartition(".")[2] for name in files} == {"json", "npz", "txt"}
    loaded, expected = parts.from_files(files), model.predict_proba(data.features)
    assert np.array_equal(loaded.predict_proba(data.features), expected)
    found = explain(loaded, data.features)
    odds = np.exp(found.base + found.values.sum(axis=1))
    odds = odds if roles else np.c_[np.ones(len(odds)), odds]
    assert (found.scale, found.caveat) == ("log-odds", "")
    assert odds / odds.sum(axis=1, keepdims=True) == pytest.approx(expected)


def test_threads_give_the_numbers_of_one_core():
    data = dataset()
    plan = make_plan(data, Split(), 0)
    one, two = (Engine(jobs=jobs).cross_validate(data, Recipe(), plan) for jobs in (1, 2))
    assert np.array_equal(one.probability, two.probability)


def test_inner_folds_fall_back_on_subjects_where_a_cohort_holds_a_whole_class(rng):
    X, y = rng.normal(size=(90, 3)), np.arange(90) < 20
    assert BlendClassifier().fit(X, y, cohorts=np.arange(90) // 30).inner_split_ == "subject"
    with pytest.raises(UserError, match="90 rows, but 3 cohort"):
        BlendClassifier().fit(X, y, cohorts=[1, 2, 3])


def test_arguments_without_a_name_still_mean_a_forest():
    assert Recipe().name == Recipe(transform="log", tune={"top_k": [2]}).name == "blend"
    for given in {"params": {"max_depth": 3}}, {"tune": {"max_depth": [3]}}:
        assert Recipe.parse(given).name == vary(Recipe(), given, None).name == "random_forest"


def test_a_model_saved_when_the_forest_needed_no_name_is_a_forest():
    files = parts.to_files(Recipe(top_k=3))
    steps = json.loads(files[parts.STEPS])
    assert steps["state"].pop("name") == "blend"
    assert (
        parts.from_files(files | {parts.STEPS: json.dumps(steps).encode()}).name == "random_forest"
    )

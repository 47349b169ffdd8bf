import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from benchmarks.diablo import KEEP, simulated
from crosscohort.errors import UserError
from crosscohort.models.fusion.diablo import Diablo

BREAST_KEEP = {"mrna": [8, 25], "mirna": [14, 5], "protein": [10, 5]}


def block_scores(model, X, block):
    return model.shares_ + model.transform(X)[block] @ model.projections_[block].slopes.T


def loadings_of(model):
    return np.vstack([projection.loadings for projection in model.projections_.values()])


@pytest.fixture
def three_classes(frozen):
    X = frozen("inputs")
    y = X.pop("class")
    blocks = {name: list(X.filter(regex=f"^{name}")) for name in "abc"}
    keep = {"a": [4, 3], "b": [2, 5], "c": [3, 1]}
    return Diablo(blocks, keep=keep, tol=1e-24, max_iter=1000).fit(X[:45], y[:45]), X, y


def test_matches_frozen_mixomics(three_classes, frozen, assert_same_up_to_sign):
    model, X, _ = three_classes
    assert_same_up_to_sign(loadings_of(model), frozen("diablo_loadings", index_col=0))
    expected = frozen("diablo_predictions")
    scores = np.hstack([block_scores(model, X[45:], block) for block in "abc"])
    np.testing.assert_allclose(scores, expected.iloc[:, :9], atol=1e-8, rtol=0)
    for ours, theirs in {"max": "max.dist", "centroid": "centroids.dist"}.items():
        assert model.set_params(distance=ours).predict(X[45:]).tolist() == list(expected[theirs])


def test_mahalanobis_distance_is_the_textbook_one(three_classes):
    model, X, y = three_classes
    trained, new = np.split(model.transform(X)["a"], [45])
    by_class = pd.DataFrame(trained).groupby(y[:45])
    within = np.cov((trained - by_class.transform("mean")).T, bias=True)
    expected = cdist(new, by_class.mean(), "mahalanobis", VI=np.linalg.inv(within)) ** 2
    found = model.projections_["a"].distances(new, model.shares_, "mahalanobis")
    np.testing.assert_allclose(found, expected, rtol=1e-8)


def breast(folder, part, names):
    def read(name):
        return pd.read_csv(folder / "inputs" / f"breast_{part}_{name}.csv", index_col=0)

    parts = {name: read(name).add_prefix(f"{name} ") for name in names}
    blocks = {name: list(part) for name, part in parts.items()}
    return pd.concat(parts.values(), axis=1), read("subtype")["subtype"], blocks


def test_matches_mixomics_on_breast_cancer(real_data, assert_same_up_to_sign):
    folder = real_data / "reference" / "mixomics"
    X, y, blocks = breast(folder, "train", BREAST_KEEP)
    new, truth, _ = breast(folder, "test", ["mrna", "mirna"])
    model = Diablo(blocks, keep=BREAST_KEEP, tol=1e-20).fit(X, y)

    def expected(name):
        return pd.read_csv(folder / "diablo_3block_tight" / f"{name}.csv", index_col=0)

    for name, projection in model.projections_.items():
        assert_same_up_to_sign(projection.loadings, expected("loadings").loc[name].iloc[:, 1:])
        assert_same_up_to_sign(model.transform(X)[name], expected("variates").loc[name].iloc[:, 1:])
        np.testing.assert_allclose(projection.agreement, expected("block_weights").loc[name], 1e-8)
    classes = expected("test_classes").query("ncomp == 2")
    for name, mahalanobis_changes in {"mrna": 1, "mirna": 6}.items():
        variates = model.transform(new)[name]
        assert_same_up_to_sign(variates, expected("test_variates").loc[name].iloc[:, 1:])
        scores = expected("test_scores").loc[name].query("ncomp == 2")
        scores = scores.pivot(index="sample", columns="class", values="score").loc[new.index]
        np.testing.assert_allclose(block_scores(model, new, name), scores, atol=1e-8, rtol=0)
        alone = model.set_params(distance="mahalanobis").predict(new[blocks[name]])
        theirs = classes.loc[name].query("dist == 'mahalanobis.dist'")["predicted"]
        assert (alone != theirs).sum() == mahalanobis_changes
    for ours, theirs, correct in ("max", "max.dist", 67), ("centroid", "centroids.dist", 65):
        votes = classes[classes["dist"] == theirs]["predicted"]
        called = model.set_params(distance=ours, vote="weighted").predict(new)
        assert called.tolist() == votes["WeightedVote"].tolist()
        assert (called == truth).sum() == correct
        majority = votes["MajorityVote"]  # Where mixOmics gives NA, the heavier block decides.
        expected_calls = np.where(majority.isna(), called, majority)
        assert (model.set_params(vote="majority").predict(new) == expected_calls).all()


def test_matches_mixomics_on_two_classes_with_full_links(real_data):
    folder, keep = (
        real_data / "reference" / "mixomics",
        {"mrna": [20, 10, 10], "mirna": [15, 10, 5]},
    )
    X, y, blocks = breast(folder, "train", keep)
    model = Diablo(blocks, components=3, keep=keep, link=1).fit(X[y != "Basal"], y[y != "Basal"])
    expected = pd.read_csv(folder / "diablo_binary_full" / "loadings.csv").query("block != 'Y'")
    # The reference stopped at the default tolerance, so its last digits depend on its start.
    np.testing.assert_allclose(abs(loadings_of(model)), abs(expected.iloc[:, 2:]), atol=1e-3)


def test_reaches_mixomics_maximum_where_one_start_would_stop_short():
    data = simulated(4596)
    model = Diablo(data.blocks, keep={name: [number] * 2 for name, number in KEEP.items()})
    projections = model.fit(data.features, data.outcome).projections_.values()
    weights = [projection.agreement.mean() for projection in projections]
    np.testing.assert_allclose(weights, [0.2916377, 0.1189668, 0.1552605], atol=1e-3)


def test_tuning_finds_the_planted_features(planted):
    X, y, blocks = planted(600)
    model = Diablo(blocks, keep=[1, 3], components=1).fit(X, y)
    assert model.keep_["a"] == model.keep_["b"] == [3]
    assert {"a0", "a1", "b0", "b1"} <= set(model.loadings().query("loading > 0.3")["feature"])
    new, truth, _ = planted(2000, seed=1)
    assert roc_auc_score(truth, model.predict_proba(new)[:, 1]) > 0.89  # The ceiling is 0.92.


def test_tuning_scores_only_the_splits_that_it_is_given(planted):
    X, y, blocks = planted(600)
    X.loc[400:, "a1"] = 3 * (0.5 - y[400:])  # Here the second marker points the other way.
    X["a0"] += y
    rows, model = np.arange(600), Diablo({"a": blocks["a"]}, keep=[1, 8], components=1)
    X = X[blocks["a"]]
    assert model.fit(X, y, splits=[(rows[:200], rows[200:400])]).keep_ == {"a": [8]}
    assert model.fit(X, y, splits=[(rows[:200], rows[400:])]).keep_ == {"a": [1]}


def test_a_missing_block_abstains(three_classes):
    model, X, _ = three_classes
    only_a = X.filter(regex="^a")
    np.testing.assert_allclose(model.class_scores(only_a), block_scores(model, X, "a"))
    blanked = only_a.reindex(columns=X.columns)
    np.testing.assert_allclose(model.predict_proba(blanked), model.predict_proba(only_a))
    np.testing.assert_allclose(model.predict_proba(X[:1] * np.nan), [model.shares_])
    with pytest.raises(UserError, match="'a' lacks 'a1'"):
        model.predict(X.drop(columns="a1"))


def test_weights_count_as_repeated_rows(planted):
    X, y, blocks = planted(40)
    counts = np.random.default_rng(0).integers(1, 5, size=40)
    model = Diablo(blocks, keep=dict.fromkeys(blocks, [3, 2]), tol=1e-20, max_iter=1000)
    weighted = model.fit(X, y, counts).predict_proba(X)
    repeated = model.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).predict_proba(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-8)


def test_a_block_of_one_binary_category_survives_two_components(planted):
    X, y, blocks = planted()
    X["sex"] = np.where(X["a0"] > 0.5, "female", "male")
    blocks["sex"] = ["sex"]
    model = Diablo(blocks, keep=dict.fromkeys(blocks, [1, 1]), distance="mahalanobis").fit(X, y)
    assert model.loadings().query("block == 'sex'")["component"].tolist() == [1, 1]
    assert (model.predict(X[["sex"]]) == (X["sex"] == "female")).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"distance": "centroids"}, "did you mean 'centroid'"),
        ({"keep": {"a": [1, 1]}}, "keep must give each"),
        ({"keep": [0.5]}, "whole numbers"),
        ({"link": 2}, "link must be"),
        ({"preparation": {"aa": {}}}, "did you mean 'a'"),
        ({"preparation": {"a": {"imput": "knn"}}}, "did you mean 'impute'"),
        ({"preparation": {"a": {"transform": "cube"}}}, "preparation.a.transform"),
    ],
)
def test_bad_settings_are_named(planted, params, message):
    X, y, blocks = planted(30)
    with pytest.raises(UserError, match=message):
        Diablo(blocks, **params).fit(X, y)

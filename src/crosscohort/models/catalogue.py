"""Every model that a study can name. Libraries are imported only when a model is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from crosscohort.errors import UserError, unknown
from crosscohort.models.boosters import LIBRARIES, library_of
from crosscohort.tables.dataset import KIND_NAMES, Kind

# The inner folds' training and test rows, for an estimator whose `fit` takes `splits`.
Splits = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Entry:
    title: str
    classifier: str | None = None
    regressor: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    input: Literal["scaled", "unscaled", "with_gaps", "raw"] = "unscaled"
    """`raw` models get the predictors as they are, and prepare them themselves."""
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    """Tuned on inner folds unless the recipe says otherwise."""
    calibrated: bool = False
    """It calibrates itself on the inner folds, so it needs no loop around it."""
    threaded: bool = True
    """It is given the fit's share of the cores as `n_jobs`."""
    survival: str | None = None
    """For a time to an event. Without one, the regressor is used: see `survival.target`."""

    def path(self, kind: Kind) -> str | None:
        others = self.regressor if kind == "number" else self.survival or self.regressor
        return self.classifier if kind == "classes" else others


def _booster(title: str, **params: Any) -> Entry:
    library = LIBRARIES[title.lower()]
    paths = f"{library.name}:{library.classifier}", f"{library.name}:{library.regressor}"
    return Entry(title, *paths, params)


def _forest(title: str, name: str) -> Entry:
    paths = f"sklearn.ensemble:{name}Classifier", f"sklearn.ensemble:{name}Regressor"
    return Entry(title, *paths, {"n_estimators": 200, "min_samples_leaf": 2})


def _self_contained(title: str, path: str) -> Entry:
    return Entry(title, f"crosscohort.models.{path}", input="raw", calibrated=True)


DEFAULT = "blend"
CATALOGUE = {
    "blend": Entry(
        "Ridge and trees",
        "crosscohort.models.blend:BlendClassifier",
        "crosscohort.models.blend:BlendRegressor",
        input="with_gaps",
        calibrated=True,
        survival="crosscohort.models.blend:BlendSurvival",
    ),
    "majority": Entry("Majority", "sklearn.dummy:DummyClassifier", "sklearn.dummy:DummyRegressor"),
    "logistic": Entry(
        "Logistic regression",
        "sklearn.linear_model:LogisticRegression",
        params={"max_iter": 1000},
        input="scaled",
        grid={"C": [0.01, 0.1, 1.0]},
        threaded=False,
    ),
    "logistic_l1": Entry(
        "L1 logistic regression", "crosscohort.models.linear:SparseLogistic", input="scaled"
    ),
    "linear": Entry("Linear regression", None, "sklearn.linear_model:Ridge", input="scaled"),
    "polynomial": Entry(
        "Degree-2 polynomial", None, "crosscohort.models.linear:Quadratic", input="scaled"
    ),
    "cox": Entry(
        "Cox regression",
        survival="crosscohort.models.survival:Cox",
        input="scaled",
        grid={"alpha": [10.0, 100.0, 1000.0]},
    ),
    "random_forest": _forest("Random forest", "RandomForest"),
    "extra_trees": _forest("Extra trees", "ExtraTrees"),
    "xgboost": _booster("XGBoost", n_estimators=300, max_depth=4, learning_rate=0.05, max_bin=32),
    "catboost": _booster("CatBoost", iterations=300, depth=4, learning_rate=0.05, border_count=32),
    "lightgbm": _booster("LightGBM", n_estimators=300, max_depth=4, learning_rate=0.05, max_bin=32),
    "svm": Entry("SVM", "sklearn.svm:SVC", "sklearn.svm:SVR", input="scaled"),
    "knn": Entry(
        "KNN",
        "sklearn.neighbors:KNeighborsClassifier",
        "sklearn.neighbors:KNeighborsRegressor",
        {"n_neighbors": 15, "weights": "distance"},
        input="scaled",
    ),
    "vote": Entry("Soft vote"),
    "kriging": Entry("Kriging", "crosscohort.models.kriging:Kriging", input="raw"),
    "diablo": Entry("DIABLO", "crosscohort.models.fusion.diablo:Diablo", input="raw"),
    "late_fusion": _self_contained("Late fusion", "fusion.late:LateFusion"),
    "hyenadna": _self_contained("HyenaDNA", "networks.estimators:HyenaDNAClassifier"),
    "setbert": _self_contained("SetBERT", "networks.estimators:SetBERTClassifier"),
    "custom": Entry("Custom estimator", input="scaled"),
}
# Shallow trees and sizeable leaves, since a few early events can otherwise steer a hazard.
BOOSTED_COX = {"objective": "survival:cox", "max_depth": 2, "min_child_weight": 5}
REPRESENTATIONS = {
    "cluster_profiles": "crosscohort.models.clusters:ClusterProfiles",
    "tetramer_profiles": "crosscohort.models.clusters:TetramerProfiles",
}
# A tree gains little from more rows than this, and a forest's cost then stops growing.
MOST_ROWS_PER_TREE = 10_000
# Inner fits need less precision, so they grow this share of a forest.
INNER_TREES = 1 / 3
FEWEST_TREES = 25
LIGHTGBM_USUAL_LEAVES, LIGHTGBM_MOST_LEAVES = 31, 2**17


def fewer_trees(trees: int, share: float) -> int:
    return max(int(trees * share), min(trees, FEWEST_TREES))


def entry(name: str) -> Entry:
    if name not in CATALOGUE:
        raise unknown("model", name, [known for known in CATALOGUE if known != "custom"])
    return CATALOGUE[name]


def configure(estimator: Any, params: Mapping[str, Any]) -> Any:
    """The estimator with these arguments, all of which it must know."""
    if library := library_of(estimator):
        return library.with_defaults(library.configured(estimator, params))
    known = estimator.get_params()
    for key in params:
        if key not in known:
            raise unknown(f"{type(estimator).__name__} argument", key, known)
    return estimator.set_params(**params)


def build(name: str, params: Mapping[str, Any], *, kind: Kind, rows: int) -> Any:
    """An unfitted estimator for a training set of this many rows."""
    model = entry(name)
    if (path := model.path(kind)) is None:
        suited = [other for other, one in CATALOGUE.items() if one.path(kind)]
        raise UserError(
            f"Model {name!r} cannot predict {KIND_NAMES[kind]}. These can: {', '.join(suited)}."
        )
    defaults = dict(model.params)
    if (name, kind) == ("xgboost", "time"):
        defaults |= BOOSTED_COX
    if name == "lightgbm":
        return _lightgbm(resolve_name(path)(**defaults), params, rows)
    if name in LIBRARIES:
        return configure(resolve_name(path)(**defaults), params)
    if name in ("random_forest", "extra_trees"):
        defaults["max_features"] = "sqrt" if kind == "classes" else 1 / 3
        if rows > MOST_ROWS_PER_TREE:
            defaults |= {"bootstrap": True, "max_samples": MOST_ROWS_PER_TREE}
            defaults["min_samples_leaf"] = 5
    settings = defaults | dict(params)
    if isinstance(neighbours := settings.get("n_neighbors"), int):
        settings["n_neighbors"] = min(neighbours, rows)
    return configure(resolve_name(path)(), settings)


def _lightgbm(usual: Any, params: Mapping[str, Any], rows: int) -> Any:
    """Left to itself, LightGBM ignores `subsample`, and stops at 31 leaves whatever the depth."""
    estimator = configure(usual.set_params(subsample_freq=1, num_leaves=None), params)
    if estimator.num_leaves is None and isinstance(depth := estimator.max_depth, int):
        leaves = min(2**depth, rows, LIGHTGBM_MOST_LEAVES)
        estimator.set_params(num_leaves=leaves if leaves > LIGHTGBM_USUAL_LEAVES else None)
    return estimator


def build_representation(settings: Mapping[str, Any]) -> Any:
    arguments = dict(settings)
    if (name := arguments.pop("name", None)) not in REPRESENTATIONS:
        raise unknown("representation", name, REPRESENTATIONS)
    return configure(resolve_name(REPRESENTATIONS[name])(), arguments)

"""Settings of chapter 13. The defaults are BreCol's feature sets and grids."""

from typing import Any

from pydantic import Field

from crosscohort.schema.task import Model
from crosscohort.settings import Settings

# n_UC, K and n_CAP of the six published sets.
CAP_SETS = [
    (350, 1000, 350),
    (1000, 1000, 1000),
    (1000, 2000, 1000),
    (1000, 1000, 5000),
    (1000, 2000, 5000),
    (1000, 3000, 5000),
]
FEATURES: dict[str, dict[str, Any]] = {"tetramers": {"name": "tetramer_profiles"}} | {
    f"CAP {number}": {"name": "cluster_profiles"}
    | dict(zip(("fit_reads", "clusters", "profile_reads"), values, strict=True))
    for number, values in enumerate(CAP_SETS, 1)
}
GRIDS = {
    "knn": {"pca": [1.0, 0.95], "n_neighbors": [5, 15]},
    "svm": {"pca": [1.0, 0.95], "C": [1, 10]},
    "random_forest": {
        "n_estimators": [200, 500],
        "max_depth": [None, 10],
        "min_samples_leaf": [1, 2],
    },
}
CLASSIFIERS: list[Any] = [
    {"name": name, "transform": "clr", "pseudocount": 1e-6, "tune": grid}
    for name, grid in GRIDS.items()
]


class Tetramers(Settings):
    features: dict[str, dict[str, Any]] = Field(default=FEATURES, min_length=1)
    """Representations to choose among, by name: by default, tetramers and six cluster profiles."""
    classifiers: list[Model] = Field(default=CLASSIFIERS, min_length=1, validate_default=True)
    """Models to fit on each: by default KNN, SVM and a random forest, with BreCol's grids."""
    split_column: str | None = None
    """A column that marks development runs `train` or `test`. By default, a fifth are tested."""
    length: int = Field(default=150, ge=4)
    """The common read length that is tried as a remedy."""
    example: str | None = None
    """An auxiliary task to show as a worked example."""
    published: dict[str, list[list[str]]] = {}
    """Tables to quote, by caption. The first row of each is its header."""

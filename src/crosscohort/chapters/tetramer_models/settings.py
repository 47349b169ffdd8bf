"""Settings of chapter 13. The defaults are BreCol's feature sets and grids."""

from typing import Any

from pydantic import Field, field_validator

from crosscohort.engine.design import Model
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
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
LOG_RATIOS = {"transform": "clr", "pseudocount": 1e-6}
CLASSIFIERS: list[Any] = [{"name": name, "tune": grid} | LOG_RATIOS for name, grid in GRIDS.items()]


class Tetramers(Settings):
    features: dict[str, dict[str, Any]] = Field(default=FEATURES, min_length=1)
    """Representations to choose among, by name: by default, tetramers and six cluster profiles."""
    classifiers: list[Model] = Field(default=CLASSIFIERS, min_length=1, validate_default=True)
    """Models to fit on each: by default KNN, SVM and a random forest, with BreCol's grids."""
    split_column: str | None = None
    """A column that marks development runs `train` or `test`. By default, a fifth are tested."""
    length: int = Field(default=150, ge=4)
    """The common read length that is tried as a remedy."""
    describe: list[str] = []
    """Columns with one value per cohort, such as its platform, to show in the table of cohorts."""
    example: str | None = None
    """An auxiliary task to show as a worked example."""
    published: dict[str, list[list[str]]] = {}
    """Tables to quote, by caption, header first. Columns headed `TITLE: test` and
    `TITLE: holdout`, for a task's title, are drawn too."""

    @field_validator("classifiers")
    @classmethod
    def _refuse_namesakes(cls, models: list[Recipe]) -> list[Recipe]:
        if len({model.title for model in models}) < len(models):
            raise UserError("Give each classifier a `label` of its own.")
        return models

    @field_validator("published")
    @classmethod
    def _refuse_ragged_tables(cls, tables: dict[str, list]) -> dict[str, list]:
        for caption, rows in tables.items():
            if len(rows) < 2 or len(set(map(len, rows))) > 1 or len(set(rows[0])) < len(rows[0]):
                raise UserError(f"{caption!r} needs distinct headers, and rows of that length.")
        return tables

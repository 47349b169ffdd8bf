"""What a saved model says about itself."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import pandas as pd
from pydantic import BaseModel

from crosscohort.errors import UserError
from crosscohort.models.preparation import MOST_LEVELS
from crosscohort.tables.derived import Formula

FORMAT = "crosscohort model"
FORMAT_VERSION = 1


class Feature(BaseModel):
    """A column that the model reads, as it was in training."""

    name: str
    kind: Literal["number", "category"]
    unit: str | None = None
    minimum: float | None = None
    median: float | None = None
    maximum: float | None = None
    categories: list[str] = []

    @classmethod
    def describe(cls, columns: pd.DataFrame, units: Mapping[str, str]) -> list[Self]:
        numbers = columns.select_dtypes("number")
        spans = (
            pd.DataFrame(
                {"minimum": numbers.min(), "median": numbers.median(), "maximum": numbers.max()}
            )
            .dropna()
            .to_dict("index")
        )
        features = []
        for name in columns:
            if name in numbers:
                found = {"kind": "number", "unit": units.get(name), **spans.get(name, {})}
            elif isinstance(columns[name].dtype, pd.CategoricalDtype):
                # The same choice as the model's: rarer categories have no indicator.
                commonest = columns[name].astype(object).value_counts().index[:MOST_LEVELS]
                found = {"kind": "category", "categories": sorted(commonest)}
            else:
                raise UserError(f"A model of {name!r} cannot be saved: it is not a table's column.")
            features.append(cls(name=name, **found))
        return features


class Manifest(BaseModel):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    model: str
    outcome: str | None
    classes: list[str]
    """Empty for a continuous outcome. Of two, the second is the positive class."""
    threshold: float | None
    calibration: str
    simulated: bool
    holds_training_rows: bool
    id_column: str | None
    features: list[Feature]
    formulas: dict[str, Formula]
    """Predictors that are computed from `features`."""
    training_rows: int
    training_cohorts: list[str]
    data_hash: str
    performance: dict[str, Any]
    """Held-out performance of the procedure that made the model, as `evaluate --json` gives it."""
    libraries: dict[str, str]
    check: list[list[float]] = []
    """Predictions for made-up rows, which a loaded model must reproduce."""
    files: dict[str, str] = {}
    """Each file's SHA-256."""

    def names(self, kind: str) -> list[str]:
        return [feature.name for feature in self.features if feature.kind == kind]

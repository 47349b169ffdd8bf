"""What a saved model remembers of each column that it reads. None of it is one person's."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from crosscohort.errors import UserError, listing
from crosscohort.models.preparation import MOST_LEVELS
from crosscohort.tables import privacy
from crosscohort.tables.abundance import abundance_columns
from crosscohort.tables.build import as_features
from crosscohort.tables.conversion import Conversion, as_number, unconverted
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.table import Table


class Feature(BaseModel):
    """A column as it was in training. Format 1 has only the fields up to `categories`."""

    name: str
    kind: Literal["number", "category"]
    unit: str | None = None
    minimum: float | None = None
    """With `maximum`, the range to expect. In format 1 they are the training rows' extremes."""
    median: float | None = None
    maximum: float | None = None
    categories: list[str] = []
    quartiles: tuple[float, float] | None = None
    abundance: bool | None = None
    new_level_share: float = 0.0
    """The share of training values whose level was rare, or belonged to one cohort."""
    sentinels: list[str] = []
    mostly_numbers: bool = False
    """A measurement with some words, such as `below limit`, that `recode` turns into numbers."""

    @property
    def expected(self) -> str:
        """The codes, or the range and unit, in words."""
        if self.kind == "category":
            return ("a number, or " if self.mostly_numbers else "") + listing(self.categories)
        span = "" if self.minimum is None else f"{self.minimum:.4g} to {self.maximum:.4g}"
        return f"{span} {self.unit or ''}".strip()


def as_read(names: list[str], data: Dataset, table: Table, conversion: Conversion) -> pd.DataFrame:
    """These columns in the rows of `data`, as they were before the conversion changed them."""
    changed = {*conversion.recode, *conversion.derive}
    same = [name for name in names if name in data.features and name not in changed]
    if not (others := pd.Index(names).difference(same, sort=False).tolist()):
        return data.features[same]
    frame = unconverted(table) if changed else table.frame
    rows = frame[others].loc[data.features.index].set_axis(data.features.index)
    codes = [name for name in conversion.recode if table.frame[name].dtype.kind not in "fiub"]
    return data.features[same].join(as_features(rows, codes)[0])


def describe(columns: pd.DataFrame, data: Dataset, table: Table) -> list[Feature]:
    """`columns` has a row for each row of `data`."""
    forms, taxa = table.attachments.get("forms", {}), set(abundance_columns(data.features))
    features = []
    for name, column in columns.items():
        if pd.api.types.is_numeric_dtype(column):
            found = _number(column.to_numpy(float), data.subject)
            found["abundance"] = name in taxa
        elif isinstance(column.dtype, pd.CategoricalDtype):
            found = _category(column, data)
            if name in table.attachments.get("recoded_words", ()):
                words = [level for level in found["categories"] if np.isnan(as_number(level))]
                found |= {"categories": words, "mostly_numbers": True}
        else:
            raise UserError(f"A model of {name!r} cannot be saved: it is not a table's column.")
        sentinels = forms[name].sentinels if name in forms else []
        features.append(
            Feature(name=name, unit=table.units.get(name), sentinels=sentinels, **found)
        )
    return features


def _number(values: np.ndarray, people: np.ndarray) -> dict[str, Any]:
    quantiles = privacy.shareable_quantiles(values, [0, 0.25, 0.5, 0.75, 1], people)
    if np.isnan(quantiles).any():
        return {"kind": "number"}
    low, lower, median, upper, high = quantiles.tolist()
    values = values[np.isfinite(values)]
    # The shareable range leaves out the last few people, which matters most in a small table.
    margin = min(0.5, 5 / np.sqrt(len(values)))
    if low > values.min():
        widened = low * (low / median) ** margin if low > 0 else low - margin * (median - low)
        low = _rounded(widened, min(high - low, abs(widened)))
    if high < values.max():
        high = _rounded(high + margin * (high - median), high - low)
    if high < 10 and low > -10 and (values == values.round()).all():
        low, high = np.floor(low), np.ceil(high)
    span = {"minimum": low, "median": median, "maximum": high, "quartiles": (lower, upper)}
    return {"kind": "number"} | span


def _rounded(value: float, scale: float) -> float:
    return round(value, 2 - int(np.floor(np.log10(scale)))) if scale > 0 else value


def _category(column: pd.Series, data: Dataset) -> dict[str, Any]:
    common = privacy.common_levels(column, data.subject)
    # The model has an indicator for the commonest levels only.
    rows = column.value_counts()
    named = sorted(set(common) - {privacy.RARE}, key=lambda level: (-rows[level], level))
    named = named[:MOST_LEVELS]
    cohorts = pd.Series(data.cohort_codes).groupby(column.to_numpy(object)).nunique()
    recurring = [level for level in named if cohorts[level] >= min(2, len(data.cohorts))]
    new = 1 - rows[recurring].sum() / max(rows.sum(), 1)
    return {"kind": "category", "categories": sorted(named), "new_level_share": round(new, 2)}

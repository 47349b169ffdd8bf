"""Telling a table's taxa from the ordinary columns beside them."""

import re

import numpy as np
import pandas as pd

COVARIATE = re.compile(
    r"(?<![a-z])(age|sex|gender|bmi|weight|height|depth|reads|library.size|latitude|longitude"
    r"|visit|days?|weeks?|years?|crp|calprotectin)(?![a-z])",
    re.IGNORECASE,
)
MOST_COLUMNS = 0.9


def abundance_columns(frame: pd.DataFrame) -> list[str]:
    """The numeric columns that hold counts, fractions or percentages of taxa.

    A column is left out if it is named like a covariate, has a negative value, or does not fit
    the scale that nearly all the others share.
    """
    numbers = frame.select_dtypes("number")
    numbers = numbers.loc[:, [not COVARIATE.search(str(name)) for name in numbers.columns]]
    values = numbers.to_numpy(dtype=float, na_value=0.0)
    highest = values.max(axis=0, initial=0)
    taxa = values.min(axis=0, initial=0) >= 0
    whole = (values == np.round(values)).all(axis=0)
    seen = taxa & (highest > 0)
    if seen.any() and whole[seen].mean() < 1 - MOST_COLUMNS:
        # These are not counts, so a column of whole numbers is a score or a flag.
        taxa &= ~whole | (highest == 0)
        totals = values[:, taxa & (highest <= 1)].sum(axis=1)
        if (highest[seen] <= 1).mean() >= MOST_COLUMNS and totals.max() <= 1.01:
            taxa &= highest <= 1.01
    return list(numbers.columns[taxa])

"""Evidence that a column has another coding or unit than in training.

Another population moves a column too, and must be scored. So each rule asks for something that
people do not do: a code far from every reading, or a move of many SDs by a large factor.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscohort.errors import listing
from crosscohort.saved.features import Feature

FEWEST_ROWS = 20
_MISSING_CODE = re.compile(r"-?(9+[789]|7{2,}|8{2,})(\.9+)?|-\d+")
_NUMBER = re.compile(r"-?\d+")
_FLAGS = ({"0", "1"}, {"1", "2"})
_IQR_IN_SDS = 1.349


class Evidence(NamedTuple):
    rows: np.ndarray
    """A mask of the rows concerned."""
    reason: str
    """It follows the column's name in a sentence."""
    code: float | None = None
    """The missing-value code, if that is what was found."""


def recoding(column: pd.Series, feature: Feature) -> Evidence | None:
    if feature.kind == "category":
        return _other_labels(column, feature)
    values = column.to_numpy(float)
    filled = np.sort(values[~np.isnan(values)])
    if not len(filled) or feature.minimum is None or feature.maximum is None:
        return None
    training = _Training(feature.minimum, feature.median or 0, feature.maximum, feature.quartiles)
    if (code := _missing_code(filled, training)) is not None:
        reason = f"holds {code:g}, which looks like a code for a missing value"
        return Evidence(values == code, reason, code)
    if _shifted_flag(filled, training):
        was = f"{training.low:g} or {training.high:g}"
        found = " or ".join(f"{value:g}" for value in np.unique(filled))
        return Evidence(~np.isnan(values), f"is coded {found}, where training had {was}")
    if len(moved := _in_other_unit(filled, training)):
        where = "" if len(moved) == len(filled) else f" in {len(moved):,} rows"
        unit = f" {feature.unit}" if feature.unit else ""
        return Evidence(
            (values >= moved[0]) & (values <= moved[-1]),
            f"seems to have another unit: its median is {np.median(moved):.3g}{where}, where "
            f"training's was {training.median:.3g}{unit}",
        )
    return None


def filled_by(values: pd.Series, feature: Feature) -> float | None:
    """The value that fills most of a column that was a measurement in training, if one does."""
    low, high = feature.minimum, feature.maximum
    if low is None or high is None or len(values := values.dropna().to_numpy()) < FEWEST_ROWS:
        return None
    lower, upper = feature.quartiles or (low, high)
    median = feature.median or 0
    is_score = high - low <= 10 and all(float(one).is_integer() for one in (low, lower, high))
    if is_score or not lower < median < upper:
        return None
    middle = np.median(values)
    return float(middle) if (values == middle).mean() > 0.5 else None


class _Training(NamedTuple):
    low: float
    median: float
    high: float
    quartiles: tuple[float, float] | None

    @property
    def log_sd(self) -> float:
        """The SD of the logarithm; NaN unless the column is a positive measurement."""
        if self.low < 0 or self.median <= 0:
            return np.nan
        if self.quartiles:
            lower, upper = self.quartiles
            return np.log(upper / lower) / _IQR_IN_SDS if 0 < lower < upper else np.nan
        # A sample's extremes lie about 2.5 SD from its middle.
        sides = [self.high / self.median, self.median / self.low if self.low else np.nan]
        return float(np.nanmean(np.log(sides)) / 2.5) or np.nan


def _other_labels(column: pd.Series, feature: Feature) -> Evidence | None:
    known, values = set(feature.categories), column.dropna()
    new = values[~values.isin(known)]
    if new.empty or not known or feature.mostly_numbers:
        return None
    found, labels = set(values), set(new)
    share, vanished = len(new) / len(values), known - found
    numbered = [all(map(_NUMBER.fullmatch, side)) for side in (known, labels)]
    # Training's own cohorts may each have brought new levels, as a clinic's name does.
    closed = feature.new_level_share < 0.25
    rewritten = share >= 0.8 and (
        numbered[0] != numbered[1]
        or (closed and len(labels) > 1)
        or all(_abbreviates(label, known) for label in labels)
    )
    # Of two levels, one has gone and another has come.
    swapped = len(vanished) == 1 and share >= 0.25 and len(values) >= FEWEST_ROWS
    shifted = known in _FLAGS and any(found <= codes for codes in _FLAGS)
    replaced = shifted or (closed and len(known) == 2 and len(labels) == 1 and swapped)
    if not (rewritten or replaced):
        return None
    reason = f"holds {listing(sorted(found), 4)}, where training had {listing(sorted(known), 4)}"
    return Evidence(column.notna().to_numpy(), reason)


def _abbreviates(label: str, known: set[str]) -> bool:
    """Whether one is the other's initial, as with F and female."""
    pairs = (sorted([label.casefold(), level.casefold()], key=len) for level in known)
    return any(short.isalpha() and short == long[0] and len(long) > 2 for short, long in pairs)


def _missing_code(filled: np.ndarray, training: _Training) -> float | None:
    low, high = training.low, training.high
    if low <= filled[0] and filled[-1] <= high:
        return None
    beyond = filled[(filled < low) | (filled > high)]
    codes = [one for one in np.unique(beyond) if _MISSING_CODE.fullmatch(f"{one:.10g}")]
    # Small negative numbers are codes only where nothing else is negative.
    others = filled[~np.isin(filled, codes)]
    low, high = others.min(initial=low), others.max(initial=high)
    for code in codes:
        repeats, gap = (beyond == code).sum(), max(low - code, code - high)
        if code < 0 <= low and (repeats > 1 or code <= -7):
            return float(code)
        if set(f"{code:.10g}") <= set("-.789") and gap > (high - low) * (
            0.25 if repeats > 2 else 1
        ):
            return float(code)
    return None


def _shifted_flag(filled: np.ndarray, training: _Training) -> bool:
    """1 or 2 in place of 0 or 1, or the reverse."""
    was = {training.low, training.high}
    middle = {training.median, *(training.quartiles or ())}
    if was not in ({0, 1}, {1, 2}) or not middle <= {*was, training.low + 0.5}:
        return False
    found = set(np.unique(filled))
    return not found <= was and (found <= {0, 1} or found <= {1, 2})


def _in_other_unit(filled: np.ndarray, training: _Training) -> np.ndarray:
    """The values, in order, that seem to be on another scale: all, none or those at one end."""
    count, log_sd = len(filled), training.log_sd
    lower, median, upper = filled[[count // 4, count // 2, count * 3 // 4]]
    enough = count >= FEWEST_ROWS
    if not enough and training.low <= median <= training.high:
        return filled[:0]
    was_lower, was_upper = training.quartiles or (np.nan, np.nan)
    spread = np.nan
    if enough and upper > lower and was_upper > was_lower:
        spread = np.log((upper - lower) / (was_upper - was_lower))

    was_large = np.fmax(was_upper, training.median) > 5 and training.low >= 0
    as_fraction = was_large and filled[0] >= 0 and filled[-1] <= 1 and (filled % 1).any()
    as_percent = (
        training.low >= 0 and 0 < training.high <= 1.5 and upper > 5 * max(training.high, 1)
    )
    if as_fraction or as_percent:
        return filled
    if np.isnan(log_sd) or median <= 0:
        width = training.high - training.low
        far = width > 0 and not training.low - width <= median <= training.high + width
        return filled if far or (training.low < 0 and abs(spread) > np.log(8)) else filled[:0]

    shift = np.log(median / training.median)
    large = max(np.log(5), 4 * log_sd)
    # A small factor, as from kg to lb, counts if it scales the spread too or is beyond all doubt.
    scaled = abs(spread - shift) < np.log(1.3) and abs(shift) > 3 * log_sd
    small = abs(shift) > np.log(2.05) and (scaled or abs(shift) > 30 * log_sd)
    part = _apart(filled, training, large)
    return filled if (abs(shift) > large or small) and not len(part) else part


def _apart(filled: np.ndarray, training: _Training, large: float) -> np.ndarray:
    """A sizeable group beyond the range and clear of the other values, as one site's may be."""
    top = max(training.median * np.exp(large), training.high)
    bottom = min(training.median / np.exp(large), training.low)
    fewest = max(5, len(filled) // 10)
    start, stop = filled.searchsorted(top, "right"), filled.searchsorted(bottom)
    if 0 < start <= len(filled) - fewest and filled[start] > 2 * filled[start - 1]:
        return filled[start:]
    if fewest <= stop < len(filled) and 0 < filled[0] < filled[stop - 1] < filled[stop] / 2:
        return filled[:stop]
    return filled[:0]

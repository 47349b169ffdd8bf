"""Finding a column whose repeated values are people whom the study takes for different ones.

Rows that share a value are compared with rows taken at random from the same cohort, and with rows
of the next value. A measurement, however strong, makes rows of the next value as alike as rows of
the same; only an id does not.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr
from scipy.stats import hypergeom

from crosscohort.tables.dataset import Dataset
from crosscohort.tables.identifiers import PERSON_NAME
from crosscohort.tables.labels import name_words
from crosscohort.tables.profile import FALSE_ALARMS

_FEWEST_VALUES, _MOST_CANDIDATES, _MOST_PROBES, _MOST_ROWS = 8, 40, 30, 4000


class _Pairs(NamedTuple):
    """Each is an array of two rows of positions."""

    same: np.ndarray
    next: np.ndarray
    random: np.ndarray


def repeated_people(
    data: Dataset, columns: pd.DataFrame, labels: Collection[str], predictors: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each such column with the evidence, the likeliest first.

    `data` is shuffled, and `columns` is its profile. `labels` are known not to be measurements.
    """
    columns = columns[columns["whole"] & (columns["repeated"] > 0)]
    is_label = columns.index.isin(list(labels))
    for name in columns.index[is_label]:
        if PERSON_NAME.fullmatch(name_words(name)) and _repeats_in_a_cohort(data, name):
            yield name, "it is named like a person's id"
    could_be = (columns["levels"] >= _FEWEST_VALUES) & (columns["repeated"] >= 3)
    could_be &= (columns["commonest"] <= columns["filled"] / 4) & (
        columns["filled"] >= len(data) / 4
    )
    # In a wide table, those whose repeats are spread most evenly stand for the rest.
    evenness = (columns["repeated"] / columns["commonest"]).mask(is_label | columns["text"], np.inf)
    ranked = columns.assign(evenness=evenness)[could_be].sort_values(["evenness", "levels"])
    if (candidates := ranked[::-1].head(_MOST_CANDIDATES)).empty:
        return
    numeric = data.numeric.columns.intersection(list(predictors), sort=False)
    probes = data.features[numeric[:: len(numeric) // _MOST_PROBES + 1]]
    tolerance = FALSE_ALARMS / could_be.sum()
    for name, column in candidates.iterrows():
        values = pd.factorize(data.features[name], sort=True)[0]
        rows = np.flatnonzero((values >= 0) & (values % -(-len(data) // _MOST_ROWS) == 0))
        case = _Case(
            values[rows],
            data.outcome[rows] if data.classes else _ranks(pd.Series(data.values[rows])),
            _ranks(probes.iloc[rows].drop(columns=name, errors="ignore")),
            has_classes=bool(data.classes),
            is_label=name in labels,
            is_ordered=not (name in labels or column["text"]),
            is_predictor=name in predictors,
        )
        cohorts = data.cohort_codes[rows]
        if evidence := case.within(cohorts, tolerance) or case.across(cohorts, tolerance):
            yield str(name), evidence


def _repeats_in_a_cohort(data: Dataset, name: str) -> bool:
    ids = data.features[name]
    if ids.dtype == np.float32 and ids.max() > 2**24:
        return False  # rounding has made different ids equal
    rows = pd.DataFrame({"id": ids.array, "cohort": data.cohort_codes}).dropna()
    return bool(rows.duplicated().any())


def _ranks(values: pd.DataFrame | pd.Series) -> np.ndarray:
    return np.asarray(values.rank(pct=True), dtype=float)


class _Case(NamedTuple):
    """One column under suspicion, on some rows."""

    values: np.ndarray
    outcome: np.ndarray
    probes: np.ndarray
    has_classes: bool
    is_label: bool
    is_ordered: bool
    is_predictor: bool

    def within(self, cohorts: np.ndarray, tolerance: float) -> str | None:
        return self._evidence(np.arange(len(cohorts)), cohorts, tolerance, may_restart=False)

    def across(self, cohorts: np.ndarray, tolerance: float) -> str | None:
        """People who are in several cohorts, as opposed to ids that start again in each."""
        once = ~pd.DataFrame({"value": self.values, "cohort": cohorts}).duplicated().to_numpy()
        if once.mean() < 0.9:
            return None
        return self._evidence(np.flatnonzero(once), 0 * cohorts, tolerance, may_restart=True)

    def _evidence(
        self, rows: np.ndarray, cohorts: np.ndarray, tolerance: float, *, may_restart: bool
    ) -> str | None:
        pairs = _pairs(rows, self.values, cohorts)
        if pairs.same.shape[1] < 3 or self._are_matched_sets(rows, cohorts):
            return None
        ordered = self.is_ordered or may_restart
        distances = same, following, random = _Pairs(*map(self._outcome_distance, pairs))
        # Where groups are large, as a diagnosis or a hospital is, nothing short of purity counts.
        are_small = len(rows) <= (len(rows) - len(same)) ** 2
        most = 0.0
        if are_small:
            most = 0.5 if self.is_label else 0.15
        # Cohorts that each count from 1 may also each alternate cases and controls.
        alternates = may_restart and following.sum() > 1.3 * random.mean() * len(following)
        by_outcome = by_predictors = 1.0
        if (are_small or self.is_predictor) and not alternates:
            # A long run of rows without one exception is no measurement, in whatever order.
            is_pure = not may_restart and not same.any() and random.mean() * len(same) > 30
            by_outcome = _chance(distances, most, tolerance, ordered=ordered and not is_pure)
        if are_small and (apart := self._predictor_distances(pairs)):
            by_predictors = _chance(apart, 0.6, tolerance, ordered=ordered)
        if by_outcome * by_predictors >= tolerance:
            return None
        if by_outcome < 1:
            return "rows that share a value share their outcome, far more often than by chance"
        return "rows that share a value are far more alike than other rows"

    def _are_matched_sets(self, rows: np.ndarray, cohorts: np.ndarray) -> bool:
        """Nearly every group has one case and its controls."""
        if not self.has_classes:
            return False
        is_rarest = self.outcome[rows] == pd.Series(self.outcome[rows]).value_counts().idxmin()
        groups = pd.Series(is_rarest).groupby([cohorts[rows], self.values[rows]])
        return bool((groups.sum()[groups.size() > 1] == 1).mean() >= 0.9)

    def _outcome_distance(self, pairs: np.ndarray) -> np.ndarray:
        first, second = self.outcome[pairs]
        return np.asarray(first != second if self.has_classes else (first - second) ** 2, float)

    def _predictor_distances(self, pairs: _Pairs) -> _Pairs | None:
        """Over the predictors that vary within groups: the others may describe a site."""
        squares = [(self.probes[first] - self.probes[second]) ** 2 for first, second in pairs]
        scale = pd.DataFrame(squares[2]).mean().to_numpy()
        used = (np.nansum(squares[0], axis=0) > 0) & (scale > 0)
        if not used.any():
            return None
        means = [pd.DataFrame(part[:, used] / scale[used]).mean(axis=1) for part in squares]
        return _Pairs(*(mean.fillna(1).to_numpy() for mean in means))


def _pairs(rows: np.ndarray, values: np.ndarray, cohorts: np.ndarray) -> _Pairs:
    def neighbours(order: np.ndarray) -> np.ndarray:
        both = np.stack([order[:-1], order[1:]])
        return both[:, cohorts[both[0]] == cohorts[both[1]]]

    by_value = neighbours(rows[np.lexsort((values[rows], cohorts[rows]))])
    is_same = values[by_value[0]] == values[by_value[1]]
    same, following = by_value[:, is_same], by_value[:, ~is_same]
    following = following[:, np.isin(following, same).any(axis=0)]
    # Each pair gets random ones from its own cohort, so that prevalence there is allowed for.
    grouped = rows[cohorts[rows].argsort(kind="stable")]
    wanted = np.tile(cohorts[same[0]], 1 + _MOST_ROWS // max(same.shape[1], 1))
    first, last = (cohorts[grouped].searchsorted(wanted, side) for side in ("left", "right"))
    random = grouped[np.random.default_rng(0).integers(first, last, (2, len(wanted)))]
    return _Pairs(same, following, random)


def _chance(distances: _Pairs, most: float, tolerance: float, *, ordered: bool) -> float:
    """The probability that rows of one value are so close, or 1 if they are not much closer."""
    same, following, random = distances
    usual = random.mean()
    if not usual or same.mean() > most * usual:
        return 1.0
    far, far_next = (same >= usual).sum(), (following >= usual).sum()
    if ordered:
        by_order = hypergeom.cdf(far, len(same) + len(following), far + far_next, len(same))
        if by_order >= 10 * tolerance or same.mean() > max(most, 0.3) * following.mean():
            return 1.0
    return float(bdtr(far, len(same), (random >= usual).mean()))

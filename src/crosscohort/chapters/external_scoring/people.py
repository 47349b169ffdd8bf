"""Which rows of an external table belong to people whom the model learned from."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.tables.build import spelt_as_in_table
from crosscohort.tables.labels import label_key
from crosscohort.tables.roles import Roles

NEIGHBOURS, MOST_COLUMNS, DISTINCT_ENOUGH = 50, 300, 0.99


class Overlap(NamedTuple):
    """Masks of the external rows."""

    trained: np.ndarray
    """A training person's: a copy of a row, or the same id with values that agree."""
    coincident: np.ndarray
    """The id is a training row's, but the values are not, as when each table counts from 1."""


def find_overlap(
    frames: tuple[pd.DataFrame, pd.DataFrame],
    inputs: tuple[pd.DataFrame, pd.DataFrame],
    roles: Roles,
) -> Overlap:
    """Each pair is (training, external): whole tables, and the model's features in them."""
    ours, theirs = (pd.util.hash_pandas_object(one, index=False) for one in inputs)
    # Rows can be equal by chance where the features are coarse.
    trained = theirs.isin(ours).to_numpy() & (ours.nunique() >= DISTINCT_ENOUGH * len(ours))
    shared, people = np.zeros_like(trained), None
    for role in ("id", "subject"):
        if (keys := _keys(frames, roles, role)) is not None:
            shared = shared | keys[1].isin(keys[0].dropna()).to_numpy()
            trained = trained | keys[1].isin(_agreeing(keys, inputs)).to_numpy()
            people = keys[1]
    if people is not None:
        trained = trained | people.isin(people[trained].dropna()).to_numpy()
    return Overlap(trained, shared & ~trained)


def _keys(frames: tuple[pd.DataFrame, ...], roles: Roles, role: str) -> list[pd.Series] | None:
    """In each table, what the column with this role calls each row."""
    spelt = [(frame, spelt_as_in_table(roles, frame.columns)) for frame in frames]
    held = [
        one
        for one in ([role, "cohort"] if roles.subject_scope == "cohort" else [role])
        if all(getattr(names, one) in frame for frame, names in spelt)
    ]
    if role not in held:
        return None
    keys = []
    for frame, names in spelt:
        named = frame[[getattr(names, one) for one in held]].reset_index(drop=True).dropna()
        joined = ["\n".join(map(label_key, row)) for row in named.to_numpy()]
        keys.append(pd.Series(joined, named.index, object).reindex(range(len(frame))))
    return keys


def _agreeing(keys: list[pd.Series], inputs: tuple[pd.DataFrame, pd.DataFrame]) -> pd.Index:
    """The shared ids whose values lie closer to their namesake's than to other people's.

    The others are the namesake's neighbours in the training table, so that two tables sorted
    alike, by outcome or by age, do not seem to hold the same people.
    """
    both = pd.concat(inputs, ignore_index=True).iloc[:, :: -(-inputs[0].shape[1] // MOST_COLUMNS)]
    numbers = both.select_dtypes("number").rank(pct=True)
    labels = both.select_dtypes(exclude="number")
    indicators = pd.get_dummies(labels, dtype=float) / 4 if labels.shape[1] else labels
    values, split = pd.concat([numbers, indicators], axis=1), len(inputs[0])
    ours = values[:split].groupby(keys[0].to_numpy(), sort=False).mean()
    theirs = values[split:].groupby(keys[1].to_numpy(), sort=False).mean()
    theirs = theirs[theirs.index.isin(ours.index)]
    if theirs.empty or len(ours) < 2:
        return theirs.index

    people, closer, unmistakable = ours.to_numpy(), [], []
    for at, row in zip(ours.index.get_indexer(theirs.index), theirs.to_numpy(), strict=True):
        start = max(at - NEIGHBOURS, 0)
        gaps = np.abs(people[start : at + NEIGHBOURS + 1] - row)
        compared = (~np.isnan(gaps)).sum(axis=1)
        distance = np.where(compared, np.nansum(gaps, axis=1) / np.maximum(compared, 1), 1)
        own, others = distance[at - start], np.delete(distance, at - start)
        closer.append(np.mean(others < own) + np.mean(others == own) / 2)
        unmistakable.append(numbers.shape[1] > 2 and own < others.min() / 4)

    share, sure = np.array(closer), np.array(unmistakable)
    near = share <= 0.05
    if _beyond_chance(share[~sure]):
        # Half of any strangers lie above the middle. If they are few, all ids mean the same people.
        return theirs.index if np.mean(share > 0.5) < 0.2 else theirs.index[near]
    return theirs.index[near if sure.mean() > 0.8 else sure]


def _beyond_chance(share: np.ndarray) -> bool:
    """Between strangers, the share of other people who lie closer is uniform from 0 to 1."""
    if not len(share):
        return False
    many_near = stats.binom.sf((share <= 0.05).sum() - 1, len(share), 0.06)
    all_nearer = stats.norm.cdf((share.mean() - 0.5) * np.sqrt(12 * len(share)))
    return bool(min(many_near, all_nearer) < 0.001)

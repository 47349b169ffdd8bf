"""Which rows of an external table belong to people whom the model learned from."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.errors import listing
from crosscohort.saved import SavedModel, Scores
from crosscohort.tables.build import spelt_as_in_table
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.labels import label_key
from crosscohort.tables.roles import Roles

if TYPE_CHECKING:
    from crosscohort.validation.frozen import Options

NEIGHBOURS, MOST_COLUMNS, DISTINCT_ENOUGH = 50, 300, 0.99


class Overlap(NamedTuple):
    """Masks of the external rows."""

    trained: np.ndarray
    """A training person's: a copy of a row, or the same id with values that agree."""
    coincident: np.ndarray
    """The id is a training row's, but the values are not, as when each table counts from 1."""


class Known(NamedTuple):
    """Masks of the validated rows, and what to tell the reader."""

    left_out: np.ndarray
    """Found in the training table."""
    suspected: np.ndarray
    """Without that table: of a cohort that is named or sized like a training one."""
    cohorts: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        counts = {"left_out": int(self.left_out.sum()), "suspected": int(self.suspected.sum())}
        return counts | {"cohorts": self.cohorts}


def known_people(
    model: SavedModel,
    data: Dataset,
    frames: tuple[pd.DataFrame | None, pd.DataFrame],
    scores: Scores,
    roles: "Options",
) -> Known:
    """`frames` is (training, validated). A saved model holds no person, only cohorts and counts."""
    (training, frame), nobody, notes = frames, np.zeros(len(data), dtype=bool), []
    if training is None:
        return _by_cohort(model, data)
    theirs = model.score(training, reasons=0, absent=roles.absent, allow=["*"]).inputs.values
    found = find_overlap((training, frame), (theirs, scores.inputs.values), roles)
    if count := found.trained.sum():
        notes.append(f"{count:,} rows are training people's, so they were left out of the test.")
    if count := found.coincident.sum():
        notes.append(f"{count:,} rows share an id with a training row, but not its values.")
    return Known(found.trained, nobody, [], notes or ["No row belongs to a training person."])


def _by_cohort(model: SavedModel, data: Dataset) -> Known:
    manifest, nobody = model.manifest, np.zeros(len(data), dtype=bool)
    advice = "Give `training` (--training) to find those people and leave them out."
    trained = {label_key(name) for name in manifest.training_cohorts if name != "All"}
    if names := [name for name in data.cohorts if label_key(name) in trained]:
        rows = np.isin(data.cohort, names)
        note = (
            f"{rows.sum():,} of {len(data):,} rows are from cohorts that were in training: "
            f"{listing(names)}. If they are the same people, the result is too good. {advice}"
        )
        return Known(nobody, rows, names, [note])
    events = sum(one.get("events") or 0 for one in manifest.performance.get("cohorts", []))
    counted = 0 if data.events is None else data.events.sum()
    if (len(data), counted) == (manifest.training_rows, events):
        note = f"The table has the counts of the training table, and may be its people. {advice}"
        return Known(nobody, ~nobody, [], [note])
    note = f"A saved model records no person, so any who were in training are unnoticed. {advice}"
    return Known(nobody, nobody, [], [note])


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

"""Who is compared with whom, and what is adjusted for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crosscohort.chapters.methylation.matrix import PROBE
from crosscohort.errors import UserError, listing, unknown
from crosscohort.stats.design import balance, design_matrix
from crosscohort.tables.build import as_features, as_labels
from crosscohort.tables.labels import label_key, named_columns
from crosscohort.tables.matching import find_samples

SEX_OR_AGE = re.compile(r"(?<![a-z])(sex|gender|(fe)?male|age(?![a-z]))", re.IGNORECASE)
REFERENCE_WORDS = {"control", "controls", "ctrl", "healthy", "normal", "negative", "untreated"}
UNEVEN_P = 0.05


@dataclass(frozen=True, repr=False)
class Contrast:
    """The samples in each group, and a design matrix for each model."""

    samples: list[str]
    positive: np.ndarray
    levels: tuple[str, str]
    """The reference group, then the positive one."""
    covariates: dict[str, list[str]]
    designs: dict[str, np.ndarray]
    """By model, like `covariates`. The last is the primary model."""
    balance: pd.DataFrame
    notes: tuple[str, ...]
    pairs: tuple[np.ndarray, np.ndarray] | None = None
    """Each person's reference and positive sample. The designs then have a row for each pair."""

    @property
    def primary(self) -> str:
        return list(self.designs)[-1]

    def describe(self) -> str:
        return (
            f"{self.levels[1]} (n = {self.positive.sum():,}) against "
            f"{self.levels[0]} (n = {(~self.positive).sum():,})"
        ) + (", within each person" if self.pairs else "")

    def warnings(self) -> list[str]:
        """A sentence for each of sex and age that differs between the groups."""
        sentences = []
        for row in self.balance[self.balance["p"] < UNEVEN_P].itertuples():
            if SEX_OR_AGE.search(row.column):
                values = f"mean {row.mean_1:.3g} against {row.mean_0:.3g}"
                if pd.notna(row.level):
                    values = f"{row.mean_1:.0%} against {row.mean_0:.0%} {row.level}"
                verdict = "The model does not adjust for it, so a hit may reflect it alone."
                if row.column in self.covariates[self.primary]:
                    verdict = "Only a model that adjusts for it can be trusted."
                sentences.append(
                    f"The groups differ in {row.column} ({values}, p = {row.p:.1g}). {verdict}"
                )
        return sentences


@dataclass(frozen=True, repr=False)
class Groups:
    """A table of samples, and the roles of its columns."""

    table: pd.DataFrame
    arrays: list[str]
    id: str | None
    """The column that names the arrays. If it does not, another column or a pair of them may."""
    group: str
    positive: str | None = None
    subject: str | None = None
    categorical: Sequence[str] = ()
    adjustments: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The models that a study declares, each with its covariates."""
    problems: Mapping[str, str] = field(default_factory=dict)
    """The table reader's message for each column that is only partly numbers."""
    notes: Sequence[str] = ()

    def contrast(self, models: Mapping[str, Sequence[str]]) -> Contrast:
        """Every model sees the same samples: those with an array, a group and every covariate."""
        table, (group,) = self.table, self._columns([self.group])
        (id,) = self._columns([self.id or table.columns[0]])
        covariates = {model: self._columns(names) for model, names in models.items()}
        used = self._columns([name for names in covariates.values() for name in names])
        coded = self._columns(self.categorical)
        if group in used:
            raise UserError(f"The design is rank-deficient: {group!r} is both group and covariate.")
        for name, problem in self.problems.items():
            if name in used and name not in coded:
                raise UserError(problem)

        arrays, matching_notes = _match_arrays(table, id, self.arrays)
        labels, label_notes = as_labels(table[group])
        watched = filter(SEX_OR_AGE.search, table.columns.difference([id, group], sort=False))
        shown = list(dict.fromkeys([*used, *watched]))
        features, typing_notes = as_features(table[shown], coded)
        if dates := [name for name in used if name not in features]:
            raise UserError(
                f"{listing(dates)} holds dates. Give a covariate as numbers or as text."
            )
        notes = [*self.notes, *matching_notes, *label_notes, *typing_notes]
        if spare := len(self.arrays) - arrays.count():
            notes.append(f"Left out, as they are not in the sample table: {spare:,} of the arrays.")
        people = table[self._columns([self.subject])[0]] if self.subject else arrays
        needed = [(id, arrays), (group, labels), (self.subject, people)]
        kept = pd.Series(True, table.index)
        for role, values in [*needed, *features[used].items()]:
            if lost := (kept & values.isna()).sum():
                notes.append(f"Left out, as they have no {role!r}: {lost:,} of the rows.")
            kept &= values.notna()
        levels = _levels(labels[kept], self.positive)
        positive = (labels == levels[1]).astype(bool)
        if not any(character.isalpha() for character in "".join(levels)):
            levels = (f"{group} = {levels[0]}", f"{group} = {levels[1]}")

        pairs = None
        if people[kept].duplicated().any():
            paired = _paired(people[kept], positive[kept]).reindex(table.index, fill_value=False)
            if lost := (kept & ~paired).sum():
                notes.append(f"Left out, as they have no pair: {lost:,} of the rows.")
            kept = paired
            order = np.lexsort([positive[kept], pd.factorize(people[kept])[0]])
            pairs = order[::2], order[1::2]
        features, positive = features[kept], positive[kept]
        notes += [
            f"{name!r} is used as a number; if it is a code, call it categorical."
            for name, values in features[used].select_dtypes("number").items()
            if _may_be_a_code(values)
        ]
        varies = features[used].groupby(people).nunique().gt(1).any()
        if same := list(varies.index[~varies]) if pairs else []:
            notes.append(f"Pairing already adjusts for {listing(same)}, the same within a person.")
        designs = {
            model: _design(features[[n for n in names if n not in same]], positive, pairs)
            for model, names in covariates.items()
        }
        evenness = balance(features.filter(shown), positive.to_numpy())
        samples, is_positive = list(arrays[kept]), positive.to_numpy()
        return Contrast(
            samples, is_positive, levels, covariates, designs, evenness, tuple(notes), pairs
        )

    def _columns(self, names: Sequence[str]) -> list[str]:
        return named_columns(names, self.table.columns)


def _match_arrays(table: pd.DataFrame, id: str, arrays: list[str]) -> tuple[pd.Series, list[str]]:
    """The array of each row that has an id. Every such row must have one."""
    if pd.Index(arrays).str.fullmatch(PROBE).mean() > 0.5:
        raise UserError("The columns look like probes: transpose the matrix to probes x samples.")
    named = table[table[id].notna()] if table[id].notna().any() else table.drop(columns=id)
    # GEO puts its accession before the name of the array.
    places = {"as given": arrays, "bare": [re.sub(r"^GSM\d+_", "", name) for name in arrays]}
    if places["bare"] == arrays:
        del places["bare"]
    columns = sorted(named.columns, key=lambda name: name != id)
    match = find_samples(named[columns], places, None)
    if len(absent := named.loc[match.rows < 0, columns[0]]):
        spare = np.delete(arrays, match.rows[match.rows >= 0])
        hint = f"Unmatched arrays: {listing(spare, 4)}." if len(spare) else "Remove those rows."
        raise UserError(
            f"Sample ids do not match: by {match.by!r}, {len(absent):,} of {len(named):,} in the "
            f"sample table are not in the betas ({listing(absent, 4)}). {hint}"
        )
    notes = [] if match.by == id else [f"Arrays were matched by {match.by!r}."]
    found = pd.Series(np.array(arrays, object)[match.rows], named.index)
    return found.reindex(table.index), notes + match.notes


def _may_be_a_code(values: pd.Series) -> bool:
    few_whole_numbers = 2 < values.nunique() <= len(values) / 8 and not (values % 1).any()
    return few_whole_numbers and not SEX_OR_AGE.search(str(values.name))


def _paired(people: pd.Series, positive: pd.Series) -> pd.Series:
    """Whether each sample's person has one in the other group."""
    paired = people.duplicated(keep=False)
    if pd.MultiIndex.from_arrays([people, positive]).has_duplicates:
        raise UserError(
            "Some people have several samples in one group, and the tests need independent "
            "samples or pairs. Keep one row for each person in each group."
        )
    if paired.mean() < 0.5:
        raise UserError(
            f"Only {paired.sum():,} of {len(people):,} samples are paired, and the tests need "
            "independent samples or pairs. Keep one row for each person, or the pairs alone."
        )
    return paired


def _design(covariates: pd.DataFrame, positive: pd.Series, pairs: tuple | None) -> np.ndarray:
    """For pairs, the difference within each: the same fit as with a term for every person."""
    if pairs is None:
        return design_matrix(covariates, positive)
    person = np.empty(len(positive), int)
    person[pairs[0]] = person[pairs[1]] = np.arange(len(pairs[0]))
    people = pd.Series(person, positive.index, "category", name="the person")
    design = design_matrix(pd.concat([people, covariates], axis=1), positive)
    return (design[pairs[1]] - design[pairs[0]])[:, len(pairs[0]) :]


def _levels(labels: pd.Series, positive: str | None) -> tuple[str, str]:
    """The reference is the level called control or the like, or else the first in order."""
    levels = sorted(labels.unique(), key=lambda x: (label_key(x) not in REFERENCE_WORDS, x.lower()))
    if len(levels) != 2:
        raise UserError(
            f"The group column {labels.name!r} must hold two values, but the usable rows hold "
            f"{len(levels):,}: {listing(levels) or 'none'}."
        )
    if all(level.isdecimal() for level in levels):
        levels.sort(key=int)
    if positive is not None:
        if label_key(positive) not in map(label_key, levels):
            raise unknown(f"{labels.name} value", positive, levels)
        levels.sort(key=lambda level: label_key(level) == label_key(positive))
    return levels[0], levels[1]

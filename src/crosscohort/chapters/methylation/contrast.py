"""Who is compared with whom, and what is adjusted for."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscohort.chapters.methylation.betas import match_samples
from crosscohort.errors import UserError, listing, unknown
from crosscohort.stats.design import balance, design_matrix
from crosscohort.tables.build import as_features, as_labels
from crosscohort.tables.labels import label_key, label_text, match_columns

SEX_OR_AGE = re.compile(r"(?<![a-z])(sex|gender|(fe)?male|age(?![a-z]))", re.IGNORECASE)
# Stricter, because these are adjusted for unasked: `age_at_onset` must not be.
PLAIN_SEX_OR_AGE = re.compile(
    r"(sex|gender|(fe)?male|age)[\W_]*(years|yrs|[fm])?\W*", re.IGNORECASE
)
REFERENCE_WORDS = {"control", "controls", "ctrl", "healthy", "normal", "negative", "untreated"}
UNEVEN_P = 0.05


@dataclass(frozen=True)
class Contrast:
    samples: list[str]
    positive: np.ndarray
    levels: tuple[str, str]
    """The reference group, then the positive one."""
    covariates: dict[str, list[str]]
    designs: dict[str, np.ndarray]
    """By model, like `covariates`. The last is the primary model."""
    balance: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def primary(self) -> str:
        return list(self.designs)[-1]

    def describe(self) -> str:
        return (
            f"{self.levels[1]} (n = {self.positive.sum():,}) against "
            f"{self.levels[0]} (n = {(~self.positive).sum():,})"
        )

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


def sex_and_age(columns: Iterable[str], besides: Collection[str]) -> list[str]:
    return [name for name in columns if PLAIN_SEX_OR_AGE.fullmatch(name) and name not in besides]


def build_contrast(
    table: pd.DataFrame,
    available: list[str],
    *,
    id: str,
    group: str,
    models: Mapping[str, Sequence[str]],
    positive: str | None = None,
    categorical: Sequence[str] = (),
    problems: Mapping[str, str] | None = None,
) -> Contrast:
    """Every model sees the same samples: those with an id, a group and every covariate.

    `problems` holds the table reader's message for each column that is only partly numbers.
    """
    wanted = [id, group, *categorical, *(name for names in models.values() for name in names)]
    found = match_columns(wanted, table.columns)
    for name in wanted:
        if name not in found:
            raise unknown("column", name, table.columns)
    id, group = found[id], found[group]
    covariates = {
        key: list(dict.fromkeys(found[n] for n in names)) for key, names in models.items()
    }
    used = list(dict.fromkeys(name for names in covariates.values() for name in names))
    if group in used:
        raise UserError(f"The design is rank-deficient: {group!r} is both group and covariate.")
    coded = [found[name] for name in categorical]
    for name, problem in (problems or {}).items():
        if name in used and name not in coded:
            raise UserError(problem)

    table = table.reset_index(drop=True)
    ids = table[id].map(lambda value: label_text(value).strip() or None, na_action="ignore")
    match_samples(list(ids.dropna()), available)
    labels, notes = as_labels(table[group])
    watched = filter(SEX_OR_AGE.search, table.columns.drop([id, group]))
    shown = list(dict.fromkeys([*used, *watched]))
    features, typing_notes = as_features(table[shown], coded)
    if dates := [name for name in used if name not in features]:
        raise UserError(f"{listing(dates)} holds dates. Give a covariate as numbers or as text.")
    notes += typing_notes
    if spare := len(available) - ids.count():
        notes.append(f"Left out, as they are not in the sample table: {spare:,} of the arrays.")
    kept = pd.Series(True, table.index)
    for name, values in [(id, ids), (group, labels), *features[used].items()]:
        if lost := (kept & values.isna()).sum():
            notes.append(f"Left out, as they have no {name!r}: {lost:,} of the rows.")
        kept &= values.notna()
    labels, features = labels[kept], features[kept]
    for name, values in features[used].select_dtypes("number").items():
        if (
            2 < values.nunique() <= len(values) / 8
            and not (values % 1).any()
            and not SEX_OR_AGE.search(name)
        ):
            notes.append(f"{name!r} is used as a number; if it is a code, call it categorical.")

    levels = _levels(labels, positive)
    is_positive = (labels == levels[1]).astype(bool)
    if not any(character.isalpha() for character in "".join(levels)):
        levels = (f"{group} = {levels[0]}", f"{group} = {levels[1]}")
    return Contrast(
        list(ids[kept]),
        is_positive.to_numpy(),
        levels,
        covariates,
        {key: design_matrix(features[names], is_positive) for key, names in covariates.items()},
        balance(features.filter(shown), is_positive.to_numpy()),
        tuple(notes),
    )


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

"""Taxonomic lineages, however a tool writes them, and tables of taxa at one rank."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from crosscohort.errors import UserError, listing

Rank = Literal["phylum", "class", "order", "family", "genus", "species"]
RANKS: dict[str, Rank] = {rank[0]: rank for rank in get_args(Rank)}
LETTERS = "dkpcofgst"

# R turns every separator into a point, and SINTAX writes d:Bacteria,p:Bacillota.
_SEPARATOR = re.compile(r"[|;]|\.+(?=[dkpcofgst]__)|,(?=[dkpcofgs]:)")
_PREFIX = re.compile(r"(sk|[a-z])__|D_(\d+)__|([dkpcofgs])(?::|_(?=[A-Z\[]|$))")
_CONFIDENCE = re.compile(r"\([\d.]+\)$")
_PLACEHOLDER = re.compile(
    r"(un(cultured|classified|identified|assigned|known)|ambiguous taxa|incertae sedis)\b.*"
    r"|(.* )?metagenome|(bacterium|organism|sp\.?|others?|na|none)?",
    re.IGNORECASE,
)
_REMAINDER = re.compile(r"unclassified|unknown|unassigned", re.IGNORECASE)


def _fields(lineage: str) -> list[tuple[str, str]]:
    """Each level's letter and name. Without prefixes, the levels run from the kingdom down."""
    parts = [part.strip(" \"'") for part in _SEPARATOR.split(lineage.strip(" \"';"))]
    parts = parts[1:] if parts[0].lower() == "root" else parts
    prefixes = [_PREFIX.match(part) for part in parts]
    fields = []
    for depth, (part, prefix) in enumerate(zip(parts, prefixes, strict=True)):
        if prefix:
            letter = prefix[1] or prefix[3] or LETTERS[min(int(prefix[2]) + 1, 8)]
            fields.append(("d" if letter == "sk" else letter, part[prefix.end() :]))
        else:
            fields.append(("" if any(prefixes) else LETTERS[min(depth + 1, 8)], part))
    return [
        (letter, _CONFIDENCE.sub("", name).replace("_", " ").strip(" \"'"))
        for letter, name in fields
    ]


def is_lineage(name: str) -> bool:
    return bool(_PREFIX.match(name.lstrip("\"'")) or "|" in name or ";" in name)


def levels(lineage: str) -> dict[str, str]:
    """The named levels of `k__Bacteria|p__Firmicutes|c__`, by the first letter of their rank.

    A placeholder, such as `uncultured`, is no name.
    """
    return {at: name for at, name in _fields(lineage) if at and not _PLACEHOLDER.fullmatch(name)}


def taxon_name(lineage: str, rank: Rank) -> str:
    """A lineage's name at one rank, or the nearest name above it if that rank is blank."""
    named = levels(lineage)
    if (name := named.get(rank[0])) is None:
        return f"{_parent(named, rank)} (unnamed {rank})"
    # Greengenes gives a species' epithet alone.
    is_epithet = rank == "species" and name[0].islower()
    return f"{named.get('g', '')} {name}".strip() if is_epithet else name


def taxon_names(lineages: Sequence[str], rank: Rank, known: Collection[str] = ()) -> list[str]:
    """One name under two parents is two taxa, so each then carries its parent's name.

    Either form is used if it is `known`, so that a new table gets a saved model's names.
    """
    pairs = {one: (taxon_name(one, rank), _parent(levels(one), rank)) for one in set(lineages)}
    parents, known = Counter(name for name, _ in set(pairs.values())), set(known)
    names = {}
    for lineage, (name, parent) in pairs.items():
        full, is_shared = f"{name} ({parent})", parents[name] > 1 and name not in known
        names[lineage] = full if full in known or is_shared else name
    return [names[lineage] for lineage in lineages]


def ranks_named(lineages: Collection[str], names: Collection[str]) -> list[Rank]:
    """The ranks at which these lineages have some of the names."""
    known = set(names)
    return [at for at in RANKS.values() if known & set(taxon_names(list(lineages), at, known))]


def _parent(named: dict[str, str], rank: Rank) -> str:
    above = [named[letter] for letter in LETTERS.partition(rank[0])[0] if letter in named]
    return above[-1] if above else "Unassigned"


def fractions(amounts: pd.DataFrame) -> pd.DataFrame:
    """Scale each row to sum to 1. An empty row stays empty."""
    return amounts.div(amounts.sum(axis=1).replace(0, 1), axis=0)


def abundances(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame, if it holds nothing but numbers that are zero or more."""
    numbers = frame.select_dtypes("number")
    sound = numbers.columns[(np.isfinite(numbers) & (numbers >= 0)).all()]
    if len(faulty := frame.columns.difference(sound, sort=False)):
        raise UserError(
            f"An abundance of {listing(faulty, 3)} is blank, negative or not a number. "
            "Write 0 for a taxon that was not found."
        )
    return frame


def lineages_among(names: Collection[str]) -> dict[str, str]:
    """The names that are lineages, with their kingdoms and the unclassified remainder."""
    found = {name for name in names if is_lineage(name)}
    tops = {_SEPARATOR.split(name, 1)[0] for name in found}
    return {
        name: name
        for name in (names if len(found) > 1 else ())
        if name in found or name in tops or _REMAINDER.fullmatch(name)
    }


def at_rank(
    frame: pd.DataFrame, lineages: Mapping[str, str], rank: Rank, known: Collection[str] = ()
) -> pd.DataFrame:
    """The fractions of the taxa of one rank. `lineages` has one for each column that is a taxon."""
    amounts = abundances(frame[list(lineages)])
    are_names = all(name == lineage for name, lineage in lineages.items())
    if are_names and (nested := nested_ranks(amounts, lineages)):
        amounts = amounts[nested.get(rank[0], [])]
    chosen = [lineages[name] for name in amounts.columns]
    if not any(rank[0] in levels(lineage) for lineage in chosen):
        held = {letter for lineage in lineages.values() for letter in levels(lineage)}
        choices = listing(name for letter, name in RANKS.items() if letter in held) or "none"
        raise UserError(f"No taxon is named at the rank {rank}. The ranks with names: {choices}.")
    return fractions(amounts.T.groupby(taxon_names(chosen, rank, known)).sum().T)


def nested_ranks(amounts: pd.DataFrame, lineages: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns of each rank, if the higher ranks count the lower ones' reads again.

    MetaPhlAn's and Kraken's do. In QIIME's tables, a short lineage holds only what is left over.
    """
    fields = {name: tuple(_fields(lineage)) for name, lineage in lineages.items()}
    fields = {name: at for name, at in fields.items() if at and not _REMAINDER.fullmatch(name)}
    ranks = defaultdict(list)
    for name, path in fields.items():
        ranks[path[-1][0]].append(name)
    if len(ranks) < 2:
        return {}
    values = dict(zip(fields, amounts[list(fields)].to_numpy(float, na_value=0).T, strict=True))
    columns = {path: name for name, path in fields.items()}
    below: dict[str, np.ndarray] = {}
    for name, path in fields.items():
        above = (columns.get(path[:depth]) for depth in range(len(path) - 1, 0, -1))
        if parent := next(filter(None, above), None):
            below[parent] = below.get(parent, 0) + values[name]
    if below:
        holds = [(values[name] >= 0.98 * total).all() for name, total in below.items()]
        return dict(ranks) if np.mean(holds) > 0.8 else {}
    # Bare names, such as g__Blautia, show their nesting only in totals that are much the same.
    lowest = [ranks[at] for at in LETTERS if at in ranks][-2:]
    totals = [np.sum([values[name] for name in names], axis=0) for names in lowest]
    is_nested = len(totals) == 2 and (totals[0] >= 0.98 * totals[1]).all()
    return dict(ranks) if is_nested and totals[1].sum() > totals[0].sum() / 2 else {}


def other_ranks(frame: pd.DataFrame, names: Collection[str]) -> tuple[list[str], list[str]]:
    """Among these columns, the taxa that repeat the reads of the lowest rank; and a note."""
    lineages = lineages_among(names)
    numbers = frame[list(lineages)].select_dtypes("number")
    lineages = {name: name for name in numbers.columns}
    nested = nested_ranks(numbers, lineages)
    if lowest := [letter for letter in RANKS if letter in nested][-1:]:
        others = sorted(lineages.keys() - nested[lowest[0]])
        return others, [
            f"The table counts the same reads at several ranks, so only the rank "
            f"{RANKS[lowest[0]]} is used, and {len(others):,} other taxa are not. Choose another "
            "with `rank` (--rank)."
        ]
    prefixed = [name for name in lineages if "__" in name]
    if len({_fields(name)[-1][0] for name in prefixed} & RANKS.keys()) > 1:
        return [], ["Taxa of several ranks are used together, as they do not count the same reads."]
    return [], []

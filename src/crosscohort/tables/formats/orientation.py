"""Tables with a row per feature: which columns are samples, and turning the table round."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscohort.errors import UserError, listing
from crosscohort.tables.formats.grid import (
    MOST_CELLS,
    NUMBER,
    ROW_NAMES,
    Cells,
    Grid,
    as_text,
    check_size,
    clean_text,
    combined,
    is_number,
    is_row_number,
    numbered,
    texts,
)
from crosscohort.tables.formats.tools import sample_name
from crosscohort.tables.labels import match_columns, name_words
from crosscohort.tables.lineages import RANKS, is_lineage

_LEVELS = ("domain", "kingdom", *RANKS.values())
_LINEAGE = re.compile(r"(consensus ?)?lineage|taxonomy|taxon")
_RANK = re.compile(r"(taxonomy )?(rank|lvl|level)")
_ID = re.compile(r"(ncbi |clade )?tax(on|onomy)? ?id|(otu|gene|feature|entrez) ?id")
_ANNOTATION = re.compile(
    "|".join([*_LEVELS, _LINEAGE.pattern, _RANK.pattern, _ID.pattern])
    + r"|name|description|confidence|sequence|total|chr|start|end|strand|(gene )?length"
)


class FeatureRows(NamedTuple):
    names: list[str]
    lineages: list[str] | None
    """For each row, where the table gives them beside the names."""
    samples: list[int]
    """The positions of the samples' columns."""
    annotations: list[str]


def feature_rows(grid: Grid, samples: Collection[int] = ()) -> FeatureRows:
    """A column is a sample unless its name or its words say otherwise, or it is among `samples`."""
    wordy = [is_wordy(cells) for cells in grid.columns]
    are_numbers = sum(wordy[1:]) <= len(wordy) / 2
    annotations = {
        at: name_words(name)
        for at, name in enumerate(grid.names)
        if at == 0
        or (at not in samples and wordy[at] and (are_numbers or samples))
        or (at not in samples and _ANNOTATION.fullmatch(name_words(name)))
        or not (name.strip() or any(texts(grid.columns[at])))
    }

    def column(pattern: re.Pattern[str]) -> list[str] | None:
        found = (at for at, name in annotations.items() if pattern.fullmatch(name))
        return next((texts(grid.columns[at]) for at in found), None)

    label = 0
    if is_row_number(grid.names[0], texts(grid.columns[0])):
        label = next((at for at in annotations if wordy[at]), 0)
    names, lineages = list(map(clean_text, texts(grid.columns[label]))), column(_LINEAGE)
    repeats = Counter(names)
    if ids := column(_ID):
        names = [
            f"{name} ({id_})" if repeats[name] > 1 and id_ != name else name
            for name, id_ in zip(names, ids, strict=True)
        ]
    levels = {at: name[0] for at, name in annotations.items() if name in _LEVELS}
    if len(levels) > 1:
        parts = ([f"{levels[at]}__{one}" for one in texts(grid.columns[at])] for at in levels)
        lineages = list(map(";".join, zip(*parts, strict=True)))
    elif ranks := column(_RANK):
        lineages = [f"{rank[:1].lower()}__{name}" for rank, name in zip(ranks, names, strict=True)]
        # The rank goes into the name, so that mixed ranks stay visible.
        names = lineages if len(set(ranks)) > 1 else names
    others = [at for at in range(len(grid.names)) if at not in annotations]
    skipped = [grid.names[at] for at in annotations if at != label and grid.names[at]]
    return FeatureRows(numbered(names), lineages, others, skipped)


def is_wordy(cells: Cells) -> bool:
    if is_number(cells):
        return False
    filled = [cell for cell in texts(cells[-200:]) if cell.lower() not in ("", "na", "nan", "null")]
    return sum(not NUMBER.fullmatch(cell) for cell in filled if cell != ".") > len(filled) / 2


def has_classes_on_top(grid: Grid) -> bool:
    """LEfSe's layout: the first row holds each sample's class, and the last a feature."""
    top = grid.names[1:]
    return (
        len(top) >= max(6, 3 * len(set(top)))
        and all(top)
        and is_wordy(grid.columns[0])
        and all(NUMBER.fullmatch(texts(cells[-1:])[0]) for cells in grid.columns[1:])
    )


def is_sideways(grid: Grid, wanted: Collection[str]) -> bool:
    """Whether the wanted columns are among the rows, or among what is said of each sample."""
    if has_classes_on_top(grid):
        return True
    in_header = len(match_columns(wanted, grid.names[1:]))
    if in_header >= len(wanted) / 2 or len(grid.names) < 2:
        return False
    if match_columns(wanted, grid.about):
        return True
    rows = feature_rows(grid)
    in_rows = {name.casefold() for name in rows.names} & {name.casefold() for name in wanted}
    # A saved model may know the taxa of these rows under shorter names.
    are_lineages = rows.lineages or np.mean([*map(is_lineage, rows.names[:50])]) > 0.5
    of_taxa = len(wanted) > 2 and are_lineages
    return len(in_rows) > in_header or bool(of_taxa and not in_header)


def transposed(grid: Grid, samples: Collection[int] = (), wanted: Collection[str] = ()) -> Grid:
    """A row per sample. The old header becomes the first column, `row_names` unless `wanted`."""
    features = feature_rows(grid, samples)
    if not (kept := features.samples):
        raise UserError("`transpose` needs a column of feature names, then a column per sample.")
    rows, columns = len(kept), len(features.names)
    check_size(rows, columns, MOST_CELLS)
    cells = [grid.columns[at] for at in kept]
    if all(map(is_number, cells)):
        matrix = np.empty((columns, rows))
        for number, values in enumerate(cells):
            matrix[:, number] = np.asarray(values)
        flat = pa.array(matrix.ravel(), from_pandas=True)
    else:
        stacked = pa.concat_arrays([combined(as_text(c).cast(pa.large_string())) for c in cells])
        flat = stacked.take(np.arange(rows * columns).reshape(rows, columns).T.ravel())
    corner = grid.names[0]
    is_named = has_classes_on_top(grid) or match_columns(wanted, [corner])
    about = {name: values.take(np.array(kept) - 1) for name, values in grid.about.items()}
    notes = list(grid.notes)
    if features.annotations:
        notes.append(f"Annotations, and not samples: {listing(features.annotations)}.")
    return replace(
        grid,
        names=[corner if is_named else ROW_NAMES, *about, *features.names],
        columns=[
            pa.array([grid.names[at] for at in kept]),
            *about.values(),
            *(flat.slice(start, rows) for start in range(0, len(flat), rows)),
        ],
        positions=np.array(kept) + 1,
        unit="column",
        notes=notes,
        skipped=[*grid.skipped, *features.annotations],
        about={},
        lineages=dict(zip(features.names, features.lineages or (), strict=False)),
    )


def samples_of(grid: Grid) -> Grid:
    """What a BIOM file or a GEO series says of its samples, as a table of its own."""
    count = len(next(iter(grid.about.values())))
    names = pa.array(grid.names[1 : count + 1], pa.string())
    return Grid(["sample", *grid.about], [names, *grid.about.values()], np.arange(count) + 1)


def side_by_side(files: dict[Path, Grid]) -> Grid:
    """One table from a profile per sample. A profiler lists only what it finds: the rest is 0."""
    grids = list(files.values())
    parts = [feature_rows(grid) for grid in grids]
    headers = Counter(name for grid in grids for name in grid.names)
    for (path, grid), part in zip(files.items(), parts, strict=True):
        if not (part.samples and is_wordy(grid.columns[0])):
            raise UserError(f"{path} is not a profile. Move it out of the folder.")
    lineages = {
        name: lineage
        for part in parts
        for name, lineage in zip(part.names, part.lineages or part.names, strict=True)
    }
    every = pa.array(list(lineages), pa.string())
    check_size(len(every), sum(len(part.samples) for part in parts), MOST_CELLS)
    names, columns = ["clade_name"], [every]
    for (path, grid), part in zip(files.items(), parts, strict=True):
        rows = pc.index_in(every, pa.array(part.names, pa.string()))
        for at in part.samples:
            is_generic = len(part.samples) == 1 and headers[grid.names[at]] == len(grids) > 1
            names.append(sample_name(path) if is_generic else grid.names[at])
            columns.append(pc.if_else(rows.is_null(), "0", as_text(grid.columns[at]).take(rows)))
    if any(part.lineages for part in parts):
        names.append("taxonomy")
        columns.append(pa.array(list(lineages.values())))
    notes = [f"Read {len(grids):,} profiles. A taxon that one does not list is zero there."]
    if len(databases := sorted({grid.database for grid in grids} - {""})) > 1:
        notes.append(
            f"The profiles come from different MetaPhlAn databases ({', '.join(databases)}), so a "
            "zero may only mean that one database lacks the name."
        )
    return Grid(names, columns, np.arange(len(every)) + 1, notes=notes)

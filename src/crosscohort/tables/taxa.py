"""What the microbiome readers share: a sheet of samples beside their profiles, and simulation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import as_abundances, simulate_features
from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.formats.grid import Form, SheetForm
from crosscohort.tables.formats.orientation import samples_of
from crosscohort.tables.frames import has_sheets, read_frame, read_grid, typed
from crosscohort.tables.joining import Features, join_features, open_features, with_first_typed
from crosscohort.tables.labels import match_columns
from crosscohort.tables.lineages import Rank, abundances, at_rank, fractions, lineages_among
from crosscohort.tables.table import Context, Table


class ProfileOptions(SheetForm):
    path: str
    """The profiles, in any format and either way round; or a folder with a file per sample."""
    samples: str | None = None
    """The sample sheet. Without one, the metadata in a BIOM file is used, with ids as `sample`."""
    sample_column: str | None = None
    """The sheet's column of sample names. By default, the one that holds the profiles' names."""


def read_profiles(
    options: ProfileOptions, context: Context, step: str, rank: Rank | None = None
) -> tuple[Table, Features]:
    """The samples that have a profile, and those profiles. `step` names that in the flow."""
    path = context.path(options.path)
    form = options.form
    own = Form(encoding=form.encoding, decimal=form.decimal, rank=rank)
    column = options.sample_column
    if options.samples:
        file = context.path(options.samples)
        if not has_sheets(file):
            own, form = own.replace(sheet=form.sheet), form.replace(sheet=None)
        text = {*context.text, *filter(None, [column])}
        sheet = read_frame(file, text=text, numeric=(), form=form, ids=not column)
        if column and not (column := match_columns([column], sheet.columns).get(column)):
            raise unknown(f"column of {file.name}", options.sample_column, sheet.columns)
        grid = open_features(path, sheet, column, own, skip=file)
    elif column:
        raise UserError("`sample_column` names a column of `samples`, which is not set.")
    else:
        grid = read_grid(path, own)
        if not grid.about:
            raise UserError(f"{path.name} says nothing of its samples. Give a sheet as `samples`.")
        sheet = typed(samples_of(grid), path.name, form, text=context.text, numeric=(), ids=True)
    table = Table.of(sheet, form)
    own = own.replace(rank=None)
    profiles = join_features(grid, path.name, sheet, own, column=column, option="`sample_column`")
    if not column:
        table = replace(table, frame=with_first_typed(sheet, profiles.match, form, context.text))
    read = Table.of(profiles.frame)
    for problem in read.attachments["problems"].values():
        raise UserError(f"{problem.partition('. ')[0]}. Correct that cell.")
    abundances(profiles.frame)
    table = table.note(*read.notes).keep(profiles.match.rows >= 0, step)
    if lacking := profiles.unmatched:
        table = table.note(f"Profiles left out because the sample sheet lacks them: {lacking:,}.")
    return table, profiles


def read_taxa(options: ProfileOptions, ranks: Sequence[Rank], context: Context) -> Table:
    """Give each sample its profile as fractions, with one block of predictors per rank."""
    table, profiles = read_profiles(options, context, "With a profile", next(iter(ranks), None))
    lineages = profiles.lineages or lineages_among(profiles.frame.columns)
    if ranks and not lineages:
        raise UserError(f"{options.path} has no taxonomy such as 'g__Blautia': set `ranks: []`.")
    blocks: dict[str, pd.DataFrame] = {at: at_rank(profiles.frame, lineages, at) for at in ranks}
    blocks = blocks or {"features": fractions(profiles.frame)}
    frame = pd.concat([table.frame, *blocks.values()], axis=1)
    if frame.columns.has_duplicates:
        repeated = listing(frame.columns[frame.columns.duplicated()], 3)
        raise UserError(f"More than one column would be named {repeated}.")
    table = replace(table, frame=frame, blocks={at: list(block) for at, block in blocks.items()})
    if ranks:
        table = table.note(f"Only the rank {' and '.join(ranks)} was read.")
    found = pd.concat(blocks.values(), axis=1).any(axis=1)
    return table.note("Each block was scaled to sum to 1.").keep(found, "With at least one taxon")


def simulate_profiles(
    rng: np.random.Generator, samples: pd.DataFrame, ranks: Sequence[str], signal: float = 0.6
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Add 40 simulated taxa of each rank to the samples, whose `label` becomes `disease`."""
    blocks = {rank: [f"Simulated {rank} {number}" for number in range(1, 41)] for rank in ranks}
    profiles = [
        as_abundances(simulate_features(rng, samples, names, signal=signal))
        for names in blocks.values()
    ]
    return pd.concat([samples.rename(columns={"label": "disease"}), *profiles], axis=1), blocks

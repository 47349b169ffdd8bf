"""What the microbiome readers share: taxon names, sample sheets and simulated profiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crosscohort.datasets.simulate import as_abundances, simulate_features
from crosscohort.errors import UserError, listing, unknown
from crosscohort.tables.formats.grid import Form
from crosscohort.tables.frames import read_frame
from crosscohort.tables.lineages import fractions
from crosscohort.tables.table import Context, Table


def read_sample_sheet(
    path: str, column: str | None, context: Context, form: Form | None = None
) -> pd.DataFrame:
    """A table of samples, indexed by `column` or else by its first, which is read as text."""
    file = context.path(path)
    names = read_frame(file, text=context.text, numeric=(), form=form).columns
    if (column := column or names[0]) not in names:
        raise unknown(f"column of {file.name}", column, names)
    sheet = read_frame(file, text=context.text | {column}, numeric=(), form=form)
    sheet.attrs["forms"] = dict.fromkeys(names, form or Form())
    if sheet[column].isna().any():
        raise UserError(f"{file.name} has a row with nothing under {column!r}.")
    return sheet.set_index(column, drop=False).rename_axis(None)


def match_sheet(sheet: pd.DataFrame, profiled: pd.Index, step: str, *notes: str) -> Table:
    """The sheet's samples that are among `profiled`. `step` names that in the exclusion flow."""
    _refuse_repeats("The sample sheet repeats", sheet.index)
    _refuse_repeats("There is more than one profile of", profiled)
    matched = sheet.index.isin(profiled)
    if not matched.any():
        raise UserError(
            f"No sample matches a profile. The sheet has {listing(sheet.index, 3)}; the profiles "
            f"are named {listing(profiled, 3)}. Set `sample_column`, or rename the samples."
        )
    if unmatched := len(profiled) - matched.sum():
        notes = (*notes, f"Profiles left out because the sample sheet lacks them: {unmatched:,}.")
    kept = {key: sheet.attrs.pop(key, {}) for key in ("problems", "forms")}
    notes = (*sheet.attrs.pop("notes", ()), *notes)
    return Table(sheet, notes=notes, attachments=kept).keep(matched, step)


def _refuse_repeats(problem: str, names: pd.Index) -> None:
    if names.has_duplicates:
        raise UserError(f"{problem} {listing(names[names.duplicated()].unique(), 3)}.")


def join_profiles(sheet: pd.DataFrame, profiles: dict[str, pd.DataFrame], *notes: str) -> Table:
    """Give each sample its profile as fractions, with one block of predictors per rank."""
    amounts = pd.concat(profiles.values(), axis=1)
    table = match_sheet(sheet, amounts.index, "With a profile", *notes)
    _refuse_repeats("More than one column would be named", sheet.columns.append(amounts.columns))
    if not (np.isfinite(amounts) & (amounts >= 0)).all(axis=None):
        raise UserError("Abundances must be numbers that are zero or more.")
    scaled = [fractions(block).reindex(table.frame.index) for block in profiles.values()]
    table = replace(
        table,
        frame=pd.concat([table.frame, *scaled], axis=1),
        blocks={rank: list(block.columns) for rank, block in profiles.items()},
    ).note("Each rank was scaled to sum to 1.")
    return table.keep(amounts.loc[table.frame.index].any(axis=1), "With at least one taxon")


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

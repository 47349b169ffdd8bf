"""NHANES, KNHANES and Taiwan Biobank participants, labelled by HOMA-IR."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from crosscohort.datasets.insulin import asia, cohort, nhanes, twin
from crosscohort.datasets.insulin.nhanes import Cycle
from crosscohort.errors import UserError
from crosscohort.settings import Settings
from crosscohort.tables.table import Context, Table

QUICK_ROWS = 4000


class Options(Settings):
    nhanes: tuple[Cycle, ...] = ()
    """NHANES cycles, each by its first year, from 1999 to 2017."""
    nhanes_folder: str | None = None
    """A folder of the CDC's XPT files, gzipped or not. Without it, the pinned copies are used."""
    knhanes: tuple[str, ...] = ()
    """KNHANES files (SAS, SPSS or CSV), one per year."""
    taiwan_biobank: str | None = None
    """The folder of a Taiwan Biobank release. It has no label, so it is read on its own."""
    protocol: Literal["repaired", "published"] = "repaired"
    """`published` keeps complete cases, with no assay bridging and no clinical exclusions, and
    adds the published 70/30 split as the column `partition`."""

    @model_validator(mode="after")
    def _one_kind_of_cohort(self) -> Self:
        if bool(self.nhanes or self.knhanes) == bool(self.taiwan_biobank):
            raise ValueError("Give nhanes, knhanes or both; or else taiwan_biobank alone.")
        if self.nhanes_folder and not self.nhanes:
            raise ValueError("nhanes_folder needs nhanes, the cycles to read from it.")
        if len(set(self.nhanes)) < len(self.nhanes) or len(set(self.knhanes)) < len(self.knhanes):
            raise ValueError("A cycle or a file is listed twice.")
        return self


def public_files(options: Options) -> list[str]:
    cycles = () if options.nhanes_folder else options.nhanes
    return [name for cycle in cycles for name in nhanes.public_files(cycle)]


def read(options: Options, context: Context) -> Table:
    if options.taiwan_biobank:
        return _analysed([asia.read_taiwan_biobank(options.taiwan_biobank, context)], options)
    frames = [asia.read_knhanes(name, context) for name in options.knhanes]
    frames = [
        frame.assign(weight=frame["weight"] / len(frames)) if "weight" in frame else frame
        for frame in frames
    ]
    for cycle in sorted(options.nhanes):
        frame = nhanes.read_cycle(cycle, options.nhanes_folder, context)
        frame["weight"] = nhanes.pooled_weight(frame, cycle, options.nhanes)
        if options.protocol == "repaired":
            frame["label_as_released"] = cohort.homa_ir(frame) > cohort.HOMA_IR_CUTOFF
            frame = nhanes.bridge_assays(frame, cycle)
        frames.append(frame)
    table = _analysed(frames, options)
    if nhanes.DEMOGRAPHICS_1999 in public_files(options):
        table = table.note(nhanes.demographics_note(context))
    # The published protocol stays whole, because its counts are the point of it.
    return _thinned(table) if context.quick and options.protocol == "repaired" else table


def simulate(options: Options) -> Table:
    return _analysed([twin.simulate_cycle(cycle) for cycle in sorted(options.nhanes)], options)


def _analysed(frames: list[pd.DataFrame], options: Options) -> Table:
    frame = pd.concat(frames, ignore_index=True)
    if "cluster" in frame:
        frame["cluster"] = frame["cluster"].astype("string")
    select = cohort.as_published if options.protocol == "published" else cohort.as_repaired
    notes = tuple(note for one in frames for note in one.attrs.get("notes", ()))
    table = select(Table(frame, notes=notes))
    if "label_as_released" in table.frame:
        table = table.note(_bridging_note(table.frame.dropna(subset="label_as_released")))
    if table.frame.empty:
        emptied = next(step for step, left in table.flow if not left)
        raise UserError(f"No participant is left after this step: {emptied}.")
    table = cohort.with_label_and_features(table)
    if options.protocol == "published" and "status" in table.frame:
        return replace(table, frame=table.frame.assign(partition=_published_split(table.frame)))
    return table


def _thinned(table: Table) -> Table:
    if (step := len(table.frame) // QUICK_ROWS) < 2:
        return table
    table = table.keep(table.frame.index % step == 0, f"Quick run: one participant in {step}")
    return replace(table, frame=table.frame.reset_index(drop=True))


def _published_split(frame: pd.DataFrame) -> np.ndarray:
    """The published 70/30 split, which depends on the order of the rows."""
    from sklearn.model_selection import train_test_split

    resistant = frame["status"] == "resistant"
    _, test = train_test_split(frame.index, test_size=0.3, random_state=30, stratify=resistant)
    return np.where(frame.index.isin(test), "test", "train")


def _bridging_note(bridged: pd.DataFrame) -> str:
    flipped = bridged["label_as_released"] != (cohort.homa_ir(bridged) > cohort.HOMA_IR_CUTOFF)
    return (
        "NHANES insulin, glucose and chemistry are converted to the 2011-2012 assays with the "
        f"CDC's equations, which changes the label of {flipped.sum():,} of "
        f"{len(bridged):,} participants."
    )

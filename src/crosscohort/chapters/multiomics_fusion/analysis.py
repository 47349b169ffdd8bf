"""What the fusions record in each fold, and blocks prepared for canonical correlation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crosscohort.engine.held_out import HeldOut
from crosscohort.errors import UserError
from crosscohort.models.fusion.blocks import PreparedBlocks, Steps
from crosscohort.models.fusion.late import subsets
from crosscohort.stats.metrics import confusion, recalls
from crosscohort.tables.dataset import Dataset


def gathered(result: HeldOut, key: str) -> np.ndarray:
    """A row-level array that each fold's estimator recorded, in the order of the predictions.

    Parameters
    ----------
    result : HeldOut
    key : str
        Such as `"shap"`, for late fusion's stacker.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> gathered(late, "shap").shape
    """
    tested = np.concatenate([fold.test for fold in result.plan.folds])
    return np.concatenate([fold[key] for fold in result.probes])[np.argsort(tested, kind="stable")]


def by_subset(late: HeldOut) -> tuple[dict[str, HeldOut], dict[str, HeldOut]]:
    """The predictions of fewer blocks, from the forests that late fusion has already grown.

    Parameters
    ----------
    late : HeldOut
        A cross-validation of `LateFusion`.

    Returns
    -------
    alone, combined : dict of HeldOut
        Each block by its name, and each larger subset as `a + b`, short of all blocks.

    Examples
    --------
    >>> alone, combined = by_subset(late)
    >>> compare(alone | combined)
    """
    if "subsets" not in late.probes[0]:
        raise UserError(f"{late.title} is not late fusion, so it has no forest for each block.")
    names, probabilities = late.probes[0]["blocks"], gathered(late, "subsets").swapaxes(0, 1)
    results = [
        (" + ".join(names[list(subset)]), replace(late, probability=own))
        for subset, own in zip(subsets(len(names)), probabilities, strict=True)
    ]
    return dict(results[: len(names)]), dict(results[len(names) : -1])


def balanced_error(result: HeldOut, called: np.ndarray, weights: Any = None) -> float:
    """The share of each class that is called wrongly, averaged over the classes tested."""
    classes = result.data.classes
    matrix = confusion(result.outcome, called, len(classes), weights)
    return float(1 - np.nanmean(list(recalls(matrix, classes).values())))


def scaled_blocks(
    data: Dataset, names: Sequence[str], preparation: Steps | None = None, train: Any = slice(None)
) -> list[pd.DataFrame]:
    """Blocks with their gaps filled, transformed and standardised, as learned from some rows.

    Parameters
    ----------
    data : Dataset
    names : list of str
        The blocks.
    preparation : dict, optional
        For each block, a model's keys such as `transform`.
    train : array, optional
        The positions of the rows to learn from. By default, all.

    Returns
    -------
    list of DataFrame
        Every row of each block, indexed by position.

    Examples
    --------
    >>> x, y = scaled_blocks(data, ["nmr", "diet"], train=fold.train)
    """
    prepared = PreparedBlocks.fit(data.blocks, preparation, data.features.iloc[train], scale=True)
    values = prepared.transform(data.features)
    return [pd.DataFrame(values[name], columns=prepared.features(name)) for name in names]

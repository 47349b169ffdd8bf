"""The predictors on one scale, and their quartiles as a figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort.engine.model import as_recipe
from crosscohort.models.fusion.blocks import PreparedBlocks
from crosscohort.models.preparation import Preparation
from crosscohort.models.presets import with_steps_stated
from crosscohort.report.plots import interval_plot, new_axes
from crosscohort.report.style import GREY, cue, short
from crosscohort.tables.dataset import Dataset


def standardised(data: Dataset, model: object) -> np.ndarray:
    """The predictors, filled in and transformed as a model would, each with mean 0 and SD 1.

    It learns from every row, so it is for description only.

    Parameters
    ----------
    data : Dataset
    model : estimator or str
        Any model that `cross_validate` takes.

    Returns
    -------
    ndarray
        A column for each number and each common level that varies.

    Examples
    --------
    >>> PCA(2).fit_transform(standardised(data, chapter.task.model))
    """
    recipe = with_steps_stated(as_recipe(model), data)
    if steps := recipe.params.get("preparation"):
        own = {block: steps.get(block, {}) for block in data.blocks}
        prepared = PreparedBlocks.fit(data.blocks, own, data.features, scale=True)
        return np.hstack(list(prepared.transform(data.features).values()))
    preparation = Preparation.of(recipe.voters()[0], scale=True)
    if preparation.keep_gaps:
        preparation.set_params(impute="median", keep_gaps=False)
    return preparation.fit_transform(data.features)


def quartile_plot(quartiles: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each outcome's median and quartiles, side by side within each cohort.

    Parameters
    ----------
    quartiles : DataFrame
        Indexed by cohort and outcome, with the columns `25%`, `50%` and `75%` of `describe`.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> quartile_plot(data.features["age"].groupby([data.cohort, data.labels]).describe())
    """
    ax = new_axes(ax)
    cohorts, outcomes = (quartiles.index.unique(level).sort_values() for level in (0, 1))
    for at, outcome in enumerate(outcomes):
        own = quartiles.xs(outcome, level=1).reindex(cohorts)[["50%", "25%", "75%"]]
        offset = 0.7 * ((at + 0.5) / len(outcomes) - 0.5)
        style = {"label": short(outcome), "markersize": 4, **cue(at)}
        interval_plot(own, ax=ax, numbers=None, offset=offset, **style)
    for row in range(1, len(cohorts), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.1, linewidth=0)
    ax.locator_params(axis="x", nbins=3)
    ax.ticklabel_format(axis="x", style="plain")
    return ax

"""`cross_validate`: the evaluation loop, for any estimator and any splitter."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from crosscohort.engine.cv import as_plan
from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine, Probe
from crosscohort.engine.model import as_recipe
from crosscohort.engine.plan import Split
from crosscohort.errors import UserError
from crosscohort.stats.auc import Estimate
from crosscohort.tables.dataset import Dataset


def cross_validate(
    model: Any, data: Dataset, cv: Any = None, *, probe: Probe | None = None
) -> HeldOut:
    """Fit a fresh copy of a model on each training fold, and predict its test fold.

    The seed, cores, device and cache are those of the open chapter. Folds of an estimator whose
    code is your own are never cached.

    Parameters
    ----------
    model : estimator or str
        A `CohortClassifier`, a name from the catalogue, or any scikit-learn estimator, which is
        then calibrated on inner folds. A bare estimator is given filled-in, standardised
        numbers. A `Pipeline` is given the numbers as they are.
    data : Dataset
        The rows to use.
    cv : splitter, optional
        One of crosscohort's splitters, one of scikit-learn's, or (train, test) positions. A
        splitter that takes `groups` is given the cohorts. Folds that mix cohorts or people are
        labelled so. By default, one cohort is left out at a time if their number allows.
    probe : function, optional
        Called with each fold's fitted model, training rows and test rows. It returns a dict of
        arrays, which is kept in `probes`.

    Returns
    -------
    HeldOut
        The predictions, and what they add up to.

    Examples
    --------
    >>> held_out = cross_validate(LogisticRegression(), data, cv=LeaveOneCohortOut())
    >>> held_out.headline
    """
    if not isinstance(data, Dataset):
        raise UserError(
            "`data` must be a Dataset, such as `chapter.task.data`. To start from a DataFrame, "
            "pass it as `frame` to `open_chapter`, or to `crosscohort.evaluate`."
        )
    engine = Engine.current()
    cv = Split().splitter(data, engine.seed) if cv is None else cv
    return engine.cross_validate(data, as_recipe(model), as_plan(cv, data), probe)


def cross_validate_each(models: Iterable[Any], data: Dataset, cv: Any = None) -> list[HeldOut]:
    """`cross_validate` for several models. One that fails is left out, and its cause is printed.

    Parameters
    ----------
    models : list of estimators
    data, cv
        As for `cross_validate`.

    Returns
    -------
    list of HeldOut

    Examples
    --------
    >>> rivals = cross_validate_each(["logistic", "xgboost"], data, cv=LeaveOneCohortOut())
    """
    results = []
    for recipe in map(as_recipe, models):
        try:
            results.append(cross_validate(recipe, data, cv))
        except (ValueError, ArithmeticError) as error:
            # A library's own message may quote someone's value, and this line is published.
            cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}."
            cause = cause.removeprefix(f"{recipe.title}: ")
            print(f"{recipe.title} could not be tested, and is left out: {cause}")
    return results


def compare(results: Iterable[HeldOut] | Mapping[str, HeldOut]) -> pd.DataFrame:
    """Each result's headline, and its paired difference from the first.

    Parameters
    ----------
    results : list or dict of HeldOut
        Predictions for the same rows. A list is labelled with the models' titles.

    Returns
    -------
    DataFrame
        A row per result: `auc` (or `correlation`, or `c_index`), `low` and `high`, then
        `difference`, `difference_low` and `difference_high`. Intervals are 95%.

    Examples
    --------
    >>> compare([cross_validate(model, data) for model in ("random_forest", "logistic")])
    """
    is_named = isinstance(results, Mapping)
    each = list(results.values() if isinstance(results, Mapping) else results)
    names = list(results) if is_named else [result.title for result in each]
    gaps = [Estimate(float("nan")), *(result.minus(each[0]) for result in each[1:])]
    return pd.DataFrame(
        [(*result.headline, *gap) for result, gap in zip(each, gaps, strict=True)],
        pd.Index(names, name="model"),
        [each[0].measure, "low", "high", "difference", "difference_low", "difference_high"],
    )

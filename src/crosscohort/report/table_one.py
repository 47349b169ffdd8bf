"""Table 1: each predictor by outcome, with its tests."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.report.inventory import has_large_cohorts, mixed_cohorts, outcome_groups
from crosscohort.stats.descriptive import rank_tests, trend_tests
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.privacy import FEWEST_PEOPLE, common_levels

MOST_LEVELS_LISTED = 8
FALSE_DISCOVERY_RATE = 0.05


def table_one(people: Dataset, units: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Each predictor's mean and SD, or each level's count, by outcome, with rank tests.

    The tests are repeated within cohorts, where those are large enough. The predictors that
    differ come first, and the largest effect first among them.

    Parameters
    ----------
    people : Dataset
        A row per person, from `one_row_each`.
    units : dict, optional
        Units to print after predictors' names.

    Returns
    -------
    DataFrame
        A row per number or level, indexed by its predictor. After the summaries come the tests'
        `p`, the effect (`AUC` for two classes, or `Correlation` for a number or a time), and the
        false discovery rate `q`. The last two are repeated as `... within`.

    Examples
    --------
    >>> table = table_one(one_row_each(data), {"glucose": "mg/dL"})
    >>> table[table["q"] < 0.05]
    """
    values, groups = as_numbers(people.tabular, units), outcome_groups(people)
    is_level = values.columns.get_level_values("is_level").to_numpy(bool)
    table = summaries(values, groups)
    sizes = groups.value_counts()
    table.columns = [f"{name} (n\u00a0=\u00a0{sizes[name]:,})" for name in table.columns]
    table.insert(0, "Predictor", values.columns.get_level_values("label"))

    if people.binary:
        grouped = values.groupby(people.outcome)
        moments = [one.to_numpy() for one in (grouped.mean(), grouped.std(), grouped.count())]
        sides = (one[at] for at in (0, -1) for one in moments)
        welch = stats.ttest_ind_from_stats(*sides, equal_var=False).pvalue
        table["Welch p"] = np.where(is_level, np.nan, welch)
    if people.classes and is_level.any():
        categories = people.features.select_dtypes("category")
        counts = {name: pd.crosstab(column, groups) for name, column in categories.items()}
        p = {name: stats.chi2_contingency(one).pvalue for name, one in counts.items() if len(one)}
        table["χ² p"] = values.columns.get_level_values("column").map(p)

    tested = _rank_tests(values, people, np.zeros(len(people)))
    test = "Mann-Whitney" if people.binary else "Kruskal-Wallis" if people.classes else "Trend"
    table[f"{test} p"] = tested.pop("p").to_numpy()
    columns = tested.columns.drop("size")
    table[columns] = tested[columns].to_numpy()
    if has_large_cohorts(people) and mixed_cohorts(people):
        tested = _rank_tests(values, people, people.cohort_codes)
        table[columns + " within"] = tested[columns].to_numpy()
    # By size, not by p: that favours rare taxa, and in a large table it is often zero.
    order = np.lexsort([-tested["size"], tested["q"].isna(), ~(tested["q"] < FALSE_DISCOVERY_RATE)])
    return table.set_axis(values.columns.get_level_values("column").rename(None)).iloc[order]


def _rank_tests(values: pd.DataFrame, people: Dataset, strata: np.ndarray) -> pd.DataFrame:
    """Columns `p`, the effect if it has a direction, `q`, and the effect's `size`."""
    if not people.classes:
        found = trend_tests(values.to_numpy(), people.outcome, strata)
        return found.rename(columns={"correlation": "Correlation"}).assign(
            size=found["correlation"].abs()
        )
    found = rank_tests(values.to_numpy(), people.outcome, strata)
    if not people.binary:
        return found[["p", "q"]].assign(size=found["statistic"])
    return (
        found[["p", "auc", "q"]].rename(columns={"auc": "AUC"}).assign(size=abs(found["auc"] - 0.5))
    )


def as_numbers(frame: pd.DataFrame, units: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The numbers, then an indicator for each common level. A gap stays a gap in both.

    Columns are indexed by `column`, `label` and `is_level`.
    """
    numbers, units = frame.select_dtypes("number"), units or {}
    keys = [
        (name, f"{name} ({units[name]})" if units.get(name) else name, False) for name in numbers
    ]
    blocks = [numbers.to_numpy()]
    for name, column in frame.select_dtypes("category").items():
        levels = common_levels(column)[:MOST_LEVELS_LISTED]
        # Of two levels, one says it all.
        for level in sorted(levels)[-1:] if column.nunique() == 2 else levels:
            keys.append((name, f"{name}: {level}", True))
            blocks.append(np.where(column.isna(), np.nan, column == level))
    columns = pd.MultiIndex.from_tuples(keys, names=["column", "label", "is_level"])
    return pd.DataFrame(np.column_stack(blocks), frame.index, columns, copy=False)


def summaries(values: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """For each of `as_numbers`' columns, a row of text with a cell for each group."""
    grouped = values.groupby(groups, observed=True)
    means, deviations, filled = grouped.mean(), grouped.std(), grouped.count()
    # Every group gets the decimals that show two digits of the smallest deviation.
    decimals = (1 - np.floor(np.log10(deviations[deviations > 0].min()))).fillna(2).clip(0)
    forms = [f"z.{digits:.0f}f" if digits <= 6 else ".2g" for digits in decimals]
    is_level = values.columns.get_level_values("is_level")
    cells = {
        group: [
            *map(_cell, means.loc[group], deviations.loc[group], filled.loc[group], forms, is_level)
        ]
        for group in means.index
    }
    return pd.DataFrame(cells)


def _cell(mean: float, deviation: float, people: int, form: str, is_level: bool) -> str:
    if people < FEWEST_PEOPLE:
        return "–"
    if is_level:
        return f"{round(mean * people):,} ({mean:.0%})"
    return f"{mean:{form}} ± {deviation:{form}}"

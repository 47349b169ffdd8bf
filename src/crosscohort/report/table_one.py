"""Table 1: each predictor by class, with its tests."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.report import words
from crosscohort.report.html import cell_text
from crosscohort.report.inventory import has_large_cohorts, mixed_cohorts
from crosscohort.stats.descriptive import rank_tests
from crosscohort.tables.dataset import Dataset

MOST_LEVELS_LISTED = 8
FALSE_DISCOVERY_RATE = 0.05


def one_row_each(data: Dataset) -> Dataset:
    """Each subject's first row in each class, since the tests assume independent rows."""
    repeated = pd.DataFrame({"subject": data.subject, "class": data.outcome}).duplicated()
    return data.take(~repeated.to_numpy()) if repeated.any() else data


def by_class(data: Dataset, units: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Predictors by class, most different first. Pass one row per subject.

    A category has a row per level, set against its other levels. Where cohorts allow it, the
    tests are repeated within them, and those set the order. The index names each row's predictor.
    """
    numbers, units = data.numeric, units or {}
    levels, chi_square = _levels(data)
    values = np.column_stack([numbers.to_numpy(), *levels.values()])
    named = [f"{name} ({units[name]})" if units.get(name) else name for name in numbers]
    table = pd.DataFrame({"Predictor": named + [f"{name}: {level}" for name, level in levels]})

    grouped = pd.DataFrame(values, copy=False).groupby(data.outcome)
    means, deviations, filled = grouped.mean(), grouped.std(), grouped.count()
    # Both classes get the decimals that show two digits of the smaller deviation.
    decimals = (1 - np.floor(np.log10(deviations[deviations > 0].min()))).fillna(2).clip(0)
    for code, size in grouped.size().items():
        cells = zip(means.loc[code], deviations.loc[code], filled.loc[code], decimals, strict=True)
        table[f"{data.classes[code]} (n\u00a0=\u00a0{size:,})"] = [
            _summary(mean, spread, int(digits)) if at < len(named) else _share(mean, rows)
            for at, (mean, spread, rows, digits) in enumerate(cells)
        ]

    ranked = rank_tests(values, data.outcome, np.zeros(len(data)))
    if len(means) == 2:
        moments = (one.to_numpy()[at] for at in (0, 1) for one in (means, deviations, filled))
        welch = stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue
        table["Welch p"] = pd.Series(welch[: len(named)])
    if levels:
        table["χ² p"] = pd.Series(chi_square, range(len(named), len(table)))
    table["Mann-Whitney p" if data.binary else "Kruskal-Wallis p"] = ranked["p"]
    table["AUC"], table["q"] = ranked["auc"], ranked["q"]
    if has_large_cohorts(data) and mixed_cohorts(data):
        ranked = rank_tests(values, data.outcome, data.cohort_codes)
        table["AUC within"], table["q within"] = ranked["auc"], ranked["q"]
    if not data.binary:
        table = table.drop(columns=["AUC", "AUC within"], errors="ignore")
    # By size, not by p: that favours rare taxa, and in a large table it is often zero.
    size = (ranked["auc"] - 0.5).abs() if data.binary else ranked["statistic"]
    order = np.lexsort([-size, ranked["q"].isna(), ~(ranked["q"] < FALSE_DISCOVERY_RATE)])
    return table.set_axis([*numbers, *(name for name, _ in levels)]).iloc[order]


def _levels(data: Dataset) -> tuple[dict[tuple[str, str], np.ndarray], list[float]]:
    """An indicator for each common level, and the p-value of its whole category."""
    indicators, chi_square = {}, []
    for name, column in data.features.select_dtypes("category").items():
        counts = pd.crosstab(column.to_numpy(), data.outcome)
        # Of two levels, one says it all.
        common = counts.sum(axis=1).nlargest(MOST_LEVELS_LISTED).index
        p = stats.chi2_contingency(counts).pvalue if len(counts) else np.nan
        for level in counts.index[1:] if len(counts) == 2 else common:
            indicators[name, level] = np.where(column.isna(), np.nan, column == level)
            chi_square.append(p)
    return indicators, chi_square


def _summary(mean: float, spread: float, decimals: int) -> str:
    form = f"z,.{decimals}f" if decimals <= 6 else ".2g"
    return "–" if np.isnan(spread) else f"{mean:{form}} ± {spread:{form}}"


def _share(share: float, rows: int) -> str:
    return f"{round(share * rows):,} ({share:.0%})" if rows else "–"


def differing(table: pd.DataFrame, q: str) -> list[str]:
    """The predictors that pass by this column of Table 1, in its order."""
    return table.index[table[q] < FALSE_DISCOVERY_RATE].unique().tolist()


def for_the_page(table: pd.DataFrame) -> pd.DataFrame:
    """Table 1 with one column per test: the AUC, starred if it passes, or else q."""
    table = table.loc[:, ~table.columns.str.endswith(" p")].reset_index(drop=True)
    for name in table.columns.intersection(["q", "q within"]):
        if (auc := name.replace("q", "AUC")) in table:
            stars = np.where(table.pop(name) < FALSE_DISCOVERY_RATE, "*", "")
            table[auc] = table[auc].map(cell_text) + stars
        else:
            table[name] = table[name].astype(object).mask(table[name] < 0.001, "< 0.001")
    return table


def tests(table: pd.DataFrame) -> pd.DataFrame:
    """The p and q columns of Table 1."""
    return table.loc[:, table.columns.str.fullmatch("Predictor|.* p|q|q within")]


def directions(table: pd.DataFrame, classes: Sequence[str]) -> str:
    """Which class has more of each predictor, for some rows of Table 1."""
    if len(classes) > 2:
        return f"The classes differ in {words.joined(table.index)}"
    higher = table.get("AUC within", table["AUC"]).to_numpy() > 0.5
    sides = {classes[1]: table.index[higher], classes[0]: table.index[~higher]}
    parts = [f"the {name} class: {words.joined(of)}" for name, of in sides.items() if len(of)]
    return "Generally higher in " + "; in ".join(parts)

"""Columns that describe people without being predictors: who they are, and what they give away."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from crosscohort.chapter import Chapter
from crosscohort.engine.outcomes import Scored, outcome_of
from crosscohort.report import words
from crosscohort.report.inventory import (
    FEWEST_DESCRIBED,
    has_large_cohorts,
    named_cohorts,
    one_row_each,
    outcome_groups,
)
from crosscohort.report.table_one import as_numbers, summaries
from crosscohort.stats.auc import Estimate
from crosscohort.stats.cox import martingale_residuals
from crosscohort.study import Task
from crosscohort.tables.build import as_labels
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.labels import match_columns
from crosscohort.tables.privacy import merge_rare_levels

# Numbers with no more values than this are taken for codes, such as a stage.
MOST_CODES = 6
# Shares of the way from chance to perfect. For an AUC: 0.85, with an interval above 0.70.
GIVES_AWAY, SURELY = 0.7, 0.4


def described_columns(task: Task, data: Dataset, names: Iterable[str]) -> pd.DataFrame:
    """Some of the table's columns, as numbers or categories, with no level of under five people.

    A date, such as 2020-07-01, becomes a number of years.

    Parameters
    ----------
    task : Task
    data : Dataset
        The task's rows, or some of them.
    names : list of str
        The columns, such as `task.spec.describe`.

    Returns
    -------
    DataFrame
        A row for each row of `data`. It holds individuals: do not publish it.

    Examples
    --------
    >>> described = described_columns(chapter.task, data, ["age", "sex"])
    """
    columns = task.columns(names, data)
    coded = match_columns(task.spec.categorical, columns.columns).values()
    for name, column in columns.items():
        if column.dtype == "category":
            as_read = task.table.frame[name].iloc[data.features.index]
            dates = pd.to_datetime(
                as_read.astype(object), errors="coerce", format="ISO8601", utc=True
            )
            if dates.count() == as_read.count() and dates.nunique() > MOST_CODES:
                column = dates.dt.year + (dates.dt.day_of_year - 1) / 366
        if column.dtype.kind in "fiu" and column.nunique() > MOST_CODES and name not in coded:
            columns[name] = column.astype(float)
        else:
            columns[name] = merge_rare_levels(as_labels(column)[0], data.subject)
    return columns


def participants(data: Dataset, described: pd.DataFrame) -> pd.DataFrame:
    """The participants' Table 1: mean and SD, or count and share, by cohort and outcome.

    Each person counts once in a class. A group of fewer than five is given a dash.

    Parameters
    ----------
    data : Dataset
    described : DataFrame
        From `described_columns`.

    Returns
    -------
    DataFrame
        A block of rows for all cohorts and for each one, and a column for each outcome.

    Examples
    --------
    >>> participants(data, described_columns(chapter.task, data, ["age", "sex"]))
    """
    people = one_row_each(data)
    described = described.loc[people.features.index]
    groups, cohorts = outcome_groups(people), named_cohorts(people, most=30)
    parts = {f"All {words.plural(data.cohort_word)}": np.ones(len(people), dtype=bool)}
    if has_large_cohorts(people):
        parts |= {name: (cohorts == name).to_numpy() for name in cohorts.cat.categories}
    blocks = {}
    for name, rows in parts.items():
        lines = [groups[rows].value_counts(sort=False).map("{:,}".format).to_frame("People").T]
        for column in described:
            if not (values := as_numbers(described[[column]])[rows]).empty:
                lines.append(summaries(values, groups[rows]).set_axis(values.columns.unique(1)))
            if (gaps := described[column][rows].isna()).any():
                counts = gaps.groupby(groups[rows], observed=True).sum().map("{:,}".format)
                lines.append(counts.to_frame(f"{column}: not recorded").T)
        blocks[name] = pd.concat([line.rename(columns=str) for line in lines]).fillna("–")
    return pd.concat(blocks, names=[cohorts.name, "Characteristic"]).rename_axis(columns=None)


def predicts_alone(data: Dataset, described: pd.DataFrame) -> pd.DataFrame:
    """How well each column predicts the outcome by itself, within cohorts.

    Each cohort gets its own linear fit, in which a gap counts as a value. So a column that tells
    nothing still scores a little above chance. One with over three levels is cross-validated.

    Parameters
    ----------
    data : Dataset
    described : DataFrame
        From `described_columns`.

    Returns
    -------
    DataFrame
        A row per column: the headline measure `Pooled` over cohorts, the cohort where it is most
        surely high (`Highest in`), and its value `There`. A column that only one class has, such
        as a tumour's stage, has no figure, and `Only in` names that class.

    Examples
    --------
    >>> predicts_alone(data, described_columns(chapter.task, data, ["age", "sex"]))
    """
    groups, table = outcome_groups(data), {}
    cohorts = data.cohort if has_large_cohorts(data) else np.full(len(data), "all rows")
    for name, column in described.items():
        holders = groups[column.notna()].unique()
        if len(holders) == 1 and column.nunique() > 1 and data.classes:
            table[name] = {"Only in": holders[0]}
            continue
        each = {
            cohort: _score_alone(data.with_features(described[[name]]).take(rows))
            for cohort, rows in column.groupby(cohorts).indices.items()
        }
        scored = {cohort: one for cohort, one in each.items() if one is not None}
        table[name] = {"Pooled": outcome_of(data).pool(list(scored.values())).estimate}
        if scored:
            best = max(scored, key=lambda cohort: scored[cohort].estimate().low)
            table[name] |= {"Highest in": best, "There": scored[best].estimate()}
    columns = ["Pooled", "Highest in", "There", "Only in"]
    return pd.DataFrame([*table.values()], pd.Index(table, name="Column"), columns)


def _score_alone(data: Dataset) -> Scored | None:
    """The headline measure of a linear fit to the one predictor; None if it cannot be measured."""
    column = data.features.iloc[:, 0]
    if len(np.unique(data.subject)) < FEWEST_DESCRIBED:
        return None
    if column.dtype == "category":
        design = pd.get_dummies(column.cat.codes).to_numpy(float)
    else:
        design = np.c_[column.rank(pct=True).fillna(0), column.isna()]
    if data.classes:
        target = np.eye(len(data.classes))[data.outcome]
    else:
        target = martingale_residuals(data.outcome) if data.kind == "time" else data.outcome
    if design.shape[1] > 3:
        fitted = cross_val_predict(Ridge(), design, target, groups=data.subject, cv=GroupKFold(5))
    else:
        fitted = Ridge().fit(design, target).predict(design)
    # Rounded, so that rows with one value stay tied.
    output = fitted.reshape(len(data), -1).round(10)
    return outcome_of(data).score(data.outcome, output, data.subject)


def give_aways(alone: pd.DataFrame, data: Dataset) -> list[str]:
    """A warning for each of `predicts_alone`'s columns that nearly gives the outcome away."""
    kind, found = outcome_of(data), []
    chance, measure = kind.chance, kind.measure_name
    for name, row in alone.iterrows():
        places = {"": row["Pooled"], f" in {row['Highest in']}": row["There"]}
        for place, estimate in places.items():
            if not isinstance(estimate, Estimate):
                continue
            value, low, _ = (np.array(estimate) - chance) / (1 - chance)
            if value >= GIVES_AWAY and low >= SURELY:
                found.append(
                    f"“{name}” nearly gives the outcome away{place}: by itself, its {measure} is "
                    f"{estimate}."
                )
                break
    return found


def report_alone(chapter: Chapter, alone: pd.DataFrame, data: Dataset) -> None:
    """Show `predicts_alone`'s table, and say what follows from it."""
    measure = words.sentence_case(outcome_of(data).measure_name)
    if len(shown := alone.dropna(subset="Pooled")):
        columns = ["Pooled", "Highest in", "There"] if has_large_cohorts(data) else ["Pooled"]
        shown = shown[columns].rename(columns={"Pooled": measure, "There": f"{measure} there"})
        chapter.table(
            "predicts-alone", shown, "How well each column predicts the outcome by itself"
        )
    for name, holders in alone["Only in"].dropna().items():
        chapter.say(f"“{name}” is recorded only for {holders}, so it cannot compare the classes.")
    if found := give_aways(alone, data):
        chapter.warn(
            "The model may be detecting something other than the outcome",
            *found,
            "Anything that such a column does to the predictors will look like the outcome. Only",
            "comparing people who are alike in that column can tell the two apart.",
        )

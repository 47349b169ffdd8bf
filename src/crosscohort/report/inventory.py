"""What a study's data hold: sources, exclusions, cohorts, classes and gaps."""

import numpy as np
import pandas as pd

from crosscohort.cache import file_digest
from crosscohort.datasets import registry
from crosscohort.report import words
from crosscohort.report.plots import Drawn, label_rows
from crosscohort.report.style import bar_cue, panels, short
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.table import Context

MOST_FILES_NAMED = 12
MOST_BARS = 30
# Fewer people than this, and a box's quartiles would be individuals' values.
FEWEST_IN_A_BOX = 5


def sources(context: Context) -> pd.DataFrame:
    """Public files by repository, and the user's own by name and checksum."""
    public = pd.DataFrame([registry.sources()[name] for name in context.public])
    rows: list[tuple] = []
    for repository, files in public.groupby("repository") if len(public) else []:
        commits = f"GitHub commit {words.joined(files['commit'].str[:8].unique())}"
        name = str(repository).replace("/", " / ")  # so that it can wrap
        rows.append((name, len(files), commits, files.terms.mode()[0]))
    own = list(dict.fromkeys(context.private))
    if len(own) > MOST_FILES_NAMED:
        # One file per sample would put ids on the page.
        rows.append(("Your own files", len(own), None, None))
    else:
        for path in own:
            version = f"SHA-256 {file_digest(path)[:12]}" if path.is_file() else None
            rows.append((path.name, 1, version, None))
    table = pd.DataFrame(rows, columns=["Source", "Files", "Version", "Terms"])
    return table.dropna(axis="columns", how="all")


def flow(data: Dataset) -> pd.DataFrame:
    table = pd.DataFrame(data.flow, columns=["Step", "Rows left"])
    return table.assign(Removed=-table["Rows left"].diff().astype("Int64"))


def _by_class(data: Dataset) -> pd.DataFrame:
    """Rows of each class in each cohort."""
    return data.counts().iloc[:, -len(data.classes) :]


def mixed_cohorts(data: Dataset) -> list[str]:
    """The cohorts in which classes can be compared."""
    classes = (_by_class(data) > 0).sum(axis=1)
    return classes.index[classes > 1].tolist()


def has_large_cohorts(data: Dataset) -> bool:
    """Whether there are several, of a size worth describing one by one."""
    sizes = np.bincount(data.cohort_codes)
    return len(sizes) > 1 and bool(np.median(sizes) >= 2 * FEWEST_IN_A_BOX)


def class_sizes(data: Dataset) -> str:
    """`1,705 CD and 2,091 UC`."""
    return words.joined(f"{rows:,} {name}" for name, rows in _by_class(data).sum().items())


def class_shares(data: Dataset) -> pd.Series:
    """The last class's share of each cohort."""
    return pd.Series(data.outcome == len(data.classes) - 1).groupby(data.cohort).mean()


def cohort_counts(data: Dataset, cohort: str) -> pd.DataFrame:
    table = data.counts().rename_axis(cohort.capitalize())
    shown = [True, data.subjects_repeat] + [True] * len(data.classes)
    return table.loc[:, shown].reset_index(allow_duplicates=True)


def class_bars(data: Dataset, title: str) -> Drawn:
    counts = _by_class(data)
    figure, (axes,) = panels(title, height=1.4 + 0.24 * len(counts))
    starts = counts.cumsum(axis=1) - counts
    for at, name in enumerate(data.classes):
        widths, left = counts.iloc[:, at], starts.iloc[:, at]
        axes.barh(range(len(counts)), widths, left=left, label=short(name), **bar_cue(at))
    label_rows(axes, counts.index)
    axes.set_xlabel("Rows")
    figure.legend(loc="outside lower center", ncols=4)
    return figure, counts.reset_index(allow_duplicates=True)


def cohort_sizes(data: Dataset, cohort: str) -> Drawn:
    """A histogram, for cohorts too many to name."""
    sizes = pd.Series(data.cohort).value_counts()
    title = f"The median {cohort} holds {words.count(round(sizes.median()), 'row')}"
    figure, (axes,) = panels(title, height=2.8)
    step = -(-sizes.max() // 20)
    starts = np.arange(1, sizes.max() + 1, step)
    numbers, bottom = pd.DataFrame({"Rows from": starts}), np.zeros(len(starts))
    mixed = sizes.index.isin(mixed_cohorts(data))
    for at, (name, chosen) in enumerate({"Mixed classes": mixed, "One class": ~mixed}.items()):
        numbers[name] = heights = np.bincount((sizes[chosen] - 1) // step, minlength=len(starts))
        axes.bar(starts + (step - 1) / 2, heights, 0.9 * step, bottom, label=name, **bar_cue(at))
        bottom += heights
    axes.set(xlabel=f"Rows in the {cohort}", ylabel=words.plural(cohort).capitalize())
    axes.locator_params(integer=True)
    figure.legend(loc="outside lower center", ncols=2)
    return figure, numbers


def missingness(data: Dataset, cohort: str) -> pd.DataFrame:
    """Predictors with gaps: the percentage missing overall, by class and in the worst cohort."""
    gaps = data.features.isna()
    gaps = gaps.loc[:, gaps.any()]
    table = {"All rows": gaps.mean()}
    for code, name in enumerate(data.classes):
        table[f"Class {name}"] = gaps[data.outcome == code].mean()
    if has_large_cohorts(data):
        table[f"Worst {cohort}"] = gaps.groupby(data.cohort).mean().max()
    shares = (100 * pd.DataFrame(table)).sort_values("All rows", ascending=False, kind="stable")
    return shares.round(1).rename_axis("Predictor").reset_index()

"""Tables and figures about the data themselves, for chapters 01 and 02."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from crosscohort.cache import file_digest
from crosscohort.data import registry
from crosscohort.data.dataset import Dataset
from crosscohort.data.table import Context
from crosscohort.models.preparation import Preparation
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from crosscohort.report.plots import Drawn, draw_heatmap, label_rows
from crosscohort.report.style import GREY, bar_cue, cue, panels, short
from crosscohort.stats.descriptive import Components, group_tests

MOST_FILES_NAMED = 12
MOST_COHORTS_DRAWN = 12
MOST_BARS = 30
MOST_POINTS = 2500
MOST_LEVELS_LISTED = 8
# Fewer people than this, and a box's quartiles would be individuals' values.
FEWEST_IN_A_BOX = 5


def sources(context: Context) -> pd.DataFrame:
    """Public files by repository, and the user's own by name and checksum."""
    public = pd.DataFrame([registry.sources()[name] for name in context.public])
    rows: list[tuple] = [
        (f"github.com/{repository}", len(files), f"commit {commit[:8]}", files.terms.mode()[0])
        for (repository, commit), files in (
            public.groupby(["repository", "commit"]) if len(public) else []
        )
    ]
    own = list(dict.fromkeys(context.private))
    if len(own) > MOST_FILES_NAMED:
        # One file per sample would put ids on the page.
        rows.append(("Your own files", len(own), None, "Your own"))
    else:
        for path in own:
            version = f"SHA-256 {file_digest(path)[:12]}" if path.is_file() else None
            rows.append((path.name, 1, version, "Your own"))
    return pd.DataFrame(rows, columns=["Source", "Files", "Version", "Terms"])


def flow(data: Dataset) -> pd.DataFrame:
    table = pd.DataFrame(data.flow, columns=["Step", "Rows left"])
    return table.assign(Removed=-table["Rows left"].diff().fillna(0).astype(int))


def class_counts(data: Dataset, cohort: str) -> Drawn:
    """Stacked bars for a few cohorts, or a histogram of sizes for many."""
    counts = data.counts()
    by_class, sizes = counts.iloc[:, 2:], counts.iloc[:, 0]
    if len(counts) > MOST_BARS:
        title = f"{words.count(len(counts), cohort)} hold a median of {sizes.median():.0f} rows"
        figure, (axes,) = panels(title, height=2.6)
        heights, edges, _ = axes.hist(sizes, bins=min(20, sizes.nunique()), edgecolor="white")
        axes.set(xlabel=f"Rows in a {cohort}", ylabel=words.plural(cohort).capitalize())
        return figure, pd.DataFrame({"Rows from": edges[:-1], "Count": heights})
    shares = by_class.iloc[:, -1] / sizes
    title = f"{short(data.classes[-1])} makes up {shares.min():.0%} "
    title += (
        f"to {shares.max():.0%} of the rows, depending on the {cohort}"
        if len(counts) > 1
        else "of the rows"
    )
    figure, (axes,) = panels(title, height=1.4 + 0.24 * len(counts))
    starts = by_class.cumsum(axis=1) - by_class
    for at, name in enumerate(data.classes):
        widths, left = by_class.iloc[:, at], starts.iloc[:, at]
        axes.barh(range(len(counts)), widths, left=left, label=short(name), **bar_cue(at))
    label_rows(axes, counts.index)
    axes.set_xlabel("Rows")
    figure.legend(loc="outside lower center", ncols=4)
    return figure, counts.reset_index(allow_duplicates=True)


def missingness(data: Dataset) -> pd.DataFrame:
    """Predictors with gaps: the share missing overall, in each class and in the worst cohort."""
    gaps = data.features.isna()
    gaps = gaps.loc[:, gaps.any()]
    table = {"Missing (%)": gaps.mean()}
    for code, name in enumerate(data.classes):
        table[f"In {name} (%)"] = gaps[data.outcome == code].mean()
    table["At worst in a cohort (%)"] = gaps.groupby(data.cohort).mean().max()
    shares = (100 * pd.DataFrame(table)).sort_values("Missing (%)", ascending=False, kind="stable")
    return shares.rename_axis("Predictor").reset_index()


def standardised(data: Dataset, recipe: Recipe) -> np.ndarray:
    """The predictors on the scale that the recipe models them on, for description only."""
    return Preparation.of(recipe.voters()[0], scale=True).fit_transform(data.tabular)


def outliers(data: Dataset, recipe: Recipe) -> pd.DataFrame:
    """A flag per row and block."""
    blocks = {name: data.select([name]) for name in data.blocks} or {"All predictors": data}
    flags = {
        name: Components.of(standardised(block.with_features(block.numeric), recipe)).outliers()
        for name, block in blocks.items()
        if (block.numeric.max() > block.numeric.min()).any()
    }
    return pd.DataFrame(flags, index=data.features.index.rename("row"))


def one_row_each(data: Dataset) -> Dataset:
    """Each subject's first row, since the tests assume independent rows."""
    first = np.sort(np.unique(data.subject, return_index=True)[1])
    return data.take(first) if len(first) < len(data) else data


def table_one(data: Dataset) -> pd.DataFrame:
    """Predictors by class, most different first. Pass one row per subject."""
    numbers, rows = data.numeric, []
    tests = group_tests(numbers, data.outcome).sort_values("rank_p", kind="stable")
    by_class = numbers[tests.index].groupby(data.outcome)
    means, deviations = by_class.mean(), by_class.std()
    headings = {c: f"{data.classes[c]} (n = {np.sum(data.outcome == c):,})" for c in means.index}
    table = pd.DataFrame({"Predictor": tests.index})
    for code, heading in headings.items():
        pairs = zip(means.loc[code], deviations.loc[code], strict=True)
        table[heading] = [f"{_digits(mean)} ± {_digits(spread)}" for mean, spread in pairs]
    if data.binary:
        table["Welch p"] = tests["welch_p"].to_numpy()
    table["Mann-Whitney p" if data.binary else "Kruskal-Wallis p"] = tests["rank_p"].to_numpy()
    table["q"] = tests["q"].to_numpy()
    for name, column in data.features.select_dtypes("category").items():
        counts = pd.crosstab(column.to_numpy(), data.outcome)
        p = chi2_contingency(counts).pvalue if counts.size else np.nan
        for at, level in enumerate(counts.sum(axis=1).nlargest(MOST_LEVELS_LISTED).index):
            cells = {
                headings[code]: f"{count:,} ({count / counts[code].sum():.0%})"
                for code, count in counts.loc[level].items()
            }
            rows.append({"Predictor": f"{name}: {level}", **cells, "χ² p": np.nan if at else p})
    return pd.concat([table, pd.DataFrame(rows)], ignore_index=True)


def with_plain_p(table: pd.DataFrame) -> pd.DataFrame:
    """Table 1 as a journal prints it."""
    tests = [name for name in table.columns if name == "q" or name.endswith(" p")]
    spelt = table[tests].astype(object).mask(table[tests] < 0.001, "< 0.001")
    return table.assign(**spelt)


def _digits(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _drawn_cohorts(data: Dataset) -> list[str]:
    """The largest few, or none if cohorts are too small to describe."""
    sizes = pd.Series(data.cohort).value_counts()
    if len(sizes) < 2 or sizes.median() < 2 * FEWEST_IN_A_BOX:
        return []
    return sorted(sizes.index[:MOST_COHORTS_DRAWN])


def distributions(data: Dataset, names: list[str], cohort: str, units: dict[str, str]) -> Drawn:
    groups = {name: data.cohort == name for name in _drawn_cohorts(data)}
    by = f"{cohort} and class" if groups else "class"
    groups = groups or {"All": np.ones(len(data), dtype=bool)}
    title = f"The predictors that differ most between classes, by {by}"
    height = 1.7 + 0.13 * len(groups) * len(data.classes)
    figure, row = panels(title, 1, len(names), height=height, sharey=True)
    step, boxes = 0.8 / len(data.classes), []
    for axes, name in zip(row, names, strict=True):
        values = data.features[name].to_numpy()
        for at, (group, rows) in enumerate(groups.items()):
            for code, label in enumerate(data.classes):
                own = values[rows & (data.outcome == code) & ~np.isnan(values)]
                if len(own) >= FEWEST_IN_A_BOX:
                    low, middle, high = np.percentile(own, [25, 50, 75])
                    place = at - 0.4 + step * (code + 0.5)
                    axes.hlines(place, low, high, color=cue(code)["color"])
                    axes.plot(middle, place, **cue(code), ms=4)
                    boxes.append((name, group, label, len(own), low, middle, high))
        axes.set(
            title=textwrap.fill(short(name, 44), 20), xlabel=units.get(name, "Value, as recorded")
        )
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", style="plain")
    row[0].set_yticks(range(len(groups)), [short(name, 24) for name in groups])
    row[0].set_ylim(len(groups) - 0.5, -0.5)
    keys = [row[0].plot([], [], **cue(code))[0] for code in range(len(data.classes))]
    figure.legend(keys, map(short, data.classes), loc="outside lower center", ncols=4)
    columns = ["Predictor", "Cohort", "Class", "Rows", "Lower quartile", "Median", "Upper quartile"]
    return figure, pd.DataFrame(boxes, columns=columns)


def correlations(data: Dataset, names: list[str]) -> Drawn:
    matrix = data.features[names].corr("spearman")
    strongest = np.nanmax(np.abs(np.triu(matrix, 1)))
    title = f"Among the leading predictors, the strongest correlation is {strongest:.2f} in size"
    figure, (axes,) = panels(title, height=2.6 + 0.22 * len(names))
    image = draw_heatmap(axes, matrix, numbers=".1f", cmap="PuOr_r", vmin=-1, vmax=1)
    figure.colorbar(image, label="Spearman correlation", shrink=0.8)
    return figure, matrix.rename_axis("Predictor").reset_index(allow_duplicates=True)


def ordination(data: Dataset, components: Components, title: str, cohort: str) -> Drawn:
    """The numbers are row-level."""
    shown = np.random.default_rng(0).permutation(len(data))[:MOST_POINTS]
    x, y = components.scores[shown, :2].T
    labels = {"class": (np.array(data.classes)[data.outcome[shown]], list(data.classes))}
    if cohorts := _drawn_cohorts(data):
        labels = {cohort: (data.cohort[shown], cohorts)} | labels
    figure, row = panels(title, 1, len(labels), height=4.3, sharex=True, sharey=True)
    for axes, (kind, (values, levels)) in zip(row, labels.items(), strict=True):
        other = ~np.isin(values, levels)
        axes.plot(x[other], y[other], ".", color=GREY, ms=2)
        style: dict[str, Any] = {"ms": 2.6, "alpha": 0.65, "mew": 0, "ls": ""}
        keys = [
            axes.plot(x[values == level], y[values == level], **cue(at), **style)[0]
            for at, level in enumerate(levels)
        ]
        place: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.2),
            "markerscale": 2.2,
        }
        axes.legend(keys, [short(level, 20) for level in levels], ncols=2, **place)
        axes.set(title=f"By {kind}", xlabel=f"Component 1 ({components.shares[0]:.0%} of variance)")
    row[0].set_ylabel(f"Component 2 ({components.shares[1]:.0%})")
    points = {"Cohort": data.cohort[shown], "Component 1": x, "Component 2": y}
    return figure, pd.DataFrame(points)

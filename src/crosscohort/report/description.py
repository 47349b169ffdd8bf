"""Tables and figures about the data themselves, for chapters 01 and 02."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from crosscohort.cache import file_digest
from crosscohort.data import registry
from crosscohort.data.dataset import Dataset
from crosscohort.data.table import Context
from crosscohort.models.fusion.blocks import PreparedBlocks
from crosscohort.models.preparation import Preparation
from crosscohort.models.recipe import Recipe
from crosscohort.report import words
from crosscohort.report.html import cell_text
from crosscohort.report.plots import Drawn, draw_heatmap, label_rows
from crosscohort.report.style import GREY, bar_cue, cue, panels, short
from crosscohort.stats.descriptive import Components, rank_tests

MOST_FILES_NAMED = 12
MOST_COHORTS_DRAWN = 12
MOST_BARS = 30
MOST_POINTS = 2500
MOST_LEVELS_LISTED = 8
FALSE_DISCOVERY_RATE = 0.05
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


def standardised(data: Dataset, recipe: Recipe) -> np.ndarray:
    """The predictors on the scale that the recipe models them on, for description only."""
    if steps := recipe.params.get("preparation"):
        own = {block: steps.get(block, {}) for block in data.blocks}
        prepared = PreparedBlocks.fit(data.blocks, own, data.features, scale=True)
        return np.hstack(list(prepared.transform(data.features).values()))
    return Preparation.of(recipe.voters()[0], scale=True).fit_transform(data.features)


def outliers(data: Dataset, recipe: Recipe) -> pd.DataFrame:
    """A flag per row and block. A block that lies within another is left to that one."""
    blocks: dict[str, list[str]] = {}
    for name, columns in data.blocks.items():
        nested = any(set(columns) < set(other) for other in data.blocks.values())
        if not nested and set(columns) not in map(set, blocks.values()):
            blocks[name] = columns
    flags = {}
    for name, columns in (blocks or {"All predictors": list(data.features)}).items():
        numbers = data.features[columns].select_dtypes("number")
        if (numbers.max() > numbers.min()).any():
            matrix = standardised(data.with_features(numbers), recipe)
            flags[name] = Components.of(matrix).outliers()
    return pd.DataFrame(flags, index=data.features.index.rename("row"))


def one_row_each(data: Dataset) -> Dataset:
    """Each subject's first row in each class, since the tests assume independent rows."""
    repeated = pd.DataFrame({"subject": data.subject, "class": data.outcome}).duplicated()
    return data.take(~repeated.to_numpy()) if repeated.any() else data


def table_one(data: Dataset, units: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Predictors by class, most different first. Pass one row per subject.

    A category has a row per level, set against its other levels. Where cohorts allow it, the
    tests are repeated within them, and those set the order. The index names each row's predictor.
    """
    numbers, units = data.numeric, units or {}
    levels, chi_square = _levels(data)
    values = np.column_stack([numbers.to_numpy(), *levels.values()])
    named = [f"{name} ({units[name]})" if units.get(name) else name for name in numbers]
    table = pd.DataFrame({"Predictor": named + [f"{name}: {level}" for name, level in levels]})

    by_class = pd.DataFrame(values, copy=False).groupby(data.outcome)
    means, deviations, filled = by_class.mean(), by_class.std(), by_class.count()
    # Both classes get the decimals that show two digits of the smaller deviation.
    decimals = (1 - np.floor(np.log10(deviations[deviations > 0].min()))).fillna(2).clip(0)
    for code, size in by_class.size().items():
        cells = zip(means.loc[code], deviations.loc[code], filled.loc[code], decimals, strict=True)
        table[f"{data.classes[code]} (n\u00a0=\u00a0{size:,})"] = [
            _summary(mean, spread, int(digits)) if at < len(named) else _share(mean, rows)
            for at, (mean, spread, rows, digits) in enumerate(cells)
        ]

    tests = rank_tests(values, data.outcome, np.zeros(len(data)))
    if len(means) == 2:
        moments = (one.to_numpy()[at] for at in (0, 1) for one in (means, deviations, filled))
        welch = stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue
        table["Welch p"] = pd.Series(welch[: len(named)])
    if levels:
        table["χ² p"] = pd.Series(chi_square, range(len(named), len(table)))
    table["Mann-Whitney p" if data.binary else "Kruskal-Wallis p"] = tests["p"]
    table["AUC"], table["q"] = tests["auc"], tests["q"]
    if has_large_cohorts(data) and mixed_cohorts(data):
        tests = rank_tests(values, data.outcome, data.cohort_codes)
        table["AUC within"], table["q within"] = tests["auc"], tests["q"]
    if not data.binary:
        table = table.drop(columns=["AUC", "AUC within"], errors="ignore")
    # By size, not by p: that favours rare taxa, and in a large table it is often zero.
    size = (tests["auc"] - 0.5).abs() if data.binary else tests["statistic"]
    order = np.lexsort([-size, tests["q"].isna(), ~(tests["q"] < FALSE_DISCOVERY_RATE)])
    return table.set_axis([*numbers, *(name for name, _ in levels)]).iloc[order]


def _levels(data: Dataset) -> tuple[dict[tuple[str, str], np.ndarray], list[float]]:
    """An indicator for each common level, and the p-value of its whole category."""
    indicators, chi_square = {}, []
    for name, column in data.features.select_dtypes("category").items():
        counts = pd.crosstab(column.to_numpy(), data.outcome)
        # Of two levels, one says it all.
        common = counts.sum(axis=1).nlargest(MOST_LEVELS_LISTED).index
        for level in counts.index[1:] if len(counts) == 2 else common:
            indicators[name, level] = np.where(column.isna(), np.nan, column == level)
            chi_square.append(stats.chi2_contingency(counts).pvalue)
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


def _drawn_cohorts(data: Dataset) -> list[str]:
    largest = pd.Series(data.cohort).value_counts().index[:MOST_COHORTS_DRAWN]
    return sorted(largest) if has_large_cohorts(data) else []


def directions(table: pd.DataFrame, classes: Sequence[str]) -> str:
    """Which class has more of each predictor, for some rows of Table 1."""
    if len(classes) > 2:
        return f"The classes differ in {words.joined(table.index)}"
    higher = table.get("AUC within", table["AUC"]).to_numpy() > 0.5
    sides = {classes[1]: table.index[higher], classes[0]: table.index[~higher]}
    parts = [f"the {name} class: {words.joined(of)}" for name, of in sides.items() if len(of)]
    return "Generally higher in " + "; in ".join(parts)


def distributions(data: Dataset, names: list[str], title: str, units: Mapping[str, str]) -> Drawn:
    """Quartiles by class and cohort. Pass one row per subject."""
    cohorts = {name: data.cohort == name for name in _drawn_cohorts(data)}
    groups = cohorts or {"All rows": np.ones(len(data), dtype=bool)}
    height = 1.7 + 0.13 * len(groups) * len(data.classes)
    figure, row = panels(title, 1, len(names), height=height, sharey=True)
    step, boxes = 0.8 / len(data.classes), []
    for axes, name in zip(row, names, strict=True):
        values = data.features[name].to_numpy()
        for at, (group, rows) in enumerate(groups.items()):
            if at % 2:
                axes.axhspan(at - 0.5, at + 0.5, color=GREY, alpha=0.1, linewidth=0)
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
    label_rows(row[0], groups, 24)
    keys = [row[0].plot([], [], **cue(code))[0] for code in range(len(data.classes))]
    figure.legend(keys, map(short, data.classes), loc="outside lower center", ncols=4)
    columns = [
        "Predictor",
        "Cohort",
        "Class",
        "Count",
        "Lower quartile",
        "Median",
        "Upper quartile",
    ]
    return figure, pd.DataFrame(boxes, columns=columns)


def correlations(data: Dataset, names: list[str]) -> Drawn:
    matrix = data.features[names].corr("spearman")
    pairs = matrix.where(np.tri(len(names), k=-1, dtype=bool)).iloc[:, :-1]
    row, column = divmod(pairs.abs().fillna(-1).to_numpy().argmax(), pairs.shape[1])
    closest = f"{short(pairs.columns[column])} and {short(pairs.index[row])}"
    title = f"The closest pair is {closest}, with a correlation of {pairs.iloc[row, column]:.2f}"
    if pairs.isna().all(axis=None):
        title = "No two of the leading predictors were measured in the same rows"
    figure, (axes,) = panels(title, height=1.2 + 0.26 * len(names))
    pairs = pairs.set_axis(range(1, len(names)), axis="columns")
    image = draw_heatmap(axes, pairs, numbers="z.2f", cmap="PuOr_r", vmin=-1, vmax=1)
    axes.set_yticklabels([f"{short(name)}  {at}" for at, name in enumerate(names, 1)])
    figure.colorbar(image, label="Spearman correlation", ticks=[-1, 0, 1])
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
        style: dict[str, Any] = {
            "ms": 2.6 if len(x) > 1000 else 3.6,
            "alpha": 0.65,
            "mew": 0,
            "ls": "",
        }
        # Drawn in layers, so that the last level does not cover the others.
        for layer in np.array_split(np.arange(len(shown)), 10):
            chosen = (layer[values[layer] == level] for level in levels)
            keys = [axes.plot(x[r], y[r], **cue(at), **style)[0] for at, r in enumerate(chosen)]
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

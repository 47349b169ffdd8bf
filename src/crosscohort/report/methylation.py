"""Figures and tables of differential methylation."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from crosscohort.methylation.contrast import Contrast
from crosscohort.report.plots import Drawn
from crosscohort.report.style import BLUE, GREY, SKY, VERMILION, cue, panels, short
from crosscohort.report.words import count, joined
from crosscohort.stats.multiple_testing import inflation

CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y"]
P_AXIS = "−log10 p"
TOP = 10


def label(model: str) -> str:
    return model.replace("_", " ")


def _height(p: pd.Series) -> pd.Series:
    return -np.log10(p.clip(lower=1e-300))


def _thinned(points: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Of points that would be drawn on top of each other, the highest."""
    across, up = (points[name].to_numpy() for name in (x, y))
    order = np.flatnonzero(np.isfinite(across + up))
    order = order[np.argsort(-up[order])]
    column, row = (
        np.round(v[order] / (np.ptp(v[order]) or 1) * n) for v, n in [(across, 400), (up, 120)]
    )
    return points.iloc[order[~pd.Index(column * 1e6 + row).duplicated()]]


def _first_and_last(models: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    names = list(models)
    return {name: models[name] for name in (names[0], names[-1])}


def _draw_hits(axes: Axes, points: pd.DataFrame, x: str) -> None:
    hits = points[points["hit"]]
    if len(hits):
        axes.scatter(hits[x], hits["height"], 12, VERMILION, marker="^", lw=0)
        axes.axhline(hits["height"].min(), color=GREY, linestyle=":", linewidth=1)


def quantiles(models: Mapping[str, pd.DataFrame]) -> Drawn:
    factors = {model: inflation(test["p"]) for model, test in models.items()}
    first, last = list(factors)[0], list(factors)[-1]
    title = f"Inflation is {factors[last]:.2f} under the primary model"
    title += f", and {factors[first]:.2f} under the {label(first)} one" * (first != last)
    figure, (axes,) = panels(title, height=3.6)
    numbers = []
    for position, (model, test) in enumerate(models.items()):
        p = test["p"].dropna().sort_values()
        expected = -np.log10((np.arange(len(p)) + 0.5) / len(p))
        points = pd.DataFrame({"model": model, "expected": expected, "observed": _height(p)})
        numbers.append(points := _thinned(points, "expected", "observed"))
        name = f"{short(label(model))} (inflation {factors[model]:.2f})"
        axes.plot(points["expected"], points["observed"], ls="", ms=3, label=name, **cue(position))
    ranks = np.unique(np.geomspace(1, len(p), 100).astype(int))
    band = -np.log10(stats.beta.interval(0.95, ranks, len(p) + 1 - ranks))
    axes.fill_between(expected[ranks - 1], *band, color="0.85", label="Chance alone (95%)")
    axes.plot([0, expected[0]], [0, expected[0]], color=GREY, linewidth=1, zorder=1)
    axes.set(xlabel=f"Expected {P_AXIS}", ylabel=f"Observed {P_AXIS}")
    axes.legend(loc="upper left")
    return figure, pd.concat(numbers)


def volcanoes(models: Mapping[str, pd.DataFrame], contrast: Contrast) -> Drawn:
    """The first model beside the primary one."""
    shown = _first_and_last(models)
    hits = [int(test["hit"].sum()) for test in shown.values()]
    title = f"The primary model finds {count(hits[-1], 'hit') if hits[-1] else 'no hit'}"
    title += f"; the {label(next(iter(shown)))} one finds {hits[0]:,}" * (len(shown) > 1)
    figure, all_axes = panels(title, 1, len(shown), sharex=True, sharey=True)
    numbers = []
    for axes, (model, test) in zip(all_axes, shown.items(), strict=True):
        points = test[["effect", "p", "hit"]]
        points = _thinned(points.assign(height=_height(points["p"])), "effect", "height")
        rest = points[~points["hit"]]
        axes.scatter(rest["effect"], rest["height"], 6, BLUE, lw=0, rasterized=True)
        _draw_hits(axes, points, "effect")
        axes.set(title=short(label(model)).capitalize())
        numbers.append(points.drop(columns="height").assign(model=model))
    reference, positive = (short(level, 24) for level in contrast.levels)
    figure.supxlabel(f"Difference in M-value, {positive} minus {reference}", size=9)
    all_axes[0].set_ylabel(P_AXIS)
    return figure, pd.concat(numbers).reset_index()


def manhattan(models: Mapping[str, pd.DataFrame], places: pd.DataFrame) -> Drawn | None:
    """The first model above the primary one, or None if no probe has a position."""
    tables, codes = _first_and_last(models), places["chromosome"].astype("category")
    ends = places["position"].groupby(codes, observed=True).max()
    ends = ends.rename(str).reindex(CHROMOSOMES).dropna()
    if ends.empty:
        return None
    widths = ends + ends.sum() / 200
    starts = widths.cumsum() - widths
    places = places.assign(chromosome=codes, x=codes.map(starts).astype(float) + places["position"])
    spread = [codes[table["hit"]].nunique() for table in tables.values()]
    title = "No probe is a hit on any chromosome"
    if any(spread):
        model, number = [pair for pair in zip(tables, spread, strict=True) if pair[1]][-1]
        title = f"The {label(model)} model's hits lie on {count(number, 'chromosome')}"
    figure, all_axes = panels(
        title, len(tables), height=1 + 1.7 * len(tables), sharex=True, sharey=True
    )
    numbers = []
    for axes, (model, table) in zip(all_axes, tables.items(), strict=True):
        points = places.assign(p=table["p"], hit=table["hit"], height=_height(table["p"]))
        points = _thinned(points, "x", "height")
        for shade, chromosomes in (BLUE, ends.index[::2]), (SKY, ends.index[1::2]):
            rest = points[points["chromosome"].isin(chromosomes) & ~points["hit"]]
            axes.scatter(rest["x"], rest["height"], 6, shade, lw=0, rasterized=True)
        _draw_hits(axes, points, "x")
        axes.set(title=short(label(model)).capitalize(), ylabel=P_AXIS, xmargin=0.01)
        numbers.append(points.drop(columns=["x", "height"]).assign(model=model))
    crowded = {"17", "19", "21"}
    names = ["" if name in crowded else name for name in ends.index]
    all_axes[-1].set_xticks(starts + ends / 2, names, size=7.5)
    all_axes[-1].set_xlabel("Chromosome")
    return figure, pd.concat(numbers).reset_index()


def balance_table(contrast: Contrast) -> pd.DataFrame:
    rows = []
    for row in contrast.balance.itertuples():
        means: list = [row.mean_1, row.mean_0]
        if pd.isna(row.level):
            rows.append((f"{row.column} (mean)", *means, row.difference, row.p))
        else:
            shares = [f"{share:.0%}" for share in means]
            rows.append((f"{row.column}: {row.level}", *shares, row.difference, row.p))
    columns = ["Covariate", *(f"In {level}" for level in contrast.levels[::-1])]
    return pd.DataFrame(rows, columns=[*columns, "Standardised difference", "p"])


def published_table(published: pd.DataFrame, q: float, fold_change: float) -> pd.DataFrame:
    counts = {
        "Tested: complete, with no mask": len(published),
        f"Welch q < {q:g}": (published["welch_q"] < q).sum(),
        f"Mann-Whitney q < {q:g}": (published["mann_whitney_q"] < q).sum(),
        f"Hits: Mann-Whitney, and |log2 fold change| > {fold_change:g}": published["hit"].sum(),
    }
    return pd.DataFrame(counts.items(), columns=["Rule", "Probes"])


def models_table(counts: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    table = counts.set_axis(["Hits before masks", "Hits", "Inflation"], axis=1)
    table.insert(
        0, "Covariates", [joined(names) or "none" for names in contrast.covariates.values()]
    )
    table.insert(0, "Model", list(map(label, counts.index)))
    return table


def top_table(annotated: pd.DataFrame) -> pd.DataFrame:
    names = {
        "probe": "Probe",
        "chromosome": "Chr",
        "genes": "Gene",
        "region": "Region",
        "effect": "M difference",
        "beta_difference": "Raw beta difference",
        "p": "p",
        "q": "q",
    }
    top = (
        annotated.iloc[np.argsort(annotated["p"].to_numpy(), kind="stable")[:TOP]]
        .reset_index()
        .filter(items=list(names))
    )
    return top.mask(top == "").rename(columns=names)


def sets_table(sets: pd.DataFrame) -> pd.DataFrame:
    top = sets[sets["enriched"]].head(TOP).drop(columns="enriched")
    top = top.assign(
        genes=[textwrap.shorten(genes, 60, placeholder=" …") for genes in top["genes"]]
    )
    names = ["Gene set", "Genes tested", "With a hit", "Expected", "p", "q", "Genes with a hit"]
    return top.set_axis(names, axis=1)


def verdict(counts: pd.DataFrame, contrast: Contrast, probes: int, q: float) -> str:
    def finding(model: str) -> str:
        names, (hits, factor) = contrast.covariates[model], counts.loc[model, ["hits", "inflation"]]
        terms = joined(names if len(names) <= 6 else [*names[:5], f"{len(names) - 5} more"])
        how = f"adjusted for {terms}" if names else "with no adjustment"
        found = {0: "none differs", 1: "1 differs"}.get(hits, f"{hits:,.0f} differ")
        return f"{how}, {found} (inflation {factor:.2f})."

    first, last = counts.index[0], contrast.primary
    sentence = (
        f"{count(probes, 'probe')} were compared between {contrast.levels[1]} and "
        f"{contrast.levels[0]} at q < {q:g}: {finding(first)}"
    )
    return sentence + f" In the primary model, {finding(last)}" * (first != last)


def shrinkage(models: Mapping[str, pd.DataFrame]) -> str:
    """Whether adjustment removes the first model's effects, or only the power to see them."""
    (name, first), *others = models.items()
    if not others or not first["hit"].any():
        return ""
    before, after = first[first["hit"]], others[-1][1][first["hit"]]
    effect = (after["effect"] / before["effect"]).median()
    width = ((after["high"] - after["low"]) / (before["high"] - before["low"])).median()
    return (
        f"At the {label(name)} model's hits, the primary model's effect is a median {effect:z.0%} "
        f"as large, and its interval {width:.0%} as wide. An effect that shrinks was carried by "
        "the covariates; an interval that widens is lost power."
    )

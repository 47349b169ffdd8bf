"""Figures and tables of differential methylation."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from crosscohort.chapters.methylation.contrast import UNEVEN_P, Contrast
from crosscohort.report.plots import Drawn
from crosscohort.report.style import BLUE, GREY, SKY, VERMILION, cue, panels, short
from crosscohort.report.words import count, joined
from crosscohort.stats.multiple_testing import inflation

CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y"]
P_AXIS = "−log10 p"
TOP = 10
_THRESHOLD: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}


def label(model: str) -> str:
    return model.replace("_", "-")


def _height(p: pd.Series) -> pd.Series:
    return -np.log10(p.clip(lower=1e-300))


def _thinned(points: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Of points that would be drawn on top of each other, the highest."""
    across, up = (points[name].to_numpy() for name in (x, y))
    order = np.flatnonzero(np.isfinite(across + up))
    if not len(order):
        return points.iloc[order]
    order = order[np.argsort(-up[order])]
    column, row = (
        np.round(v[order] / (np.ptp(v[order]) or 1) * n) for v, n in [(across, 400), (up, 120)]
    )
    return points.iloc[order[~pd.Index(column * 1e6 + row).duplicated()]]


def _few(names: Sequence[str], most: int = 4) -> str:
    rest = len(names) - most + 1
    return joined(names if rest < 2 else [*names[: most - 1], f"{rest} others"])


def _first_and_last(models: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    names = list(models)
    return {name: models[name] for name in (names[0], names[-1])}


def _draw_probes(
    axes: Axes,
    x: pd.Series,
    test: pd.DataFrame,
    passes: pd.Series,
    shades: pd.Series | str = BLUE,
) -> pd.Index:
    """Plot p against `x`, with a line at the lowest probe that passes. Returns those drawn."""
    points = test[["hit"]].assign(x=x, height=_height(test["p"]), shade=shades)
    rest, hits = (_thinned(points[points["hit"] == hit], "x", "height") for hit in (False, True))
    axes.scatter(rest["x"], rest["height"], 6, list(rest["shade"]), lw=0, rasterized=True)
    axes.scatter(hits["x"], hits["height"], 12, VERMILION, marker="^", lw=0, rasterized=True)
    if passes.any():
        axes.axhline(points["height"][passes].min(), **_THRESHOLD)
    return hits.index.append(rest.index)


def published_volcano(published: pd.DataFrame, contrast: Contrast, q: float, limit: float) -> Drawn:
    """The published rule, with both of its thresholds."""
    test = published[["log2_fold_change", "hit"]].assign(p=published["mann_whitney_p"])
    title = f"The published rule finds {_hits(test)} among {count(len(test), 'probe')}"
    figure, (axes,) = panels(title)
    drawn = _draw_probes(axes, test["log2_fold_change"], test, published["mann_whitney_q"] < q)
    for side in -limit, limit:
        axes.axvline(side, **_THRESHOLD)
    reference, positive = (short(level, 24) for level in contrast.levels)
    axes.set_xlabel(f"log2 ratio of median betas, {positive} over {reference}")
    axes.set_ylabel(f"{P_AXIS} (Mann-Whitney)")
    return figure, test.loc[drawn].reset_index()


def _hits(test: pd.DataFrame) -> str:
    return count(number, "hit") if (number := test["hit"].sum()) else "no hit"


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
    first = next(iter(shown))
    title = f"The primary model finds {_hits(shown[contrast.primary])}"
    title += f"; the {label(first)} one finds {_hits(shown[first])}" * (len(shown) > 1)
    figure, all_axes = panels(title, 1, len(shown), sharex=True, sharey=True)
    numbers = []
    for axes, (model, test) in zip(all_axes, shown.items(), strict=True):
        drawn = _draw_probes(axes, test["effect"], test, test["hit"])
        axes.set(title=short(label(model)).capitalize())
        numbers.append(test.loc[drawn, ["effect", "p", "hit"]].assign(model=model))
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
    x = codes.map(starts).astype(float) + places["position"]
    shades = codes.isin(ends.index[::2]).map({True: BLUE, False: SKY})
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
        drawn = _draw_probes(axes, x, table, table["hit"], shades)
        axes.set(title=short(label(model)).capitalize(), ylabel=P_AXIS, xmargin=0.01)
        numbers.append(places.loc[drawn].join(table.loc[drawn, ["p", "hit"]]).assign(model=model))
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


def uneven(contrast: Contrast) -> str:
    """The covariates that differ between the groups, the largest difference first."""
    balance = contrast.balance[contrast.balance["p"] < UNEVEN_P]
    names = list(balance.sort_values("difference", key=abs, ascending=False)["column"])
    return f"The groups differ most in {joined(names[:3])}." if names else ""


def cascade_table(cascades: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row per step, and a column of the probes left for each set of arrays."""
    columns = {}
    for title, steps in cascades.items():
        left, lacking = (steps.set_index("Step")[name] for name in ("Probes left", "Not run"))
        columns[title] = left.astype(object).mask(lacking.notna(), "not run: " + lacking.fillna(""))
    return pd.concat(columns, axis=1).reset_index()


def models_table(
    counts: pd.DataFrame, contrast: Contrast, probes: int, unmasked: int
) -> pd.DataFrame:
    columns = {
        "Model": list(map(label, counts.index)),
        f"Hits of {probes:,}": counts["hits"],
        "Inflation": counts["inflation"],
    }
    if unmasked > probes:
        columns[f"Hits of {unmasked:,}, before masks"] = counts["before_masks"]
    columns["Covariates"] = [joined(names) or "none" for names in contrast.covariates.values()]
    return pd.DataFrame(columns)


def top_table(annotated: pd.DataFrame) -> pd.DataFrame:
    names = {
        "probe": "Probe",
        "p": "p",
        "q": "q",
        "chromosome": "Chr",
        "genes": "Gene",
        "region": "Region",
        "effect": "Model's M difference",
        "beta_difference": "Raw beta difference",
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
    """The primary model's hits beside the first model's, and the covariates that matter most."""
    hits, terms = counts["hits"], contrast.covariates
    first, last = hits.index[0], contrast.primary
    how = "after adjustment" if terms[last] else "with no adjustment"
    sentence = (
        f"{f'{hits[last]:,}' if hits[last] else 'None'} of {count(probes, 'probe')} "
        f"{'differ' if hits[last] > 1 else 'differs'} between {contrast.levels[1]} and "
        f"{contrast.levels[0]} {how} (q < {q:g})"
    )
    if first != last:
        other = f"in the {label(first)} model" if terms[first] else "with no adjustment"
        same = hits[first] == hits[last]
        sentence += f", the same as {other}" if same else f", against {hits[first]:,} {other}"
    step = int(hits.diff().fillna(0).argmin())
    before, after = hits.index[step - 1], hits.index[step]
    added = [name for name in terms[after] if name not in terms[before]]
    if len(hits) > 2 and step and added:
        return (
            f"{sentence}. The largest fall, from {hits[before]:,} to {hits[after]:,}, comes with "
            f"the {label(after)} model, which adds {_few(added)}."
        )
    return f"{sentence}." + f" The covariates are {_few(terms[last])}." * bool(terms[last])


def shrinkage(model: str, effect: float, width: float) -> str:
    """Whether adjustment removes a model's effects, or only the power to see them."""
    cause = ""
    if effect < 1 / 2 and width <= 3 / 2:
        cause = " So those effects came mostly from the covariates; little power is lost."
    elif width > 3 / 2:
        cause = " So adjustment costs power, and a lost hit may still be real."
    return (
        f"At the {label(model)} model's hits, the primary model leaves a median of {effect:z.0%} "
        f"of the effect, with an interval {width:.2f} times as wide.{cause}"
    )

"""A result as JSON: what `evaluate --json` prints, and `summary.json` and a saved model record."""

import re
import unicodedata
from typing import TYPE_CHECKING, Any

import numpy as np

from crosscohort.stats.auc import Estimate
from crosscohort.stats.pooling import Pooled

if TYPE_CHECKING:
    from crosscohort.engine.held_out import HeldOut

MIXED = "These folds put the same people on both sides, a mistake that flatters the model."


def summarise(result: "HeldOut") -> dict[str, Any]:
    data, recipe, measure, pooled = result.data, result.recipe, result.measure, result.pooled
    is_named = result.details and recipe.name != "custom" and "name" not in recipe.tune
    together = result.kind.score(result.outcome, result.probability)

    def with_auc(values: dict[str, Any]) -> dict[str, Any]:
        return values | {"auc": values["value"]} if data.classes else values

    summary = {
        "n": len(np.unique(result.rows)),
        "model": recipe.name if is_named else recipe.title,
        "headline": with_auc({"measure": measure} | _pooled(pooled))
        | {
            "method": result.plan.headline,
            "i2": _number(pooled.i2),
            "classical": pooled.classical and _pooled(pooled.classical),
        },
        f"mean_{measure}": _number(result.cohort_mean),
        f"pooled_{measure}": together and together.value,
        "cohorts": [
            with_auc({"name": name, "n": n, "events": events} | as_json(Estimate(*estimate)))
            for name, n, events, *estimate in result.by_cohort().to_numpy(object).tolist()
        ],
        "metrics": {
            metric_key(name): as_json(estimate) | {"range": _pair(result.range_over_cohorts(name))}
            for name, estimate in list(result.metrics.items())[1:]
        },
        "model_title": recipe.title,
        "classes": list(data.classes),
        "subjects": len(np.unique(result.subject)),
        "predictors": data.tabular.shape[1],
        "split": result.plan.description,
        "internal_validation": result.plan.internal,
        "inner_split": result.noted("inner_split"),
        "backends": result.noted("backends"),
        "seed": result.seed,
        "notes": notes(result),
    }
    if data.classes:
        summary["prevalence_auc"] = _number(result.prevalence_auc)
    if "Sensitivity" in result.metrics:
        rates = ("Sensitivity", "Specificity")
        summary["calls"] = {name.lower(): _number(result.metrics[name].value) for name in rates}
    if data.kind == "time":
        summary["horizon"] = data.horizon
    return summary


def notes(result: "HeldOut") -> list[str]:
    """Whatever was dropped, merged, assumed or left unmeasured."""
    data, found = result.data, [*result.data.notes, *result.noted("notes")]
    if result.plan.mixes_subjects:
        found.append(MIXED)
    if data.horizon and result.details and result.ranks_only:
        found.append("With `calibration: none`, no risk at the horizon is estimated.")
    elif data.horizon and result.within_cohorts and not result.ranks_only:
        levels = {n: result.kind.level(result.outcome[at]) for n, at in result.positions.items()}
        if short := [name for name, level in levels.items() if np.isnan(level)]:
            found.append(f"Not measured at the horizon, as follow-up ends: {', '.join(short)}.")
    return found


def as_json(estimate: Estimate) -> dict[str, Any]:
    """`value` and `ci`, which are null where they cannot be estimated."""
    return {"value": _number(estimate.value), "ci": _pair(estimate[1:])}


def _pooled(pooled: Pooled) -> dict[str, Any]:
    spread = {"new_cohort": _pair(pooled.new_cohort), "tau": _number(pooled.tau)}
    return as_json(pooled.estimate) | spread


def metric_key(name: str) -> str:
    """`R²` is `r2`, and `Observed / expected` is `observed_expected`."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name).lower()).strip("_")


def _pair(ends: tuple[float, ...] | None) -> list[float] | None:
    return [*map(float, ends)] if ends and np.isfinite(ends).all() else None


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None

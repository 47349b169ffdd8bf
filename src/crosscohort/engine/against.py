"""A result beside an existing test or score, on the rows that have both."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from crosscohort.engine.held_out import HeldOut
from crosscohort.engine.loop import Engine
from crosscohort.engine.summary import as_json
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.stats.auc import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Against:
    ours: HeldOut
    theirs: HeldOut
    both: HeldOut | None = None
    """Our model, refitted with their score as one more predictor."""
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Against({self.theirs.title}: ours minus theirs is {self.difference:+.3f})"

    @cached_property
    def difference(self) -> Estimate:
        """Ours minus theirs."""
        return self.ours.minus(self.theirs)

    @cached_property
    def gain(self) -> Estimate | None:
        """What adding our predictors to their score gains over it."""
        return self.both.minus(self.theirs) if self.both else None

    @property
    def cohorts(self) -> pd.DataFrame:
        """Each scored cohort's rows, both measures, their difference and DeLong's paired p."""
        rows = {}
        for name, ours in self.ours.scored.items() if self.ours.within_cohorts else ():
            theirs, at = self.theirs.scored[name], self.ours.positions[name]
            gap = self.ours.kind.pool_differences([ours], [theirs])
            error = np.linalg.norm(ours.influence - theirs.influence)
            p = 2 * norm.sf(abs(ours.value - theirs.value) / error) if error else np.nan
            rows[name] = len(np.unique(self.ours.rows[at])), ours.value, theirs.value, gap, p
        columns = ["n", "ours", "theirs", "difference", "p"]
        table = pd.DataFrame.from_dict(rows, "index", columns=columns)
        return table.rename_axis(self.ours.data.cohort_word)

    def summary(self) -> dict[str, Any]:
        """`value` is their measure, and `ci` is the difference's interval."""
        cohorts = [
            {"name": name, "n": n, "value": theirs, "ours": ours, "p": None if np.isnan(p) else p}
            | _named("difference", gap)
            for name, n, ours, theirs, gap, p in self.cohorts.itertuples()
        ]
        summary = {"value": as_json(self.theirs.headline)["value"]}
        summary |= _named("difference", self.difference)
        summary |= {"n": len(np.unique(self.ours.rows)), "cohorts": cohorts}
        summary["ours"] = as_json(self.ours.headline)["value"]
        if self.both and self.gain:
            summary["combined"] = {"value": as_json(self.both.headline)["value"]}
            summary["combined"] |= _named("gain", self.gain)
        return summary


def against(result: HeldOut, scores: pd.Series, engine: Engine | None = None) -> Against:
    """`scores` has a value for each row of the data. With an `engine`, the gain is fitted too."""
    name, total = str(scores.name), len(np.unique(result.rows))
    ours, theirs = result.paired_with(scores, name)
    if not (paired := len(np.unique(ours.rows))):
        raise UserError(f"{name!r} is empty in every tested row, so nothing can be compared.")
    notes, both = [], None
    if paired < total:
        notes.append(f"The comparison with {name!r} uses the {paired:,} of {total:,} rows with it.")
    if theirs.headline.high < theirs.kind.chance:
        notes.append(
            f"{name!r} ranks worse than chance. A higher value must mean the positive class, a "
            "larger number or a sooner event: if it runs the other way, negate it with `derive`."
        )
    if engine:
        features = result.data.features.assign(**{name: scores.to_numpy()})
        data, recipe = result.data.with_features(features), _also_given(result.recipe, name)
        try:
            combined = engine.cross_validate(data, recipe, result.plan)
            both = combined.where(np.isin(combined.rows, ours.rows))
        except UserError as error:
            notes.append(f"{name!r} could not be added to the model. {error}")
    return Against(ours, theirs, both, tuple(notes))


def _also_given(recipe: Recipe, name: str) -> Recipe:
    changes: dict[str, Any] = {"columns": [*recipe.columns, name]} if recipe.columns else {}
    if recipe.members:
        changes["members"] = [_also_given(member, name) for member in recipe.members]
    return recipe.replace(**changes) if changes else recipe


def _named(name: str, estimate: Estimate) -> dict[str, Any]:
    found = as_json(estimate)
    return {name: found["value"], "ci": found["ci"]}

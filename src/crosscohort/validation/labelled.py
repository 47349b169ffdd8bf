"""The rows of a table that have an outcome, in the terms of the model that is tested on them."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from crosscohort.errors import UserError, listing
from crosscohort.saved import SavedModel
from crosscohort.tables.build import build_dataset
from crosscohort.tables.dataset import KIND_NAMES, Dataset
from crosscohort.tables.labels import label_key, match_columns
from crosscohort.tables.roles import Roles
from crosscohort.tables.table import Table

AnyRoles = TypeVar("AnyRoles", bound=Roles)
_PLACEHOLDER = "(no predictor)"


def roles_for(table: Table, roles: AnyRoles, model: SavedModel | None) -> AnyRoles:
    """The roles, with what was left unsaid taken from the model. No cohort means one cohort."""
    if model:
        roles = roles.replace(**_outcome_of(table, roles, model))
    manifest = model.manifest if model else None
    columns, usual = table.frame.columns, dict[str, Any]()
    if not (roles.cohort or roles.grid or roles.single_cohort):
        named = [manifest.cohort_column if manifest else None, table.attachments.get("stacked")]
        cohort = next(iter(match_columns(filter(None, named), columns)), None)
        usual = {"cohort": cohort, "single_cohort": cohort is None}
    people = {"id": manifest.id_column, "subject": manifest.subject_column} if manifest else {}
    for role, name in people.items():
        if name and not getattr(roles, role) and match_columns([name], columns):
            usual[role] = name
    return roles.replace(**usual)


def _outcome_of(table: Table, roles: Roles, model: SavedModel) -> dict[str, Any]:
    manifest = model.manifest
    kind = "time" if manifest.time_column else "classes" if manifest.classes else "number"
    if roles.kind not in (kind, "classes") or (kind == "time" and roles.outcome):
        raise UserError(
            f"The model predicts {KIND_NAMES[kind]}. To test it on another kind of outcome, write "
            "its predictions with `predict`, and validate that column as a `score`."
        )
    if kind == "time":
        if roles.horizon not in (None, manifest.horizon):
            has = f"a horizon of {manifest.horizon:g}" if manifest.horizon else "no horizon"
            raise UserError(f"The model was frozen with {has}: leave out `horizon` (--horizon).")
        times = {
            "time": roles.time or manifest.time_column,
            "event": roles.event or manifest.outcome,
        }
        return times | {"horizon": None}
    outcome = roles.outcome or manifest.outcome or ""
    if not (found := match_columns([outcome], table.frame.columns)) and not roles.outcome:
        raise UserError(
            f"The table has no column {outcome!r}. Name its outcome with `outcome` (--outcome); "
            "without one, use `predict`."
        )
    if kind == "number" or not found:
        return {"outcome": outcome, "continuous": kind == "number"}
    levels = table.frame[found[outcome]].dropna().unique()
    return {"outcome": outcome} | _classes(roles, manifest.classes, set(map(label_key, levels)))


def _classes(roles: Roles, classes: list[str], held: set[str]) -> dict[str, list[str]]:
    """The table may lack a class of three, or some of the values that make up a class of two."""
    if len(classes) > 2:
        if roles.positive or not {*map(label_key, roles.classes)} <= {*map(label_key, classes)}:
            raise UserError(
                f"The model's classes are {listing(classes)}. Give the outcome those names with "
                "`recode` (--recode)."
            )
        present = [name for name in roles.classes or classes if label_key(name) in held]
        if len(present) == 2:
            return {"classes": [], "negative": present[:1], "positive": present[1:]}
        return {"classes": present if len(present) > 2 else classes}
    negative, positive = (
        [name]
        if label_key(name) in held
        else [v for v in name.split(" or ") if label_key(v) in held]
        for name in classes
    )
    stated = set(map(label_key, roles.positive))
    if roles.classes or (stated and stated <= set(map(label_key, negative))):
        raise UserError(
            f"The model gives the probability of {classes[1]!r}, against {classes[0]!r}."
        )
    negative = [value for value in negative if label_key(value) not in stated]
    return {"positive": roles.positive or positive, "negative": roles.negative or negative}


def labelled_rows(table: Table, roles: Roles, model: SavedModel | None) -> Dataset:
    """A Dataset without predictors. Its index is the table's."""
    own = {name: getattr(roles, name) for name in Roles.model_fields}
    own |= dict.fromkeys(["exclude", "categorical", "against", "describe"], ())
    # `negative` alone would be refused for the wrong reason.
    own |= {"predictors": [_PLACEHOLDER], "negative": roles.positive and roles.negative}
    rows = replace(table, frame=table.frame.assign(**{_PLACEHOLDER: 0.0}))
    data = build_dataset(rows, Roles(**own), guarded=False)
    data = replace(data.with_features(data.features[[]]), title=data.outcome_name)
    if model and len(classes := model.manifest.classes) > 2:
        keys = list(map(label_key, classes))
        codes = np.array([keys.index(label_key(name)) for name in data.classes])
        data = replace(data, outcome=codes[data.outcome], classes=tuple(classes))
    # Follow-up may end before the model's horizon, which leaves the ranking to be tested.
    return replace(data, horizon=model.manifest.horizon) if model else data

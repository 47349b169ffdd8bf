"""Read what release 0.1 wrote, when the boosters shared argument names of this package's own."""

from collections.abc import Mapping
from typing import Any

from crosscohort.errors import UserError

_SHARED = {
    "rounds": "n_estimators",
    "depth": "max_depth",
    "rate": "learning_rate",
    "borders": "max_bin",
    "l2": "reg_lambda",
    "l1": "reg_alpha",
    "row_share": "subsample",
    "tree_share": "colsample_bytree",
}
_RENAMED = {
    "xgboost": _SHARED | {"level_share": "colsample_bylevel"},
    "lightgbm": _SHARED | {"gamma": "min_split_gain"},
    "catboost": {
        "rounds": "iterations",
        "rate": "learning_rate",
        "borders": "border_count",
        "l2": "l2_leaf_reg",
        "row_share": "subsample",
        "level_share": "rsm",
    },
}
_STOP_ON_AUC = {
    "xgboost": {"eval_metric": "auc"},
    "lightgbm": {"metric": "auc"},
    "catboost": {"eval_metric": "AUC"},
}


def arguments(model: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """A model's arguments under its library's names.

    No old name means anything else to its library, so this is safe where no format is stated.
    What a vote shares and what `tune` tries come here as each member or candidate is made.
    """
    if model not in _RENAMED:
        return dict(params)
    renamed = {_RENAMED[model].get(key, key): value for key, value in params.items()}
    if "stop_on_auc" in renamed:
        stop = _STOP_ON_AUC[model]
        renamed |= stop if renamed.pop("stop_on_auc") else dict.fromkeys(stop.keys() & renamed)
    if model == "catboost" and params.get("row_share") is not None:
        renamed["bootstrap_type"] = "Bernoulli"
    return renamed


def refuse_old_arguments(node: Any) -> None:
    """Raise if a booster anywhere in a file that says `format: 2` has an argument of format 1."""
    if isinstance(node, dict) and isinstance(model := node.get("name"), str):
        sections = [one for one in (node.get("params"), node.get("tune")) if isinstance(one, dict)]
        for key in (key for section in sections for key in section):
            if key not in (new := arguments(model, {key: True})):
                raise UserError(
                    f"`{key}` is from format 1; {model} calls it `{next(iter(new))}`. "
                    "Rename it, or write `format: 1`."
                )
    if isinstance(node, dict | list):
        for part in node.values() if isinstance(node, dict) else node:
            refuse_old_arguments(part)


def saved_node(node: dict[str, Any]) -> dict[str, Any]:
    """One object of a saved model's `steps.json`, as it would be written today."""
    if node.get("step") == "Recipe":
        # The forest was the default, and so went unnamed.
        return node | {"state": {"name": "random_forest"} | node["state"]}
    if node.get("step") == "Predictor" and "outcome_" not in (state := node["state"]):
        classes = state["classes_"]
        kind = {0: "Number", 2: "Binary"}.get(len(classes["tuple"]), "Classes")
        state["outcome_"] = {"step": kind, "state": {"classes": classes}}
    if node.get("step") not in ("XGBoost", "CatBoost", "LightGBM"):
        return node
    library, state = node["step"].lower(), node["state"]
    given = {key: state[key] for key in (*_SHARED, "n_jobs") if state[key] is not None}
    return {
        "booster": library,
        "classes": bool(state["n_classes_"]),
        "params": {"dict": [list(pair) for pair in arguments(library, given).items()]},
        "file": state["model_"]["booster"],
    }


def with_raw_counts(design: dict[str, Any]) -> dict[str, Any]:
    """In format 1, a model took counts of taxa as they were unless it set `relative`."""

    def stated(model: Any) -> Any:
        model = {"name": model} if isinstance(model, str) and model != "microbiome" else model
        is_plain = isinstance(model, dict) and "preset" not in model
        return {"relative": False} | model if is_plain else model

    design = dict(design)
    if "model" in design:
        design["model"] = stated(design["model"])
    if isinstance(design.get("compare"), list):
        design["compare"] = [stated(model) for model in design["compare"]]
    if isinstance(tasks := design.get("tasks"), dict):
        design["tasks"] = {
            name: with_raw_counts(task) if isinstance(task, dict) else task
            for name, task in tasks.items()
        }
    return design

"""Recipes that can be named in place of a model."""

from typing import Any

from crosscohort.models.recipe import Recipe
from crosscohort.tables.abundance import abundance_columns
from crosscohort.tables.dataset import Dataset

PRESETS: dict[str, dict[str, Any]] = {
    "microbiome": {
        "name": "vote",
        "label": "Microbiome preset",
        "relative": True,
        "min_prevalence": 0.05,
        "transform": "log",
        "pseudocount": 1e-5,
        "weights": ["subjects", "cohort_classes", "classes"],
        "members": [
            {"name": "extra_trees", "params": {"min_samples_leaf": 3}},
            {"name": "logistic", "params": {"C": 0.001}},
        ],
    },
}


def with_steps_stated(recipe: Recipe, data: Dataset) -> Recipe:
    """For lending a model's preparation to another: the blend prepares abundances by itself."""
    if recipe.name != "blend" or not abundance_columns(recipe.offered(data)):
        return recipe
    keys = ["relative", "min_prevalence", "transform", "pseudocount"]
    keys += ["weights"] if data.classes else []
    unset = set(keys) - recipe.model_fields_set
    return recipe.replace(**{key: PRESETS["microbiome"][key] for key in unset})

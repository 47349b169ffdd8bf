"""Recipes that can be named in place of a model."""

from typing import Any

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

"""Training weights that stop one person, cohort or class from dominating a fit."""

from collections.abc import Collection
from typing import Any

import numpy as np

from crosscohort.errors import UserError
from crosscohort.tables.dataset import Dataset

_CLASS_WEIGHT_ARGUMENTS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)


def training_weights(data: Dataset, equal: Collection[str]) -> np.ndarray | None:
    """Weights with a mean of 1, or None if nothing is to count equally."""
    if not equal:
        return None
    if not data.classes and {"classes", "cohort_classes"} & set(equal):
        raise UserError(
            "This outcome has no classes to weight, so it cannot have such `weights`, or the "
            "microbiome preset. The default model recognises abundances by itself."
        )
    return _weights(equal, data.subject, data.cohort_codes, data.outcome)


def equal_weights(
    subjects: np.ndarray, cohorts: np.ndarray, classes: np.ndarray | None, given: np.ndarray
) -> np.ndarray:
    """Each person counts once, and any classes equally within each cohort. All are codes."""
    equal = ["subjects"] if classes is None else ["subjects", "cohort_classes", "classes"]
    return _weights(equal, subjects, cohorts, classes, given)


def _weights(
    equal: Collection[str], subjects: np.ndarray, cohorts: np.ndarray, classes: Any, given: Any = 1
) -> np.ndarray:
    weights = np.ones(len(subjects))

    def total(groups: np.ndarray) -> np.ndarray:
        return np.maximum(np.bincount(groups, weights), 1e-300)[groups]

    if "subjects" in equal:
        weights /= total(subjects)
    weights *= given
    if "cohort_classes" in equal:
        cells = cohorts * (count := classes.max() + 1) + classes
        present = np.bincount(np.unique(cells) // count)[cohorts]
        weights *= total(cohorts) / present / total(cells)
    if "cohorts" in equal:
        weights /= total(cohorts)
    if "classes" in equal:
        weights /= total(classes)
    return weights / weights.mean()


def class_weights(estimator: Any, shares: np.ndarray) -> np.ndarray:
    """The weight that an estimator's own arguments give each class."""
    for key, value in estimator.get_params().items():
        name = key.rpartition("__")[2]
        if name not in _CLASS_WEIGHT_ARGUMENTS or value is None or value is False:
            continue
        if isinstance(value, dict):
            return np.array([value.get(code, 1) for code in range(len(shares))])
        if isinstance(value, str | bool):
            return shares ** (-0.5 if value == "SqrtBalanced" else -1.0)
        return np.asarray(value) if np.ndim(value) else np.r_[np.ones(len(shares) - 1), value]
    return np.ones(len(shares))

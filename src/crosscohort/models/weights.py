"""Training weights that stop one person, cohort or class from dominating a fit."""

from collections.abc import Collection

import numpy as np

from crosscohort.errors import UserError
from crosscohort.tables.dataset import Dataset


def training_weights(data: Dataset, equal: Collection[str]) -> np.ndarray | None:
    """Weights with a mean of 1, or None if nothing is to count equally."""
    if not equal:
        return None
    if not data.classes and {"classes", "cohort_classes"} & set(equal):
        raise UserError("A continuous outcome has no classes to weight.")
    weights = np.ones(len(data))

    def total(groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, weights)[groups]

    if "subjects" in equal:
        weights /= total(data.subject)
    if "cohort_classes" in equal:
        cells = data.cohort_codes * len(data.classes) + data.outcome
        present = np.bincount(np.unique(cells) // len(data.classes))[data.cohort_codes]
        weights *= total(data.cohort_codes) / present / total(cells)
    if "cohorts" in equal:
        weights /= total(data.cohort_codes)
    if "classes" in equal:
        weights /= total(data.outcome)
    return weights / weights.mean()

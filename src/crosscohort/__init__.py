"""Will this biomedical model work in a cohort it has never seen?"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# By module. Each is imported on first use, so that `crosscohort --help` loads no model library.
_PUBLIC = {
    "api": ["evaluate", "saved_model"],
    "validation.frozen": ["validate"],
    "validation.result": ["Validation"],
    "saved": ["load_model"],
    "chapter": ["open_chapter", "Chapter"],
    "study": ["Study", "Task"],
    "tables.dataset": ["Dataset"],
    "engine.model": [
        "CohortClassifier",
        "CohortRegressor",
        "CohortSurvival",
        "without_calibration",
    ],
    "models.blend": ["BlendClassifier", "BlendRegressor", "BlendSurvival"],
    "models.survival": ["Cox"],
    "engine.cv": ["LeaveOneCohortOut", "CohortKFold", "SubjectKFold", "RandomRowKFold", "HoldOut"],
    "engine.validation": ["cross_validate", "cross_validate_each", "compare"],
    "engine.held_out": ["HeldOut"],
    "engine.breakdowns": ["subgroups", "calibration_points", "survival_curves", "Overstatement"],
    "report.explanations": ["shap_values"],
    "report.plots": ["interval_plot"],
    "report.performance": [
        "forest_plot",
        "diagnostic_plots",
        "roc_plot",
        "precision_recall_plot",
        "calibration_plot",
        "confusion_plot",
        "survival_plot",
    ],
    "report.journal": ["journal_files"],
    "errors": ["UserError"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'crosscohort' has no attribute {name!r}")
    return getattr(import_module(f"crosscohort.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

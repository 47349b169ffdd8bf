"""Will this biomedical model work in a cohort it has never seen?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that `crosscohort --help` imports no model library.
_EXPORTS = {
    "evaluate": "crosscohort.api",
    "load_model": "crosscohort.saved",
    "saved_model": "crosscohort.chapters.external_scoring.external",
    "Study": "crosscohort.study",
    "UserError": "crosscohort.errors",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'crosscohort' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)

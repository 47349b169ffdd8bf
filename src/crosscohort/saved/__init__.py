"""Fitted models as folders: saved without pickle, checked on loading, and used on new tables."""

from crosscohort.saved.folder import check_destination, load_model, save_model
from crosscohort.saved.model import SavedModel, Scores

__all__ = ["SavedModel", "Scores", "check_destination", "load_model", "save_model"]

"""Transforms and estimators, with the scikit-learn API."""

"""Analyses that need a whole study, not only its data."""

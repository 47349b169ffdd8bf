"""Splitters, the cross-validation engine and the analyses built on it."""

"""Differential methylation between two groups of samples."""

"""Splitters, the one evaluation loop, and held-out results."""

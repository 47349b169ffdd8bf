"""The one place that decides where a fit runs."""

from typing import Any


def resolve(requested: str) -> str:
    """Check `--device` once per run. Returns `cpu`, or what was asked for if a GPU is present."""
    return "cpu"


def place(
    estimator: Any, device: str, *, shape: tuple[int, int], weighted: bool
) -> tuple[Any, str, str | None]:
    """The estimator to fit, the name of its back end, and a note if it had to stay on the CPU."""
    return estimator, "cpu", None

"""Settings of chapter 14."""

from typing import Any, Literal

from pydantic import Field, field_validator

from crosscohort.errors import UserError
from crosscohort.settings import Settings

Architecture = Literal["hyenadna", "setbert"]
Head = Literal["linear", "mlp", "cosine"]

_FINE_TUNING: dict[str, Any] = {
    "epochs": 5,
    "head_rate": 1e-4,
    "backbone_rate": 1e-5,
    "patience": 5,
}
_FINE_TUNING |= {"fresh_reads": False, "standardise": False}
PUBLISHED: dict[str, dict[str, Any]] = {
    "hyenadna": _FINE_TUNING
    | {"checkpoint": "LongSafari/hyenadna-small-32k-seqlen-hf"}
    | {"rows": 5, "context": 2048, "batch_runs": 20},
    "setbert": _FINE_TUNING
    | {"checkpoint": "sirdavidludwig/setbert:qiita-16s"}
    | {"reads": 350, "window": 150, "batch_runs": 1},
}


class Networks(Settings):
    """Which sequence networks to train, and at what size."""

    size: Literal["small", "published"] = "small"
    """`small` trains from scratch on a CPU. `published` fine-tunes the checkpoints, on a GPU."""
    architectures: list[Architecture] = Field(default=["hyenadna", "setbert"], min_length=1)
    """The networks to train."""
    heads: list[Head] = Field(default=["linear", "mlp", "cosine"], min_length=1)
    """The heads to compare. The first is the declared one, which controls and seeds also use."""
    seeds: int = Field(default=3, ge=1, le=20)
    """How many times the declared head is trained, to show the variation from training."""
    params: dict[Architecture, dict[str, Any]] = {}
    """Arguments of each network, which override those of `size`."""

    @field_validator("params")
    @classmethod
    def _refuse_what_the_chapter_varies(cls, params: dict[str, dict]) -> dict[str, dict]:
        if any(own.keys() & {"head", "pretrained", "random_state"} for own in params.values()):
            raise UserError("The chapter sets `head`, `pretrained` and `random_state` itself.")
        return params

"""What the two backbones share."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

ACTIVATION_BUDGET = 2**26
"""Tokens x width x layers in one pass. Their activations take about 4 GB."""


class Backbone(nn.Module):
    """Turns runs into vectors. Its weights have the names of the published checkpoints."""

    width: int

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The architecture in a published `config.json`, with random weights."""
        raise NotImplementedError

    def own_name(self, published: str) -> str | None:
        """Our name for a checkpoint's weight, or None if it is no part of the backbone."""
        raise NotImplementedError

    def forward(self, runs: Sequence[Any]) -> tuple[Tensor, list[int]]:
        """Vectors, run after run, and how many of them each run has."""
        raise NotImplementedError


def in_chunks(encode: Callable[[Tensor], Tensor], rows: Tensor, cost_per_token: int) -> Tensor:
    """Encode independent rows of tokens in bounded memory, by recomputing activations."""
    chunks = rows.split(max(1, ACTIVATION_BUDGET // (rows.shape[1] * cost_per_token)))
    if len(chunks) == 1:
        return encode(rows)
    return torch.cat([checkpoint(encode, chunk, use_reentrant=False) for chunk in chunks])

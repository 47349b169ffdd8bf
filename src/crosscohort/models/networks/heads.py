"""The three classification heads, and the network that joins one to a backbone."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from crosscohort.models.networks.backbone import Backbone


class CosineHead(nn.Module):
    """The cosine to a learned direction, times a learned temperature."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.direction = nn.Parameter(torch.randn(outputs, width) * width**-0.5)
        self.temperature = nn.Parameter(torch.tensor(10.0))

    def forward(self, vectors: Tensor) -> Tensor:
        cosine = functional.normalize(vectors) @ functional.normalize(self.direction).T
        return self.temperature * cosine


HEADS: dict[str, Callable[[int, int], nn.Module]] = {
    "linear": lambda width, outputs: nn.Sequential(nn.Dropout(0.1), nn.Linear(width, outputs)),
    "mlp": lambda width, outputs: nn.Sequential(
        nn.Linear(width, 256), nn.GELU(), nn.Dropout(0.1), nn.Linear(256, outputs)
    ),
    "cosine": CosineHead,
}


class Network(nn.Module):
    def __init__(self, backbone: Backbone, head: str, classes: int, *, standardise: bool) -> None:
        super().__init__()
        self.backbone = backbone
        # A random backbone gives all runs nearly the same vector, from which a head learns little.
        # Scoring uses the means and variances of training, never those of the rows scored.
        scaler = nn.BatchNorm1d(backbone.width, eps=1e-7, momentum=0.3, affine=False)
        self.scaler = scaler if standardise else nn.Identity()
        self.head = HEADS[head](backbone.width, 1 if classes == 2 else classes)

    def forward(self, runs: Sequence[Any], dtype: torch.dtype) -> tuple[Tensor, list[int]]:
        """One logit per class for each of the backbone's vectors, and how many each run has."""
        device = next(self.parameters()).device
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            vectors, sizes = self.backbone(runs)
        # The head stays in float32: half-precision logits would tie runs.
        logits = self.head(self.scaler(vectors.float()))
        # Softmax over (0, x) is the sigmoid of x, so one loss serves two classes or more.
        return functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits, sizes

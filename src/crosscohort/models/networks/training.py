"""Optimising a network one epoch at a time, with a state that survives an interruption."""

import copy
import pickle
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from crosscohort.errors import UserError
from crosscohort.files import atomic
from crosscohort.models.networks.heads import Network

FORMAT = 1


class Trainer:
    """AdamW with one rate for the head and one for the backbone, which a rate of 0 freezes."""

    def __init__(
        self,
        network: Network,
        dtype: torch.dtype,
        *,
        head_rate: float,
        backbone_rate: float,
        weight_decay: float,
    ) -> None:
        self.network, self.dtype, self.frozen = network, dtype, backbone_rate == 0
        network.backbone.requires_grad_(not self.frozen)
        groups = [
            {"params": network.head.parameters(), "lr": head_rate},
            {"params": network.backbone.parameters(), "lr": backbone_rate},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
        # Small gradients underflow in fp16, so the loss is scaled up; bf16 has float32's range.
        device = next(network.parameters()).device
        self.scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)
        self.losses: list[float] = []
        self.scores: list[float] = []
        self.best: dict[str, torch.Tensor] = {}

    @property
    def best_epoch(self) -> int:
        """Counted from 1: the first with the top validation score, or else the last."""
        return int(np.argmax(self.scores)) + 1 if self.scores else len(self.losses)

    def run_epoch(self, batches: Iterable[tuple[Sequence[Any], np.ndarray]]) -> None:
        self.network.train()
        self.network.backbone.train(not self.frozen)
        losses = []
        for runs, labels in batches:
            logits, sizes = self.network(runs, self.dtype)
            targets = torch.from_numpy(labels.repeat(sizes)).to(logits.device)
            loss = functional.cross_entropy(logits, targets)
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimiser)
            self.scaler.update()
            self.optimiser.zero_grad()
            losses.append(loss.detach())
        self.losses.append(torch.stack(losses).mean().item())
        if not np.isfinite(self.losses[-1]):
            raise UserError(
                f"The network's loss is not finite in epoch {len(self.losses)}. "
                "Lower the learning rates, or set precision to fp32."
            )

    def record(self, validation_score: float) -> None:
        self.scores.append(validation_score)
        if self.best_epoch == len(self.scores):
            self.best = copy.deepcopy(self.network.state_dict())

    def save(self, path: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        progress = {"losses": self.losses, "scores": self.scores, "best": self.best}
        with atomic(path) as scratch:
            torch.save({"format": FORMAT} | state | progress, scratch)

    def resume(self, path: Path) -> None:
        """Continue from `path`. If it is absent, damaged or in another format, start afresh."""
        try:
            state = torch.load(path, "cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return
        if state.get("format") == FORMAT:
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.losses, self.scores, self.best = state["losses"], state["scores"], state["best"]

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "optimiser": self.optimiser, "scaler": self.scaler}

"""HyenaDNA: gated long convolutions over single bases (HazyResearch/hyena-dna)."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crosscohort.models.networks.backbone import Backbone, in_chunks
from crosscohort.models.networks.tokens import BASE_PAD

SHORT_TAPS = 3
DECAY_FLOOR = 0.05


def causal_convolution(signal: Tensor, kernel: Tensor) -> Tensor:
    """Convolve the last axis by FFT, zero-padded so that the end does not wrap to the start."""
    length = signal.shape[-1]
    spectrum = torch.fft.rfft(signal, n=2 * length) * torch.fft.rfft(kernel, n=2 * length)
    return torch.fft.irfft(spectrum, n=2 * length)[..., :length]


def _buffers(**tensors: Tensor) -> Any:
    holder = nn.Module()
    for name, tensor in tensors.items():
        holder.register_buffer(name, tensor)
    return holder


class Sine(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.freq = nn.Parameter(torch.full((1, width), 10.0))

    def forward(self, values: Tensor) -> Tensor:
        return torch.sin(self.freq * values)


class LongFilter(nn.Module):
    """A kernel as long as the input: a sine network of position, times an exponential decay."""

    def __init__(self, width: int, context: int, filter_width: int, position_features: int) -> None:
        super().__init__()
        time = torch.linspace(0, 1, context)[None, :, None]
        bands = (position_features - 1) // 2
        turns = torch.arange(context)[None, :, None] / context
        angle = -2 * math.pi * turns * torch.linspace(1e-4, bands - 1, bands)
        self.pos_emb = _buffers(z=torch.cat([time, angle.cos(), angle.sin()], -1), t=time)
        # Channels fall to 1% between 0.3 and 1.5 of the way along the context.
        rates = math.log(0.01) * torch.linspace(1 / 1.5, 1 / 0.3, width)
        self.modulation = _buffers(deltas=rates[None, None])
        self.bias = nn.Parameter(torch.randn(width))
        sine = Sine(filter_width)
        self.implicit_filter = nn.Sequential(
            nn.Linear(position_features, filter_width),
            sine,
            nn.Linear(filter_width, filter_width),
            sine,
            nn.Linear(filter_width, filter_width),
            sine,
            nn.Linear(filter_width, width, bias=False),
        )

    def forward(self, signal: Tensor) -> Tensor:
        length = signal.shape[-1]
        # Half precision loses the sines' phase, and cuFFT has it for powers of two only.
        with torch.autocast(signal.device.type, enabled=False):
            signal = signal.float()
            decay = torch.exp(-self.pos_emb.t[0, :length] * self.modulation.deltas[0].abs())
            kernel = self.implicit_filter(self.pos_emb.z[0, :length]) * (decay + DECAY_FLOOR)
            return causal_convolution(signal, kernel.T) + signal * self.bias[:, None]


class Mixer(nn.Module):
    def __init__(self, width: int, long_filter: LongFilter) -> None:
        super().__init__()
        streams = 3 * width
        self.in_proj = nn.Linear(width, streams)
        self.short_filter = nn.Conv1d(
            streams, streams, SHORT_TAPS, padding=SHORT_TAPS - 1, groups=streams
        )
        self.filter_fn = long_filter
        self.out_proj = nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        streams = self.short_filter(self.in_proj(hidden).mT)[..., : hidden.shape[1]]
        gate_out, gate_in, value = streams.chunk(3, dim=1)
        return self.out_proj((self.filter_fn(value * gate_in) * gate_out).mT)


class Block(nn.Module):
    def __init__(self, width: int, inner_width: int, long_filter: LongFilter) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.mixer = Mixer(width, long_filter)
        self.mlp = nn.Sequential()
        self.mlp.add_module("fc1", nn.Linear(width, inner_width))
        self.mlp.add_module("activation", nn.GELU(approximate="tanh"))
        self.mlp.add_module("fc2", nn.Linear(inner_width, width))

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden + self.mixer(self.norm1(hidden))
        return hidden + self.mlp(self.norm2(hidden))


class Hyena(Backbone):
    """Each row of packed reads becomes the mean of its hidden states."""

    def __init__(
        self,
        *,
        width: int,
        layers: int,
        inner_width: int,
        context: int,
        filter_width: int = 64,
        position_features: int = 5,
        vocabulary: int = 16,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.width, self.context, self.dropout = width, context, dropout
        self.embeddings = nn.ModuleDict({"word_embeddings": nn.Embedding(vocabulary, width)})
        self.layers = nn.ModuleList(
            Block(width, inner_width, LongFilter(width, context, filter_width, position_features))
            for _ in range(layers)
        )
        self.ln_f = nn.LayerNorm(width)
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear) and "implicit_filter" in name:
                # At torch's default scale the sines alias, and the kernel starts as loud noise.
                nn.init.normal_(module.weight, std=0.02)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        # The original layout nests the filter's settings; the `-hf` one does not.
        settings = config | config.get("layer", {})
        multiple = settings.get("pad_vocab_size_multiple", 1)
        fixed = {"layer_norm_epsilon": 1e-5, "modulate": True, "shift": DECAY_FLOOR}
        for key, value in fixed.items():
            if settings.get(key, value) != value:
                raise ValueError(f"{key} must be {value}")
        return cls(
            width=settings["d_model"],
            layers=settings["n_layer"],
            inner_width=settings["d_inner"],
            context=settings.get("l_max") or settings["max_seq_len"],
            filter_width=settings["filter_order"],
            position_features=settings["emb_dim"],
            vocabulary=math.ceil(settings["vocab_size"] / multiple) * multiple,
            dropout=settings.get("embed_dropout", 0.1),
        )

    def own_name(self, published: str) -> str | None:
        _, found, name = published.partition("backbone.")
        # Training with activation checkpoints wrapped these two modules in a `layer`.
        return re.sub(r"\.(mixer|mlp)\.layer\.", r".\1.", name) if found else None

    def hidden_states(self, tokens: Tensor) -> Tensor:
        hidden = self.embeddings["word_embeddings"](tokens)
        hidden = functional.dropout(hidden, self.dropout, self.training)
        for layer in self.layers:
            hidden = layer(hidden)
        return self.ln_f(hidden)

    def pooled(self, tokens: Tensor) -> Tensor:
        """Padding is on the right, where no real token can see it, and is left out of the mean."""
        real = (tokens != BASE_PAD)[..., None]
        return (self.hidden_states(tokens) * real).sum(1) / real.sum(1)

    def forward(self, runs: Sequence[np.ndarray]) -> tuple[Tensor, list[int]]:
        rows = torch.from_numpy(np.concatenate(runs)).to(self.ln_f.weight.device).long()
        vectors = in_chunks(self.pooled, rows, self.width * len(self.layers))
        return vectors, [len(run) for run in runs]

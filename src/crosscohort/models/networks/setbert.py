"""SetBERT: a transformer over each read, then one over the set (DLii-Research/setbert)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from crosscohort.models.networks.backbone import Backbone, in_chunks
from crosscohort.models.networks.tokens import FIRST_KMER, KMER_CLASS, KMER_PAD

AUTHORS_DEFAULTS = {"embed_dim": 768, "num_heads": 12, "feedforward_dim": 2048}


class RelativeAttention(nn.Module):
    """Each query also scores the distance to each key."""

    def __init__(self, width: int, heads: int, reach: int) -> None:
        super().__init__()
        self.heads, self.reach = heads, reach
        self.w_query, self.w_key, self.w_value, self.w_output = (
            nn.Linear(width, width) for _ in range(4)
        )
        self.pos_embeddings = nn.Parameter(torch.randn(width // heads, 2 * reach - 1))

    def forward(self, hidden: Tensor, queries: int, padding: Tensor, head_mask: Tensor) -> Tensor:
        def by_head(values: Tensor) -> Tensor:
            return values.unflatten(-1, (self.heads, -1)).transpose(1, 2)

        query = by_head(self.w_query(hidden[:, :queries]))
        distances = torch.arange(1 - queries, hidden.shape[1], device=hidden.device)
        columns = distances.clamp(1 - self.reach, self.reach - 1) + self.reach - 1
        scores = query @ (self.pos_embeddings[:, columns] * query.shape[-1] ** -0.5)
        column_of_pair = distances[queries - 1 :] - distances[:queries, None]
        bias = scores.gather(-1, column_of_pair.expand(*scores.shape[:2], -1, -1))
        mixed = functional.scaled_dot_product_attention(
            query,
            by_head(self.w_key(hidden)),
            by_head(self.w_value(hidden)),
            bias.masked_fill(padding[:, None, None], -torch.inf),
        )
        return self.w_output((mixed * head_mask[:, None, None]).transpose(1, 2).flatten(2))


class ReadBlock(nn.Module):
    attention_head_mask: Tensor

    def __init__(
        self, width: int, heads: int, inner_width: int, reach: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.register_buffer("attention_head_mask", torch.ones(heads))
        self.mab = nn.ModuleDict(
            {
                "norm1": nn.LayerNorm(width),
                "mha": RelativeAttention(width, heads, reach),
                "norm2": nn.LayerNorm(width),
                "feedforward_linear1": nn.Linear(width, inner_width),
                "feedforward_linear2": nn.Linear(inner_width, width),
            }
        )

    def forward(self, hidden: Tensor, queries: int, padding: Tensor) -> Tensor:
        norm1, attention, norm2, widen, narrow = self.mab.values()
        mixed = attention(norm1(hidden), queries, padding, self.attention_head_mask)
        hidden = hidden[:, :queries] + self.dropout(mixed)
        return hidden + self.dropout(narrow(functional.gelu(widen(norm2(hidden)))))


class SetBlock(nn.Module):
    def __init__(self, width: int, heads: int, inner_width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_attn = nn.MultiheadAttention(width, heads, dropout, batch_first=True)
        self.linear1, self.linear2 = nn.Linear(width, inner_width), nn.Linear(inner_width, width)

    def forward(self, hidden: Tensor, queries: int, log_counts: Tensor) -> Tensor:
        normed = self.norm1(hidden)
        # A float mask is added to the scores, so log(n) counts a read n times.
        mixed, _ = self.self_attn(
            normed[:, :queries], normed, normed, key_padding_mask=log_counts, need_weights=False
        )
        hidden = hidden[:, :queries] + self.dropout(mixed)
        inner = self.dropout(functional.gelu(self.linear1(self.norm2(hidden))))
        return hidden + self.dropout(self.linear2(inner))


class ClassTokenStack(nn.Module):
    """Only the first position's output is used, so the last block computes no other."""

    def __init__(self, blocks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(blocks)

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        *early, last = self.layers
        for block in early:
            hidden = block(hidden, hidden.shape[1], mask)
        return last(hidden, 1, mask)[:, 0]


class ReadEncoder(nn.Module):
    """DNABERT: a read's overlapping k-mers become one vector."""

    def __init__(
        self,
        *,
        width: int,
        layers: int,
        heads: int,
        inner_width: int,
        reach: int,
        kmer: int = 3,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.width, self.kmer = width, kmer
        # In a narrow network, the attention scores outweigh the other activations.
        self.cost_per_token = max(width * layers, (layers - 1) * heads * reach // 4)
        self.embeddings = nn.Embedding(FIRST_KMER + 4**kmer, width, padding_idx=KMER_PAD)
        self.transformer = ClassTokenStack(
            [ReadBlock(width, heads, inner_width, reach, dropout) for _ in range(layers)]
        )

    def forward(self, kmers: Tensor) -> Tensor:
        tokens = functional.pad(kmers, (1, 0), value=KMER_CLASS)
        return self.transformer(self.embeddings(tokens), tokens == KMER_PAD)


class SetBert(Backbone):
    """A run, given as its distinct reads and their counts, becomes one vector."""

    def __init__(
        self,
        encoder: ReadEncoder,
        *,
        layers: int,
        heads: int,
        inner_width: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.width = encoder.width
        self.sequence_encoder = nn.ModuleDict({"base": encoder})
        self.class_token = nn.Parameter(torch.randn(1, 1, self.width))
        self.transformer = ClassTokenStack(
            [SetBlock(self.width, heads, inner_width, dropout) for _ in range(layers)]
        )

    @property
    def encoder(self) -> Any:
        return self.sequence_encoder["base"]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        whole = AUTHORS_DEFAULTS | config
        read = AUTHORS_DEFAULTS | config["sequence_encoder"]["base"]
        if {part.get("activation", "gelu") for part in (whole, read)} != {"gelu"}:
            raise ValueError("activation must be gelu")
        if read.get("kmer_stride", 1) != 1:
            raise ValueError("kmer_stride must be 1")
        encoder = ReadEncoder(
            width=read["embed_dim"],
            layers=read.get("num_layers", 6),
            heads=read["num_heads"],
            inner_width=read["feedforward_dim"],
            reach=read.get("max_length", 250),
            kmer=read.get("kmer", 6),
            dropout=0.1,
        )
        return cls(
            encoder,
            layers=whole["num_layers"],
            heads=whole["num_heads"],
            inner_width=whole["feedforward_dim"],
            dropout=whole.get("dropout", 0.1),
        )

    def own_name(self, published: str) -> str | None:
        return None if published.startswith("taxonomy_pred.") else published

    def forward(self, runs: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[Tensor, list[int]]:
        device = self.class_token.device
        kmers, counts = zip(*runs, strict=True)
        rows = torch.from_numpy(np.concatenate(kmers)).to(device).long()
        reads = in_chunks(self.encoder, rows, self.encoder.cost_per_token)
        hidden = pad_sequence(list(reads.split([len(run) for run in kmers])), batch_first=True)
        hidden = torch.cat([self.class_token.expand(len(runs), 1, -1), hidden], 1)
        copies = pad_sequence([torch.from_numpy(run) for run in counts], batch_first=True)
        log_counts = functional.pad(copies, (1, 0), value=1).to(device).log()
        return self.transformer(hidden, log_counts), [1] * len(runs)

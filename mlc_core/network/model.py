"""Lake and Baroni's architecture, and the one string that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from mlc_core.episodes import Example
from mlc_core.grammar import COLOURS, WORDS, Symbols

HEADS = 8
SPECIAL = ("SOS", "EOS", "PAD")


@dataclass(frozen=True)
class Config:
    source_symbols: Symbols = (*sorted([*WORDS, *COLOURS, "IO"]), *SPECIAL)
    target_symbols: Symbols = (*COLOURS, *SPECIAL)
    width: int = 128
    encoder_layers: int = 3
    decoder_layers: int = 3
    feedforward: int = 512
    activation: str = "gelu"
    dropout: float = 0.1

    @cached_property
    def source_index(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.source_symbols)}

    @cached_property
    def target_index(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.target_symbols)}


def flatten(query: Symbols, study: Sequence[Example]) -> list[str]:
    """The encoder's input: query SOS (input IO output SOS)* EOS."""
    symbols = [*query, "SOS"]
    for example in study:
        symbols += [*example.input, "IO", *example.output, "SOS"]
    return [*symbols, "EOS"]


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * 10000.0 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)  # length, width


def pad(rows: Sequence[Sequence[int]], fill: int = 0) -> tuple[Tensor, Tensor]:
    """The rows as one tensor, and where it is padding. By length: older models have no PAD."""
    lengths = [len(row) for row in rows]
    longest = max(lengths)
    tokens = torch.tensor([[*row, *[fill] * (longest - len(row))] for row in rows])
    return tokens, torch.arange(longest) >= torch.tensor(lengths)[:, None]


def like_lengths(rows: Sequence[Sequence[int]], tokens: int) -> list[list[int]]:
    """The rows' numbers, in groups of about that many tokens which need little padding."""
    groups: list[list[int]] = []
    for number in sorted(range(len(rows)), key=lambda number: -len(rows[number])):
        if not groups or len(groups[-1]) * len(rows[groups[-1][0]]) >= tokens:
            groups.append([])
        groups[-1].append(number)
    return groups


class Transformer(nn.Module):
    """A plain nn.Transformer, whose parameters have the names of the original's checkpoints.

    `forward` is the definition. Decoding and training have faster paths over the same weights.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.input_embedding = nn.Embedding(len(config.source_symbols), config.width)
        self.output_embedding = nn.Embedding(len(config.target_symbols), config.width)
        self.transformer = nn.Transformer(
            config.width,
            HEADS,
            config.encoder_layers,
            config.decoder_layers,
            config.feedforward,
            config.dropout,
            config.activation,
            batch_first=True,
        )
        self.transformer.encoder.use_nested_tensor = False  # a prototype, which warns
        self.dropout = nn.Dropout(config.dropout)
        self.out = nn.Linear(config.width, len(config.target_symbols))

    def embed(self, embedding: nn.Embedding, tokens: Tensor) -> Tensor:
        positions = sinusoids(tokens.shape[1], self.config.width).to(embedding.weight)
        return self.dropout(embedding(tokens) + positions)

    def forward(self, source: Tensor, padding: Tensor, target: Tensor) -> Tensor:
        """Logits for the symbol after each one of `target`: batch, target length, symbols."""
        length = target.shape[1]
        hidden = self.transformer(
            self.embed(self.input_embedding, source),
            self.embed(self.output_embedding, target),
            tgt_mask=padding.new_ones(length, length).triu(1),
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        return self.out(hidden)

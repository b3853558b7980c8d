"""The one string that an MLC network reads, and rows of numbers as tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mlc_core.language.episodes import Example
from mlc_core.language.grammar import Symbols

SPECIAL = ("SOS", "EOS", "PAD")
IGNORED = -100  # a label that cross_entropy passes over


def flatten(query: Symbols, study: Sequence[Example]) -> list[str]:
    """The encoder's input: query SOS (input IO output SOS)* EOS."""
    symbols = [*query, "SOS"]
    for example in study:
        symbols += [*example.input, "IO", *example.output, "SOS"]
    return [*symbols, "EOS"]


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

"""Lake and Baroni's network: a standard encoder-decoder transformer, with one forward pass.

Parameters have the names of torch's nn.Transformer, and so of the original's checkpoints.
Tensors are batch, length, width, or within attention batch, heads, length, width.
"""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlc_core.errors import InputError
from mlc_core.language.episodes import Episode
from mlc_core.language.grammar import COLOURS, WORDS, Symbols
from mlc_core.networks.mlc.fast import arithmetic as quick
from mlc_core.networks.mlc.tokens import IGNORED, SPECIAL, flatten, pad

Past = dict[nn.Module, Tensor]  # each attention's keys and values, for the symbols written so far


@dataclass(frozen=True)
class Config:
    width: int = 128
    encoder_layers: int = 3
    decoder_layers: int = 3
    feedforward: int = 512
    activation: str = "gelu"
    dropout: float = 0.1
    heads: int = 8
    source_symbols: Symbols = (*sorted([*WORDS, *COLOURS, "IO"]), *SPECIAL)
    target_symbols: Symbols = (*COLOURS, *SPECIAL)

    def __post_init__(self) -> None:
        if min(self.width, self.heads, self.encoder_layers, self.decoder_layers) < 1:
            raise InputError("a network needs a width, a head, and a layer on each side")
        if self.width % self.heads or self.width % 2:
            raise InputError(f"a width of {self.width} is odd, or won't split {self.heads} ways")
        if self.activation not in ("gelu", "relu"):
            raise InputError(f"the activation is gelu or relu, not {self.activation!r}")
        if {"IO", "SOS", "EOS"} - {*self.source_symbols} or {"SOS", "EOS"} - {*self.target_symbols}:
            raise InputError("the vocabulary lacks IO, SOS or EOS")

    @cached_property
    def source_index(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.source_symbols)}

    @cached_property
    def target_index(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.target_symbols)}


class Attention(nn.Module):
    """Each head of each symbol takes a weighted mean of the symbols that `mask` leaves it."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.num_heads, self.head_dim = config.heads, config.width // config.heads
        self.in_proj_weight = nn.Parameter(torch.empty(3 * config.width, config.width))
        self.in_proj_bias = nn.Parameter(torch.empty(3 * config.width))
        self.pattern = nn.Softmax(-1)  # its output is the weights: batch, heads, from, to
        self.dropout = nn.Dropout(config.dropout)
        self.out_proj = quick.Linear(config.width, config.width)

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (-1, self.head_dim)).transpose(1, 2)

    def join(self, heads: Tensor) -> Tensor:
        return self.out_proj(heads.transpose(1, 2).flatten(2))


class SelfAttention(Attention):
    def forward(self, x: Tensor, mask: Tensor, past: Past | None = None) -> Tensor:
        heads = self.split(quick.linear(x, self.in_proj_weight, self.in_proj_bias))
        q, keys_and_values = heads[:, : self.num_heads], heads[:, self.num_heads :]
        if past is not None:
            earlier = past.get(self, keys_and_values[:, :, :0])
            keys_and_values = past[self] = torch.cat([earlier, keys_and_values], 2)
        k, v = keys_and_values.chunk(2, 1)
        if not quick.is_hooked(self.pattern):  # the two lines below, without keeping the weights
            return self.join(quick.fused_attention(q, k, v, mask, self.dropout.p * self.training))
        weights = self.pattern(q @ k.mT / self.head_dim**0.5 + mask)
        return self.join(self.dropout(weights) @ v)


class CrossAttention(Attention):
    """Reads the encoder's memory, which is long, for an answer, which is short.

    So the memory is never turned into keys and values. The keys' matrix is applied to the queries
    instead, and the values' to the weighted mean. The keys' bias would cancel in the softmax.
    """

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        to_q, to_k, to_v = self.in_proj_weight.view(3, self.num_heads, self.head_dim, -1)
        q_bias, _, v_bias = self.in_proj_bias.view(3, self.num_heads, 1, self.head_dim)
        q = self.split(quick.linear(x, to_q.flatten(0, 1), q_bias.flatten())) / self.head_dim**0.5
        sought = torch.einsum("bhtd,hdw->bhtw", q, to_k).contiguous()
        if not (self.training or quick.is_hooked(self.pattern)):  # as below, keeping no weights
            rows = memory[:, None]
            found = quick.fused_attention(sought.flatten(1, 2)[:, None], rows, rows, mask, scale=1)
            return self.join(torch.einsum("bhtw,hdw->bhtd", found.view_as(sought), to_v) + v_bias)
        weights = self.dropout(self.pattern(torch.einsum("bhtw,bsw->bhts", sought, memory) + mask))
        values = torch.einsum("bhts,bsw,hdw->bhtd", weights, memory, to_v)
        return self.join(values + weights.sum(-1, keepdim=True) * v_bias)


class Layer(nn.Module):
    """Attention, then a small network at each position. Each step is added, then normalised."""

    def __init__(self, config: Config, decodes: bool) -> None:
        super().__init__()
        self.self_attn = SelfAttention(config)
        if decodes:
            self.multihead_attn = CrossAttention(config)
        self.linear1 = quick.Linear(config.width, config.feedforward)
        self.linear2 = quick.Linear(config.feedforward, config.width)
        self.norm1, self.norm2 = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        if decodes:
            self.norm3 = nn.LayerNorm(config.width)
        self.activation, self.dropout = getattr(F, config.activation), nn.Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor, *memory: Tensor, past: Past | None = None) -> Tensor:
        """A decoder's layer also reads the encoder's memory, which comes with its own mask."""
        x = self.norm1(x + self.dropout(self.self_attn(x, mask, past)))
        if memory:
            x = self.norm2(x + self.dropout(self.multihead_attn(x, *memory)))
        hidden = self.dropout(quick.activated(self.linear1, self.activation, x))
        x = x + self.dropout(self.linear2(hidden))
        return self.norm3(x) if memory else self.norm2(x)


class Stack(nn.Module):
    def __init__(self, config: Config, layers: int, decodes: bool) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(Layer(config, decodes) for _ in range(layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, mask: Tensor, *memory: Tensor, past: Past | None = None) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask, *memory, past=past)
        return self.norm(x)


class Stacks(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):  # the weights drawn here are replaced below
            self.encoder = Stack(config, config.encoder_layers, decodes=False)
            self.decoder = Stack(config, config.decoder_layers, decodes=True)
        sizes = config.heads, config.encoder_layers, config.decoder_layers, config.feedforward
        with warnings.catch_warnings(action="ignore"):  # about a fast path that we don't run
            self.load_state_dict(nn.Transformer(config.width, *sizes).state_dict())


class Transformer(nn.Module):
    architecture = "mlc"

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.input_embedding = nn.Embedding(len(config.source_symbols), config.width)
        self.output_embedding = nn.Embedding(len(config.target_symbols), config.width)
        self.transformer = Stacks(config)
        self.dropout = nn.Dropout(config.dropout)
        self.out = nn.Linear(config.width, len(config.target_symbols))

    def forward(self, source: Tensor, padding: Tensor, target: Tensor) -> Tensor:
        """Logits for the symbol after each one of `target`: batch, target length, symbols."""
        return self.decode(self.encode(source, padding), padding, target)

    def loss(self, episodes: Sequence[Episode]) -> Tensor:
        *inputs, labels = self.tensors(episodes)
        return F.cross_entropy(self(*inputs).mT, labels)

    def tensors(self, episodes: Sequence[Episode]) -> list[Tensor]:
        """The three inputs, and the symbol to write at each place, with a row for each query."""
        sources, targets = self.config.source_index, self.config.target_index
        asked = [(query, episode.study) for episode in episodes for query in episode.queries]
        rows = [[sources[s] for s in flatten(query.input, study)] for query, study in asked]
        target, ended = pad([[targets[s] for s in ("SOS", *q.output, "EOS")] for q, _ in asked])
        found = *pad(rows), target[:, :-1], target.masked_fill(ended, IGNORED)[:, 1:]
        return [tensor.to(self.out.weight.device) for tensor in found]

    def encode(self, source: Tensor, padding: Tensor) -> Tensor:
        x = self.embed(self.input_embedding, source)
        return self.transformer.encoder(x, _to_scores(padding[:, None, None], x))

    def decode(
        self, memory: Tensor, padding: Tensor, target: Tensor, past: Past | None = None
    ) -> Tensor:
        """With `past`, which it adds to, `target` need hold only the symbols that are new."""
        start = next(iter(past.values())).shape[2] if past else 0
        later = padding.new_ones(target.shape[1], start + target.shape[1]).triu(start + 1)
        x = self.embed(self.output_embedding, target, start)
        mask, memory_mask = _to_scores(later, x), _to_scores(padding[:, None, None], x)
        return self.out(self.transformer.decoder(x, mask, memory, memory_mask, past=past))

    def embed(self, embedding: nn.Embedding, tokens: Tensor, start: int = 0) -> Tensor:
        positions = sinusoids(start + tokens.shape[1], self.config.width)[start:]
        return self.dropout(embedding(tokens) + positions.to(embedding.weight))

    def run_with_activations(
        self, source: Tensor, padding: Tensor, target: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The logits, and every module's output by name. Attention is under `....pattern`."""
        activations: dict[str, Tensor] = {}

        def keep(name: str, module: nn.Module, inputs: object, output: Tensor) -> None:
            activations[name] = output

        with ExitStack() as hooks:
            for name, module in self.named_modules():
                if name and not isinstance(module, nn.Dropout):
                    hooks.enter_context(module.register_forward_hook(partial(keep, name)))
            return self(source, padding, target), activations


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * 10000.0 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)  # length, width


def _to_scores(hidden: Tensor, like: Tensor) -> Tensor:
    """What to add to attention's scores, so that the hidden places get no weight."""
    return like.new_zeros(hidden.shape).masked_fill(hidden.bool(), -torch.inf)

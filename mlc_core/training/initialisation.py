"""Starting weights in which content and position are apart, and some heads are already aimed."""

import torch
from torch import nn

from mlc_core.network.model import Transformer, sinusoids

POSITION_DIMENSIONS = 56  # beyond these, the sinusoids barely move over an episode
FREQUENCIES = (0, 3, 6, 9, 12, 16, 20, 25)
NEIGHBOURS = (-1, 1, -2, 2, -3, 3, -5, 5)
SURROUNDINGS = (-1, 1, -3, 3, -5, -7)


@torch.no_grad()
def initialise(model: Transformer) -> None:
    """The first two encoder layers look nearby."""
    _keep_apart(model)
    first, second, _ = (layer.self_attn for layer in model.transformer.encoder.layers)
    _look_nearby(first, NEIGHBOURS, sharpness=1.5)
    _look_nearby(second, SURROUNDINGS, sharpness=0.9)


@torch.no_grad()
def initialise_near_far_near(model: Transformer) -> None:
    """The first and last encoder layers look nearby, and the middle one for the same symbol."""
    _keep_apart(model)
    first, second, third = (layer.self_attn for layer in model.transformer.encoder.layers)
    _look_nearby(first, NEIGHBOURS, sharpness=1.5)
    _look_nearby(third, SURROUNDINGS, sharpness=0.9)
    _look_for_same_symbol(second, heads=6)


def _keep_apart(model: Transformer) -> None:
    for name, parameter in model.transformer.named_parameters():
        if name.endswith(("out_proj.weight", "linear2.weight", "linear2.bias")):
            parameter.zero_()
        elif parameter.ndim == 2:
            nn.init.kaiming_uniform_(parameter, a=5**0.5)  # nn.Linear's default
    model.out.weight.zero_()
    for embedding, length in (model.input_embedding, 128), (model.output_embedding, 8):
        constant = sinusoids(length, model.config.width).mean(0)
        embedding.weight.mul_(1.2).sub_(constant)[:, :POSITION_DIMENSIONS] = 0


def _look_for_same_symbol(weights: nn.MultiheadAttention, heads: int) -> None:
    """With equal queries and keys, a symbol attends to its other occurrences."""
    to_q, to_k, _ = weights.in_proj_weight.view(3, weights.num_heads, weights.head_dim, -1)
    for head in range(heads):
        content = torch.empty(weights.head_dim, weights.embed_dim - POSITION_DIMENSIONS)
        nn.init.orthogonal_(content)
        for projection in to_q, to_k:
            projection[head] *= 0.3
            projection[head, :, POSITION_DIMENSIONS:] += content


def _look_nearby(
    weights: nn.MultiheadAttention, offsets: tuple[int, ...], sharpness: float
) -> None:
    """Aim each head at the token `offset` away, by rotating the query's sinusoids that far."""
    to_q, to_k, _ = weights.in_proj_weight.view(3, weights.num_heads, weights.head_dim, -1)
    for head, offset in enumerate(offsets):
        to_q[head] *= 0.3
        to_k[head] *= 0.3
        for pair, frequency in enumerate(FREQUENCIES):
            rows, columns = slice(2 * pair, 2 * pair + 2), slice(2 * frequency, 2 * frequency + 2)
            sin, cos = sinusoids(abs(offset) + 1, weights.embed_dim)[-1, columns].tolist()
            sin = sin if offset > 0 else -sin
            to_q[head, rows, columns] += sharpness * torch.tensor([[cos, sin], [-sin, cos]])
            to_k[head, rows, columns] += sharpness * torch.eye(2)

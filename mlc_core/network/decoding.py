"""Greedy decoding in float32: each query with its own copy of the study examples."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlc_core.network.model import HEADS, Transformer, like_lengths, pad, sinusoids

TOKENS_PER_BATCH = 8192
TOKENS_PER_ENCODING = 1024  # few enough for a layer's activations to stay in the cache


def decode(model: Transformer, sources: Sequence[Sequence[int]], limit: int) -> list[list[int]]:
    """The first `limit` target symbols for each source, or up to and including EOS."""
    batches = like_lengths(sources, TOKENS_PER_BATCH)

    def run(batch: list[int]) -> list[list[int]]:
        return _decode_batch(model, [sources[row] for row in batch], limit)

    # The matrices are small: a batch for each core is faster than all cores on each batch.
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        outputs: dict[int, list[int]] = {}
        for batch, rows in zip(batches, pool.map(run, batches), strict=True):
            outputs.update(zip(batch, rows, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    return [outputs[row] for row in range(len(sources))]


@torch.inference_mode()
def _decode_batch(model: Transformer, sources: list[Sequence[int]], limit: int) -> list[list[int]]:
    decoder, width, index = model.transformer.decoder, model.config.width, model.config.target_index
    source, padding = (tensor.to(model.out.weight.device) for tensor in pad(sources))
    positions = sinusoids(max(source.shape[1], limit), width).to(model.out.weight)
    bias = torch.where(padding, -torch.inf, 0.0)[:, None]  # batch, 1, source length
    rows = max(1, TOKENS_PER_ENCODING // source.shape[1])
    chunks = zip(source.split(rows), bias.split(rows), strict=True)
    memory = torch.cat([_encode(model, *chunk, positions) for chunk in chunks])
    turned = memory.mT.contiguous()  # a product with the transposed view is five times slower

    outputs: list[list[int]] = [[] for _ in sources]
    active = list(range(len(sources)))
    tokens = source.new_full((len(sources),), index["SOS"])
    pasts = [memory.new_empty(len(sources), 2 * HEADS, 0, width // HEADS) for _ in decoder.layers]
    for step in range(limit):
        x = model.output_embedding(tokens) + positions[step]  # batch, width
        for number, layer in enumerate(decoder.layers):
            own = layer.self_attn
            heads = F.linear(x, own.in_proj_weight, own.in_proj_bias).view(len(x), 3 * HEADS, 1, -1)
            past = pasts[number] = torch.cat([pasts[number], heads[:, HEADS:]], 2)
            mixed = F.scaled_dot_product_attention(
                heads[:, :HEADS], past[:, :HEADS], past[:, HEADS:]
            )
            x = layer.norm1(x + own.out_proj(mixed.flatten(1)))
            x = layer.norm2(x + _read_memory(layer.multihead_attn, x, memory, turned, bias))
            x = layer.norm3(x + layer.linear2(layer.activation(layer.linear1(x))))
        tokens = model.out(decoder.norm(x)).argmax(-1)
        for row, token in zip(active, tokens.tolist(), strict=True):
            outputs[row].append(token)
        going = (tokens != index["EOS"]).nonzero()[:, 0]
        if len(going) == 0:
            break
        if len(going) < len(active):
            active = [active[row] for row in going.tolist()]
            kept = (t.index_select(0, going) for t in (tokens, memory, turned, bias, *pasts))
            tokens, memory, turned, bias, *pasts = kept
    return outputs


def _encode(model: Transformer, source: Tensor, bias: Tensor, positions: Tensor) -> Tensor:
    x = model.input_embedding(source) + positions[: source.shape[1]]  # batch, length, width
    spare = -source.shape[1] % 16  # attention is far faster on whole vectors of keys
    bias = F.pad(bias, (0, spare), value=-torch.inf)[:, None]
    for layer in model.transformer.encoder.layers:
        own = layer.self_attn
        heads = F.pad(_linear(x, own.in_proj_weight, own.in_proj_bias), (0, 0, 0, spare))
        q, k, v = heads.unflatten(2, (3 * HEADS, -1)).transpose(1, 2).chunk(3, 1)
        mixed = F.scaled_dot_product_attention(q[:, :, : x.shape[1]], k, v, bias)
        mixed = mixed.transpose(1, 2).flatten(2)
        x = layer.norm1(x + _linear(mixed, own.out_proj.weight, own.out_proj.bias))
        hidden = layer.activation(_linear(x, layer.linear1.weight, layer.linear1.bias))
        x = layer.norm2(x + _linear(hidden, layer.linear2.weight, layer.linear2.bias))
    return model.transformer.encoder.norm(x)


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """F.linear, through oneDNN where torch has it: the default runs at half speed on AMD."""
    if x.is_cpu and x.dtype == torch.float32 and hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def _read_memory(
    weights: nn.MultiheadAttention, x: Tensor, memory: Tensor, turned: Tensor, bias: Tensor
) -> Tensor:
    """Cross-attention for one step, projecting the query instead of the much longer memory.

    The keys' bias adds the same to every score, so the softmax drops it.
    """
    to_q, to_k, to_v = weights.in_proj_weight.view(3, HEADS, weights.head_dim, -1)
    q_bias, _, v_bias = weights.in_proj_bias.chunk(3)
    q = F.linear(x, to_q.flatten(0, 1), q_bias).view(len(x), HEADS, -1) * weights.head_dim**-0.5
    scores = torch.einsum("bhd,hdw->bhw", q, to_k) @ turned + bias  # batch, heads, length
    mixed = torch.einsum("bhw,hdw->bhd", scores.softmax(-1) @ memory, to_v)
    return weights.out_proj(mixed.flatten(1) + v_bias)

"""Torch's own operations, each done in the way that is quickest on a processor."""

from collections.abc import Callable
from ctypes import CDLL, c_float, c_int64, c_void_p

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlc_core.networks.mlc.fast.kernels import kernel

_HAS_ONEDNN = hasattr(torch.ops.mkldnn, "_linear_pointwise")
_FEWEST_ROWS = 32  # for fewer, setting oneDNN up costs more than it saves


def _only_evaluates(x: Tensor) -> bool:
    if torch.is_grad_enabled() or torch.jit.is_tracing() or torch.compiler.is_compiling():
        return False
    return x.is_cpu and x.dtype == torch.float32


def _suits_onednn(x: Tensor) -> bool:
    return _HAS_ONEDNN and _only_evaluates(x) and x.shape[:-1].numel() >= _FEWEST_ROWS


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """F.linear, through oneDNN where that can be: the default runs at half speed on AMD."""
    if not _suits_onednn(x):
        return F.linear(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def activated(layer: nn.Module, activation: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """activation(layer(x)), in one pass where that can be."""
    if activation is F.gelu and type(layer) is Linear and _suits_onednn(x) and not is_hooked(layer):
        return torch.ops.mkldnn._linear_pointwise(x, layer.weight, layer.bias, "gelu", [], "none")
    return activation(layer(x))


def fused_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, dropout: float = 0, scale: float | None = None
) -> Tensor:
    """F.scaled_dot_product_attention."""
    # The kernel runs on one thread, as `decode` does, and hides the same keys from every query.
    fits = q.shape[3] % 16 == 0 and mask.shape[-2] == 1 and torch.get_num_threads() == 1
    if fits and not dropout and _only_evaluates(q) and (library := kernel("evaluation")):
        return _attend(library, q, k, v, mask, scale or q.shape[3] ** -0.5)
    if q.shape[2] > 16:  # it is far faster on whole vectors of 16 keys
        spare = -k.shape[2] % 16
        mask = F.pad(mask.expand(*mask.shape[:-1], k.shape[2]), (0, spare), value=-torch.inf)
        k, v = F.pad(k, (0, 0, 0, spare)), F.pad(v, (0, 0, 0, spare))
    return F.scaled_dot_product_attention(q, k, v, mask, dropout, scale=scale)


def _attend(library: CDLL, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float) -> Tensor:
    (batch, heads, queries, width), keys = q.shape, k.shape[2]
    out = q.new_empty(batch, queries, heads, width).transpose(1, 2)  # as the heads will be joined
    scratch = q.new_empty(2, width + 16, keys + 16)
    k, v = (rows.expand(batch, heads, keys, width) for rows in (k, v))
    tensors = q, k, v, mask.expand(batch, heads, 1, keys), out
    held = [t.float() if t.stride(3) == 1 else t.float().contiguous() for t in tensors]
    rows = [(c_int64 * 4)(t.data_ptr(), *t.stride()[:3]) for t in held]
    library.attend(*q.shape, keys, c_float(scale), *rows, c_void_p(scratch.data_ptr()))
    return out


def is_hooked(module: nn.Module) -> bool:
    """Whether anyone is watching a step that a fused operation would skip."""
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)

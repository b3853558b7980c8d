"""Two of torch's own operations, called in the way that is quickest on a processor."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_HAS_ONEDNN = hasattr(torch.ops.mkldnn, "_linear_pointwise")
_FEWEST_ROWS = 256  # for fewer, setting oneDNN up costs more than it saves


def _suits_onednn(x: Tensor) -> bool:
    if torch.is_grad_enabled() or torch.jit.is_tracing() or torch.compiler.is_compiling():
        return False
    many = x.shape[:-1].numel() >= _FEWEST_ROWS
    return _HAS_ONEDNN and many and x.is_cpu and x.dtype == torch.float32


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """F.linear, through oneDNN where that can be: the default runs at half speed on AMD."""
    if not _suits_onednn(x):
        return F.linear(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """F.scaled_dot_product_attention, which is far faster on whole vectors of 16 keys."""
    if q.shape[2] > 16:
        spare = -k.shape[2] % 16
        mask = F.pad(mask.expand(*mask.shape[:-1], k.shape[2]), (0, spare), value=-torch.inf)
        k, v = F.pad(k, (0, 0, 0, spare)), F.pad(v, (0, 0, 0, spare))
    return F.scaled_dot_product_attention(q, k, v, mask, dropout)


def is_hooked(module: nn.Module) -> bool:
    """Whether anyone is watching a step that a fused operation would skip."""
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)

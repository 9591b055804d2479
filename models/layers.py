"""Float32 building blocks that the torch judges share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ttsjudge.models.base import Vector


def full_float32() -> None:
    """Left alone, cuDNN rounds the inputs of convolutions and LSTMs to 10 bits, which moves scores."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


def has_onednn(device: torch.device) -> bool:
    """On x86, oneDNN's float32 products can be twice as fast as torch's default, and fuse the activation."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


def unit(vector: Vector | None) -> Vector | None:
    """Scaled to length one. None where it has no direction."""
    if vector is None or not 0 < (length := np.linalg.norm(vector)) < np.inf:
        return None
    return (vector / length).astype(np.float32)


class Dense:
    """A linear layer with an optional "gelu" or "relu", in the fastest form that its device has."""

    def __init__(self, weight: Tensor, bias: Tensor | None, activation: str = "none") -> None:
        self.onednn = has_onednn(weight.device)
        weight = weight.detach().contiguous()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, 1024) if self.onednn else weight
        self.bias = None if bias is None else bias.detach()
        self.activation = activation

    @classmethod
    def of(cls, layer: nn.Linear, activation: str = "none") -> "Dense":
        return cls(layer.weight, layer.bias, activation)

    def __call__(self, rows: Tensor) -> Tensor:
        if self.onednn:
            return torch.ops.mkldnn._linear_pointwise(
                rows.contiguous(), self.weight, self.bias, self.activation, [], "none"
            )
        rows = functional.linear(rows, self.weight, self.bias)
        return rows if self.activation == "none" else getattr(functional, self.activation)(rows)

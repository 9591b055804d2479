"""Building blocks that the torch judges share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ttsjudge.models.base import Vector


def full_float32() -> None:
    """Left alone, cuDNN rounds the inputs of convolutions and LSTMs to 10 bits, which moves scores."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


def has_onednn(device: torch.device, vectors: str = "AVX") -> bool:
    """Whether this is an x86 CPU with those vector instructions, where oneDNN can fuse a layer with its activation."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith(vectors)
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


def is_emulated(tensor: Tensor) -> bool:
    """bfloat16 on a CPU with no units for it. Multiplying in float32 and rounding gives the same, ten times faster."""
    return tensor.is_cpu and tensor.dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported()


def onednn_linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows.contiguous(), weight, bias, activation, [], "none")


def unit(vector: Vector | None) -> Vector | None:
    """Scaled to length one. None where it has no direction."""
    if vector is None or not 0 < (length := np.linalg.norm(vector)) < np.inf:
        return None
    return (vector / length).astype(np.float32)


class Dense:
    """A linear layer with an optional "gelu" or "relu", in the fastest form that its device has."""

    def __init__(self, weight: Tensor, bias: Tensor | None, activation: str = "none") -> None:
        self.weight = weight.detach().contiguous()
        self.bias = None if bias is None else bias.detach()
        self.activation = activation
        self.emulated = is_emulated(weight)
        # torch's default product leaves AVX-512 unused on AMD. With AVX2 alone it is the faster of the two.
        self.onednn = weight.dtype != torch.float16 and not self.emulated and has_onednn(weight.device, "AVX512")

    @classmethod
    def of(cls, layer: nn.Linear | nn.Conv1d, activation: str = "none") -> "Dense":
        return cls(layer.weight.flatten(1), layer.bias, activation)

    @classmethod
    def joined(cls, *layers: nn.Linear) -> "Dense":
        """Layers that read one input, as one product. They are left as views of it, so no weight is held twice."""
        weight = torch.cat([layer.weight.data for layer in layers])
        for layer, share in zip(layers, weight.chunk(len(layers)), strict=True):
            layer.weight.data = share
        biases = [weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias.data for layer in layers]
        return cls(weight, torch.cat(biases))

    def __call__(self, rows: Tensor) -> Tensor:
        if self.onednn:
            return onednn_linear(rows, self.weight, self.bias, self.activation)
        if self.emulated:
            bias = None if self.bias is None else self.bias.float()
            rows = functional.linear(rows.float(), self.weight.float(), bias).bfloat16()
        else:
            rows = functional.linear(rows, self.weight, self.bias)
        return rows if self.activation == "none" else getattr(torch.ops.aten, f"{self.activation}_")(rows)

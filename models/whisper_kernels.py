"""The matrix products in which Whisper spends its time. A faster kernel goes here and nowhere else."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Linear:
    """A linear layer, with what follows it when a kernel could fuse the two."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.bias = weight, bias

    def __call__(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(self(x))

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        return self(x).add_(residual)


def linear(*layers: nn.Linear | nn.Conv1d) -> Linear:
    """Layers that read one input, as one product. They are left as views of it, so no weight is held twice."""
    if len(layers) == 1:
        return Linear(layers[0].weight.flatten(1), layers[0].bias)
    weight = torch.cat([layer.weight.data for layer in layers])
    for layer, share in zip(layers, weight.chunk(len(layers)), strict=True):
        layer.weight.data = share
    biases = [weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias.data for layer in layers]
    return Linear(weight, torch.cat(biases))


def encoder_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Unmasked attention over (clips, heads, frames, head size)."""
    return functional.scaled_dot_product_attention(query, key, value)

"""The convolutional front end of wav2vec2 and WavLM, as matrix products over rows of time."""

import math
from typing import Any

import torch
from torch import Tensor

from ttsjudge.models.layers import Dense

_CPU_FRAMES = 64
"""Frames made at a time on a CPU, so that the first layers' outputs (130 kB a frame) stay in its cache."""


class FrontEnd:
    """One clip at a time: its group norm averages over all of time, so any padding would change every frame."""

    def __init__(self, extractor: Any, config: Any) -> None:
        if config.feat_extract_activation != "gelu":
            raise ValueError(f"the front end's activation must be gelu, not {config.feat_extract_activation}")
        self.shapes = list(zip(config.conv_kernel, config.conv_stride, strict=True))
        self.hop: int = math.prod(config.conv_stride)
        self.span: int = 1 + sum(
            (size - 1) * math.prod(config.conv_stride[:n]) for n, (size, _) in enumerate(self.shapes)
        )
        """The samples that one frame hears."""
        layers = extractor.conv_layers
        self.grouped = layers[0] if config.feat_extract_norm == "group" else None
        self.norms = [None if self.grouped else layer.layer_norm for layer in layers]
        self.products = [
            Dense(layer.conv.weight.transpose(1, 2).flatten(1), layer.conv.bias, "gelu" if self.grouped else "none")
            for layer in layers
        ]

    def __call__(self, samples: Tensor) -> Tensor:
        """(samples,) to (frames, channels)."""
        products = [self._normed(self.grouped, samples), *self.products[1:]] if self.grouped else self.products
        frames = (len(samples) - self.span) // self.hop + 1
        step = _CPU_FRAMES if samples.is_cpu else frames
        pieces = []
        for first in range(0, frames, step):
            rows = samples[first * self.hop : (min(first + step, frames) - 1) * self.hop + self.span]
            for product, norm, (size, stride) in zip(products, self.norms, self.shapes, strict=True):
                channels = rows[0].numel()
                rows = product(rows.flatten().unfold(0, size * channels, stride * channels))
                if norm:
                    rows = torch.nn.functional.gelu(norm(rows))
            pieces.append(rows)
        return torch.cat(pieces)

    def _normed(self, layer: Any, samples: Tensor) -> Dense:
        """The first layer with this clip's group norm folded in.

        Each channel is linear in ten samples, so its mean and variance follow from theirs, with no pass over the
        layer's output.
        """
        patches = samples.double().unfold(0, *self.shapes[0])
        mean = patches.mean(0)
        centred = patches - mean
        weight, norm = layer.conv.weight[:, 0].double(), layer.layer_norm
        variance = (weight @ (centred.T @ centred / len(patches)) * weight).sum(1)
        weight = weight * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        return Dense(weight.float(), (norm.bias - weight @ mean).float(), "gelu")

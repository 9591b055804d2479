"""Whisper's encoder over its full 30 s window, without the work that the padding makes redundant."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import WhisperFeatureExtractor

from ttsjudge.models.attention import self_attention
from ttsjudge.models.base import Audio
from ttsjudge.models.layers import Dense

_FFT, _HOP = 400, 160
FRAME = 2 * _HOP
"""Samples in one of the encoder's frames."""
_MARGIN = 4
"""Frames past a clip's end, after which the last but one hears only padding, through the STFT and both convolutions."""


class Block:
    """What the encoder's and the decoder's layers have in common."""

    def __init__(self, layer: Any) -> None:
        own = layer.self_attn
        self.heads: int = own.num_heads
        self.attention_norm, self.feed_norm = layer.self_attn_layer_norm, layer.final_layer_norm
        self.qkv = Dense.joined(own.q_proj, own.k_proj, own.v_proj)
        self.out, self.up, self.down = Dense.of(own.out_proj), Dense.of(layer.fc1, "gelu"), Dense.of(layer.fc2)

    def project(self, x: Tensor) -> Tensor:
        """(..., query | key | value, heads, head size)."""
        return self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.down(self.up(self.feed_norm(x))).add_(x)


class Encoder:
    def __init__(self, stock: Any) -> None:
        self.positions: Tensor = stock.embed_positions.weight
        filters = WhisperFeatureExtractor(feature_size=stock.config.num_mel_bins).mel_filters
        self.filters = torch.tensor(filters, dtype=torch.float32, device=self.positions.device)
        self.hann = torch.hann_window(_FFT, device=self.positions.device)
        self.convolutions = [(Dense.of(conv, "gelu"), conv.stride[0]) for conv in (stock.conv1, stock.conv2)]
        self.blocks = [Block(layer) for layer in stock.layers]
        self.norm = stock.layer_norm

    def __call__(self, clips: Sequence[Audio]) -> Tensor:
        """(clips, frames, width) for clips of at most 30 s."""
        return torch.cat([last for _, last in self.early_and_last(clips)])

    def early_and_last(self, clips: Sequence[Audio]) -> Iterator[tuple[Tensor, Tensor]]:
        """The states after a third of the layers and after all, a few clips at a time."""
        # One clip fills a CPU's matrix units, and its activations then stay in the cache.
        step = 32 if self.positions.is_cuda else 1
        for start in range(0, len(clips), step):
            early = x = self._embed(clips[start : start + step])
            for depth, block in enumerate(self.blocks, 1):
                x = block.feed_forward(block.out(self_attention(block.project(x))).add_(x))
                if x.dtype == torch.float16:
                    limit = torch.finfo(x.dtype).max - 1000
                    x.clamp_(-limit, limit)
                if depth == len(self.blocks) // 3:
                    early = x
            yield early, self.norm(x)

    def log_mel(self, clips: Sequence[Audio], samples: int) -> Tensor:
        """(clips, time, mel bins) of the clips padded with zeros to `samples`."""
        audio = torch.zeros(len(clips), samples, pin_memory=self.hann.is_cuda)
        for row, clip in zip(audio.numpy(), clips, strict=True):
            row[: len(clip)] = clip
        audio = audio.to(self.hann.device, non_blocking=True)
        spectrum = torch.stft(audio, _FFT, _HOP, window=self.hann, return_complex=True).mT[:, :-1]
        mel = (spectrum.abs().square() @ self.filters).clamp_(min=1e-10).log10_()
        mel = torch.maximum(mel, mel.amax((1, 2), keepdim=True) - 8)
        return ((mel + 4) / 4).to(self.positions.dtype)

    def _embed(self, clips: Sequence[Audio]) -> Tensor:
        """All frames of the padding but the last are alike, so one is computed and repeated."""
        total = len(self.positions)
        frames = min(-(-max(map(len, clips)) // FRAME) + _MARGIN, total)
        x = self.log_mel(clips, frames * FRAME)
        for convolution, stride in self.convolutions:
            x = convolution(functional.pad(x, (0, 0, 1, 1)).unfold(1, 3, stride).flatten(2))
        return torch.cat([x[:, :-1], x[:, -2:-1].expand(-1, total - frames, -1), x[:, -1:]], 1).add_(self.positions)

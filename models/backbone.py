"""The forward pass of a transformers wav2vec2 or WavLM model over a batch, equal to that of each clip alone.

Nothing is padded. The frames of all clips stand in one matrix for the linear layers, and only the front end and
attention go clip by clip.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ttsjudge.models.base import Audio
from ttsjudge.models.frontend import FrontEnd
from ttsjudge.models.layers import Dense, full_float32

MODEL_TYPES = ("wav2vec2", "wavlm", "hubert")


class Backbone:
    """Takes over a float32 `Wav2Vec2Model`, `WavLMModel` or `HubertModel` that is already on its device.

    It shares the model's weights, MMS adapters included.
    Each method takes one batch of clips of at least `min_samples` and gives (frames, width) for each clip.
    """

    def __init__(self, model: Any, normalise: float | None = None) -> None:
        """With `normalise`, each clip is first scaled to zero mean and unit variance, with this epsilon."""
        config = model.config
        if config.model_type not in MODEL_TYPES or config.hidden_act != "gelu" or getattr(model, "adapter", None):
            raise ValueError(f"the model must be a plain {', '.join(MODEL_TYPES)} one, not this {config.model_type}")
        full_float32()
        self.device: torch.device = model.eval().device
        self.normalise = normalise
        self.front_end = FrontEnd(model.feature_extractor, config)
        self.min_samples = self.front_end.span
        self.budget_seconds = 40 if self.device.type == "cpu" else 600
        """A batch that keeps the device busy."""
        self.projection = model.feature_projection
        self.positions = model.encoder.pos_conv_embed
        self.gap = config.num_conv_pos_embeddings // 2
        self.norm = model.encoder.layer_norm
        self.norm_first: bool = config.do_stable_layer_norm
        self.layers = [_Layer(layer, self.norm_first) for layer in model.encoder.layers]
        self.distances = _Distances(model.encoder.layers[0].attention) if config.model_type == "wavlm" else None

    def last(self, clips: Sequence[Audio]) -> list[Tensor]:
        """What transformers calls `last_hidden_state`."""
        return self.select(clips, [len(self.layers)])[0]

    @torch.inference_mode()
    def select(self, clips: Sequence[Audio], numbers: Sequence[int]) -> list[list[Tensor]]:
        """For each number, that state of each clip: state n enters layer n, and the last has had the final norm."""
        rows, lengths = self._frames(clips)
        kept = {n: state for n, state in enumerate(self._states(rows, lengths)) if n in numbers}
        return [list(kept[n].split(lengths)) for n in numbers]

    @torch.inference_mode()
    def mix(self, clips: Sequence[Audio], logits: Tensor) -> list[Tensor]:
        """All the states, weighted by the softmax of `logits`."""
        rows, lengths = self._frames(clips)
        total = torch.zeros_like(rows)
        for weight, state in zip(logits.softmax(0), self._states(rows, lengths), strict=True):
            total.addcmul_(state, weight)
        return list(total.split(lengths))

    def _frames(self, clips: Sequence[Audio]) -> tuple[Tensor, list[int]]:
        waves = [torch.tensor(clip, device=self.device) for clip in clips]
        if self.normalise is not None:
            waves = [functional.layer_norm(wave, wave.shape, eps=self.normalise) for wave in waves]
        features = [self.front_end(wave) for wave in waves]
        lengths = [len(own) for own in features]
        projected = self.projection(torch.cat(features))
        rows = projected[0] if isinstance(projected, tuple) else projected
        # Zeros between the clips are the padding that the positional convolution gives a clip alone.
        spaced = torch.cat([functional.pad(own, (0, 0, 0, self.gap)) for own in rows.split(lengths)])
        positions = self.positions(spaced[None])[0].split([length + self.gap for length in lengths])
        return rows + torch.cat([own[: -self.gap] for own in positions]), lengths

    def _states(self, rows: Tensor, lengths: list[int]) -> Iterator[Tensor]:
        bias = self.distances(max(lengths)) if self.distances else None
        if not self.norm_first:
            rows = self.norm(rows)
        for layer in self.layers:
            yield rows
            rows = layer(rows, lengths, bias)
        yield self.norm(rows) if self.norm_first else rows


class _Distances:
    """WavLM's attention bias, (heads, frames, frames). It depends on distance alone: a shorter clip's is a corner."""

    def __init__(self, attention: Any) -> None:
        self.attention = attention
        self.bias = torch.empty(0, 0)

    def __call__(self, frames: int) -> Tensor:
        bias = self.bias  # Read once, since another core may replace it with a smaller one.
        if bias.shape[-1] < frames:
            bias = self.bias = self.attention.compute_bias(frames, frames).contiguous()
        return bias


class _Layer:
    def __init__(self, layer: Any, norm_first: bool) -> None:
        attention, feed_forward = layer.attention, layer.feed_forward
        self.qkv = Dense.joined(attention.q_proj, attention.k_proj, attention.v_proj)
        self.out = Dense.of(attention.out_proj)
        self.widen = Dense.of(feed_forward.intermediate_dense, "gelu")
        self.narrow = Dense.of(feed_forward.output_dense)
        self.heads: int = attention.num_heads
        self.gate: Any = getattr(attention, "gru_rel_pos_linear", None)
        self.gate_scale: Any = getattr(attention, "gru_rel_pos_const", None)
        self.adapter = getattr(layer, "adapter_layer", None)
        self.norms = layer.layer_norm, layer.final_layer_norm
        self.norm_first = norm_first

    def __call__(self, rows: Tensor, lengths: list[int], bias: Tensor | None) -> Tensor:
        first, second = self.norms
        if not self.norm_first:
            rows = first(self._attend(rows, lengths, bias).add_(rows))
            return second(self.narrow(self.widen(rows)).add_(rows))
        rows = self._attend(first(rows), lengths, bias).add_(rows)
        rows = self.narrow(self.widen(second(rows))).add_(rows)
        return rows + self.adapter(rows) if self.adapter else rows

    def _attend(self, rows: Tensor, lengths: list[int], bias: Tensor | None) -> Tensor:
        qkv = self.qkv(rows).view(1, len(rows), 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        gates = self._gates(rows).split(lengths, dim=2) if bias is not None else ()
        heard = []
        for index, own in enumerate(qkv.split(lengths, dim=3)):
            mask = None if bias is None else gates[index] * bias[:, : lengths[index], : lengths[index]]
            heard.append(functional.scaled_dot_product_attention(own[0], own[1], own[2], mask)[0].transpose(0, 1))
        return self.out(torch.cat(heard).flatten(1))

    def _gates(self, rows: Tensor) -> Tensor:
        """How strongly each frame heeds WavLM's distance bias: (1, heads, frames, 1)."""
        pair = self.gate(rows.view(len(rows), self.heads, -1)).unflatten(-1, (2, 4)).sum(-1).sigmoid()
        first, second = pair.transpose(0, 1).contiguous().chunk(2, dim=-1)
        return first * (second * self.gate_scale - 1) + 2

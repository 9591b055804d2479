"""WavLM with an x-vector head, such as microsoft/wavlm-base-plus-sv."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from transformers import Wav2Vec2FeatureExtractor, WavLMForXVector

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.backbone import Backbone
from ttsjudge.models.base import Audio, SpeakerEncoder, Vector
from ttsjudge.models.batching import batched_mean
from ttsjudge.models.layers import Dense, unit
from ttsjudge.models.weights import fetch, strict_from_pretrained

FILES = ("config.json", "preprocessor_config.json", "model.safetensors", "pytorch_model.bin")


class XVector(SpeakerEncoder):
    def __init__(self, model: Any, normalise: bool) -> None:
        self.backbone = Backbone(model.wavlm, 1e-7 if normalise else None)
        self.layer_weights = model.layer_weights if model.config.use_weighted_layer_sum else None
        self.projector, self.output = Dense.of(model.projector), Dense.of(model.feature_extractor)
        self.tdnn = [(Dense.of(layer.kernel, "relu"), layer.kernel_size, layer.dilation) for layer in model.tdnn]
        self.lost: int = sum((size - 1) * dilation for _, size, dilation in self.tdnn)
        """The frames that the head's convolutions take off a clip. A standard deviation needs two more."""
        self.min_samples = self.backbone.min_samples + (self.lost + 1) * self.backbone.front_end.hop

    def embed(self, clips: Sequence[Audio]) -> list[Vector | None]:
        return [
            unit(mean)
            for mean in batched_mean(
                self._run, clips, self.min_samples, self.backbone.budget_seconds, self.backbone.device
            )
        ]

    @torch.inference_mode()
    def _run(self, clips: list[Audio]) -> list[Vector]:
        weights = self.layer_weights
        states = self.backbone.last(clips) if weights is None else self.backbone.mix(clips, weights)
        rows = self.projector(torch.cat(states))
        for layer, size, dilation in self.tdnn:
            rows = layer(rows.unfold(0, (size - 1) * dilation + 1, 1)[..., ::dilation].transpose(1, 2).flatten(1))
        # The rows that straddle two clips are the ones left out here.
        ends = accumulate(len(state) for state in states)
        frames = [rows[end - len(state) : end - self.lost] for state, end in zip(states, ends, strict=True)]
        pooled = torch.stack([torch.cat([own.mean(0), own.std(0)]) for own in frames])
        return list(torch.nn.functional.normalize(self.output(pooled)).cpu().numpy())


def load(spec: JudgeSpec, device: str, precision: Precision) -> XVector:
    folder = fetch(spec, FILES)
    model = strict_from_pretrained(WavLMForXVector, folder, dtype=torch.float32)
    return XVector(model.to(device), Wav2Vec2FeatureExtractor.from_pretrained(folder).do_normalize)

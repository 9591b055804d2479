"""WavLM-large with an ECAPA-TDNN head: wavlm_large_finetune.pth, the SIM of seed-tts-eval and F5-TTS."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import WavLMModel

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.backbone import Backbone
from ttsjudge.models.base import Audio, SpeakerEncoder, Vector
from ttsjudge.models.batching import batched_mean
from ttsjudge.models.fairseq import State, converted, under
from ttsjudge.models.layers import unit
from ttsjudge.models.weights import fetch_file

MIN_SAMPLES = 720
"""Two frames, the fewest that can be normalised over time."""
_BACKBONE = "feature_extract.model."
_LAYERS, _CHANNELS, _GROUPS, _NARROW = 24, 512, 8, 128


class Ecapa(SpeakerEncoder):
    def __init__(self, state: State, device: str) -> None:
        style = {"num_hidden_layers": _LAYERS, "feat_extract_norm": "layer", "do_stable_layer_norm": True}
        model = converted(WavLMModel, under(state, _BACKBONE), device, **style)
        self.backbone = Backbone(model, normalise=1e-5)
        self.head = _Head(model.config.hidden_size)
        self.head.load_state_dict({k: v for k, v in state.items() if not k.startswith((_BACKBONE, "loss_calculator."))})
        self.head.to(device).eval()

    def embed(self, clips: Sequence[Audio]) -> list[Vector | None]:
        return [
            unit(mean)
            for mean in batched_mean(self._run, clips, MIN_SAMPLES, self.backbone.budget_seconds, self.backbone.device)
        ]

    @torch.inference_mode()
    def _run(self, clips: list[Audio]) -> list[Vector]:
        vectors = [self.head(state.T[None]) for state in self.backbone.mix(clips, self.head.feature_weight)]
        return list(nn.functional.normalize(torch.cat(vectors)).cpu().numpy())


class _Unit(nn.Module):
    def __init__(self, inputs: int = _CHANNELS, size: int = 1) -> None:
        super().__init__()
        self.conv, self.bn = nn.Conv1d(inputs, _CHANNELS, size, padding="same"), nn.BatchNorm1d(_CHANNELS)

    def forward(self, x: Tensor) -> Tensor:
        return self.bn(self.conv(x).relu())


class _Cascade(nn.Module):
    """Res2Net: each group of channels also hears the output of the group before. The last passes through."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        width, steps = _CHANNELS // _GROUPS, range(_GROUPS - 1)
        self.convs = nn.ModuleList(nn.Conv1d(width, width, 3, padding="same", dilation=dilation) for _ in steps)
        self.bns = nn.ModuleList(nn.BatchNorm1d(width) for _ in steps)

    def forward(self, x: Tensor) -> Tensor:
        groups = list(x.chunk(_GROUPS, dim=1))
        for index, (conv, norm) in enumerate(zip(self.convs, self.bns, strict=True)):
            groups[index] = norm(conv(groups[index] + groups[index - 1] if index else groups[0]).relu())
        return torch.cat(groups, dim=1)


class _Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.Conv1dReluBn1, self.Res2Conv1dReluBn, self.Conv1dReluBn2 = _Unit(), _Cascade(dilation), _Unit()
        self.SE_Connect = nn.ModuleDict(
            {"linear1": nn.Linear(_CHANNELS, _NARROW), "linear2": nn.Linear(_NARROW, _CHANNELS)}
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.Conv1dReluBn2(self.Res2Conv1dReluBn(self.Conv1dReluBn1(x)))
        scale = self.SE_Connect["linear2"](self.SE_Connect["linear1"](y.mean(2)).relu()).sigmoid()
        return x + y * scale[..., None]


class _Head(nn.Module):
    """One clip's (1, width, frames) to (1, 256). The attributes carry the checkpoint's names."""

    def __init__(self, width: int) -> None:
        super().__init__()
        joined = 3 * _CHANNELS
        self.feature_weight = nn.Parameter(torch.zeros(_LAYERS + 1))
        self.layer1, self.layer2, self.layer3, self.layer4 = _Unit(width, 5), _Block(2), _Block(3), _Block(4)
        self.conv = nn.Conv1d(joined, joined, 1)
        self.pooling = nn.ModuleDict(
            {"linear1": nn.Conv1d(joined, _NARROW, 1), "linear2": nn.Conv1d(_NARROW, joined, 1)}
        )
        self.bn, self.linear = nn.BatchNorm1d(2 * joined), nn.Linear(2 * joined, 256)

    def forward(self, x: Tensor) -> Tensor:
        x = self.layer1(nn.functional.instance_norm(x + 1e-6))
        outputs = [x := block(x) for block in (self.layer2, self.layer3, self.layer4)]
        x = self.conv(torch.cat(outputs, dim=1)).relu()
        attention = self.pooling["linear2"](self.pooling["linear1"](x).tanh()).softmax(2)
        mean = (attention * x).sum(2)
        variance = (attention * x.square()).sum(2) - mean.square()
        return self.linear(self.bn(torch.cat([mean, variance.clamp_min(1e-9).sqrt()], dim=1)))


def load(spec: JudgeSpec, device: str, precision: Precision) -> Ecapa:
    checkpoint = torch.load(fetch_file(spec, "wavlm_large_finetune.pth"), map_location="cpu", weights_only=True)
    return Ecapa(checkpoint.get("model", checkpoint), device)

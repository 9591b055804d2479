"""DNSMOS P.835's overall score, equal to `ovrl_mos` of Microsoft's speechmos package.

The network rates windows of 9.01 s that start every second. Its first four convolutions, the trunk, do 98% of the
work and hear only four frames to either side, so they run once over the clip, and again only at each window's edges.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.base import RATE, Audio, Rater
from ttsjudge.models.cores import spread
from ttsjudge.models.layers import full_float32, has_onednn
from ttsjudge.models.weights import fetch_file

WEIGHTS = "speechmos/dnsmos_models/sig_bak_ovr.onnx"
MIN_SAMPLES = RATE // 10
_SECONDS, _SAMPLES, _FRAMES, _HOP = 9.01, 144_160, 900, 160
_TRUNK = _REACH = 4
_WINDOWS_AT_ONCE = 21
"""Together they span under 30 s."""
_CPU_FRAMES = 192
"""Frames through the trunk at a time on a CPU, so that its outputs (82 kB a frame) stay in the cache."""
_CALIBRATION = (-0.06766283, 1.11546468, 0.04602535)


class DNSMOS(Rater):
    def __init__(self, arrays: dict[str, Audio], device: str) -> None:
        full_float32()
        weights = {name: torch.tensor(array, device=device) for name, array in arrays.items()}
        self.fourier = torch.cat([weights[f"time2freq/stft-{part}/kernel:0"][..., 0] for part in ("real", "imag")])
        self.convolutions = [
            (weights[f"{name}/kernel:0"].to(memory_format=torch.channels_last), weights[f"{name}/bias:0"])
            for name in ("conv2d", *(f"conv2d_{number}" for number in range(1, 7)))
        ]
        self.dense = [
            [weights[f"mos_estimator_logpow/{name}/{part}/ReadVariableOp/resource:0"] for part in ("MatMul", "BiasAdd")]
            for name in ("dense", "dense_1", "dense_3")
        ]
        self.onednn = has_onednn(self.fourier.device)

    def rate(self, clips: Sequence[Audio]) -> list[float | None]:
        def some(items: list[int]) -> list[float]:
            return [self._rate(clips[item]) if len(clips[item]) >= MIN_SAMPLES else math.nan for item in items]

        scores = spread(some, [len(clip) + _SAMPLES // 2 for clip in clips], self.fourier.device)
        return [score if math.isfinite(score) else None for score in scores]

    @torch.inference_mode()
    def _rate(self, clip: Audio) -> float:
        period = len(clip) // math.gcd(len(clip), _HOP)
        while len(clip) < _SAMPLES:
            clip = np.tile(clip, 2)
        samples = torch.tensor(clip, device=self.fourier.device)
        raw = [self._windows(samples[run[0] * RATE : run[-1] * RATE + _SAMPLES], period) for run in _runs(len(clip))]
        return float(np.polyval(_CALIBRATION, torch.cat(raw).cpu().double().numpy()).mean())

    def _windows(self, samples: Tensor, period: int) -> Tensor:
        """The raw score of each window of `samples`, whose frames repeat after `period` if there are that many."""
        real, imaginary = (samples.unfold(0, 2 * _HOP, _HOP) @ self.fourier.T).chunk(2, dim=1)
        power = (real.square() + imaginary.square()).clamp_min(1e-12).log10()
        starts = range(0, len(power) - _FRAMES + 1, RATE // _HOP)
        ends = [
            power[first : first + 2 * _REACH] for start in starts for first in (start, start + _FRAMES - 2 * _REACH)
        ]
        edges = self._trunk(torch.stack(ends)).unflatten(0, (-1, 2))
        inside = self._inside(power[: period + 2 * _REACH])
        steps = torch.arange(_FRAMES - 2 * _REACH, device=power.device)
        features = [
            self._tail(torch.cat([left[:_REACH], inside[(start + steps) % period], right[_REACH:]]))
            for start, (left, right) in zip(starts, edges, strict=True)
        ]
        hidden = torch.stack(features)
        for weight, bias in self.dense:
            hidden = hidden.relu() @ weight + bias
        return hidden[:, 2]

    def _inside(self, power: Tensor) -> Tensor:
        """The trunk's output for the frames that hear neither end of `power`."""
        step = _CPU_FRAMES if power.is_cpu else len(power)
        pieces = (power[first : first + step + 2 * _REACH] for first in range(0, len(power) - 2 * _REACH, step))
        return torch.cat([self._trunk(piece[None])[0, _REACH:-_REACH] for piece in pieces])

    def _trunk(self, power: Tensor) -> Tensor:
        """(pieces, frames, bins) to (pieces, frames, pooled bins, channels)."""
        image = power[..., None].permute(0, 3, 1, 2)
        for weight, bias in self.convolutions[:_TRUNK]:
            image = self._convolve(image, weight, bias)
        return functional.max_pool2d(image, (1, 2)).permute(0, 2, 3, 1)

    def _tail(self, window: Tensor) -> Tensor:
        image = window[None].permute(0, 3, 1, 2)
        for pool, (weight, bias) in zip(((2, 1), (2, 2), (2, 2)), self.convolutions[_TRUNK:], strict=True):
            image = self._convolve(functional.max_pool2d(image, pool), weight, bias)
        return image[0].amax((1, 2))

    def _convolve(self, image: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if self.onednn:
            ones = [1, 1]
            return torch.ops.mkldnn._convolution_pointwise(image, weight, bias, ones, ones, ones, 1, "relu", [], "")
        return functional.conv2d(image, weight, bias, padding=1).relu_()


def _runs(samples: int) -> list[list[int]]:
    """The seconds at which windows start, in runs of neighbours.

    The package's rounding makes some windows (7 to 23, and later ones) a sample short, and it skips those.
    """
    seconds = range(int(samples // RATE - _SECONDS) + 1)
    whole = [second for second in seconds if int((second + _SECONDS) * RATE) - second * RATE >= _SAMPLES]
    runs = groupby(enumerate(whole), lambda pair: (pair[1] - pair[0], pair[0] // _WINDOWS_AT_ONCE))
    return [[second for _, second in run] for _, run in runs]


def load(spec: JudgeSpec, device: str, precision: Precision) -> DNSMOS:
    graph = onnx.load(fetch_file(spec, WEIGHTS), load_external_data=False).graph
    return DNSMOS({tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}, device)

"""The GE2E speaker encoder, with Resemblyzer's weights: an LSTM over windows of 1.6 s."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import nn
from transformers.audio_utils import mel_filter_bank

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.base import RATE, Audio, SpeakerEncoder, Vector
from ttsjudge.models.batching import batched
from ttsjudge.models.layers import full_float32, unit
from ttsjudge.models.weights import fetch_file

MIN_SAMPLES = RATE // 10
_FFT, _HOP, _MELS = 400, 160, 40
_WINDOW, _STEP = 160 * _HOP, 77 * _HOP
_MIN_COVERAGE = 0.75
_QUIETEST_RMS = 10 ** (-30 / 20)
_BUDGET_SECONDS = 200


class GE2E(SpeakerEncoder):
    def __init__(self, state: dict[str, torch.Tensor], device: str) -> None:
        full_float32()
        self.lstm, self.linear = nn.LSTM(_MELS, 256, num_layers=3, batch_first=True), nn.Linear(256, 256)
        network = nn.ModuleDict({"lstm": self.lstm, "linear": self.linear})
        network.load_state_dict({key: value for key, value in state.items() if not key.startswith("similarity_")})
        network.to(device).eval()
        filters = mel_filter_bank(_FFT // 2 + 1, _MELS, 0, RATE / 2, RATE, norm="slaney", mel_scale="slaney")
        self.filters = torch.tensor(filters, dtype=torch.float32, device=device)
        self.hann = torch.hann_window(_FFT, device=device)

    def embed(self, clips: Sequence[Audio]) -> list[Vector | None]:
        pieces = [_windows(clip) if len(clip) >= MIN_SAMPLES else [] for clip in clips]
        vectors = iter(batched(self._run, [piece for own in pieces for piece in own], _BUDGET_SECONDS))
        return [unit(np.mean(list(islice(vectors, len(own))), axis=0)) if own else None for own in pieces]

    @torch.inference_mode()
    def _run(self, pieces: list[Audio]) -> list[Vector]:
        samples = torch.from_numpy(np.stack(pieces)).to(self.hann.device)
        spectrum = torch.fft.rfft(samples.unfold(1, _FFT, _HOP) * self.hann)
        _, (hidden, _) = self.lstm((spectrum.real.square() + spectrum.imag.square()) @ self.filters)
        return list(nn.functional.normalize(self.linear(hidden[-1]).relu()).cpu().numpy())


def _windows(clip: Audio) -> list[Audio]:
    """Resemblyzer's windows, each with the samples that its outer frames reach for."""
    # The features have no logarithm, so level matters. Resemblyzer raises a quiet clip to -30 dBFS.
    if 0 < (rms := np.sqrt(np.mean(np.square(clip, dtype=np.float64)))) < _QUIETEST_RMS:
        clip = (clip * (_QUIETEST_RMS / rms)).astype(np.float32)
    starts = range(0, max(1, len(clip) - int(_MIN_COVERAGE * _WINDOW) + 1), _STEP)
    padded = np.pad(clip, (_FFT // 2, _WINDOW))
    return [padded[start : start + _WINDOW - _HOP + _FFT] for start in starts]


def load(spec: JudgeSpec, device: str, precision: Precision) -> GE2E:
    checkpoint = torch.load(fetch_file(spec, "resemblyzer/pretrained.pt"), map_location="cpu", weights_only=True)
    return GE2E(checkpoint["model_state"], device)

"""How far a clip is from a human recording of the same text, frame by frame."""

import numpy as np
from pydantic import BaseModel

from ttsjudge.metrics.cepstrum import ALPHA, ORDER, mel_cepstra
from ttsjudge.metrics.frames import Floats, Samples
from ttsjudge.metrics.pitch import CEILING_HZ, FLOOR_HZ, frame_levels, track
from ttsjudge.metrics.warp import warp

_SILENCE_DB = 40
VARIANT = f"cheaptrick,16k,10ms,c1-{ORDER},a{ALPHA},sil{_SILENCE_DB}dB,dtw-pathmean,f0-ac{FLOOR_HZ}-{CEILING_HZ},v1"


class Distances(BaseModel):
    """A value is None where it is undefined: either side is silent, or no pair of frames is voiced."""

    mcd: float | None = None
    """Decibels."""
    f0_rmse: float | None = None
    """Cents."""
    f0_rmse_hz: float | None = None
    vuv_error: float | None = None
    """The share of paired frames where one side alone is voiced."""
    duration_ratio: float | None = None
    """The clip's length over the recording's."""


def distances(clip: Samples, human: Samples) -> Distances:
    """Takes 16 kHz audio. Silent frames are dropped, and the rest are paired by warping their mel-cepstra."""
    result = Distances(duration_ratio=len(clip) / len(human))
    if np.ptp(clip) and np.ptp(human):
        (cepstra, hertz), (human_cepstra, human_hertz) = _analyse(clip), _analyse(human)
        ours, theirs = warp(cepstra, human_cepstra)
        hertz, human_hertz = hertz[ours], human_hertz[theirs]
        result.mcd = mcd(cepstra[ours], human_cepstra[theirs])
        result.f0_rmse, result.f0_rmse_hz = f0_rmse(hertz, human_hertz)
        result.vuv_error = float(np.mean((hertz > 0) != (human_hertz > 0)))
    return result


def mcd(a: Floats, b: Floats) -> float:
    """Kubichek's mel-cepstral distortion in dB, averaged over paired frames."""
    return float(10 / np.log(10) * np.sqrt(2 * ((a - b) ** 2).sum(axis=1)).mean())


def f0_rmse(a: Floats, b: Floats) -> tuple[float, float] | tuple[None, None]:
    """In cents and in hertz, over the paired frames that are both voiced."""
    both = (a > 0) & (b > 0)
    if not both.any():
        return None, None
    return _rms(1200 * np.log2(a[both] / b[both])), _rms(a[both] - b[both])


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _analyse(clip: Samples) -> tuple[Floats, Floats]:
    hertz, levels = track(clip), frame_levels(clip)
    sounding = levels > levels.max() - _SILENCE_DB
    return mel_cepstra(clip, hertz)[sounding], hertz[sounding]

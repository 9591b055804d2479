"""Mel-cepstra of the spectral envelope, which is freed of pitch by the CheapTrick method (Morise, 2015)."""

from functools import cache

import numpy as np

from ttsjudge.metrics.frames import RATE, Floats, Samples, frames
from ttsjudge.metrics.pitch import HOP

ORDER = 24
ALPHA = 0.42

_FFT = 1024
_BINS = np.arange(_FFT // 2 + 1)
_MARGIN = 48  # In bins: above the highest pitch.
_QUEFRENCIES = 96  # Later ones weigh under 1e-6 in any mel coefficient.
_UNVOICED_HZ = 500
_RECOVERY = -0.15


def mel_cepstra(clip: Samples, hertz: Floats) -> Floats:
    """Coefficients 1 to ORDER for each frame of the pitch track. The energy, coefficient 0, is left out."""
    cycles = (np.where(hertz > 0, hertz, _UNVOICED_HZ)[:, None] / RATE).astype(np.float32)
    blocks, done = [], 0
    for block in frames(clip, _FFT, HOP):
        blocks.append(_envelope_cepstra(block, cycles[done : done + len(block)]) @ _to_mel())
        done += len(block)
    return np.concatenate(blocks)


def _envelope_cepstra(block: Samples, cycles: Samples) -> Floats:
    """`cycles` is each frame's pitch in cycles per sample."""
    periods = np.arange(-_FFT // 2, _FFT // 2, dtype=np.float32) * cycles
    window = 1 + np.cos(np.pi / 1.5 * periods.clip(-1.5, 1.5))
    centred = block - (block * window).sum(axis=1, keepdims=True) / window.sum(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred * window)).astype(np.float64) ** 2

    # Fill the hole under the first harmonic with its mirror image, then average over two thirds of the pitch.
    pitch_bins = cycles.astype(np.float64) * _FFT
    mirrored = pitch_bins - _BINS[:_MARGIN]
    power[:, :_MARGIN] += np.where(mirrored >= 0, _at(power, np.abs(mirrored)), 0)
    area = np.pad(power, ((0, 0), (_MARGIN, _MARGIN)), mode="reflect").cumsum(axis=1)
    middle = _BINS + _MARGIN - 0.5
    smooth = _at(area, middle + pitch_bins / 3) - _at(area, middle - pitch_bins / 3)

    cepstra = np.fft.irfft(np.log(smooth + 1e-10 * smooth.max(axis=1, keepdims=True) + 1e-30))[:, :_QUEFRENCIES]
    turns = np.arange(_QUEFRENCIES) * cycles
    return cepstra * np.sinc(turns) * (1 - 2 * _RECOVERY + 2 * _RECOVERY * np.cos(2 * np.pi * turns))


def _at(rows: Floats, positions: Floats) -> Floats:
    """Each row at its own fractional positions."""
    left = positions.astype(np.intp)
    flat = left + rows.shape[1] * np.arange(len(rows))[:, None]
    below = rows.take(flat)
    return below + (rows.take(flat + 1) - below) * (positions - left)


@cache
def _to_mel() -> Floats:
    """From cepstra to mel-cepstra: each cosine, projected on those of the axis that an all-pass filter warps."""
    warped = np.pi * (np.arange(_FFT) + 0.5) / _FFT
    omega = warped - 2 * np.arctan2(ALPHA * np.sin(warped), 1 + ALPHA * np.cos(warped))
    return 2 / _FFT * np.cos(np.outer(np.arange(_QUEFRENCIES), omega)) @ np.cos(np.outer(warped, range(1, ORDER + 1)))

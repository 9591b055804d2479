"""Mel-cepstra of the spectral envelope, which is freed of pitch by the CheapTrick method (Morise, 2015)."""

import numpy as np

from ttsjudge.metrics.frames import RATE, Floats, Samples, frames
from ttsjudge.metrics.pitch import HOP

ORDER = 24
ALPHA = 0.42

_FFT = 1024
_BINS = np.arange(_FFT // 2 + 1)
_UNVOICED_HZ = 500
_RECOVERY = -0.15


def mel_cepstra(clip: Samples, hertz: Floats) -> Floats:
    """Coefficients 1 to ORDER for each frame of the pitch track. The energy, coefficient 0, is left out."""
    cycles = np.where(hertz > 0, hertz, _UNVOICED_HZ)[:, None] / RATE
    basis, blocks, done = _mel_basis(), [], 0
    for block in frames(clip, _FFT, HOP):
        blocks.append(_log_envelope(block, cycles[done : done + len(block)]) @ basis)
        done += len(block)
    return np.concatenate(blocks)


def _log_envelope(block: Samples, cycles: Floats) -> Floats:
    """`cycles` is each frame's pitch in cycles per sample."""
    periods = (np.arange(_FFT) - _FFT // 2) * cycles
    window = np.where(np.abs(periods) < 1.5, 1 + np.cos(np.pi * periods / 1.5), 0)
    centred = block - (block * window).sum(axis=1, keepdims=True) / window.sum(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred * window)) ** 2

    # Fill the hole under the first harmonic with its mirror image, then average over two thirds of the pitch.
    pitch_bins = cycles * _FFT
    power += np.where(_BINS <= pitch_bins, _at(power, np.abs(pitch_bins - _BINS)), 0)
    margin = _FFT // 32
    area = np.pad(power, ((0, 0), (margin, margin)), mode="reflect").cumsum(axis=1)
    middle = _BINS + margin - 0.5
    smooth = _at(area, middle + pitch_bins / 3) - _at(area, middle - pitch_bins / 3)

    cepstra = np.fft.irfft(np.log(smooth + 1e-10 * smooth.max(axis=1, keepdims=True) + 1e-30))[:, : len(_BINS)]
    lifter = np.sinc(_BINS * cycles) * (1 - 2 * _RECOVERY + 2 * _RECOVERY * np.cos(2 * np.pi * _BINS * cycles))
    return np.fft.hfft(cepstra * lifter)[:, : len(_BINS)]


def _at(rows: Floats, positions: Floats) -> Floats:
    """Each row at its own fractional positions."""
    left = np.minimum(positions.astype(int), rows.shape[1] - 2)
    below, above = np.take_along_axis(rows, left, axis=1), np.take_along_axis(rows, left + 1, axis=1)
    return below + (above - below) * (positions - left)


def _mel_basis() -> Floats:
    """The cosine transform along the frequency axis as an all-pass filter warps it, by the trapezoid rule."""
    omega = np.linspace(0, np.pi, len(_BINS))
    warped = omega + 2 * np.arctan2(ALPHA * np.sin(omega), 1 - ALPHA * np.cos(omega))
    weights = (1 - ALPHA**2) / (1 - 2 * ALPHA * np.cos(omega) + ALPHA**2) / (len(_BINS) - 1)
    weights[[0, -1]] /= 2
    return np.cos(np.outer(warped, np.arange(1, ORDER + 1))) * weights[:, None]

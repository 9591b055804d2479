"""Pitch every 10 ms by Boersma's method (1993): peaks of the autocorrelation, joined by the cheapest path."""

import numpy as np

from ttsjudge.metrics.frames import RATE, Floats, Samples, frames, runs

HOP = 160
FLOOR_HZ, CEILING_HZ = 60, 600
PROSODY = ("pitch_mean", "pitch_spread", "pitch_movement", "voiced_share", "voicing_rate", "loudness_spread")

_WINDOW = 3 * RATE // FLOOR_HZ
_FFT = 1280
_LAGS = np.arange(RATE // CEILING_HZ, RATE // FLOOR_HZ + 2)
_CANDIDATES = 6
_VOICING, _SILENCE = 0.45, 0.03
_OCTAVE_COST, _JUMP_COST, _SWITCH_COST = 0.01, 0.35, 0.14
_RANGE_OCTAVES, _OUTLIER_COST, _CLEAR = 0.5, 5, 0.8


def track(clip: Samples) -> Floats:
    """Hertz for each frame, and 0 where it is unvoiced."""
    clip = clip - clip.mean()
    peak = float(np.abs(clip).max()) or 1.0
    blocks = [_candidates(block) for block in frames(clip / peak, _WINDOW, HOP)]
    hertz, strength = (np.concatenate(part) for part in zip(*blocks, strict=True))
    return hertz[np.arange(len(hertz)), _best_path(hertz, _doubt_outliers(hertz, strength))]


def frame_levels(clip: Samples) -> Floats:
    """Decibels for each frame of `track`."""
    power = np.concatenate([block.var(axis=1, dtype=np.float64) for block in frames(clip - clip.mean(), 400, HOP)])
    return 10 * np.log10(power + 1e-20)


def prosody(clip: Samples) -> dict[str, float | None]:
    """Pitch in semitones above 55 Hz, its movement and the voiced stretches by the second, and loudness in dB."""
    hertz, levels = track(clip), frame_levels(clip)
    voiced = hertz > 0
    values: dict[str, float | None] = dict.fromkeys(PROSODY)
    values["voiced_share"] = float(voiced.mean())
    values["voicing_rate"] = len(runs(voiced)) / len(voiced) * RATE / HOP
    values["loudness_spread"] = float(levels[levels > levels.max() - 40].std())
    steps = voiced[1:] & voiced[:-1]
    if steps.sum() >= 5:
        semitones = 12 * np.log2(np.maximum(hertz, 1) / 55)
        low, high = np.percentile(semitones[voiced], [15.87, 84.13])  # One deviation each way, unmoved by octave slips.
        values["pitch_mean"] = float(semitones[voiced].mean())
        values["pitch_spread"] = float(high - low) / 2
        values["pitch_movement"] = float(np.median(np.abs(np.diff(semitones))[steps])) * RATE / HOP
    return values


def _autocorrelation(block: Floats) -> Floats:
    products = np.fft.irfft(np.abs(np.fft.rfft(block, _FFT)) ** 2)
    return products[..., _LAGS[0] - 1 : _LAGS[-1] + 2] / (products[..., :1] + 1e-30)


def _candidates(block: Samples) -> tuple[Floats, Floats]:
    """For each frame, the frequencies and strengths of its best peaks, after a first candidate of no voice."""
    window = np.hanning(_WINDOW)
    windowed = (block - block.mean(axis=1, keepdims=True)) * window
    correlation = _autocorrelation(windowed) / _autocorrelation(window)
    before, at, after = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    is_peak = (at > before) & (at >= after)
    shift = np.divide(after - before, 2 * ((at - before) + (at - after)), out=np.zeros_like(at), where=is_peak)
    height = at + shift * (after - before) / 4
    hertz = RATE / (_LAGS + shift)
    strength = np.where(is_peak, np.minimum(height, 1) - _OCTAVE_COST * np.log2(CEILING_HZ / hertz), -np.inf)
    best = np.argpartition(-strength, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    loudness = np.abs(windowed[:, _WINDOW // 3 : 2 * _WINDOW // 3]).max(axis=1)
    unvoiced = _VOICING + np.maximum(0, 2 - loudness * (1 + _VOICING) / _SILENCE)
    return (
        np.column_stack([np.zeros(len(block)), np.take_along_axis(hertz, best, axis=1)]),
        np.column_stack([unvoiced, np.take_along_axis(strength, best, axis=1)]),
    )


def _doubt_outliers(hertz: Floats, strength: Floats) -> Floats:
    """A formant or a subharmonic can pass for the pitch, so a peak far from the clip's median must be clear."""
    likely = hertz[np.arange(len(hertz)), strength.argmax(axis=1)]
    if not likely.any():
        return strength
    octaves = np.log2(np.maximum(hertz, 1) / np.median(likely[likely > 0]))
    beyond = np.where(hertz > 0, np.maximum(np.abs(octaves) - _RANGE_OCTAVES, 0), 0)
    # A clear high note goes undoubted, or it would lose to its own subharmonic.
    return strength - _OUTLIER_COST * beyond * (np.where(octaves > 0, _CLEAR, 1) - strength).clip(0, 1)


def _best_path(hertz: Floats, strength: Floats) -> list[int]:
    octaves = np.log2(np.maximum(hertz, 1))
    came_from = np.zeros(hertz.shape, np.int8)
    score = strength[0]
    for frame in range(1, len(hertz)):
        cost = _JUMP_COST * np.abs(octaves[frame, :, None] - octaves[frame - 1])
        cost[0, 1:] = cost[1:, 0] = _SWITCH_COST
        options = score - cost
        came_from[frame] = options.argmax(axis=1)
        score = options.max(axis=1) + strength[frame]
    path = [int(score.argmax())]
    for choices in came_from[:0:-1].tolist():
        path.append(choices[path[-1]])
    return path[::-1]

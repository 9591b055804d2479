"""From a decoded file to what each judge hears, and to the facts behind its flags."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.signal
import soxr

from ttsjudge.audio import Sound
from ttsjudge.metrics.signal import Signal, measure, syllable_spans
from ttsjudge.models.base import RATE, Audio
from ttsjudge.models.vad import Span, speech_spans
from ttsjudge.protocols import Preparation

_PEAK = 10 ** (-1 / 20)
_TRIM_MARGIN = 800
_MIN_UNHEARD, _UNHEARD_MARGIN = RATE // 4, RATE // 5
_SINC_ZEROS, _SINC_ROLLOFF = 6, 0.99
_LEVELLED = Preparation(steps=("gain",))


@dataclass(frozen=True)
class Prepared:
    audio: dict[Preparation, Audio]
    """Never empty arrays. They may share memory with each other and with the sound, so do not write to them."""
    signal: Signal | None


def prepare(sound: Sound, preparations: Collection[Preparation], *, with_signal: bool = False) -> Prepared:
    """Any number of threads may call this at once."""
    stages, signal = _Stages(sound), None
    if with_signal:
        signal = measure(sound.samples, sound.rate, stages.audio(_LEVELLED), stages.spans(_LEVELLED))
    return Prepared({preparation: stages.audio(preparation) for preparation in preparations}, signal)


class _Stages:
    """One sound's intermediate results, each computed once however many preparations pass through it."""

    def __init__(self, sound: Sound) -> None:
        self._sound = sound
        self._audio: dict[Preparation, Audio] = {}
        self._spans: dict[Preparation, list[Span]] = {}

    def audio(self, stage: Preparation) -> Audio:
        if stage not in self._audio:
            before = replace(stage, steps=stage.steps[:-1])
            if not stage.steps:
                self._audio[stage] = _resample(self._sound, stage.resampler)
            elif stage.steps[-1] == "gain":
                self._audio[stage] = _gain(self.audio(before))
            else:
                self._audio[stage] = _trim(self.audio(before), self.spans(before), keep_whispers=before == _LEVELLED)
        return self._audio[stage]

    def spans(self, stage: Preparation) -> list[Span]:
        if stage not in self._spans:
            self._spans[stage] = speech_spans(self.audio(stage))
        return self._spans[stage]


def _resample(sound: Sound, resampler: str) -> Audio:
    samples, rate = sound.samples, sound.rate
    if rate == RATE:
        return samples
    if len(samples) * RATE < rate:
        return samples[:1]
    if resampler == "soxr":
        return soxr.resample(samples, rate, RATE, quality="HQ")
    if resampler == "fft":
        return scipy.signal.resample(samples.astype(np.float64), int(len(samples) * RATE / rate)).astype(np.float32)
    return _sinc(samples, rate)


def _sinc(samples: Audio, rate: int) -> Audio:
    """torchaudio's default, a Hann-windowed sinc, as one filter at the least common multiple of the two rates."""
    common = math.gcd(rate, RATE)
    up, down = RATE // common, rate // common
    cutoff = _SINC_ROLLOFF / max(up, down)
    reach = int(_SINC_ZEROS / cutoff)
    time = np.arange(-reach, reach + 1) * cutoff
    taps = cutoff * np.sinc(time) * np.cos(np.pi * time / (2 * _SINC_ZEROS)) ** 2
    return scipy.signal.resample_poly(samples, up, down, window=taps.astype(np.float32))


def _gain(clip: Audio) -> Audio:
    peak = float(np.abs(clip).max())
    return clip * np.float32(_PEAK / peak) if peak > 1e-9 else clip


def _trim(clip: Audio, spans: Sequence[Span], keep_whispers: bool) -> Audio:
    """Silero can miss whispered or much quieter words, so a trim of levelled audio spares an end that has syllables."""
    if not spans:
        return clip
    start, end = spans[0][0] - _TRIM_MARGIN, spans[-1][1] + _TRIM_MARGIN
    if keep_whispers and max(start, len(clip) - end) >= _MIN_UNHEARD:
        syllables = syllable_spans(clip)
        if np.diff(syllables.clip(max=start)).sum() >= _MIN_UNHEARD:
            start = syllables[0, 0] - _UNHEARD_MARGIN
        if np.diff(syllables.clip(min=end)).sum() >= _MIN_UNHEARD:
            end = syllables[-1, 1] + _UNHEARD_MARGIN
    return clip[max(0, start) : end]

"""Facts about one audio file that hold under every protocol. `flags` turns them into verdicts."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import BaseModel

from ttsjudge.metrics.frames import RATE, Floats, Samples, frames, runs

VERSION = 1
"""Part of the cache key: raise it whenever a fact is measured differently."""

_FRAME = 512
_FRAME_SECONDS = _FRAME / RATE
_BAND_EDGES = [round(hertz * _FRAME / RATE) for hertz in (150, 1000, 2000, 4000)]
_MIN_FRAMES_FOR_RISE = 16
_QUIET_DB, _LOUD_DB, _BANDWIDTH_DB = -20, -15, -55


class Signal(BaseModel):
    seconds: float
    rate: int
    speech_seconds: float
    """By Silero, on the levelled clip."""
    rise_db: float | None = None
    """The furthest that any of four bands rises above its median level. None for a clip too short to tell."""
    pause_seconds: float = 0.0
    """The longest silence between two stretches of speech."""
    edge_seconds: float = 0.0
    """The longest silence before or after the speech."""
    trailing_noise_seconds: float = 0.0
    """Time after the speech that is about as loud as the speech."""
    clipped_seconds: float = 0.0
    """Time spent within 2% of the peak, or beyond full scale."""
    dc_offset: float = 0.0
    """The mean sample, as a share of full scale."""
    bandwidth_hz: float = RATE / 2
    """Where the average spectrum ends, up to 8 kHz."""


def measure(samples: Samples, rate: int, levelled: Samples, spans: Sequence[tuple[int, int]]) -> Signal:
    """`samples` are the file's own; `levelled` is the same at 16 kHz and full scale, with speech in `spans`."""
    lowest, highest = float(samples.min()), float(samples.max())
    ceiling = 0.98 * min(1.0, max(highest, -lowest))
    signal = Signal(
        seconds=len(samples) / rate,
        rate=rate,
        speech_seconds=sum(end - start for start, end in spans) / RATE,
        dc_offset=float(samples.mean(dtype=np.float64)) / max(1.0, highest, -lowest),
    )
    if lowest == highest:
        return signal.model_copy(update={"speech_seconds": 0.0, "rise_db": 0.0})
    signal.clipped_seconds = int(np.count_nonzero(samples >= ceiling) + np.count_nonzero(samples <= -ceiling)) / rate
    bands, spectrum = _power(levelled)
    signal.rise_db = _rise_db(bands)
    signal.bandwidth_hz = _bandwidth_hz(spectrum)
    if spans:
        _measure_gaps(signal, bands.sum(axis=1), spans)
    return signal


def syllable_spans(clip: Samples) -> NDArray[np.intp]:
    """Start and end samples of what swells and fades within half a second, as syllables do and noise does not."""
    power = _power(clip)[0]
    level = 10 * np.log10(power + power.max(axis=0) * 1e-8 + 1e-30)
    floor = _slide(_slide(level).min(axis=-1)).max(axis=-1)
    return runs(np.count_nonzero(level - floor > 10, axis=1) >= 2) * _FRAME


def _slide(level: Floats) -> Floats:
    return sliding_window_view(np.pad(level, ((8, 8), (0, 0)), mode="edge"), 17, axis=0)


def _power(clip: Samples) -> tuple[Floats, Floats]:
    """Power by frame and band, and the spectrum summed over the frames."""
    window = np.hanning(_FRAME).astype(np.float32)
    bands, spectrum = [], np.zeros(_FRAME // 2 + 1)
    centred = clip - clip.mean()
    fade = window[: min(_FRAME, len(clip)) // 2]  # An abrupt end is a click, which has every frequency.
    centred[: len(fade)] *= fade
    centred[len(clip) - len(fade) :] *= fade[::-1]
    for block in frames(centred, _FRAME, _FRAME):
        power = np.abs(np.fft.rfft(block * window)).astype(np.float64) ** 2
        bands.append(np.add.reduceat(power, _BAND_EDGES, axis=1))
        spectrum += power.sum(axis=0)
    return np.concatenate(bands), spectrum


def _rise_db(bands: Floats) -> float | None:
    if len(bands) < _MIN_FRAMES_FOR_RISE:
        return None
    inner = bands[2:-2]
    smooth = inner[:-2] + inner[1:-1] + inner[2:]
    # The floor, 100 dB under full scale, keeps a tone's leakage and rounding errors from counting as movement.
    smooth += 3 * (_FRAME / 4) ** 2 * 1e-10
    return float(10 * np.log10(smooth.max(axis=0) / np.median(smooth, axis=0)).max())


def _bandwidth_hz(spectrum: Floats) -> float:
    reference = spectrum[_BAND_EDGES[0] :].max()
    return float(np.flatnonzero(spectrum >= reference * 10 ** (_BANDWIDTH_DB / 10))[-1] * RATE / _FRAME)


def _measure_gaps(signal: Signal, power: Floats, spans: Sequence[tuple[int, int]]) -> None:
    speech = np.zeros(len(power), bool)
    for start, end in spans:
        speech[start // _FRAME : end // _FRAME + 1] = True
    first, last = np.flatnonzero(speech)[[0, -1]]
    level = power[speech].mean()
    silent = ~speech & (power < level * 10 ** (_QUIET_DB / 10))
    signal.pause_seconds = _longest_seconds(silent[first:last])
    signal.edge_seconds = max(_longest_seconds(silent[:first]), _longest_seconds(silent[last:]))
    signal.trailing_noise_seconds = _longest_seconds(power[last + 1 :] > level * 10 ** (_LOUD_DB / 10))


def _longest_seconds(mask: NDArray[np.bool_]) -> float:
    return int(np.diff(runs(mask)).max(initial=0)) * _FRAME_SECONDS

"""The four kinds of non-speech that mark zero on the distribution score."""

import io
import wave
from collections.abc import Callable

import numpy as np

from ttsjudge.metrics.frames import RATE, Floats

_SECONDS = (2, 3, 4)


def noise_clips() -> dict[str, bytes]:
    """WAV files keyed "set/number", with the same bytes on every machine."""
    random = np.random.RandomState(0)  # Unlike Generator's, its stream is frozen across numpy versions.
    makers: dict[str, Callable[[int], Floats]] = {
        "zeros": np.zeros,
        "ones": np.ones,
        "uniform": lambda length: random.uniform(-1, 1, length),
        "normal": lambda length: random.normal(0, 0.2, length).clip(-1, 1),
    }
    clips = {}
    for name, make in makers.items():
        for number, seconds in enumerate(_SECONDS):
            file = io.BytesIO()
            with wave.open(file, "wb") as writer:
                writer.setparams((1, 2, RATE, 0, "NONE", ""))
                writer.writeframes(np.round(32767 * make(seconds * RATE)).astype(np.int16).tobytes())
            clips[f"{name}/{number}"] = file.getvalue()
    return clips

"""Where the speech is, by Silero's whole-sequence ONNX model. Threads may share it: the state is passed in."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from ttsjudge.models.base import RATE, Audio

Span = tuple[int, int]

_WINDOW, _CONTEXT = 512, 64
_WINDOWS_PER_CALL = 512
_STARTS_AT, _ENDS_BELOW = 0.5, 0.35
_MIN_SPEECH, _MIN_SILENCE, _PAD = (RATE * ms // 1000 for ms in (250, 100, 30))


def speech_spans(clip: Audio) -> list[Span]:
    """Start and end samples, as Silero's `get_speech_timestamps` gives them with its defaults."""
    return [
        (max(0, start - _PAD), min(len(clip), end + _PAD))
        for start, end in _stretches(_probabilities(clip), len(clip))
        if end - start > _MIN_SPEECH
    ]


@cache
def _session() -> onnxruntime.InferenceSession:
    # Importing silero_vad would set torch to one thread for the whole process.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def _probabilities(clip: Audio) -> Iterator[float]:
    padded = np.pad(clip, (_CONTEXT, -len(clip) % _WINDOW))
    windows = sliding_window_view(padded, _CONTEXT + _WINDOW)[::_WINDOW]
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    for first in range(0, len(windows), _WINDOWS_PER_CALL):
        block = np.ascontiguousarray(windows[first : first + _WINDOWS_PER_CALL])
        values, hidden, cell = _session().run(["speech_probs", "hn", "cn"], {"input": block, "h": hidden, "c": cell})
        yield from values.ravel().tolist()


def _stretches(probabilities: Iterator[float], length: int) -> Iterator[Span]:
    start = lull = None
    for index, probability in enumerate(probabilities):
        at = index * _WINDOW
        if probability >= _STARTS_AT:
            start, lull = at if start is None else start, None
        elif probability < _ENDS_BELOW and start is not None:
            lull = lull or at
            if at - lull >= _MIN_SILENCE:
                yield start, lull
                start = None
    if start is not None:
        yield start, length

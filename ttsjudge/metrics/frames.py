"""Cutting 16 kHz audio into frames, a block at a time so that a long clip needs little memory."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

RATE = 16_000
Samples = NDArray[np.float32]
Floats = NDArray[np.float64]

_BLOCK = 64


def frames(clip: Samples, size: int, hop: int) -> Iterator[Samples]:
    """Blocks of frames, where frame i is centred on sample i * hop. There are len(clip) // hop + 1 in all."""
    windows = sliding_window_view(np.pad(clip, (size // 2, size - size // 2)), size)[::hop]
    for first in range(0, len(windows), _BLOCK):
        yield windows[first : first + _BLOCK]


def runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A row of start and end for each stretch of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)

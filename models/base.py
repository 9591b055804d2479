"""One small interface for each role. Clips are mono float32 at 16 kHz, of any length from one sample up.

A result never depends on the other clips of a call. Judges group, window and batch clips themselves.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ttsjudge.protocols import Decoding

RATE = 16_000
Audio = NDArray[np.float32]
Vector = NDArray[np.float32]


@dataclass(frozen=True)
class Transcript:
    text: str
    cut: bool = False
    """Some of the clip went unheard because the protocol stops at 30 s."""


class Recogniser(ABC):
    @abstractmethod
    def transcribe(
        self, clips: Sequence[Audio], language: str, decoding: Decoding, drafts: Sequence[str] | None = None
    ) -> list[Transcript]:
        """`drafts` are what the clips were meant to say. They may change the speed, never the result."""

    def features(self, clips: Sequence[Audio]) -> list[Vector]:
        """Two rows for each clip, averaged over its frames: an early encoder layer, and the last one."""
        raise NotImplementedError


class SpeakerEncoder(ABC):
    @abstractmethod
    def embed(self, clips: Sequence[Audio]) -> list[Vector | None]:
        """Unit vectors, or None for a clip that is too short."""


class Rater(ABC):
    @abstractmethod
    def rate(self, clips: Sequence[Audio]) -> list[float | None]:
        """Predicted opinion scores, or None for a clip that is too short."""


Judge = Recogniser | SpeakerEncoder | Rater

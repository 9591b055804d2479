"""The long-clip rule of the recognisers that hear one window at a time."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from ttsjudge.models.base import Audio, Transcript
from ttsjudge.models.batching import WINDOW_SECONDS, windows


def by_windows(
    run: Callable[[list[Audio]], Sequence[str]], clips: Sequence[Audio], max_seconds: float = WINDOW_SECONDS
) -> list[Transcript]:
    """Each clip whole: `run` hears the windows of all clips, and each clip's texts are joined."""
    pieces = [windows(clip, max_seconds) for clip in clips]
    return [Transcript(text) for text in joined(run([piece for own in pieces for piece in own]), pieces)]


def joined(texts: Sequence[str], pieces: Sequence[Sequence[Audio]]) -> list[str]:
    """One text for each clip, from one for each of its pieces."""
    stripped = (text.strip() for text in texts)
    return [" ".join(filter(None, islice(stripped, len(own)))) for own in pieces]


def at_least(samples: int, clip: Audio) -> Audio:
    """Zeros make up a clip that is shorter than a model's first frame."""
    return clip if len(clip) >= samples else np.pad(clip, (0, samples - len(clip)))

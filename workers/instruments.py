"""How each kind of probe is measured on a batch. Values are JSON or float32 arrays, as the cache keeps them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ttsjudge.metrics.distance import distances
from ttsjudge.metrics.pitch import prosody
from ttsjudge.models.base import Audio
from ttsjudge.plan import Probe


class Subject(NamedTuple):
    audio: Audio
    other: Audio
    """The file that it is compared with; itself where there is none."""
    text: str
    """What it was meant to say."""


def _transcript(judge: Any, probe: Probe, subjects: Sequence[Subject]) -> list[Any]:
    clips, drafts = [each.audio for each in subjects], [each.text for each in subjects]
    return [asdict(heard) for heard in judge.transcribe(clips, probe.language, probe.decoding, drafts)]


_INSTRUMENTS: dict[str, Callable[[Any, Probe, Sequence[Subject]], list[Any]]] = {
    "transcript": _transcript,
    "embedding": lambda judge, _, subjects: judge.embed([each.audio for each in subjects]),
    "rating": lambda judge, _, subjects: judge.rate([each.audio for each in subjects]),
    "features": lambda judge, _, subjects: judge.features([each.audio for each in subjects]),
    "prosody": lambda _, __, subjects: [prosody(each.audio) for each in subjects],
    "distances": lambda _, __, subjects: [distances(each.audio, each.other).model_dump() for each in subjects],
}


def measure(judge: Any, probe: Probe, subjects: Sequence[Subject]) -> list[Any]:
    values = _INSTRUMENTS[probe.instrument](judge, probe, subjects)
    if any(isinstance(value, float | np.ndarray) and not np.isfinite(value).all() for value in values):
        raise FloatingPointError("it gave a value that is not a number")
    return values

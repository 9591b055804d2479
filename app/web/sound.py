"""Audio for the players: in ranges for a live page, and inside the file for a saved one."""

import io
from base64 import b64encode
from collections.abc import Iterable, Iterator

import numpy as np
import soundfile

from ttsjudge.audio import media_type
from ttsjudge.store.audio import Audio

SAVED_BYTES = 12 << 20
"""Of audio in a saved report, before base64."""
_WHOLE_BYTES = 512 << 10
_EXCERPT_SECONDS = 30
_EXCERPT_FRAMES = 720_000
_HEAD_BYTES = 48 << 20
"""Holds an excerpt in any format: eight channels of 64-bit samples."""


def _head(store: Audio, audio: str) -> bytes:
    head = io.BytesIO()
    for piece in store.stream(audio):
        head.write(piece)
        if head.tell() >= _HEAD_BYTES:
            break
    return head.getvalue()


def _excerpt(data: bytes) -> tuple[bytes, str, int | None]:
    """A small file as it is, or else its start as FLAC, with its seconds if that is not all of it."""
    kind = media_type(data[:64])[0]
    if len(data) <= _WHOLE_BYTES and kind not in ("audio/aiff", "application/octet-stream"):
        return data, kind, None
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        rate = file.samplerate
        frames = min(_EXCERPT_SECONDS * rate, _EXCERPT_FRAMES)
        samples = np.nan_to_num(file.read(frames + 1, "float32", always_2d=True).mean(axis=1))
    flac = io.BytesIO()
    soundfile.write(flac, samples[:frames] / np.abs(samples).max(initial=1), rate, format="FLAC")
    return flac.getvalue(), "audio/flac", frames // rate if len(samples) > frames else None


def embedded(store: Audio, files: Iterable[str]) -> Iterator[dict[str, object]]:
    """Each file once and in order, until the room is used up."""
    room = SAVED_BYTES
    for audio in dict.fromkeys(files):
        try:
            data, kind, cut = _excerpt(_head(store, audio))
        except (FileNotFoundError, soundfile.SoundFileError):
            continue
        if (room := room - len(data)) < 0:
            return
        yield {"key": key(audio), "type": kind, "cut": cut, "data": b64encode(data).decode()}


def key(audio: str) -> str:
    return audio[:12]

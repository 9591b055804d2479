"""Audio files as people save them, to mono samples or to a reason why not."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

MIN_RATE, MAX_RATE = 4_000, 192_000
MAX_CHANNELS = 8
_MAX_AMPLITUDE = 2.0**31  # Float files on an integer scale are real; anything louder is not audio.
_BLOCK_FRAMES = 1 << 17
_HEAD_BYTES = 1 << 16
_UNKNOWN_FRAMES = 1 << 62
_ID3V1_BYTES = 128
_MEDIA_TYPES = (
    (rb"(RIFF|RIFX|RF64)....WAVE", "audio/wav", ".wav"),
    (rb"fLaC", "audio/flac", ".flac"),
    (rb"OggS", "audio/ogg", ".ogg"),
    (rb"ID3[\x02-\x04]|\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]", "audio/mpeg", ".mp3"),
    (rb"FORM....AIF[FC]", "audio/aiff", ".aiff"),
)


class AudioError(Exception):
    """A file cannot be scored. The message gives the reason."""


@dataclass(frozen=True)
class Sound:
    samples: NDArray[np.float32]
    """The mean of the channels: finite, and never empty."""
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """soundfile otherwise seeks after each block, which disturbs MP3 and fails on FLAC of unknown length."""
        return False


def media_type(head: bytes) -> tuple[str, str]:
    """The MIME type and the extension, with its dot, of a file that starts with these 12 or more bytes."""
    for pattern, mime, extension in _MEDIA_TYPES:
        if re.match(pattern, head, re.DOTALL):
            return mime, extension
    return "application/octet-stream", ".bin"


def header_seconds(path: Path) -> float | None:
    """The length that the header claims, or None where it is unreadable or does not say."""
    try:
        with path.open("rb") as file:
            streamed = _streamed_wav(file.read(_HEAD_BYTES))
            if streamed:
                return (path.stat().st_size - streamed.start) / streamed.bytes_per_second
            file.seek(0)
            with _Stream(file) as stream:
                return stream.frames / stream.samplerate if stream.frames < _UNKNOWN_FRAMES else None
    except (OSError, soundfile.SoundFileError):
        return None


def decode(data: bytes, max_seconds: float) -> Sound:
    """Reads block by block, so memory follows the limit and never the header."""
    if not data:
        raise AudioError("The file is empty.")
    buffer = io.BytesIO(data)
    if streamed := _streamed_wav(data[:_HEAD_BYTES]):
        buffer.seek(streamed.size_field)
        buffer.write(struct.pack("<I", min(len(data) - streamed.start, 0xFFFFFFFF)))
        buffer.seek(0)
    try:
        with _Stream(buffer) as stream:
            sound = _read(stream, max_seconds)
            if stream.format != "MP3" or len(data) - buffer.tell() <= _ID3V1_BYTES:
                return sound
        with _Stream(_mp3_without_length(data, max_seconds)) as stream:
            return _read(stream, max_seconds)
    except soundfile.LibsndfileError as error:
        if media_type(data[:12])[0].startswith("audio/"):
            raise AudioError(f"The audio is damaged ({error.error_string.rstrip('.')}); save it again.") from error
        raise AudioError("The file is not audio in a known format; save it as WAV, FLAC, MP3 or Ogg.") from error


def _read(stream: _Stream, max_seconds: float) -> Sound:
    rate = stream.samplerate
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"The sample rate is {rate:,} Hz; it must be from {MIN_RATE:,} to {MAX_RATE:,} Hz.")
    if stream.channels > MAX_CHANNELS:
        raise AudioError(f"The file has {stream.channels} channels; the limit is {MAX_CHANNELS}.")
    mono, frames = bytearray(), 0
    while len(block := stream.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)):
        frames += len(block)
        if frames > max_seconds * rate:
            raise AudioError(f"The audio is longer than the limit of {max_seconds:g} s.")
        peak = np.abs(block).max()
        if not np.isfinite(peak):
            raise AudioError("The audio holds NaN or infinite samples.")
        if peak > _MAX_AMPLITUDE:
            raise AudioError(f"The audio holds samples of {peak:.3g}, where full scale is 1.")
        mono += (block if stream.channels == 1 else block.mean(axis=1)).tobytes()
    if not frames:
        raise AudioError("The audio is empty: the file has a header and no samples.")
    return Sound(np.frombuffer(mono, np.float32), rate)


def _mp3_without_length(data: bytes, max_seconds: float) -> io.BytesIO:
    """libsndfile stops at the length that it expects, which is too soon for joined or streamed variable-rate MP3.

    It trusts a Xing frame, or else divides the file's size by the first frame's. So the Xing mark goes, and an empty
    tag makes the file large enough for any length within the limit.
    """
    size = min(20 * len(data), round(40_000 * (max_seconds + 1)), (1 << 28) - 1)  # Bit rates span 8 to 320 kb/s.
    tag = b"ID3\3\0\0" + bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0))
    return io.BytesIO(b"".join([tag, bytes(size), re.sub(rb"(?<=\0{7})(Xing|Info)", bytes(4), data, count=1)]))


@dataclass(frozen=True)
class _StreamedWav:
    size_field: int
    start: int
    bytes_per_second: int


def _streamed_wav(head: bytes) -> _StreamedWav | None:
    """Finds the samples of a WAV whose writer could not go back to fill in their size."""
    if head[:4] not in (b"RIFF", b"RF64") or head[8:12] != b"WAVE":
        return None
    at, size_field, bytes_per_second = 12, None, 0
    while at + 8 <= len(head):
        name, size = struct.unpack_from("<4sI", head, at)
        at += 8
        if name == b"ds64":
            size_field = at + 8
        elif name == b"fmt ":
            bytes_per_second = int.from_bytes(head[at + 8 : at + 12], "little")
        elif name == b"data":
            size_field = size_field or at - 4
            unset = head[size_field : size_field + 4] in (b"\0\0\0\0", b"\xff\xff\xff\xff")
            only_tags_follow = head[at : at + 4] in (b"LIST", b"id3 ", b"ID3 ")
            if unset and bytes_per_second and not only_tags_follow:
                return _StreamedWav(size_field, at, bytes_per_second)
            return None
        at += size + size % 2
    return None

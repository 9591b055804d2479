import contextlib
import io
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from support.sounds import RATE, encode, read, silence, tone
from ttsjudge.audio import AudioError, decode, header_seconds, media_type

TONE = tone(440, 1)
WAV = encode(TONE)
FLAC = encode(TONE, format="FLAC")


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def flac_claiming(data, frames):
    return patched(data, 22, struct.pack(">I", frames))


@pytest.fixture
def seconds_of(tmp_path):
    def seconds(data):
        (tmp_path / "clip").write_bytes(data)
        return header_seconds(tmp_path / "clip")

    return seconds


@pytest.mark.parametrize(
    ("format", "subtype", "rate", "tolerance", "extension"),
    [
        ("WAV", "PCM_U8", 8_000, 1e-2, ".wav"),
        ("WAV", "PCM_16", 22_050, 1e-4, ".wav"),
        ("WAV", "PCM_24", 96_000, 1e-6, ".wav"),
        ("WAV", "PCM_32", 44_100, 1e-6, ".wav"),
        ("WAV", "FLOAT", 24_000, 1e-9, ".wav"),
        ("WAV", "DOUBLE", 24_000, 1e-9, ".wav"),
        ("WAV", "ULAW", 8_000, 1e-2, ".wav"),
        ("WAVEX", "PCM_24", 48_000, 1e-6, ".wav"),
        ("RF64", "PCM_16", 48_000, 1e-4, ".wav"),
        ("AIFF", "PCM_16", 44_100, 1e-4, ".aiff"),
        ("FLAC", "PCM_24", 96_000, 1e-6, ".flac"),
        ("MP3", None, 44_100, 2e-2, ".mp3"),
        ("MP3", None, 24_000, 2e-2, ".mp3"),
        ("OGG", "VORBIS", 22_050, 2e-2, ".ogg"),
        ("OGG", "OPUS", 48_000, 4e-2, ".ogg"),
    ],
)
def test_every_format_gives_its_samples(format, subtype, rate, tolerance, extension, seconds_of):
    original = tone(440, 1, rate)
    data = encode(original, rate, format, subtype)
    sound = decode(data, 600)
    assert (sound.rate, sound.samples.dtype, sound.seconds) == (rate, np.float32, 1)
    assert (sound.samples - original).std() < tolerance
    assert seconds_of(data) == 1
    assert media_type(data[:12])[1] == extension


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
@pytest.mark.parametrize(("format", "subtype"), [("WAV", "PCM_16"), ("WAV", "FLOAT"), ("WAVEX", "PCM_24")])
@pytest.mark.parametrize("riff_size", [0, 36, 0xFFFFFFFF])
def test_a_streamed_wav_equals_the_clean_one(size, riff_size, format, subtype, seconds_of):
    clean = encode(TONE, format=format, subtype=subtype)
    streamed = patched(
        patched(clean, 4, struct.pack("<I", riff_size)), clean.index(b"data") + 4, struct.pack("<I", size)
    )
    assert np.array_equal(decode(streamed, 600).samples, decode(clean, 600).samples)
    assert seconds_of(streamed) == 1


def test_streamed_rf64_and_flac_equal_the_clean_ones(seconds_of):
    rf64, flac = patched(encode(TONE, format="RF64"), 20, bytes(24)), flac_claiming(FLAC, 0)
    assert np.array_equal(decode(rf64, 600).samples, decode(WAV, 600).samples)
    assert np.array_equal(decode(flac, 600).samples, decode(FLAC, 600).samples)
    assert (seconds_of(rf64), seconds_of(flac)) == (1, None)


@pytest.mark.parametrize("rate", [24_000, 44_100])
def test_a_streamed_or_joined_mp3_is_read_to_its_end(rate):
    loud_start = np.r_[np.random.default_rng(0).uniform(-0.5, 0.5, rate), tone(440, 5, rate)]
    data = encode(loud_start, rate, "MP3")
    without_length_frame = data[data.index(data[:2], data.index(b"Xing")) :]
    assert decode(without_length_frame, 600).seconds == pytest.approx(6, abs=0.15)
    assert decode(data * 3, 600).seconds == pytest.approx(18, abs=0.4)
    tagged = b"ID3\4\0\0\0\0\0\x20" + bytes(32) + data
    assert decode(tagged * 2, 600).seconds == pytest.approx(12, abs=0.3)
    assert decode(tagged + b"TAG" + bytes(125), 600).seconds == 6
    with pytest.raises(AudioError, match="longer"):
        decode(without_length_frame, 4)


def test_real_mp3_equals_one_whole_read(speech):
    path = speech / "commonvoice-en" / "clips" / "common_voice_en_78545.mp3"
    assert np.array_equal(read(path).samples, soundfile.read(path, dtype="float32")[0])


def test_channels_are_averaged():
    right_only = encode(np.column_stack([silence(1), TONE]), subtype="FLOAT")
    assert np.array_equal(decode(right_only, 600).samples, TONE / 2)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (encode(silence(0)), "no samples"),
        (encode(silence(0)) + b"LIST\4\0\0\0INFO", "no samples"),
        (b"The quick brown fox jumps over the lazy dog.\n" * 20, "not audio"),
        ("Some text from PowerShell.\n".encode("utf-16") * 20, "not audio"),
        (b"\0\0\0\x20ftypM4A " + bytes(200), "save it as WAV"),
        (WAV[:30], "damaged"),
        (FLAC[: len(FLAC) // 2], "damaged"),
        (encode(np.r_[TONE, np.nan], subtype="FLOAT"), "NaN"),
        (encode(np.r_[TONE, -np.inf], subtype="FLOAT"), "infinite"),
        (encode(TONE * 1e30, subtype="FLOAT"), "full scale"),
        (patched(WAV, 24, struct.pack("<I", 1)), "1 Hz"),
        (patched(WAV, 24, struct.pack("<I", 2_000_000_000)), "2,000,000,000 Hz"),
        (encode(np.zeros((10, 200))), "200 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_fault(data, reason):
    with pytest.raises(AudioError, match=reason):
        decode(data, 600)


def test_what_is_not_audio_has_no_length_or_type(seconds_of, tmp_path):
    assert seconds_of(b"") is seconds_of(b"<html></html>") is header_seconds(tmp_path / "absent") is None
    assert media_type(b"<html></html>") == media_type("text".encode("utf-16")) == ("application/octet-stream", ".bin")


def test_the_limit_is_exact():
    assert decode(WAV, 1).seconds == 1
    with pytest.raises(AudioError, match="longer than the limit of 1 s"):
        decode(encode(np.r_[TONE, 0]), 1)


@pytest.mark.parametrize("claim", [0, 0xFFFFFFFF])
def test_memory_follows_the_limit_and_not_the_header(claim):
    file = io.BytesIO()
    soundfile.write(file, np.zeros(600 * RATE, np.int16), RATE, format="FLAC")
    tracemalloc.start()
    with pytest.raises(AudioError, match="longer"):
        decode(flac_claiming(file.getvalue(), claim), 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


@given(st.sampled_from([WAV, FLAC]), st.integers(0, 60), st.binary(min_size=1, max_size=4), st.integers(0, 4000))
def test_a_damaged_header_gives_finite_samples_or_a_reason(data, at, junk, length):
    with contextlib.suppress(AudioError):
        sound = decode(patched(data, at, junk)[:length], 5)
        assert 0 < sound.seconds <= 5
        assert np.isfinite(sound.samples).all()

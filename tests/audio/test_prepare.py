import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support.sounds import DEFAULT, RATE, encode, noise, prepared, read, silence, sound, tone, whispered
from ttsjudge.audio import decode
from ttsjudge.metrics.flags import signal_flags
from ttsjudge.metrics.signal import Signal
from ttsjudge.models.vad import speech_spans
from ttsjudge.protocols import PLAIN, PROTOCOLS, Preparation
from ttsjudge.workers.prepare import prepare

EVERY = {preparation for protocol in PROTOCOLS.values() for preparation in protocol.synthesis.values()}
MSBENCH = PROTOCOLS["msbench"].synthesis["asr"]


@pytest.fixture(scope="module")
def stock_spans():
    threads = torch.get_num_threads()
    import silero_vad

    model = silero_vad.load_silero_vad()
    yield lambda clip: [(s["start"], s["end"]) for s in silero_vad.get_speech_timestamps(torch.tensor(clip), model)]
    torch.set_num_threads(threads)


def test_the_msbench_trim_equals_stock_silero(speech, stock_spans):
    for path in sorted(speech.glob("*/clips/*"))[::24]:
        samples, rate = soundfile.read(path, dtype="float32")
        clip = samples if rate == RATE else soxr.resample(samples, rate, RATE, "HQ")
        spans = stock_spans(clip)
        assert speech_spans(clip) == spans
        kept = clip[max(0, spans[0][0] - 800) : spans[-1][1] + 800]
        np.testing.assert_allclose(prepared(read(path), MSBENCH), kept / abs(kept).max() * 10**-0.05, atol=1e-6)


def test_a_long_clip_keeps_silero_state_between_calls(voices, stock_spans):
    clip = np.concatenate(voices)
    assert len(clip) > 20 * RATE
    assert speech_spans(clip) == stock_spans(clip)


@pytest.mark.parametrize("resampler", ["soxr", "fft", "sinc"])
def test_a_high_tone_is_removed_and_not_folded_down(resampler):
    high, low = (prepared(sound(tone(hertz, 1, 44_100), 44_100), Preparation(resampler)) for hertz in (15_000, 1_000))
    assert high[200:-200].std() < 1e-3
    np.testing.assert_allclose(low[200:-200], tone(1_000, 1)[200:-200], atol=1e-3)


def test_fft_is_the_call_of_seed_tts_eval():
    data = encode(noise(0.7001, rate=22_050), 22_050)
    samples, rate = soundfile.read(io.BytesIO(data))
    expected = scipy.signal.resample(samples, int(len(samples) * 16000 / rate)).astype(np.float32)
    assert np.array_equal(prepared(decode(data, 600), Preparation("fft")), expected)


@pytest.mark.parametrize("rate", [8_000, 22_050, 24_000, 44_100, 48_000, 44_101])
def test_sinc_equals_its_definition(rate):
    samples = noise(0.0201, rate=rate)
    cutoff = 0.99 * min(rate, RATE)
    gaps = np.arange(-(-len(samples) * RATE // rate))[:, None] / RATE - np.arange(len(samples)) / rate
    zeros = (gaps * cutoff).clip(-6, 6)
    expected = cutoff / rate * (np.sinc(zeros) * np.cos(np.pi * zeros / 12) ** 2) @ samples
    np.testing.assert_allclose(prepared(sound(samples, rate), Preparation("sinc")), expected, atol=1e-6)


def test_default_ignores_level_and_cuts_silence_and_steady_noise(voices):
    for clip in voices:
        padded = np.r_[silence(2), clip, noise(2, 0.003)]
        loud, quiet = prepared(sound(padded), DEFAULT), prepared(sound(padded / 1024), DEFAULT)
        assert len(loud) == pytest.approx(len(clip), abs=0.5 * RATE)
        assert abs(loud).max() == pytest.approx(10**-0.05)
        np.testing.assert_allclose(quiet, loud, atol=1e-6)


def test_default_keeps_whispered_and_quiet_words(voices):
    for clip in voices:
        whisper = whispered(clip)
        assert len(prepared(sound(whisper), DEFAULT)) > 0.75 * len(clip)
        for mixed in (np.r_[clip, whisper], np.r_[whisper, clip], np.r_[clip, clip / 100]):
            assert len(prepared(sound(mixed), DEFAULT)) > 1.75 * len(clip)


def test_no_speech_means_no_trim():
    assert len(prepared(sound(noise(2)), DEFAULT)) == len(prepared(sound(silence(2)), MSBENCH)) == 2 * RATE


def test_threads_and_neighbours_change_nothing(voices):
    sounds = [sound(clip[: 2 * RATE], 22_050) for clip in voices]
    together = [prepare(one, EVERY, with_signal=True) for one in sounds]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda one: prepare(one, EVERY, with_signal=True), sounds))
    for one, other, source in zip(together, alone, sounds, strict=True):
        assert one.signal == other.signal
        assert all(np.array_equal(one.audio[key], other.audio[key]) for key in EVERY)
        assert np.array_equal(one.audio[PLAIN], prepared(source))


def test_preparing_never_imports_torch():
    script = (
        "import sys, numpy; from ttsjudge.audio import Sound; from ttsjudge.workers.prepare import prepare;"
        "prepare(Sound(numpy.ones(999, 'f'), 8000), [], with_signal=True); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@settings(max_examples=60)
@given(
    st.integers(1, 12) | st.integers(1, 9000),
    st.sampled_from([4_000, 16_000, 22_050, 192_000]),
    st.sampled_from([0, 1e-40, 1e-6, 0.3, 2**28]),
)
def test_any_sound_gives_finite_audio_and_valid_json(length, rate, level):
    samples = noise(length / RATE, level)
    result = prepare(sound(samples, rate), EVERY, with_signal=True)
    assert all(len(clip) and clip.dtype == np.float32 and np.isfinite(clip).all() for clip in result.audio.values())
    assert Signal.model_validate_json(result.signal.model_dump_json()) == result.signal
    assert ("low_sample_rate" in signal_flags(result.signal)) == (rate < RATE)

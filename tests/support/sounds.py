"""Sounds for tests: files in memory, real clips, and real clips with a fault put in."""

import io

import numpy as np
import scipy.signal
import soundfile

from ttsjudge.audio import Sound, decode
from ttsjudge.protocols import PLAIN, PROTOCOLS
from ttsjudge.workers.prepare import prepare

RATE = 16_000
DEFAULT = PROTOCOLS["default"].synthesis["asr"]


def encode(samples, rate=RATE, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format, subtype=subtype)
    return file.getvalue()


def sound(samples, rate=RATE):
    return Sound(np.asarray(samples, np.float32), rate)


def read(path):
    return decode(path.read_bytes(), 600)


def prepared(source, preparation=PLAIN):
    return prepare(source, [preparation]).audio[preparation]


def signal_of(source):
    return prepare(source, [], with_signal=True).signal


def tone(hertz, seconds, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def noise(seconds, level=0.1, rate=RATE, seed=0):
    return (level * np.random.default_rng(seed).standard_normal(round(seconds * rate))).astype(np.float32)


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.float32)


def noisy(clip, snr_db, seed=0):
    return clip + noise(len(clip) / RATE, clip.std() * 10 ** (-snr_db / 20), seed=seed)


def low_passed(clip, hertz):
    return scipy.signal.sosfilt(scipy.signal.butter(16, hertz, fs=RATE, output="sos"), clip).astype(np.float32)


def whispered(clip):
    """The clip's smoothed spectrum, less the lowest frequencies, driven by noise instead of a voice."""
    *_, spectra = scipy.signal.stft(clip, nperseg=512, noverlap=384)
    cepstra = np.fft.irfft(np.log(np.abs(spectra) + 1e-9), axis=0)
    cepstra[24:-23] = 0
    envelope = np.exp(np.fft.rfft(cepstra, axis=0).real) * np.minimum(1, np.arange(257) / 24)[:, None] ** 2
    *_, breath = scipy.signal.stft(noise(len(clip) / RATE), nperseg=512, noverlap=384)
    whisper = scipy.signal.istft(envelope * breath, nperseg=512, noverlap=384)[1][: len(clip)]
    return (0.1 * whisper / np.abs(whisper).max()).astype(np.float32)

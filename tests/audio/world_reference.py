"""Writes world_reference.json: the distances by WORLD, SPTK and librosa, sharing no code with ttsjudge.

Those two need a compiler and an old setuptools, so run this from an environment of its own:

    pip install "setuptools<81" pyworld pysptk librosa
    python tests/audio/world_reference.py SPEECH_FOLDER
"""

import json
import sys
from pathlib import Path

import librosa
import numpy as np
import pysptk
import pyworld
import scipy.signal
import soundfile


def analyse(clip):
    rough, times = pyworld.dio(clip, 16_000, f0_floor=60, f0_ceil=600, frame_period=10)
    hertz = pyworld.stonemask(clip, rough, times, 16_000)
    cepstra = pysptk.sp2mc(pyworld.cheaptrick(clip, hertz, times, 16_000, fft_size=1024), 24, 0.42)[:, 1:]
    levels = librosa.util.frame(np.pad(clip - clip.mean(), 200), frame_length=400, hop_length=160).std(axis=0)
    sounding = levels > levels.max() / 100
    return cepstra[sounding], hertz[sounding]


def compare(path):
    """A recording played faster by 9/8, which raises its pitch by 204 cents, against itself."""
    human = soundfile.read(path)[0]
    (a, a_hertz), (b, b_hertz) = analyse(scipy.signal.resample_poly(human, 8, 9)), analyse(human)
    i, j = librosa.sequence.dtw(a.T, b.T)[1].T
    both = (a_hertz[i] > 0) & (b_hertz[j] > 0)
    return {
        "file": path.name,
        "mcd": round(10 * 2**0.5 / np.log(10) * np.linalg.norm(a[i] - b[j], axis=1).mean(), 3),
        "f0_rmse": round(1200 * np.sqrt(np.mean(np.log2(a_hertz[i][both] / b_hertz[j][both]) ** 2)), 1),
        "vuv_error": round(np.mean((a_hertz[i] > 0) != (b_hertz[j] > 0)), 3),
        "median_hz": round(np.median(b_hertz[b_hertz > 0]), 1),
    }


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1], "librispeech-en", "clips").iterdir())
    rows = [json.dumps(compare(path)) for path in files[:120:10]]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(rows) + "\n]\n")

"""The clips and the weights that a benchmark runs on."""

from pathlib import Path

import numpy as np
from huggingface_hub import try_to_load_from_cache

from benchmarks.random_whisper import random_whisper
from support import checkpoints
from ttsjudge.catalog import JudgeSpec
from ttsjudge.models import utmos22
from ttsjudge.models.base import RATE, Audio
from ttsjudge.models.weights import WHEEL

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin", utmos22.WEIGHTS)


def read_speech(folder: Path, skip: int, count: int) -> tuple[list[Audio], list[str]]:
    """Clips and texts of a batch laid out as meta.lst and clips/UTT.*. Whisper's stock call hears only 30 s."""
    import soundfile
    import soxr

    clips, texts = [], []
    for line in (folder / "meta.lst").read_text("utf-8-sig").splitlines()[skip : skip + count]:
        utt, *fields = line.split("|")
        samples, rate = soundfile.read(next(folder.rglob(f"{utt}.*")), dtype="float32", always_2d=True)
        clips.append(soxr.resample(samples.mean(axis=1), rate, RATE).clip(-1, 1)[: 30 * RATE])
        texts.append(fields[2] if len(fields) > 2 else fields[0])
    return clips, texts


def synthetic(count: int, seed: int = 0) -> list[Audio]:
    """Buzzes of 2 to 6 s."""
    lengths = np.random.default_rng(seed).uniform(2, 6, count)
    return [checkpoints.voice(seconds, seed + number) for number, seconds in enumerate(lengths)]


def typical_tokens(clips: list[Audio], texts: list[str] | None) -> int:
    """A transcript's mean length by a rule of thumb for English: 1.3 tokens a word, or 3.3 a second."""
    counts = [1.3 * len(text.split()) for text in texts] if texts else [3.3 * len(clip) / RATE for clip in clips]
    return max(round(np.mean(counts)), 2)


def at_hand(spec: JudgeSpec) -> bool:
    """Whether the real weights are on this machine, or are one of the small ones that come in a wheel."""
    if Path(spec.source).is_absolute():
        return Path(spec.source).exists()
    return spec.source.startswith(WHEEL) or any(
        isinstance(try_to_load_from_cache(spec.source, name, revision=spec.revision), str) for name in _WEIGHT_FILES
    )


def random_weights(spec: JudgeSpec, folder: Path, tokens: int = 13) -> JudgeSpec:
    """A full-size stand-in for a Whisper, WavLM or UTMOS judge, written under `folder`."""
    if spec.kind == "whisper":
        return random_whisper(folder, spec.name, tokens)
    return getattr(checkpoints, spec.kind.replace("-", "_"))(folder, full_size=True)

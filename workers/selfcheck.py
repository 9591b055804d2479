"""Checks that a judge behaves as one of its role must, on the bundled samples."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ttsjudge
from ttsjudge.audio import decode
from ttsjudge.errors import JudgeError
from ttsjudge.metrics.text import score
from ttsjudge.models.base import Audio, Rater, Recogniser, SpeakerEncoder
from ttsjudge.protocols import LEVELLED, Decoding
from ttsjudge.settings import Settings
from ttsjudge.workers.judges import WarmJudges, pick_device
from ttsjudge.workers.prepare import prepare

_SAMPLES = Path(ttsjudge.__file__).with_name("samples") / "baseline"
_TOLERANCE = 1e-4
_BATCH = "a batch equals single clips"


class Check(NamedTuple):
    name: str
    passed: bool
    evidence: str


class _Samples(NamedTuple):
    texts: list[str]
    voices: list[str]
    clean: list[Audio]
    noisy: list[Audio]


@cache
def _samples() -> _Samples:
    """Two clips of each voice, as they are and under noise that is 5 dB louder."""
    rows = [line.split("|") for line in (_SAMPLES / "meta.lst").read_text("utf-8").splitlines()]
    rows = [row for row in rows if row[0].endswith(("-1", "-2"))]
    sounds = [decode(next((_SAMPLES / "wavs").glob(f"{row[0]}.*")).read_bytes(), 60) for row in rows]
    clean = [prepare(sound, [LEVELLED]).audio[LEVELLED] for sound in sounds]
    rng = np.random.default_rng(0)
    noisy = [((clip + rng.normal(0, 1.8 * clip.std(), len(clip))) / 2).clip(-1, 1).astype(np.float32) for clip in clean]
    return _Samples([row[3] for row in rows], [row[2] for row in rows], clean, noisy)


def check_judge(settings: Settings, name: str) -> Iterator[Check]:
    judges = WarmJudges(settings, pick_device(settings))
    try:
        judges.warm([pinned := judges.pin(name)])
    except JudgeError as error:
        yield Check("loads strictly", False, str(error))
        return
    yield Check("loads strictly", True, str(pinned))
    match judge := judges[pinned]:
        case Recogniser():
            languages = settings.catalog[name].languages or ("en",)
            yield from _recogniser(judge, "en" if "en" in languages else languages[0], pinned.precision == "float32")
        case SpeakerEncoder():
            yield from _speaker_encoder(judge)
        case Rater():
            yield from _rater(judge)


def _recogniser(judge: Recogniser, language: str, exact: bool) -> Iterator[Check]:
    samples = _samples()

    def heard(clips: list[Audio]) -> list[str]:
        return [each.text for each in judge.transcribe(clips, language, Decoding(max_new_tokens=100))]

    def cer(transcripts: list[str]) -> float:
        counts = [
            score(text, said, "default", "en").chars for text, said in zip(samples.texts, transcripts, strict=True)
        ]
        return sum(c.errors for c in counts if c) / sum(c.length for c in counts if c)

    together = heard(samples.clean)
    clean, noisy = cer(together), cer(heard(samples.noisy))
    if language == "en":
        yield Check("clean speech beats noise", clean < min(noisy, 0.3), f"CER {clean:.1%} clean, {noisy:.1%} noisy")
    else:
        yield Check("writes a transcript", any(together), "the samples are English, which this judge does not know")
    same = sum(heard([clip]) == [said] for clip, said in zip(samples.clean, together, strict=True))
    allowed = 0 if exact else 1  # In 16 bits, a near tie can fall either way.
    yield Check(_BATCH, same >= len(together) - allowed, f"{same} of {len(together)} transcripts")


def _batch(together: np.ndarray, alone: list[object]) -> Check:
    gap = float(np.abs(together - np.array(alone)).max())
    return Check(_BATCH, gap <= _TOLERANCE, f"largest difference {gap:.1e}")


def _speaker_encoder(judge: SpeakerEncoder) -> Iterator[Check]:
    samples = _samples()
    vectors, noisy = np.array(judge.embed(samples.clean)), np.array(judge.embed(samples.noisy))
    same = np.equal.outer(samples.voices, samples.voices)
    others = same & ~np.eye(len(same), dtype=bool)
    cosines = vectors @ vectors.T
    own, strangers, masked = cosines[others].mean(), cosines[~same].mean(), (vectors @ noisy.T)[others].mean()
    yield Check("a speaker beats a stranger", own > strangers + 0.1, f"SIM {own:.3f} against {strangers:.3f}")
    yield Check("clean speech beats noise", own > masked, f"SIM {own:.3f} clean, {masked:.3f} noisy")
    yield _batch(vectors, [judge.embed([clip])[0] for clip in samples.clean])


def _rater(judge: Rater) -> Iterator[Check]:
    samples = _samples()
    ratings = np.array(judge.rate(samples.clean))
    clean, noisy = ratings.mean(), np.array(judge.rate(samples.noisy)).mean()
    yield Check("clean speech beats noise", clean > noisy + 0.5, f"MOS {clean:.2f} clean, {noisy:.2f} noisy")
    yield _batch(ratings, [judge.rate([clip])[0] for clip in samples.clean])

"""The rules that turn audio and text into numbers, as versioned data over one pipeline.

Raise a protocol's version whenever a change anywhere moves one of its numbers: the signature carries it.
"""

from dataclasses import dataclass, field
from typing import Literal

from ttsjudge.catalog import Role

TextRules = Literal["default", "msbench", "seed-tts-eval", "f5-tts"]


@dataclass(frozen=True)
class Preparation:
    """How a file becomes mono 16 kHz samples. Channels are always averaged first."""

    resampler: Literal["soxr", "fft", "sinc"] = "soxr"
    """soxr HQ, `scipy.signal.resample`, or the windowed sinc that is torchaudio's default."""
    steps: tuple[Literal["gain", "trim"], ...] = ()
    """In order: the peak goes to -1 dBFS; Silero cuts leading and trailing silence.

    After `gain`, the trim spares an end that holds syllables, since Silero can miss a whisper."""


@dataclass(frozen=True)
class Decoding:
    beams: int = 1
    max_new_tokens: int = 444
    """For each window."""
    long_clips: Literal["whole", "cut"] = "whole"
    """Past Whisper's 30 s: transcribe it all, or drop the rest and flag the clip."""


@dataclass(frozen=True)
class Resampling:
    """How intervals are drawn."""

    method: Literal["studentised", "percentile"] = "studentised"
    resamples: int = 2000
    seed: int = 20260725


@dataclass(frozen=True)
class Protocol:
    name: TextRules
    version: int
    headline: Literal["wer", "wer_mean"]
    synthesis: dict[Role, Preparation]
    reference: dict[Role, Preparation]
    """For prompts and human recordings."""
    judges: dict[Role, str]
    asr_by_language: dict[str, str] = field(default_factory=dict)
    decoding: Decoding = Decoding()
    resampling: Resampling = Resampling()
    fastest_speech: int | None = None
    """In characters a second. A recogniser that writes more has run away by itself, and the excess is not scored."""

    def judge(self, role: Role, language: str) -> str:
        return self.asr_by_language.get(language, self.judges[role]) if role == "asr" else self.judges[role]


PLAIN = Preparation()
_AS_STORED: dict[Role, Preparation] = {"asr": PLAIN, "speaker": PLAIN, "mos": PLAIN}
LEVELLED = Preparation(steps=("gain", "trim"))
_FAIR: dict[Role, Preparation] = {"asr": LEVELLED, "speaker": LEVELLED, "mos": PLAIN}
_TRIMMED = Preparation(steps=("trim", "gain"))
_SINC = Preparation("sinc")
_SEED: dict[Role, Preparation] = {"asr": Preparation("fft"), "speaker": _SINC, "mos": _SINC}
_F5: dict[Role, Preparation] = {"asr": PLAIN, "speaker": _SINC, "mos": _SINC}

LITE_JUDGES: dict[Role, str] = {"asr": "whisper-base", "speaker": "ge2e", "mos": "dnsmos"}
STANDARD_JUDGES: dict[Role, str] = {"asr": "whisper-large-v3", "speaker": "wavlm-sv", "mos": "utmos22"}

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        Protocol(
            "default",
            version=1,
            headline="wer",
            synthesis=_FAIR,
            reference=_FAIR,
            judges=STANDARD_JUDGES,
            asr_by_language=dict.fromkeys(("ky", "kk", "uz"), "gigaam"),
            fastest_speech=30,
        ),
        Protocol(
            "msbench",
            version=1,
            headline="wer",
            synthesis={"asr": _TRIMMED, "speaker": _TRIMMED, "mos": PLAIN},
            reference=_AS_STORED,
            judges=STANDARD_JUDGES,
            asr_by_language={"ky": "gigaam"},
            decoding=Decoding(max_new_tokens=200),
            resampling=Resampling("percentile"),
        ),
        Protocol(
            "seed-tts-eval",
            version=1,
            headline="wer_mean",
            synthesis=_SEED,
            reference=_SEED,
            judges=STANDARD_JUDGES | {"speaker": "wavlm-large-sv"},
            asr_by_language={"zh": "paraformer-zh"},
            decoding=Decoding(long_clips="cut"),
        ),
        Protocol(
            "f5-tts",
            version=1,
            headline="wer_mean",
            synthesis=_F5,
            reference=_F5,
            judges=STANDARD_JUDGES | {"asr": "faster-whisper-large-v3", "speaker": "wavlm-large-sv"},
            asr_by_language={"zh": "paraformer-zh"},
            decoding=Decoding(beams=5),
        ),
    )
}

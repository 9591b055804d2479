"""Whisper through faster-whisper, called as F5-TTS's scripts call it: clip by clip, with the library's defaults.

One default is off. Where a transcript is repetitive or unlikely, the library draws another at random, which gives
a different number on each run and can hide a looping clip. The token cap is the library's own, 224 a window.
"""

from collections.abc import Sequence
from typing import Any

import ctranslate2
import torch
from faster_whisper import WhisperModel

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE, Audio, Recogniser, Transcript
from ttsjudge.models.batching import WINDOW_SECONDS
from ttsjudge.models.weights import fetch
from ttsjudge.models.whisper import SPELLINGS
from ttsjudge.protocols import Decoding


class FasterWhisper(Recogniser):
    def __init__(self, model: Any) -> None:
        self.model = model

    def transcribe(
        self, clips: Sequence[Audio], language: str, decoding: Decoding, drafts: Sequence[str] | None = None
    ) -> list[Transcript]:
        return [self._one(clip, SPELLINGS.get(language, language), decoding) for clip in clips]

    def _one(self, clip: Audio, language: str, decoding: Decoding) -> Transcript:
        heard = clip[: WINDOW_SECONDS * RATE] if decoding.long_clips == "cut" else clip
        segments, _ = self.model.transcribe(heard, language=language, beam_size=decoding.beams, temperature=0)
        return Transcript(" ".join(segment.text.strip() for segment in segments), len(heard) < len(clip))


def load(spec: JudgeSpec, device: str, precision: Precision) -> FasterWhisper:
    target = torch.device(device)
    if precision not in ctranslate2.get_supported_compute_types(target.type, target.index or 0):
        raise JudgeError(f"Judge {spec.name} cannot run in {precision} on this {target.type}. Use --precision float32.")
    folder = fetch(spec, ["*config.json", "model.bin", "tokenizer.json", "vocabulary.*"])
    if not (folder / "tokenizer.json").is_file():
        # The library would fetch whisper-tiny's, whose token ids are not large-v3's.
        raise ValueError("its tokenizer.json is missing")
    threads = torch.get_num_threads()
    return FasterWhisper(WhisperModel(str(folder), target.type, target.index or 0, precision, cpu_threads=threads))

"""The judges as people run them without ttsjudge. Each function loads a model and returns the call to time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from support import plain_judges
from ttsjudge.catalog import JudgeSpec, Role
from ttsjudge.models.base import RATE, Audio
from ttsjudge.models.weights import fetch
from ttsjudge.protocols import Decoding

Run = Callable[[Sequence[Audio]], list[Any]]
_WHISPER_FILES = ("*config.json", "*token*.json", "vocab.json", "merges.txt", "model.safetensors")


def one_by_one(spec: JudgeSpec, device: str = "cpu") -> Run:
    """A speaker or MOS judge."""
    measure = getattr(plain_judges, spec.kind.replace("-", "_"))(spec, device)
    return lambda clips: [measure(clip) for clip in clips]


def speechmos_package() -> Run:
    from speechmos import dnsmos

    return lambda clips: [dnsmos.run(clip, RATE)["ovrl_mos"] for clip in clips]


def transformers_whisper(
    spec: JudgeSpec, device: str = "cpu", language: str = "en", precision: str = "float32", batch: int = 1
) -> Run:
    folder, dtype = fetch(spec, _WHISPER_FILES), getattr(torch, precision)
    processor = WhisperProcessor.from_pretrained(folder)
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype).to(device)
    greedy = {"language": language, "task": "transcribe", "num_beams": 1, "max_new_tokens": Decoding().max_new_tokens}

    @torch.inference_mode()
    def run(clips: Sequence[Audio]) -> list[str]:
        texts = []
        for start in range(0, len(clips), batch):
            inputs = processor(list(clips[start : start + batch]), sampling_rate=RATE, return_tensors="pt")
            tokens = model.generate(inputs.input_features.to(device, dtype), **greedy)
            texts += processor.batch_decode(tokens, skip_special_tokens=True)
        return texts

    return run


def faster_whisper(spec: JudgeSpec, device: str, language: str, compute_type: str) -> Run:
    """The same weights, converted. Greedy, with no timestamps and no second try, which is its fastest."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    target = torch.device(device)
    with TemporaryDirectory() as scratch:
        folder = str(Path(scratch, "converted"))
        extras = ["tokenizer.json", "preprocessor_config.json"]
        TransformersConverter(str(fetch(spec, _WHISPER_FILES)), copy_files=extras).convert(folder)
        model = WhisperModel(folder, target.type, target.index or 0, compute_type, cpu_threads=torch.get_num_threads())
    greedy = {"language": language, "beam_size": 1, "temperature": 0, "without_timestamps": True}
    return lambda clips: ["".join(part.text for part in model.transcribe(clip, **greedy)[0]) for clip in clips]


def stock_loop(specs: dict[Role, JudgeSpec], device: str = "cpu", language: str = "en") -> Callable[..., list[Any]]:
    """The usual scoring script: `loop(clips, prompts)` gives (transcript, SIM, MOS) for one row after another.

    As in seed-tts-eval, each row embeds its own prompt. A row whose prompt is None has no SIM.
    """
    transcribe = transformers_whisper(specs["asr"], device, language)
    embed, rate = one_by_one(specs["speaker"], device), one_by_one(specs["mos"], device)

    def row(clip: Audio, prompt: Audio | None) -> tuple[str, float | None, float]:
        similarity = None if prompt is None else float(embed([clip])[0] @ embed([prompt])[0])
        return transcribe([clip])[0], similarity, rate([clip])[0]

    return lambda clips, prompts: [row(clip, prompt) for clip, prompt in zip(clips, prompts, strict=True)]

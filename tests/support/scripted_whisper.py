"""Whisper with random weights, for counting decoder passes.

Random weights never agree with a draft and never stop, so the judge here does all the arithmetic of each pass and
then follows a real transcript in place of its own choices.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import GenerationConfig, WhisperConfig, WhisperForConditionalGeneration

from ttsjudge.models.base import Audio
from ttsjudge.models.whisper import Whisper
from ttsjudge.models.whisper_decoder import Row


def random_model(width: int = 1280, layers: int = 32, device: str = "cpu", precision: str = "float32") -> Any:
    """large-v3's layout (128 mel bins, its token ids), by default at its size. Its one language is English."""
    ends = {"eos_token_id": 50257, "pad_token_id": 50257, "bos_token_id": 50257, "decoder_start_token_id": 50258}
    shape = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    sizes = {f"{part}_{key}": value for part in ("encoder", "decoder") for key, value in shape.items()}
    with torch.device(device):
        model = WhisperForConditionalGeneration(
            WhisperConfig(vocab_size=51866, num_mel_bins=128, d_model=width, **sizes, **ends)
        )
    model.generation_config = GenerationConfig(
        **ends,
        is_multilingual=True,
        lang_to_id={"<|en|>": 50259},
        task_to_id={"translate": 50359, "transcribe": 50360},
        no_timestamps_token_id=50364,
        begin_suppress_tokens=[220, 50257],
        suppress_tokens=[50258, *range(50359, 50364)],
        max_length=448,
    )
    return model.to(getattr(torch, precision)).eval()


class Pieces:
    """A tokenizer with no files. English comes out at about as many tokens as with Whisper's own."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}
        self.pieces: list[str] = []

    def encode(self, text: str) -> list[int]:
        pieces = re.findall(r" ?\w{1,7}|'\w+|.", text)
        for piece in pieces:
            if self.ids.setdefault(piece, len(self.pieces)) == len(self.pieces):
                self.pieces.append(piece)
        return [self.ids[piece] for piece in pieces]

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self.pieces[token] for token in tokens)


@dataclass
class _ScriptedRow(Row):
    script: list[int] = field(default_factory=list)

    def extend(self, guesses: Sequence[int], choices: Sequence[int], end: int) -> bool:
        scripted = [*self.script[len(self.tokens) :], *[end] * len(choices)]
        return super().extend(guesses, scripted[: len(choices)], end)


class ScriptedWhisper(Whisper):
    """Greedy decoding of clips up to 30 s, in which the clip with a given draft is heard as `transcripts[draft]`."""

    def __init__(self, model: Any, transcripts: Mapping[str, str]) -> None:
        super().__init__(model, Pieces())
        self.scripts = {draft: self.tokenizer.encode(f" {text.strip()}") for draft, text in transcripts.items()}
        """Hold a stock `generate` to one more token than a script has: the last is the end token."""

    def _row(self, clip: Audio, draft: str) -> Row:
        row = super()._row(clip, draft)
        return _ScriptedRow(row.guess, row.expected, script=self.scripts[draft])

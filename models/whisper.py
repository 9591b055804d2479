"""Whisper from transformers' weights: the transcripts of its `generate`, with far less work."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.base import RATE, Audio, Recogniser, Transcript, Vector
from ttsjudge.models.batching import WINDOW_SECONDS, batched, windowed_mean, windows
from ttsjudge.models.transcripts import joined
from ttsjudge.models.weights import fetch, strict_from_pretrained
from ttsjudge.models.whisper_decoder import Decoder, Row
from ttsjudge.models.whisper_draft import Draft, Tokenizer
from ttsjudge.models.whisper_encoder import FRAME, Encoder
from ttsjudge.protocols import Decoding

SPELLINGS = {"jv": "jw", "nb": "no", "fil": "tl"}
"""Languages that Whisper knows by another tag."""
_WINDOW = WINDOW_SECONDS * RATE
_TOKENS_A_SECOND = 3.5
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "model-*.safetensors")


class Whisper(Recogniser):
    def __init__(self, model: Any, tokenizer: Tokenizer) -> None:
        if model.config.activation_function != "gelu":
            raise ValueError(f"its activation is {model.config.activation_function}, and Whisper's is gelu")
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        self.encoder, self.decoder = Encoder(model.model.encoder), Decoder(model)
        self.batch_size = 16
        if model.device.type == "cuda":
            memory = torch.cuda.get_device_properties(model.device).total_memory
            self.batch_size = min(64, max(1, memory // 4 // self.decoder.row_bytes))

    @torch.inference_mode()
    def transcribe(
        self, clips: Sequence[Audio], language: str, decoding: Decoding, drafts: Sequence[str] | None = None
    ) -> list[Transcript]:
        cut = decoding.long_clips == "cut"
        pieces = [[clip[:_WINDOW]] if cut or len(clip) <= _WINDOW else _audible_windows(clip) for clip in clips]
        piece_drafts = [draft for own, draft in zip(pieces, drafts or [""] * len(clips), strict=True) for _ in own]
        run = partial(self._tokens, language=SPELLINGS.get(language, language), decoding=decoding)
        tokens = self._batched(run, [piece for own in pieces for piece in own], piece_drafts)
        texts = joined([self.tokenizer.decode(own) for own in tokens], pieces)
        return [Transcript(text, cut and len(clip) > _WINDOW) for clip, text in zip(clips, texts, strict=True)]

    @torch.inference_mode()
    def features(self, clips: Sequence[Audio]) -> list[Vector]:
        def run(batch: list[Audio]) -> list[Vector]:
            states = (own for pair in self.encoder.early_and_last(batch) for own in torch.stack(pair, 1))
            return [
                own[:, : -(-len(clip) // FRAME)].float().mean(1).cpu().numpy()
                for clip, own in zip(batch, states, strict=True)
            ]

        return [np.asarray(mean, np.float32) for mean in windowed_mean(partial(self._batched, run), clips, 1)]

    def _batched(self, run: Any, clips: Sequence[Audio], *extras: Sequence[str]) -> list[Any]:
        return batched(
            run, clips, self.batch_size * WINDOW_SECONDS, *extras, pad_seconds=WINDOW_SECONDS, device=self.model.device
        )

    def _tokens(self, clips: list[Audio], drafts: list[str], language: str, decoding: Decoding) -> list[list[int]]:
        prompt = self._prompt(language)
        limit = min(decoding.max_new_tokens, self.model.config.max_target_positions - len(prompt))
        generate = partial(self._generate, language=language, beams=decoding.beams, limit=limit)
        if decoding.beams > 1:
            return [generate(clip) for clip in clips]
        rows = [self._row(clip, draft) for clip, draft in zip(clips, drafts, strict=True)]
        self.decoder(self.encoder(clips), prompt, rows, limit)
        return [
            generate(clip) if self._seeks(row.tokens) else row.tokens for clip, row in zip(clips, rows, strict=True)
        ]

    def _row(self, clip: Audio, draft: str) -> Row:
        return Row(Draft(draft, self.tokenizer).guess, round(len(clip) / RATE * _TOKENS_A_SECOND))

    def _prompt(self, language: str) -> list[int]:
        config = self.model.generation_config
        if not config.is_multilingual and language == "en":
            return [config.decoder_start_token_id, config.no_timestamps_token_id]
        if (token := getattr(config, "lang_to_id", {}).get(f"<|{language}|>")) is None:
            raise ValueError(f"This Whisper checkpoint has no language {language!r}.")
        return [config.decoder_start_token_id, token, config.task_to_id["transcribe"], config.no_timestamps_token_id]

    def _seeks(self, tokens: list[int]) -> bool:
        """Rarely Whisper writes two timestamps in a row unasked, and `generate` then listens again from the first.

        From time zero it would do so for ever.
        """
        zero = self.model.generation_config.no_timestamps_token_id + 1
        starts = [first for first, second in pairwise(tokens) if min(first, second) >= zero]
        return bool(starts) and starts[-1] > zero

    def _generate(self, clip: Audio, language: str, beams: int, limit: int) -> list[int]:
        forced = {"language": language, "task": "transcribe"} if self.model.generation_config.is_multilingual else {}
        mel = self.encoder.log_mel([clip], _WINDOW).mT
        options = {"num_beams": beams, "max_new_tokens": limit, "repetition_penalty": 1.0, "return_timestamps": False}
        return self.model.generate(mel, **forced, **options)[0].tolist()


def _audible_windows(clip: Audio) -> list[Audio]:
    """A long clip's windows less the silence at their ends, and less the silent ones: Whisper finds words in those.

    Silence is 50 dB below the clip's loudest moment, or 20 dB below it and within 6 dB of the clip's noise floor.
    """
    hop, margin = RATE // 20, RATE // 2
    pieces = windows(clip)
    levels = [piece[: len(piece) // hop * hop].reshape(-1, hop).std(1) for piece in pieces]
    floor, peak = np.percentile(np.concatenate(levels), [10, 100])
    sounds = [hop * np.flatnonzero(own > max(peak / 316, min(peak / 10, 2 * floor))) for own in levels]
    return [
        piece[max(own[0] - margin, 0) : own[-1] + hop + margin]
        for piece, own in zip(pieces, sounds, strict=True)
        if len(own)
    ]


class _StockTokenizer:
    def __init__(self, stock: Any) -> None:
        self.stock = stock

    def encode(self, text: str) -> list[int]:
        return self.stock.backend_tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self.stock.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)


def load(spec: JudgeSpec, device: str, precision: Precision) -> Whisper:
    folder = fetch(spec, ["*config.json", "*token*.json", "vocab.json", "merges.txt", *_WEIGHTS])
    model = strict_from_pretrained(WhisperForConditionalGeneration, folder, dtype=getattr(torch, precision))
    if not hasattr(model.generation_config, "is_multilingual"):
        raise ValueError("its generation_config.json, which names the language and task tokens, is missing or too old")
    return Whisper(model.to(device), _StockTokenizer(AutoTokenizer.from_pretrained(folder)))

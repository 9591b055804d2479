"""A full-size Whisper with random weights, made without a network.

Such a model would write until the token limit. Its position embeddings are therefore made to spell out one sentence
of a realistic length, whatever it hears. Every layer still does all its work.
"""

from itertools import product
from pathlib import Path

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperTokenizer,
)
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from support.checkpoints import pinned
from ttsjudge.catalog import JudgeSpec

SIZES = {
    # Width, encoder layers, decoder layers, mel bins.
    "whisper-tiny": (384, 4, 4, 80),
    "whisper-base": (512, 6, 6, 80),
    "whisper-small": (768, 12, 12, 80),
    "whisper-medium": (1024, 24, 24, 80),
    "whisper-large-v3": (1280, 32, 32, 128),
    "whisper-large-v3-turbo": (1280, 32, 4, 128),
}
WRONG_EVERY = 8
_WORDS = ["Ah", *map("".join, product("bdfgklmnprst", "aeiou", "bdgkmnt"))]
_TEXT_TOKENS, _TIMESTAMPS, _PROMPT = 50_257, 1501, 4


def draft(tokens: int) -> str:
    """What the model of that many tokens writes, with one word in `WRONG_EVERY` changed."""
    words = enumerate(_WORDS[: tokens - 1], 1)
    return " ".join(_WORDS[-1] if place % WRONG_EVERY == 0 else word for place, word in words) + "."


@torch.no_grad()
def random_whisper(folder: Path, name: str, tokens: int) -> JudgeSpec:
    """A checkpoint of the size of judge `name`, whose every transcript has `tokens` tokens."""
    width, encoder_layers, decoder_layers, mels = SIZES[name]
    tokenizer = _tokenizer()
    token = tokenizer.convert_tokens_to_ids
    end = token("<|endoftext|>")
    ids = {"decoder_start_token_id": token("<|startoftranscript|>")}
    ids |= dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end)
    shape = {"encoder_layers": encoder_layers, "decoder_layers": decoder_layers, "d_model": width}
    for side in ("encoder", "decoder"):
        shape |= {f"{side}_attention_heads": width // 64, f"{side}_ffn_dim": 4 * width}
    torch.manual_seed(0)
    config = WhisperConfig(vocab_size=len(tokenizer) + _TIMESTAMPS, num_mel_bins=mels, **shape, **ids)
    model = WhisperForConditionalGeneration(config)
    model.generation_config = GenerationConfig(
        is_multilingual=True,
        lang_to_id={f"<|{code}|>": token(f"<|{code}|>") for code in LANGUAGES},
        task_to_id={task: token(f"<|{task}|>") for task in ("translate", "transcribe")},
        no_timestamps_token_id=token("<|notimestamps|>"),
        suppress_tokens=[ids["decoder_start_token_id"]],
        begin_suppress_tokens=[end],
        **ids,
    )
    decoder = model.model.decoder
    decoder.embed_tokens.weight[end].normal_(std=config.init_std)
    script = [*token([f"Ġ{word}" for word in _WORDS[: tokens - 1]]), token("."), end]
    decoder.embed_positions.weight[_PROMPT - 1 :][: len(script)] = 1000 * decoder.embed_tokens.weight[script]
    folder = folder / name
    for part in (model.half(), tokenizer, WhisperFeatureExtractor(feature_size=mels)):
        part.save_pretrained(folder)
    return pinned("whisper", folder)


def _tokenizer() -> WhisperTokenizer:
    """Whisper's vocabulary size and special tokens. Each of the made-up words is one token."""
    merges = sorted({(f"Ġ{word[:n]}", word[n]) for word in _WORDS for n in range(len(word))})
    # CTranslate2 knows a multilingual model by its empty token.
    pieces = [*sorted(ByteLevel.alphabet()), *map("".join, merges), ""]
    pieces += [f"unused{number}" for number in range(_TEXT_TOKENS - len(pieces))]
    vocabulary = {piece: number for number, piece in enumerate([*pieces, "<|endoftext|>"])}
    tokenizer = WhisperTokenizer(vocab=vocabulary, merges=merges)
    tasks = ("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps")
    tokenizer.add_tokens([f"<|{name}|>" for name in ("startoftranscript", *LANGUAGES, *tasks)], special_tokens=True)
    return tokenizer

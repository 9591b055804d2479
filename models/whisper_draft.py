"""Guesses at Whisper's next tokens, from what the clip was meant to say."""

import re
from collections.abc import Sequence
from typing import Protocol

_ANCHOR = range(12, 2, -1)
"""How many of the last letters heard must be found in the text: the more, the surer."""
_LETTER = re.compile(r"[^\W_]")
_REPEAT = 6
"""A transcript that repeats this many of its own tokens is taken to be looping."""


class Tokenizer(Protocol):
    def encode(self, text: str) -> list[int]: ...
    def decode(self, tokens: Sequence[int]) -> str: ...


class Draft:
    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.text = _as_whisper_writes(text)
        self.letters = _letters(self.text)
        self.ends = [letter.end() for letter in _LETTER.finditer(self.text)]
        self.lead = 0
        """How many letters further on the text was than the transcript, where the two last agreed."""

    def guess(self, tokens: list[int], limit: int) -> list[int]:
        """At most `limit` tokens that may follow `tokens`."""
        if not limit:
            return []
        guess = _loop(tokens, limit) or self.tokenizer.encode(self._rest(self.tokenizer.decode(tokens))[: 12 * limit])
        return guess[:limit]

    def _rest(self, heard: str) -> str:
        """The text that follows what was heard, or nothing while the two disagree."""
        letters = _letters(heard)
        if not letters:
            return self.text
        for size in _ANCHOR:
            if found := [match.end() for match in re.finditer(re.escape(letters[-size:]), self.letters)]:
                end = min(found, key=lambda place: abs(place - len(letters) - self.lead))
                self.lead = end - len(letters)
                return _join(heard, self.text[self.ends[end - 1] :])
        return ""


def _letters(text: str) -> str:
    return "".join(letter.lower()[0] for letter in _LETTER.findall(text))


def _as_whisper_writes(text: str) -> str:
    """A space first, sentence case, straight apostrophes, no quotation marks, a full stop."""
    text = " ".join(re.sub('["“”„«»]', "", text).replace("’", "'").split())
    if text.isupper() or text.islower():
        text = re.sub(r"\bi\b", "I", text.capitalize())
    if text[-1:].isascii() and text[-1:].isalnum():
        text += "."
    return text and f" {text}"


def _join(heard: str, rest: str) -> str:
    """Whisper's own punctuation replaces the text's, and decides whether a capital follows."""
    if heard[-1] not in ".,?!;:。，？！":
        return rest.removeprefix(heard[-1]) if heard[-1] in "'-" else rest
    words = re.sub(r"^\W+", "", rest)
    if heard[-1] in ".?!":
        words = words[:1].upper() + words[1:]
    return words and " " * heard[-1].isascii() + words


def _loop(tokens: list[int], limit: int) -> list[int]:
    """More of the same, if the transcript is going round."""
    for period in range(1, len(tokens) - _REPEAT + 1):
        if tokens[-_REPEAT:] == tokens[-_REPEAT - period : -period]:
            return tokens[-period:] * (limit // period + 1)
    return []

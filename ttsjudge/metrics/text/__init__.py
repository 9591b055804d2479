"""Word and character errors of a transcript against its text, under a protocol's text rules."""

from dataclasses import dataclass

from ttsjudge.languages import UNSPACED, primary
from ttsjudge.metrics.text.edits import Counts, Run, align, count
from ttsjudge.metrics.text.fair import fair_tokens
from ttsjudge.metrics.text.normalisers import normalisers
from ttsjudge.protocols import TextRules

__all__ = ["Counts", "TextScore", "character_unit", "score"]


@dataclass(frozen=True, slots=True)
class TextScore:
    words: Counts | None
    """None in a language written without spaces, and when the text normalises to nothing."""
    chars: Counts | None
    """None when the text normalises to nothing."""
    alignment: list[Run]
    reference: list[str]
    """The text's tokens as they were aligned: words, or characters in a language written without spaces."""
    hypothesis: list[str]


def score(text: str, transcript: str, rules: TextRules, lang: str) -> TextScore:
    if rules == "default":
        reference, hypothesis = fair_tokens(text, transcript, lang)
    else:
        for_text, for_transcript = normalisers(rules, lang)
        reference, hypothesis = for_text(text), for_transcript(transcript)
    separator = "" if primary(lang) in UNSPACED else " "
    if not reference:
        return TextScore(None, None, [("ins", "", separator.join(hypothesis))] if hypothesis else [], [], hypothesis)
    counts, alignment = align(reference, hypothesis, separator)
    if not separator:
        return TextScore(None, counts, alignment, reference, hypothesis)
    return TextScore(counts, count(" ".join(reference), " ".join(hypothesis)), alignment, reference, hypothesis)


def character_unit(rules: TextRules, lang: str) -> str:
    """What CER counts, in a phrase for reports."""
    points = "code points after NFC" if rules in ("default", "msbench") else "code points"
    return f"{points}, spaces {'left out' if primary(lang) in UNSPACED else 'included'}"

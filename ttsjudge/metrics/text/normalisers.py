"""Each rule set as a chain of small steps. A step is a call or two into C, never a Python loop over characters."""

import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from opencc import OpenCC
from zhon import hanzi

from ttsjudge.languages import UNSPACED, primary
from ttsjudge.metrics.text.spelling import by_num2words
from ttsjudge.protocols import TextRules

Step = Callable[[str], str]


@dataclass(frozen=True)
class Normaliser:
    steps: tuple[Step, ...]
    split: Callable[[str], list[str]]

    def clean(self, text: str) -> str:
        for step in self.steps:
            text = step(text)
        return text

    def __call__(self, text: str) -> list[str]:
        return self.split(self.clean(text))


class _Table(dict[int, str]):
    """A `str.translate` table that asks `rule` about each character once."""

    def __init__(self, rule: Step) -> None:
        self.rule = rule

    def __missing__(self, point: int) -> str:
        self[point] = self.rule(chr(point))
        return self[point]


def _each_character(rule: Step) -> Step:
    table = _Table(rule)
    return lambda text: text.translate(table)


def _replacing(marks: str, replacement: str) -> Step:
    return _each_character(lambda char: replacement if char in marks else char)


_LOOK_ALIKES = (
    dict.fromkeys("’‘ʼʻ`´′＇", "'")
    | dict.fromkeys("‐‑", "-")
    | {"\u200b": " ", "ـ": "", "，": "、", "٫": ".", "٬": ",", "٪": "%", "⁄": "/", "℃": "°c", "℉": "°f", "İ": "i"}
)


def _plain_form(char: str) -> str:
    """One spelling for what differs only in print: widths, ligatures, digits, apostrophes, invisible marks."""
    category = unicodedata.category(char)
    if char in _LOOK_ALIKES:
        return _LOOK_ALIKES[char]
    if category == "Cf" or "\ufe00" <= char <= "\ufe0f":
        return ""
    if category == "Zs":
        return " "
    if category == "Nd":
        return str(int(char))
    if "\ufb00" <= char <= "\uffef" or "Ⅰ" <= char <= "ⅿ":
        return unicodedata.normalize("NFKC", char)
    return char


compose: Step = partial(unicodedata.normalize, "NFC")
plain_forms = _each_character(_plain_form)
only_letters = _each_character(lambda char: char if char == "'" or unicodedata.category(char)[0] in "LMN" else " ")
_OUTER_APOSTROPHES = re.compile(r"'(?:(?<![^ ']')|(?![^ ']))")


def turkish_case(text: str) -> str:
    return text.replace("I", "ı")


def one_chinese_zero(text: str) -> str:
    return text.replace("〇", "零")


@cache
def _to_simplified() -> OpenCC:
    return OpenCC("t2s")


def simplify(text: str) -> str:
    return _to_simplified().convert(text)


def words(text: str) -> list[str]:
    """Punctuation and symbols part words; an apostrophe inside a word stays."""
    text = only_letters(text)
    return (_OUTER_APOSTROPHES.sub(" ", text) if "'" in text else text).split()


def letters(text: str) -> list[str]:
    return characters(only_letters(text).replace("'", ""))


def characters(text: str) -> list[str]:
    return list("".join(text.split()))


_SPACES = re.compile(r"\s\s+")


def jiwer_words(text: str) -> list[str]:
    """As jiwer splits: a tab or a no-break space that stands alone does not part two words."""
    if text.isprintable():
        return text.split()
    text = _SPACES.sub(" ", text).strip()
    return text.split(" ") if text else []


_MSBENCH_LOCALES = {"en": "en", "es": "es", "nl": "nl", "pt": "pt_BR"}
_INT_DIGITS = 4300  # What int() takes. The benchmark leaves a number that it cannot spell as it stands.
_MSBENCH_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def msbench_numbers(locale: str, text: str) -> str:
    def spell(found: re.Match[str]) -> str:
        digits = found[0].replace(",", ".")
        if "." in digits:
            return by_num2words(float(digits), locale) or found[0]
        return (len(digits) <= _INT_DIGITS and by_num2words(int(digits), locale)) or found[0]

    return _MSBENCH_NUMBER.sub(spell, text)


_ASCII_BUT_APOSTROPHE = string.punctuation.replace("'", "")
msbench_punctuation = _replacing(_ASCII_BUT_APOSTROPHE + "«»„“”‘’…–—¿¡", " ")
seed_punctuation = _replacing(_ASCII_BUT_APOSTROPHE + hanzi.punctuation, "")
f5_punctuation = _replacing(string.punctuation + hanzi.punctuation, "")


@lru_cache(maxsize=256)
def normalisers(rules: TextRules, lang: str) -> tuple[Normaliser, Normaliser]:
    """For the text and for the transcript."""
    language = primary(lang)
    unspaced = language in UNSPACED
    steps: list[Step]
    split: Callable[[str], list[str]]
    if rules == "default":
        casing = [turkish_case] if language in ("tr", "az") else []
        script = [simplify, one_chinese_zero] if language in ("zh", "yue") else []
        steps = [compose, plain_forms, *casing, str.lower, compose, *script]
        split = letters if unspaced else words
    elif rules == "msbench":
        numbers = [partial(msbench_numbers, _MSBENCH_LOCALES[language])] if language in _MSBENCH_LOCALES else []
        steps = [compose, str.lower, *numbers, msbench_punctuation]
        split = characters if unspaced else str.split
    else:
        punctuation = seed_punctuation if rules == "seed-tts-eval" else f5_punctuation
        if language == "zh":  # The scripts keep the case here, and fold only the transcript.
            return Normaliser((punctuation,), characters), Normaliser((simplify, punctuation), characters)
        steps = [punctuation, str.lower]
        split = characters if unspaced else jiwer_words
    both = Normaliser(tuple(steps), split)
    return both, both

"""Finds what is not said as it is written: numbers, symbols, abbreviations and hyphenated words."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import regex

from ttsjudge.languages import primary
from ttsjudge.metrics.text.cldr import Cldr
from ttsjudge.metrics.text.grammar import END, LETTER, START, VULGAR, any_of, grammar
from ttsjudge.metrics.text.lexicon import BARE_ORDINALS, DOTTED_ORDINALS, fill
from ttsjudge.metrics.text.normalisers import normalisers
from ttsjudge.metrics.text.readings import Quantity, Reader
from ttsjudge.metrics.text.spelling import Speller

Reading = tuple[str, ...]

_READING_ROOM = 15_000
"""A form's readings times its length in characters."""
_JOINED = re.compile(r"[-.](?:(?<=-)\w| ?\w\b)")
"""A hyphenated word, or initials."""
_RANGE_GOES_ON = re.compile(r"[-–][$€£]?\d")
_PRICE_RANGE_SO_FAR = regex.compile(r"(?<=([$€£])[\d.,]{1,20}[-–])")
_SAID_ALONE = ("km", "kg", "cm", "mph", "lb", "lbs", "oz", "км", "кг")
"""Units that are plain enough with no digits before them."""
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (number // 10) + _ROMAN_UNITS[number % 10]: number for number in range(2, 40) if number not in (5, 10)}


class Form(NamedTuple):
    written: str
    read: Callable[..., Iterator[str]]
    arguments: tuple[Any, ...]
    values: tuple[tuple[Hashable, ...], ...] = ()
    """For digits: what they may stand for. 10:30 stands for (10, 30)."""


class Forms:
    """The forms of one language, in text that the default normaliser has cleaned."""

    def __init__(self, lang: str) -> None:
        language, cldr = primary(lang), Cldr(lang)
        brief, thorough = Speller(lang, thorough=False), Speller(lang, thorough=True)
        self._lexicon = lexicon = brief.lexicon
        self._normaliser = normalisers("default", lang)[0]
        self._bare_ordinals = BARE_ORDINALS.fullmatch(language)
        self._dotted_ordinals = DOTTED_ORDINALS.fullmatch(language)
        self._month_first = lang in ("en", "en-US")
        self._units = units = self._unit_phrases(cldr)
        self._brief, self._thorough = Reader(brief, cldr, units), Reader(thorough, cldr, units)
        alone = {sign: [phrase.replace("{n}", "") for phrase in phrases] for sign, phrases in units.items()}
        self._symbols = {sign: alone[sign] for sign in alone if len(sign) == 1 and not sign.isalpha()}
        self._symbols |= {sign: list(fill(said)) for sign, said in lexicon.symbols.items()}
        self._abbreviations = {sign: alone[sign] for sign in _SAID_ALONE if sign in alone}
        self._abbreviations |= {short: list(fill(said)) for short, said in lexicon.abbreviations.items()}
        self._short_words = frozenset(self._abbreviations) | frozenset(_ROMAN)
        months = any_of({name for month in range(1, 13) for name in cldr.months(month, ("wide", "abbreviated"))})
        self._month_before = regex.compile(rf"(?<={START}{months}\.? (?:the )?)")
        self._month_after = regex.compile(rf"\.? (?:de |of )?{months}{END}")
        self._pattern = grammar(language, lexicon, cldr.decimal_comma, units, self._symbols, self._short_words)
        self._signs = re.compile(f"[0-9{VULGAR}{re.escape(''.join(self._symbols))}]")
        self.rule_sets = len(thorough.rule_sets)
        """How many times over a number is spelled for its readings."""
        self.usual = lru_cache(maxsize=4096)(self._usual)
        self.readings = lru_cache(maxsize=512)(self._readings)

    def has_signs(self, text: str) -> bool:
        """Digits or symbols."""
        return self._signs.search(text) is not None

    def has_short_words(self, text: str, words: list[str]) -> bool:
        """Whether there may be a form that is usually counted as it is written."""
        return not self._short_words.isdisjoint(words) or _JOINED.search(text) is not None

    def scan(self, text: str) -> list[str | Form]:
        items: list[str | Form] = []
        done = 0
        for found in self._pattern.finditer(text):
            items += self._normaliser.split(text[done : found.start()])
            items.append(self._form(found))
            done = found.end()
        return [*items, *self._normaliser.split(text[done:])]

    def _usual(self, form: Form) -> Reading:
        return tuple(self._normaliser(next(form.read(self._brief, *form.arguments))))

    def _readings(self, form: Form) -> list[Reading]:
        most = _READING_ROOM // len(form.written)
        phrases = dict.fromkeys(islice(form.read(self._thorough, *form.arguments), most))
        return list(dict.fromkeys([self.usual(form), *(tuple(self._normaliser(phrase)) for phrase in phrases)]))

    def _unit_phrases(self, cldr: Cldr) -> dict[str, list[str]]:
        units = cldr.units()
        for sign, said in self._lexicon.units.items():
            own = [phrase if "{n}" in phrase else "{n} " + phrase for phrase in fill(said, n=["{n}"])]
            units[sign] = [*units.get(sign, []), *own]
        for sign, phrases in units.items():
            # Letters may be no unit at all. A sign with no known name is kept apart from others by Unicode's.
            spoken = [phrase for phrase in phrases if regex.search(LETTER, phrase.replace("{n}", ""))]
            if sign[0].isalpha() and sign[-1] != "$":
                units[sign] = ["{n} " + sign, *spoken]
            else:
                units[sign] = spoken or ["{n} " + " ".join(map(unicodedata.name, sign))]
        return units

    def _form(self, found: regex.Match[str]) -> Form:
        written = found[0]
        if found["date"]:
            return self._date(written)
        if found["hour"]:
            return self._clock(found)
        if found["top"] or found["vulgar"]:
            return self._fraction(found)
        if found["whole"] or found["part"]:
            return self._quantity(found)
        if mark := found["between"]:
            said = self._lexicon.between.get("-" if mark in "–~−" else mark, "")
            return Form(written, Reader.phrases, ("", *fill(said)))
        if found["symbol"]:
            unsaid = () if written in "&%=" else ("",)
            return Form(written, Reader.phrases, (*unsaid, *self._symbols[written]))
        if written in _ROMAN:
            return Form(written, Reader.roman, (written, _ROMAN[written]))
        joined = re.sub(r"[-. ]", "", written)
        if joined == "no":
            return Form(written, Reader.phrases, (written, joined, *self._symbols.get("#", [])[:1]))
        expansions = [] if found["hyphenated"] else self._abbreviations.get(joined, [])
        return Form(written, Reader.phrases, (written, joined, *expansions))

    def _clock(self, found: regex.Match[str]) -> Form:
        hour, minute, dotted = int(found["hour"]), int(found["minute"]), bool(found["dotted"])
        meridiem = found.groupdict().get("meridiem") or ""
        of_day = hour % 12 + 12 * (meridiem == "p") if meridiem else hour
        values: list[tuple[Hashable, ...]] = [(of_day, minute)]
        if dotted or not minute:
            values.append((Decimal(f"{hour}.{minute:02}"),))
        return Form(found[0], Reader.clock, (hour, minute, meridiem, dotted), tuple(values))

    def _date(self, written: str) -> Form:
        fields = tuple(re.split(r"[-./]", written))
        first, second, third = map(int, fields)
        if len(fields[0]) == 4:
            year, month, day = first, second, third
        elif second > 12 or (self._month_first and first <= 12):
            year, month, day = third, first, second
        else:
            year, month, day = third, second, first
        return Form(written, Reader.date, (year, month, day, fields), ((first, second, third), (year, month, day)))

    def _fraction(self, found: regex.Match[str]) -> Form:
        top, bottom = unicodedata.normalize("NFKC", found["vulgar"] or f"{found['top']}⁄{found['bottom']}").split("⁄")
        whole = found["mixed"] or ""
        values = ((int(whole or 0) + Fraction(int(top), int(bottom)),), (int(top), int(bottom)))
        return Form(found[0], Reader.fraction, (whole, int(top), int(bottom), found["unit"] or ""), values)

    def _quantity(self, found: regex.Match[str]) -> Form:
        text, (start, end) = found.string, found.span()
        groups = re.findall(r"\d+", found["whole"] or "0")
        whole, part = "".join(groups), found["part"] or ""
        ordinal = ""
        if len(whole) <= 2 and self._month_after.match(text, end):
            ordinal = self._lexicon.day_before_month
        elif len(whole) <= 2 and self._month_before.match(text, start):
            ordinal = self._lexicon.day_after_month
        elif self._bare_ordinals or (self._dotted_ordinals and text.startswith(".", end)):
            ordinal = "{nth}"
        opened = None if found.groupdict().get("suffix") else _PRICE_RANGE_SO_FAR.match(text, start)
        around = text[max(start - 2, 0) : start] + "#" + text[end : end + 2]
        quantity = Quantity(
            whole,
            part,
            groups=tuple(groups) if " " in (found["whole"] or "") else (),
            grouped=len(groups) > 1,
            negative=bool(found["minus"]),
            scale=found["scale"] or "",
            unit=found["prefix"] or found["unit"] or (opened[1] if opened else ""),
            opens_range=_RANGE_GOES_ON.match(text, end) is not None,
            suffix=found.groupdict().get("suffix") or "",
            ordinal=ordinal,
            in_code=re.search(r"[a-z]-?#|\d[-. ]#|#[-. ]\d|#[年后]", around) is not None,
        )
        values: list[tuple[Hashable, ...]] = [(Decimal(f"{'-' * quantity.negative}{whole}.{part}"),)]
        if quantity.groups:
            values.append(tuple(map(int, groups)))
        if quantity.unit in ("pm", "p.m"):
            values.append((int(whole[-2:]) % 12 + 12, 0))
        # With a scale word it may be only a part of its number, as in 1万2000.
        return Form(found[0], Reader.quantity, (quantity,), () if quantity.scale else tuple(values))


@lru_cache(maxsize=32)
def forms_of(lang: str) -> Forms:
    return Forms(lang)

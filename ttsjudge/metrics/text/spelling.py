"""Whole numbers in words, from CLDR's rule sets and from num2words. The two often differ, and both are right."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from threading import Lock
from typing import Literal

from num2words import CONVERTER_CLASSES, num2words
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError, RbnfSpecialRule, TextRulePart

from ttsjudge.languages import primary
from ttsjudge.metrics.text.lexicon import LEXICONS, Lexicon, Rewrites, fill

Kind = Literal["cardinal", "ordinal", "year"]

LONGEST = 15
"""Digits. A longer number is only read digit by digit."""

_LONGEST_CODE = 100
"""Digits. A longer string has one reading."""

_RBNF_NAMES = {"nb": "no", "tl": "fil", "pt-PT": "pt_PT", "yue": "yue_Hans"}
_NUM2WORDS_NAMES = {"kk": "kz", "nb": "no", "pt": "pt_BR", "pt-PT": "pt"}
_NUM2WORDS_LOCK = Lock()
# The forms that CLDR has only in part.
_INFLECTIONS: dict[tuple[str, Kind], list[dict[str, str]]] = {
    ("ru", "ordinal"): [{"case": case, "gender": gender} for case in "ngdaip" for gender in "mfnp"],
    ("uk", "cardinal"): [
        {"case": case, "gender": gender}
        for case in ("genitive", "dative", "accusative", "instrumental", "locative")
        for gender in ("masculine", "feminine")
    ],
}
# Where a library spells one number as another, which would forgive a wrong one. Amharic also never returns.
_NUM2WORDS_LOCALES = set(CONVERTER_CLASSES) - {"am", "az", "be", "cy"}
_RBNF_WRONG_FROM = {"ak": 1000, "lt": 1000, "sl": 1000, "ff": 10_000, "ga": 10_000, "zu": 10_000}
_RBNF_ORDINALS_WRONG_FROM = _RBNF_WRONG_FROM | {"hr": 600, "hu": 10_000, "it": 10_000, "vec": 10_000}


def by_num2words(number: float, locale: str, kind: Kind = "cardinal", **inflection: object) -> str | None:
    # Its converters are shared and keep state, and each has its own exceptions for what it cannot spell.
    with _NUM2WORDS_LOCK, suppress(Exception):
        return num2words(number, lang=locale, to=kind, **inflection)
    return None


def vary(phrases: Iterable[str], rewrites: Rewrites) -> list[str]:
    found = dict.fromkeys(phrases)
    for pattern, replacement in rewrites:
        found |= dict.fromkeys([re.sub(pattern, replacement, phrase) for phrase in found])
    return list(found)


def _name_among(known: Iterable[str], aliases: dict[str, str], lang: str) -> str | None:
    names = (aliases.get(tag, tag.replace("-", "_")) for tag in (lang, primary(lang)))
    return next((name for name in names if name in known), None)


@cache
def _engine(name: str | None) -> RbnfEngine:
    return RbnfEngine.for_language(name) if name else RbnfEngine("")


def _kind_of(ruleset: str) -> Kind | None:
    if not ruleset.startswith("spellout") or ruleset.endswith(("financial", "days", "latn", "verbose")):
        return None
    return "year" if "year" in ruleset else "ordinal" if "ordinal" in ruleset else "cardinal"


class Speller:
    """Gives every spelling when `thorough`, and else only the usual one, which is much less work."""

    def __init__(self, lang: str, thorough: bool) -> None:
        self.lexicon = LEXICONS.get(primary(lang), Lexicon())
        self._thorough = thorough
        self._engine = _engine(_name_among(RbnfEngine.get_supported_languages(), _RBNF_NAMES, lang))
        self._locale = _name_among(_NUM2WORDS_LOCALES, _NUM2WORDS_NAMES, lang)
        self.rule_sets = [
            (name, _kind_of(name)) for name, rules in self._engine.rulesets.items() if not rules.is_private
        ]
        self.points = [*fill(self.lexicon.point), *self._words_of(RbnfSpecialRule.IMPROPER_FRACTION)] or ["point"]
        self.minuses = [*fill(self.lexicon.minus), *self._words_of(RbnfSpecialRule.NEGATIVE_NUMBER)] or ["minus"]
        self.spell = lru_cache(maxsize=4096)(self._spell)

    def cardinals(self, number: int) -> list[str]:
        """The digits themselves in a language that neither library knows."""
        return self.spell(number, "cardinal") or [str(number)]

    def ordinals(self, number: int) -> list[str]:
        return self.spell(number, "ordinal")

    def digits(self, digits: str) -> list[str]:
        names = [self.cardinals(digit)[0] for digit in range(10)]
        variants = self.lexicon.digit_variants if len(digits) <= _LONGEST_CODE else ()
        return self._vary([" ".join(names[int(digit)] for digit in digits)], variants)

    def padded(self, number: int) -> list[str]:
        """Minutes, cents or the end of a year: 05 keeps its zero."""
        return self.cardinals(number) if number > 9 else self.digits(f"{number:02}")

    def _spell(self, number: int, kind: Kind) -> list[str]:
        if kind == "year" and self.lexicon.years_by_digit:
            return self.digits(str(number))
        found: list[str] = []
        faults = _RBNF_ORDINALS_WRONG_FROM if kind == "ordinal" else _RBNF_WRONG_FROM
        for name, its_kind in self.rule_sets if number < faults.get(self._engine.language, number + 1) else ():
            if its_kind == kind and (self._thorough or not found):
                with suppress(RbnfError, RecursionError):
                    found.append("".join(self._engine.iter_format_number(number, name)))
        # Its years are no help: CLDR has the usual ones, and it turns Japanese ones into eras.
        if self._locale and kind != "year" and (self._thorough or not found):
            inflections = _INFLECTIONS.get((self._locale, kind), []) if self._thorough else []
            found += (by_num2words(number, self._locale, kind, **form) or "" for form in [{}, *inflections])
        spelled = (phrase.replace("\xad", "").replace(",", "").lower() for phrase in found)
        return self._vary(
            (phrase for phrase in spelled if phrase and not re.search(r"\d", phrase)), self.lexicon.variants
        )

    def _vary(self, phrases: Iterable[str], rewrites: Rewrites) -> list[str]:
        return vary(phrases, rewrites if self._thorough else ())

    def _words_of(self, special: RbnfSpecialRule) -> list[str]:
        rules = (self._engine.rulesets[name].special_rules.get(special) for name, kind in self.rule_sets if kind)
        texts = ([part.text for part in rule.parts if isinstance(part, TextRulePart)] for rule in rules if rule)
        return list(dict.fromkeys(words[0].strip() for words in texts if len(words) == 1 and words[0].strip(" .,-")))

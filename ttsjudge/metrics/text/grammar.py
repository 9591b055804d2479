"""The regular expression that finds a language's written forms in cleaned, lower-case text."""

from collections.abc import Collection, Iterable

import regex

from ttsjudge.languages import UNSPACED
from ttsjudge.metrics.text.cldr import CURRENCIES
from ttsjudge.metrics.text.lexicon import SHORT_SCALES, Lexicon

LETTER = r"[\p{L}\p{M}]"
START, END = r"(?<![\p{L}\p{M}\p{N}]'?)", r"(?!'?[\p{L}\p{M}\p{N}])"
VULGAR = "¼½¾⅐-⅞"

_NEVER = "(?!)"
_DATE = r"""
    (?<!\d[-./])
    (?P<date> [12]\d{3} (?P<by>[-/]) \d\d? (?P=by) \d\d? | \d\d? (?P<by>[-./]) \d\d? (?P=by) [12]\d{3} )
    (?![-./]?\d)
"""
_FRACTION = rf"""
    (?<!\d/)
    (?: (?:(?P<mixed>\d{{1,3}})[\ -])? (?P<top>[1-9]\d?) / (?P<bottom>[1-9]\d?0?) (?![/.,]?\d)
      | (?:(?P<mixed>\d{{1,3}})\ ?)? (?P<vulgar>[{VULGAR}]) )
"""
# A dash is a minus unless it follows a word or a number. Chinese and Japanese leave no space before one.
_MINUS = r"""
    (?P<minus> (?: (?<![\p{L}\p{M}\p{N}%°)-] | \d\ ) | (?<=(?<!\d)[\p{Han}\p{Hiragana}]) ) [-–] | (?<!\d\ ?) − )
"""
# Groups that are the same in any language: 1,000,000, India's 1,00,000 and 10 000.
_PLAINLY_GROUPED = r"[1-9]\d{0,2}(?:,\d{3}){2,}+ | [1-9]\d?(?:,\d\d){1,6},\d{3} | [1-9]\d{0,2}(?:\ 000)++"
_BETWEEN = r"(?<=\d[%°]?) (?: (?P<between>[-–−~:/.]) | \ (?P<between>[-–−])\  ) (?=[$€£]?\d)"


def any_of(words: Iterable[str]) -> str:
    longest_first = sorted(filter(None, words), key=len, reverse=True)
    return f"(?:{'|'.join(map(regex.escape, longest_first)) or _NEVER})"


def grammar(
    language: str,
    lexicon: Lexicon,
    decimal_comma: bool,
    units: Collection[str],
    symbols: Iterable[str],
    short_words: Iterable[str],
) -> regex.Pattern[str]:
    spaced = language not in UNSPACED
    end = END if spaced else "(?![a-z0-9])"
    lettered = [sign for sign in units if sign[-1].isalnum() and (spaced or sign[0] < "\u0100")]
    signs = [sign for sign in units if not sign[-1].isalnum()]
    # The s of 1990s is left to be a suffix, which may yet turn out to be seconds.
    unit = rf"(?!s{end}) \ ? (?P<unit> {any_of(lettered)}{end} | {any_of(signs)} )"
    words = rf"""
        {START} (?: (?P<initials> \p{{Ll}} (?:\.\ ?\p{{Ll}}{END})+ | ee\.\ ?uu | ph\.\ ?d{END} )
                  | (?P<hyphenated> {LETTER}++ (?:-{LETTER}++)+ ) {END}
                  | (?: {any_of(short_words)} | no(?=\.\ ?\d) ) {END} )
    """
    alternatives = [
        _DATE,
        _clock(language, lexicon, unit, end),
        rf"{_FRACTION} (?: (?:st|nd|rd|th)s?{end} | {unit} )?",
        _quantity(lexicon, decimal_comma, unit, end, spaced),
        _BETWEEN,
        f"(?P<symbol>{any_of(symbols)})",
        *([words] if spaced else []),
    ]
    return regex.compile("|".join(f"(?:{alternative})" for alternative in alternatives), regex.VERBOSE)


def _clock(language: str, lexicon: Lexicon, unit: str, end: str) -> str:
    """10:30, the French 10h30, and 10.30 where the words round it make it a time."""
    hour, minute = r"(?P<hour>[01]?\d|2[0-4])", r"(?P<minute>[0-5]\d) (?![.,:]?\d)"
    colon = r"(?::|\ ?h\ ?)" if language in ("fr", "pt") else ":"
    meridiem = rf"\ ?(?P<meridiem>[ap])\.?\ ?m{end}" if "pm" in lexicon.units else _NEVER
    tail = rf"(?: {meridiem} | \ {any_of([lexicon.clock_word])}{end} )"
    lead = rf"(?<=\b{any_of(lexicon.before_clock.split('|'))}\ )"
    return rf"""
        (?<!\d[.:])
        (?: {hour} {colon} {minute} {tail}?
          | {hour} (?P<dotted>\.) {minute} {tail}
          | {lead} {hour} (?P<dotted>\.) {minute} (?! {unit} | \ {any_of(lexicon.scales)} ) )
    """


def _quantity(lexicon: Lexicon, decimal_comma: bool, unit: str, end: str, spaced: bool) -> str:
    """Three digits after a mark are read by the language's own rule. Otherwise a point is decimal everywhere."""
    group, mark = (r"[.\ ']", "[.,]") if decimal_comma else ("[,']", r"\.")
    number = rf"""
        (?: (?P<whole> [1-9]\d{{0,2}} (?P<by>{group}) \d{{3}} (?:(?P=by)\d{{3}})*+ | {_PLAINLY_GROUPED} ) (?!\d)
          | (?P<whole>\d++)
          | (?<![\p{{L}}\p{{N}}.)]) (?=\.\d) )
        (?: (?<!\d{mark}\d{{1,2}}) {mark} (?P<part>\d++) (?!{mark}\d) )? (?<=\d)
    """
    prefix = rf"(?P<prefix> {any_of(sign for sign in CURRENCIES if not sign.isalpha())} | (?<!\d\ ?)% )"
    scale = rf"\ ?(?P<scale>{any_of(lexicon.scales)}){end if spaced else ''}"
    suffix = rf"(?:['-]|\.(?=[ºª]))? (?P<suffix>{LETTER}+)" if spaced else _NEVER
    return rf"""
        {_MINUS}?
        (?: {prefix} \ ? (?P<minus>-)? {number} (?: {scale} | (?P<scale>{any_of(SHORT_SCALES)}){end} )?
          | {number} (?: {scale} | (?P<scale>k|mn|bn){end} )? (?: {unit} | {suffix} )? )
    """

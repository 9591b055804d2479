"""A language's separators, months, units and currencies, from the CLDR data in Babel."""

from contextlib import suppress

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_name, get_decimal_symbol
from babel.units import format_unit

from ttsjudge.languages import primary

_UNITS = {
    "concentr-percent": "%",
    "concentr-permille": "‰",
    "angle-degree": "°",
    "temperature-celsius": "°c",
    "temperature-fahrenheit": "°f",
    "length-kilometer": "km",
    "length-meter": "m",
    "length-centimeter": "cm",
    "length-millimeter": "mm",
    "length-mile": "mi",
    "length-foot": "ft",
    "length-yard": "yd",
    "area-square-meter": "m² m2",
    "area-square-kilometer": "km² km2",
    "volume-cubic-meter": "m³ m3",
    "volume-liter": "l",
    "volume-milliliter": "ml",
    "mass-kilogram": "kg",
    "mass-gram": "g",
    "mass-milligram": "mg",
    "mass-pound": "lb lbs",
    "mass-ounce": "oz",
    "speed-kilometer-per-hour": "km/h kph",
    "speed-mile-per-hour": "mph",
    "speed-meter-per-second": "m/s",
    "duration-hour": "h hr hrs",
    "duration-minute": "min mins",
    "duration-second": "s sec secs",
    "duration-millisecond": "ms",
    "digital-kilobyte": "kb",
    "digital-megabyte": "mb",
    "digital-gigabyte": "gb",
    "digital-terabyte": "tb",
    "frequency-hertz": "hz",
    "frequency-kilohertz": "khz",
    "frequency-megahertz": "mhz",
    "frequency-gigahertz": "ghz",
    "power-watt": "w",
    "power-kilowatt": "kw",
    "energy-kilowatt-hour": "kwh",
    "electric-volt": "v",
}
CURRENCIES = {
    "$": "USD",
    "us$": "USD",
    "usd": "USD",
    "€": "EUR",
    "eur": "EUR",
    "£": "GBP",
    "gbp": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₽": "RUB",
    "₩": "KRW",
    "₺": "TRY",
    "₴": "UAH",
    "₸": "KZT",
    "r$": "BRL",
}
_COUNTS = (5, 1, 2, 1.5)
"""Between them they draw out a language's plural forms."""


class Cldr:
    def __init__(self, lang: str) -> None:
        self._locales = []
        for tag in (lang, primary(lang), *(("en-US", "en-GB") if primary(lang) == "en" else ())):
            with suppress(UnknownLocaleError, ValueError):
                self._locales.append(Locale.parse(tag, sep="-"))
        self.decimal_comma = bool(self._locales) and get_decimal_symbol(self._locales[0]) == ","

    def months(self, month: int, widths: tuple[str, ...] = ("wide",)) -> list[str]:
        return [
            locale.months[context][width][month].lower().rstrip(".")
            for locale in self._locales[:1]
            for context in ("format", "stand-alone")
            for width in widths
        ]

    def units(self) -> dict[str, list[str]]:
        """What follows or precedes a number in writing, with phrases that say it round `{n}`."""
        found: dict[str, list[str]] = {}
        for unit, signs in _UNITS.items():
            phrases = self._phrases(unit, "long")
            local = [phrase.replace("{n}", "").strip(" .") for phrase in self._phrases(unit, "short")[:1]]
            for sign in [*signs.split(), *(sign for sign in local if len(sign) > 1 and sign.isalpha())]:
                found.setdefault(sign, phrases)
        for sign, codes in CURRENCIES.items():
            found[sign] = ["{n} " + name for code in codes.split() for name in self._currency(code)]
        return found

    def _phrases(self, unit: str, length: str) -> list[str]:
        phrases = []
        for locale in self._locales:
            for count in _COUNTS:
                # The format leaves a mark where the number ends.
                phrase = format_unit(count, unit, length, format="0'§'", locale=locale)  # type: ignore[arg-type]
                before, mark, after = phrase.partition("§")
                if mark and unit not in phrase:
                    phrases.append(before.rstrip("0123456789") + "{n}" + after.lower())
        return list(dict.fromkeys(phrases))

    def _currency(self, code: str) -> list[str]:
        """People say "dollars", which is the shortest word of "Australian dollars" though not of "US dollars"."""
        names = []
        for locale in self._locales:
            for count in _COUNTS:
                words = get_currency_name("AUD" if code == "USD" else code, count, locale).split()
                if len(words) > 1:
                    names.append(min(words, key=lambda word: (len(word), word[0].isupper())))
                names.append(get_currency_name(code, count, locale))
        return list(dict.fromkeys(name.lower() for name in names))

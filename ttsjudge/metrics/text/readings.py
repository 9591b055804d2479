"""The usual ways to say each kind of written form, the most usual first."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from ttsjudge.metrics.text.cldr import CURRENCIES, Cldr
from ttsjudge.metrics.text.lexicon import SHORT_SCALES, fill
from ttsjudge.metrics.text.spelling import LONGEST, Speller, vary

_YEARS = range(1100, 2100)


class Quantity(NamedTuple):
    whole: str
    part: str = ""
    """The digits after the decimal mark."""
    groups: tuple[str, ...] = ()
    """When parted by spaces, which may also part separate numbers."""
    grouped: bool = False
    negative: bool = False
    scale: str = ""
    unit: str = ""
    opens_range: bool = False
    """Its unit may be said only once, after the other end: $5-$10."""
    suffix: str = ""
    """Letters written on to it, as in 31st, 1990s and 5-year."""
    ordinal: str = ""
    """A template, where the context allows an ordinal."""
    in_code: bool = False
    """Next to letters or other digit groups, as in B52 or a telephone number."""


class Reader:
    def __init__(self, speller: Speller, cldr: Cldr, units: dict[str, list[str]]) -> None:
        self._speller, self._cldr, self._units = speller, cldr, units
        self._lexicon = speller.lexicon

    def phrases(self, *phrases: str) -> Iterator[str]:
        yield from phrases

    def roman(self, written: str, number: int) -> Iterator[str]:
        yield written
        yield from self._speller.cardinals(number)
        yield from fill(self._lexicon.day_after_month, nth=self._speller.ordinals(number))

    def quantity(self, quantity: Quantity) -> Iterator[str]:
        phrases = self._with_unit(quantity) if quantity.unit else self._with_suffix(quantity)
        for phrase in phrases:
            if quantity.negative:
                yield from (f"{minus} {phrase}" for minus in self._speller.minuses)
            else:
                yield phrase

    def fraction(self, whole: str, top: int, bottom: int, unit: str) -> Iterator[str]:
        speller, lexicon = self._speller, self._lexicon
        tops, bottoms = speller.cardinals(top), speller.cardinals(bottom)
        parts = [
            *fill(lexicon.fractions.get((top, bottom), "")),
            *fill(lexicon.fraction, n=self._counting(top), d=bottoms, nth=speller.ordinals(bottom) or bottoms),
        ]
        if whole:
            parts = list(fill(lexicon.mixed, whole=speller.cardinals(int(whole)), part=parts))
        elif bottom > 10 or top >= bottom:  # 9/11 and 24/7 are no fractions.
            parts += fill("{n} {d}", n=tops, d=bottoms)
        return self._measured(parts, unit) if unit else iter(parts)

    def clock(self, hour: int, minute: int, meridiem: str, decimal: bool) -> Iterator[str]:
        speller, lexicon = self._speller, self._lexicon
        on_dial = speller.cardinals(hour % 12 or 12)
        numbers = {
            "h": [*speller.cardinals(hour), *on_dial, *(speller.padded(hour) if hour < 10 else ())],
            "h12": on_dial,
            "late": speller.cardinals(hour) if hour > 12 else [],
            "next": speller.cardinals(hour % 12 + 1),
            "m": speller.cardinals(minute),
            "mm": speller.padded(minute),
            "left": speller.cardinals(60 - minute) if minute > 30 else [],
        }
        special = lexicon.clock_at.get(minute, "" if minute else "{h}")
        times = [*fill(lexicon.clock if minute else "", **numbers), *fill(special, **numbers)]
        if not minute:
            times += fill("{h} {mm}", **numbers)
        if meridiem:
            yield from fill("{time} {half}(| )m", time=times, half=meridiem)
            return
        yield from times
        if "pm" in lexicon.units and 12 < hour < 24:
            yield from self.clock(hour - 12, minute, "p", decimal=False)
        if decimal:
            yield from self._decimal(str(hour), f"{minute:02}")

    def date(self, year: int, month: int, day: int, fields: tuple[str, ...]) -> Iterator[str]:
        speller = self._speller
        years = list(self._bare(Quantity(str(year))))
        days = [*speller.cardinals(day), *speller.ordinals(day)]
        if 1 <= month <= 12 and 1 <= day <= 31:
            months = self._cldr.months(month)
            yield from fill(self._lexicon.date, year=years, month=months, m=speller.cardinals(month), day=days)
        first, second, third = (list(self._bare(Quantity(field)))[:4] for field in fields)
        yield from fill("{first} {second} {third}", first=first, second=second, third=third)

    def _with_suffix(self, quantity: Quantity) -> Iterator[str]:
        numbers = list(self._bare(quantity))
        countable = not (quantity.part or quantity.scale) and len(quantity.whole) <= LONGEST
        wanted = countable and (quantity.suffix or quantity.ordinal)
        ordinals = self._speller.ordinals(int(quantity.whole)) if wanted else []
        in_context = list(fill(quantity.ordinal, nth=ordinals))
        if not quantity.suffix:
            yield from numbers + in_context
            return
        ending = unicodedata.normalize("NFKC", quantity.suffix)
        if ending == "s" and self._lexicon.plurals:
            yield from (plural for number in numbers for plural in vary([number], self._lexicon.plurals)[1:2])
        marked = [ordinal for ordinal in ordinals if ordinal.endswith(ending)]
        yield from marked
        yield from fill(quantity.ordinal, nth=marked)
        yield from fill("{n}( ||'){ending}", n=numbers + in_context, ending=[ending])
        if len(ending) < 3 and not ending.isascii():  # A case ending, as in 5-ти.
            yield from (number for number in numbers if number.endswith(ending))
        if ending in self._units:
            yield from self._with_unit(quantity._replace(unit=ending))

    def _with_unit(self, quantity: Quantity) -> Iterator[str]:
        whole, part, unit = quantity.whole, quantity.part, quantity.unit
        if unit in CURRENCIES and 0 < len(part) <= 2 and len(whole) <= LONGEST and not quantity.scale:
            yield from self._money(int(whole), int(part.ljust(2, "0")), unit)
        amounts = list(self._amount(quantity))
        if (whole, part, quantity.scale) == ("1", "", ""):
            amounts += fill(self._lexicon.one)
        elif quantity.ordinal and not part and len(whole) <= LONGEST and unit.isalpha():
            amounts += self._speller.ordinals(int(whole))
        yield from self._measured(amounts, unit)
        if quantity.opens_range:
            yield from amounts
        if unit == "°" and self._lexicon.degree_ordinals and not part and len(whole) <= LONGEST:
            yield from self._speller.ordinals(int(whole))
        if quantity.scale or whole.endswith("000000"):
            names = [phrase.removeprefix("{n} ") for phrase in self._units[unit]]
            yield from fill("{n} {of}{name}", n=amounts, of=list(fill(self._lexicon.of)), name=names)

    def _measured(self, amounts: list[str], unit: str) -> Iterator[str]:
        return (phrase.replace("{n}", amount) for phrase in self._units[unit] for amount in amounts)

    def _money(self, whole: int, cents: int, unit: str) -> Iterator[str]:
        speller, lexicon = self._speller, self._lexicon
        if not cents:
            yield from self._measured(self._counting(whole), unit)
            return
        numbers = {"cents": speller.cardinals(cents), "cent": list(fill(lexicon.cents))}
        if not whole:
            yield from fill("{cents} {cent}", **numbers)
        names = [phrase.removeprefix("{n} ") for phrase in self._units[unit]]
        yield from fill(lexicon.money, whole=self._counting(whole), unit=names, padded=speller.padded(cents), **numbers)

    def _counting(self, number: int) -> list[str]:
        return [*self._speller.cardinals(number), *fill(self._lexicon.one if number == 1 else "")]

    def _bare(self, quantity: Quantity) -> Iterator[str]:
        """A number with no unit may also be a year, a code or a price."""
        speller, whole, part = self._speller, quantity.whole, quantity.part
        plain = not (part or quantity.scale or quantity.grouped or quantity.negative)
        halves = plain and len(whole) in (3, 4) and whole[0] != "0"
        if halves and int(whole) in _YEARS:
            yield from speller.spell(int(whole), "year")
        yield from self._amount(quantity)
        if halves and (low := int(whole[-2:])):
            # 2005 is "twenty oh five", but "twenty five" is another number.
            yield from fill(self._lexicon.pairs, high=speller.cardinals(int(whole[:-2])), low=speller.padded(low))
        if (plain and (len(whole) > 2 or quantity.in_code)) or (quantity.groups and not part):
            yield from speller.digits(whole)
        if quantity.groups and not part:
            yield " ".join(speller.cardinals(int(group))[0] for group in quantity.groups)
        if len(part) == 2 and part != "00" and len(whole) <= 3 and not quantity.scale:
            yield from fill(self._lexicon.pairs, high=speller.cardinals(int(whole)), low=speller.padded(int(part)))

    def _amount(self, quantity: Quantity) -> Iterator[str]:
        whole, part, scale = quantity.whole, quantity.part, quantity.scale
        numbers = list(self._decimal(whole, part) if part else self._integer(whole))
        if not scale:
            yield from numbers
            return
        scales = self._lexicon.scales
        power = scales.get(scale) or SHORT_SCALES[scale]
        words = [scale] if scale in scales else [*(word for word in scales if scales[word] == power), scale]
        yield from fill("{n} {scale}", n=numbers, scale=words)
        if len(part) <= power and len(whole) + power <= LONGEST:
            yield from self._speller.cardinals(int(whole + part.ljust(power, "0")))

    def _integer(self, digits: str) -> Iterator[str]:
        speller, lexicon = self._speller, self._lexicon
        if len(digits) > LONGEST or (digits[0] == "0" and len(digits) > 2):
            yield from speller.digits(digits)
            return
        number = int(digits)
        yield from speller.cardinals(number)
        if digits[0] == "0":
            yield from speller.digits(digits)
        high, low = divmod(number, 100)
        if 10 < high < 100 and high % 10:
            lows = speller.cardinals(low) if low else [""]
            said = fill(lexicon.hundreds, high=speller.cardinals(high), low=lows)
            yield from (phrase for phrase in said if not phrase.rstrip().endswith(" and"))
        for word, power in lexicon.scales.items():  # 1,500,000 as 1.5 million
            whole, _, part = f"{Decimal(number).scaleb(-power).normalize():f}".partition(".")
            if power > 3 and whole != "0" and len(whole) <= 3 and 0 < len(part) <= 2:
                yield from (f"{amount} {word}" for amount in self._decimal(whole, part))

    def _decimal(self, whole: str, part: str) -> Iterator[str]:
        speller, lexicon = self._speller, self._lexicon
        wholes = speller.cardinals(int(whole)) if len(whole) <= LONGEST else speller.digits(whole)
        for digits in dict.fromkeys((part, part.rstrip("0"))):
            if not digits:
                yield from wholes
                continue
            parts = speller.digits(digits)
            if len(digits) <= 3:
                counted = speller.cardinals(int(digits))
                yield from fill(lexicon.decimals.get(len(digits), ""), whole=wholes, part=counted)
                zeros = digits[: len(digits) - len(digits.lstrip("0"))]
                if zeros != digits:
                    parts = [*parts, *fill("{zeros} {n}", zeros=speller.digits(zeros), n=counted)]
            yield from fill("{whole} {point} {part}", whole=wholes, point=speller.points, part=parts)
            if whole == "0":
                yield from fill("{point} {part}", point=speller.points, part=parts)
            elif digits == "5":
                yield from fill(lexicon.and_a_half, whole=wholes)

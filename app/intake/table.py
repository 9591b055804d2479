"""A delimited table with a header, as spreadsheets save it."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from ttsjudge.app.intake.problems import Problems, listed, quoted
from ttsjudge.app.intake.text import LINE_CHARS, lines
from ttsjudge.errors import TooLarge

_TITLE_LINES = 30
_MOST_COLUMNS = 1000


@dataclass(slots=True)
class Record:
    line: int
    cells: dict[str, str]
    """By column name, without the spaces round them."""
    decimal_comma: bool = False
    """Whether the file is of the kind that writes 1,250 for one and a quarter."""


def column_name(heading: str) -> str:
    """` Prompt WAV ` becomes `prompt_wav`."""
    return re.sub(r"[\s_()-]+", "_", heading.lower()).strip("_")


def column_names(headings: Iterable[str], aliases: Mapping[str, str]) -> list[str]:
    """An alias takes its column's proper name unless that is taken; earlier aliases go first."""
    names = [column_name(heading) for heading in headings]
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def read_table(
    text: str,
    required: Sequence[str | Collection[str]],
    problems: Problems,
    *,
    aliases: Mapping[str, str] | None = None,
    source: str = "",
) -> Iterator[Record] | None:
    """The records under the first line that names every required column, or None if no line near the top does.

    An item of `required` is a name, or several of which one will do. The delimiter is whichever of tab, pipe,
    semicolon and comma reveals that header; titles and a `sep=` line above it are passed over. Lines that cannot be
    read go to `problems`, after the name `source`, as the records are consumed.
    """
    wanted = [{names} if isinstance(names, str) else set(names) for names in required]
    for number, line in enumerate(islice(lines(text), _TITLE_LINES), 1):
        for delimiter in "|\t" if "|" in line else "\t;,":
            headings = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            names = column_names(headings, aliases or {})
            if all(choices.intersection(names) for choices in wanted):
                quoting = delimiter in ",;" or '"' in line or _escapes_quotes(text, delimiter)
                body = _Body(text, number, delimiter, quoting, f"{source} line".lstrip(), problems)
                return body.records([heading.strip() for heading in headings], names)
    return None


def _escapes_quotes(text: str, delimiter: str) -> bool:
    """Scripts write tabs and pipes with no quoting. A spreadsheet doubles quotes, and closes each cell it opens."""
    doubled = False
    for found in re.finditer(rf'(?<![^{delimiter}\r\n])"([^{delimiter}\r\n]*)', text):
        if not found[1].endswith('"') or '"' in found[1][:-1].replace('""', ""):
            return False
        doubled |= '""' in found[1]
    return doubled


@dataclass
class _Body:
    """What lies below a header."""

    text: str
    header_line: int
    delimiter: str
    quoting: bool
    where: str
    problems: Problems
    _row_chars: int = 0

    def records(self, headings: list[str], names: list[str]) -> Iterator[Record]:
        while not names[-1]:
            names.pop()
        if len(names) > _MOST_COLUMNS:
            raise TooLarge(f"{self.where} {self.header_line}: past the limit of {_MOST_COLUMNS:,} columns.")
        named = Counter(filter(None, names))  # A column with no name before the others is a row index.
        if repeated := [name for name, count in named.items() if count > 1]:
            self.problems.add(f"{self.where} {self.header_line}: the header repeats {listed(repeated)}. Rename one.")
        for number, cells in self._rows():
            if any(cells[len(names) :]):
                self.problems.add(
                    f"{self.where} {number}: {len(cells)} cells under a header of {len(names)}. "
                    f"Quote a cell that holds {quoted(self.delimiter)}, or take that character out."
                )
            elif any(cells) and cells != headings:  # Files joined with `cat` repeat their header.
                filled = zip_longest(names, cells[: len(names)], fillvalue="")
                yield Record(number, {name: cell for name, cell in filled if name}, self.delimiter == ";")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The cells of each row, with the line on which it starts."""
        reader = csv.reader(
            self._lines(),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,  # Or else one open quote would swallow the rows after it.
        )
        while True:
            self._row_chars, number = 0, self.header_line + reader.line_num + 1
            try:
                yield number, [cell.strip() for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error:
                self.problems.add(
                    f"{self.where} {number}: a cell is too long, or its quotes do not close at its end. "
                    'Inside a quoted cell, write " as "".'
                )

    def _lines(self) -> Iterator[str]:
        padded_quote = re.compile(rf'(?<!")((?:"")*") +(?=[{self.delimiter}\r\n]|\Z)')
        for line in islice(lines(self.text), self.header_line, None):
            self._row_chars += len(line)
            if self._row_chars > LINE_CHARS:
                raise csv.Error
            yield padded_quote.sub(r"\1", line) if self.quoting else line


def parse_number(cell: str, decimal_comma: bool = False) -> float:
    """`1.5`, `1,5`, `1 234,5`, `1,234.5` or `1e-3`. The ValueError for anything else can be shown as it stands."""
    digits = re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d))", "", cell.strip().replace("−", "-"))
    if not decimal_comma and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"{quoted(cell)} is ambiguous: write {digits.replace(',', '')} or {digits.replace(',', '.')}")
    if grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:(?:\1\d{3})+|(?:\1\d{3})*(?!\1)[.,]\d+)", digits):
        digits = digits.replace(grouped[1], "")
    digits = digits.replace(",", ".")
    if not re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", digits) or not math.isfinite(float(digits)):
        raise ValueError(f"{quoted(cell)} is not a number")
    return float(digits)

"""A delimited table with a header, as spreadsheets save it."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from ttsjudge.app.intake.problems import Problems, quoted
from ttsjudge.app.intake.text import LINE_CHARS, lines

_TITLE_LINES = 30
_DELIMITERS = "\t|;,"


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
        for delimiter in "\t|" if re.search(r"\S\s*\||\w\t+\w", line) else _DELIMITERS:
            headings = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            names = column_names(headings, aliases or {})
            if all(choices.intersection(names) for choices in wanted):
                # Scripts write tabs and pipes with no quoting; a writer that quotes there shows it in the header.
                quoting = delimiter in ",;" or '"' in line
                where = f"{source} line".lstrip()
                return _records(
                    _rows(text, number, delimiter, quoting, where, problems), names, number, where, problems, delimiter
                )
    return None


def _rows(
    text: str, header_line: int, delimiter: str, quoting: bool, where: str, problems: Problems
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row below the header, with the line on which it starts."""
    chars = 0

    def bounded() -> Iterator[str]:
        nonlocal chars
        for line in islice(lines(text), header_line, None):
            if (chars := chars + len(line)) > LINE_CHARS:
                raise csv.Error
            yield line

    style = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    reader = csv.reader(bounded(), delimiter=delimiter, quoting=style, skipinitialspace=True, strict=True)
    while True:
        chars, number = 0, header_line + reader.line_num + 1
        try:
            yield number, [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            problems.add(
                f"{where} {number}: a cell is too long, or its quotes do not close at its end. "
                'Inside a quoted cell, write " as "".'
            )


def _records(
    rows: Iterable[tuple[int, list[str]]],
    names: list[str],
    header_line: int,
    where: str,
    problems: Problems,
    delimiter: str,
) -> Iterator[Record]:
    while not names[-1]:
        names.pop()
    named = [name for name in names if name]  # A column with no name before the others is a row index.
    if len(set(named)) < len(named):
        repeated = next(a for a, b in zip(sorted(named), sorted(named)[1:], strict=False) if a == b)
        problems.add(f"{where} {header_line}: two columns are called {quoted(repeated)}. Rename one.")
    for number, cells in rows:
        if any(cells[len(names) :]):
            problems.add(
                f"{where} {number}: {len(cells)} cells under a header of {len(names)}. "
                f"Quote a cell that holds {quoted(delimiter)}, or take that character out."
            )
        elif any(cells) and not (column_name(cells[0]) == names[0] and list(map(column_name, cells)) == names):
            filled = dict.fromkeys(named, "") | {name: cell for name, cell in zip(names, cells, strict=False) if name}
            yield Record(number, filled, delimiter == ";")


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

"""The phones of a test set's texts: from its own column, else from the espeak-ng program."""

import re
import subprocess
import textwrap
from collections.abc import Sequence

import regex

from ttsjudge.batch import Row
from ttsjudge.errors import Refusal
from ttsjudge.languages import canonical, primary

COLUMNS = ("phones", "phonemes", "ipa")

_OWN_COLUMN = "give every row a `phones` column"
_VOICES = {"zh": "cmn-latn-pinyin"}
"""Its plain Mandarin voice reads Chinese characters as English pinyin."""
_MARKER = "[[pat'akitup,ukapit'a]]"
"""Phoneme input, which no row can hold once its brackets are gone."""
_LINE = 200
"""Characters. espeak-ng cuts a line at 1,000 bytes, even within a character."""
_SILENT = re.compile(r"\([a-z0-9-]+\)|[ˈˌ]")
"""Switches of language, and stress."""
_IPA_PHONE = regex.compile(r"[^\W\d\p{Lm}\p{M}](?:[\u035c\u0361]\p{L}|[\p{M}\p{Lm}\p{Sk}\d])*")


def phones_of(rows: Sequence[Row], lang: str) -> list[list[str]]:
    """A column is used only if every row has it, since two sources would not share an alphabet."""
    columns = [{name.lower(): value for name, value in row.columns.items()} for row in rows]
    for name in COLUMNS:
        if all(values.get(name, "").strip() for values in columns):
            return _from_column([values[name] for values in columns])
    texts = list(dict.fromkeys(row.text for row in rows))
    phones = dict(zip(texts, _from_espeak(texts, canonical(lang)), strict=True))
    return [phones[row.text] for row in rows]


def _from_column(cells: list[str]) -> list[list[str]]:
    """Cells hold either separate phones, as `h ə l oʊ` and `["HH", "AH0"]` do, or words of IPA."""
    rows = [[token for token in re.split(r"""[\s_|,"'\[\]/]+""", _SILENT.sub("", cell)) if token] for cell in cells]
    tokens = [token for row in rows[:: len(rows) // 1000 + 1] for token in row]
    if len(_IPA_PHONE.findall(" ".join(tokens))) > 2.3 * len(tokens):
        return [_IPA_PHONE.findall(" ".join(row)) for row in rows]
    return [[token for token in row if token not in ".!?;:-…"] for row in rows]


def _from_espeak(texts: list[str], lang: str) -> list[list[str]]:
    """One process reads all the texts with a marker between them, whose count shows that none slipped."""
    if primary(lang) == "ja" and regex.search(r"\p{Han}", "".join(texts)):
        raise Refusal(f"espeak-ng cannot read kanji: {_OWN_COLUMN}.")
    lines = [_MARKER]
    for text in texts:
        # Brackets would start phoneme input, and a control character a command.
        lines += [*textwrap.wrap(regex.sub(r"[\[\]\p{Cc}\p{Cs}]", " ", text), _LINE), _MARKER]
    marker, *output = _espeak("\n".join(lines) + "\n", lang).split("\n")
    found: list[list[str]] = [[]]
    for line in output:
        if line == marker:
            found.append([])
        else:
            found[-1] += _SILENT.sub("", line).replace("_", " ").split()
    if not marker or found.pop() or len(found) != len(texts):
        raise Refusal(f"espeak-ng's answers in {lang} cannot be matched to the rows: {_OWN_COLUMN}.")
    return found


def _espeak(lines: str, lang: str) -> str:
    voice = _VOICES.get(primary(lang), lang.lower())
    # It makes the sound even when quiet, so the fastest speech is the least work.
    command = ["espeak-ng", "-q", "--ipa", "--sep=_", "-b", "1", "-s", "449", "-v", voice]
    try:
        done = subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", errors="replace")
    except FileNotFoundError:
        raise Refusal(f"espeak-ng is not installed on the server. Install it there, or {_OWN_COLUMN}.") from None
    if done.returncode:
        cause = done.stderr.strip()[-200:] or f"exit status {done.returncode}"
        raise Refusal(f"espeak-ng cannot read {lang} ({cause}): {_OWN_COLUMN}.")
    return done.stdout

"""A manifest's record, checked and typed."""

import re
import sys
from dataclasses import dataclass, field
from typing import Any

from ttsjudge.app.intake.names import PATH_CHARS, inner_path, is_audio, stem
from ttsjudge.app.intake.problems import Problems, quoted
from ttsjudge.app.intake.table import Record, parse_number
from ttsjudge.batch import Limits, Slot

NAME_CHARS = 255
TIMINGS = ("synthesis_seconds", "first_audio_seconds")

_PATHS: dict[str, Slot] = {
    "audio": "clip",
    "prompt_wav": "prompt",
    "gt_wav": "human",
    "sim_ref_wav": "sim_ref",
    "resynth_wav": "resynth",
}
_SPEAKERS = {"speaker": "speaker", "gt_speaker": "human_speaker"}
_TIMES = {name: (name, 1) for name in TIMINGS} | {name.replace("seconds", "ms"): (name, 1000) for name in TIMINGS}
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)
_UNKNOWN = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "-"})
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


@dataclass(slots=True)
class Entry:
    """A row whose audio is still a set of names."""

    line: int
    utt: str
    text: str
    paths: dict[Slot, str] = field(default_factory=dict)
    """As the manifest wrote them."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The optional fields of `Row` that were given."""


def row_id(written: str) -> str:
    """An id is a file's name without the suffix, so it is spelled as paths are and cannot lead out of a folder."""
    return inner_path(stem(written)).strip()


def read_entry(record: Record, source: str, limits: Limits, problems: Problems) -> Entry | None:
    """None for a record with no usable id."""
    where, cells = f"{source} line {record.line}", record.cells
    written = cells.get("utt") or re.split(r"[/\\]", cells.get("audio", "") * ("utt" not in cells))[-1]
    entry = Entry(record.line, row_id(written[: PATH_CHARS + 1]), cells.get("text", ""))
    if not entry.utt:
        problems.add(f"{where}: the row has no id. Give it one, as its first field or under 'utt'.")
        return None
    if len(entry.utt) > NAME_CHARS or re.search(r"[|\0-\x1f\x85\u2028\u2029\ud800-\udfff]", entry.utt):
        problems.add(
            f"{where}: the id {quoted(written)} cannot name a file. "
            f"Keep it within {NAME_CHARS} characters, with no pipe or control character."
        )
        return None
    if is_audio(written) and re.search(r"[/\\]", written):
        entry.paths["clip"] = written
    for name, value in cells.items():
        most = NAME_CHARS if name in _SPEAKERS else PATH_CHARS if name in _PATHS else limits.text_chars
        if name == "utt" or not value:
            continue
        if len(value) > most and name not in _TIMES:
            problems.add(f"{where}: {quoted(name)} has {len(value):,} characters; the limit is {most:,}.", size=True)
        elif _UNSTORABLE.search(name) or _UNSTORABLE.search(value):
            problems.add(f"{where}: {quoted(name)} holds a NUL or half of a surrogate pair. Take it out.")
        else:
            try:
                _take(entry, name, value, record.decimal_comma)
            except ValueError as error:
                problems.add(f"{where}: in {quoted(name)}, {error}.")
    return entry


def _take(entry: Entry, name: str, value: str, decimal_comma: bool) -> None:
    if name == "text":
        if is_audio(value) and not re.search(r"\s", value):
            raise ValueError(f"{quoted(value)} is a file's name, not words. Check the order of the fields")
    elif name == "prompt_text":
        entry.fields[name] = value
    elif name in _SPEAKERS:
        entry.fields[_SPEAKERS[name]] = value
    elif name not in _PATHS and name not in _TIMES and name != "gt_same_speaker":
        if len(name) > NAME_CHARS:
            raise ValueError(f"the column's name is longer than {NAME_CHARS} characters")
        entry.fields.setdefault("columns", {})[sys.intern(name)] = value
    elif value.lower() in _UNKNOWN:
        return
    elif name in _PATHS:
        entry.paths[_PATHS[name]] = value
    elif name in _TIMES:
        target, per_second = _TIMES[name]
        if per_second > 1 and decimal_comma and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value):
            raise ValueError(
                f"{quoted(value)} is ambiguous: write {value.replace('.', '')} or {value.replace('.', ',')}"
            )
        if (time := parse_number(value, decimal_comma)) < 0:
            raise ValueError(f"{quoted(value)} is negative")
        entry.fields[target] = time / per_second
    elif value.lower() in _TRUTHS:
        entry.fields["human_same_speaker"] = _TRUTHS[value.lower()]
    else:
        raise ValueError(f"{quoted(value)} is neither true nor false")

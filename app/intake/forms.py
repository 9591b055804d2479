"""The forms that a manifest takes, each read into records with the same column names."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from ttsjudge.app.intake.names import is_audio
from ttsjudge.app.intake.problems import Problems, quoted
from ttsjudge.app.intake.table import Record, column_names, read_table
from ttsjudge.app.intake.text import lines

KALDI_FILES = {"wav.scp": "audio", "prompt_wav.scp": "prompt_wav", "gt_wav.scp": "gt_wav", "utt2spk": "speaker"}

_OTHER_NAMES = {
    "utt": "utt_id utterance_id id",
    "text": "target_text gen_text transcript transcription sentence",
    "audio": "wav audio_path audio_filepath audio_file wav_path file_name filename file path",
    "prompt_wav": "prompt_audio ref_audio ref_wav",
    "prompt_text": "ref_text",
    "gt_wav": "gt_audio",
    "sim_ref_wav": "sim_ref_audio",
    "speaker": "speaker_id spk",
    "gt_speaker": "gt_speaker_id",
}
_ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}
_SEED_FIELDS = ("utt", "prompt_text", "prompt_wav", "text", "gt_wav")


def read_records(
    text: str, source: str, problems: Problems, notes: list[str], *, needs_text: bool = True
) -> Iterator[Record] | None:
    """The rows of a manifest in any form but Kaldi's, told by its content. None if it has no such form."""
    head = [line for _, line in islice(_filled_lines(text), 50)]
    if any(re.match(r'\s*\{\s*"\w', line) for line in head[:2]):
        return _json_lines(text, source, problems)
    required = [("utt", "audio"), "text"] if needs_text else [("utt", "audio")]
    if table := read_table(text, required, problems, aliases=_ALIASES, source=source):
        return table
    first_separators = Counter(filter(None, map(_first_separator, head)))
    if not first_separators:
        return None
    return _seed_lines(text, first_separators.most_common(1)[0][0], source, problems, notes)


def read_kaldi(text: str, source: str, column: str, problems: Problems) -> Iterator[Record]:
    """One Kaldi file: an id, a space, and the value of `column`."""
    for number, line in _filled_lines(text):
        utt, value, *_ = *line.strip().split(maxsplit=1), ""
        if column not in ("text", "speaker") and (value.endswith("|") or value.startswith("|")):
            problems.add(f"{source} line {number}: {quoted(value)} is a command, and none is run. Give a file's path.")
        else:
            yield Record(number, {"utt": utt, column: value})


def _first_separator(line: str) -> str:
    """A tab counts only between fields, not as the padding of one."""
    first, pipe, _ = line.partition("|")
    return "\t" if "\t" in first.strip() else pipe


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without empty lines, a spreadsheet's empty rows and the end mark of DOS."""
    for number, line in enumerate(lines(text), 1):
        if line.strip().strip("|\t \x1a"):
            yield number, line


def _seed_lines(text: str, separator: str, source: str, problems: Problems, notes: list[str]) -> Iterator[Record]:
    """seed-tts-eval's two to five fields, between pipes or tabs, with no header and no quoting."""

    def split() -> Iterator[tuple[int, list[str]]]:
        for number, line in _filled_lines(text):
            fields = [field.strip() for field in line.split(separator)]
            yield number, fields[:2] if not any(fields[2:]) else fields if any(fields[5:]) else fields[:5]

    name = "pipe" if separator == "|" else "tab"
    stray = f"Is there a {name} in the text? Take it out, or use JSON Lines."
    ljspeech = all(len(fields) == 3 and not is_audio(fields[2]) for _, fields in split())
    prompted = any(len(fields) > 2 and is_audio(fields[2]) for _, fields in split())
    widths = set()
    for number, fields in split():
        where, count = f"{source} line {number}", len(fields)
        if not 2 <= count <= 5:
            advice = stray if count > 5 else f"Put a {name} between the id and the text, and each row on one line."
            problems.add(f"{where}: {count} field{'s' * (count > 1)}, where 2 to 5 are expected. {advice}")
        elif count == 2 or ljspeech:
            widths.add(2)
            yield Record(number, {"utt": fields[0], "text": fields[-1]})
        elif not is_audio(fields[2]) and (fields[2] or (fields[1] and not prompted)):
            problems.add(f"{where}: field 3, {quoted(fields[2])}, is not the path of an audio file. {stray}")
        elif count == 5 and fields[4] and not is_audio(fields[4]):
            problems.add(f"{where}: field 5, {quoted(fields[4])}, is not the path of an audio file. {stray}")
        else:
            widths.add(min(count, 4))
            names = ("utt", "text", "prompt_wav") if count == 3 else _SEED_FIELDS
            yield Record(number, dict(zip(names, fields, strict=False)))
    if ljspeech:
        notes.append(f"Every row of {source} has three fields and no prompt, as in LJSpeech: the third is the text.")
    if {3, 4} <= widths:
        notes.append(f"{source} mixes forms: the text is field 2 in rows of three fields, and field 4 in longer rows.")


def _json_lines(text: str, source: str, problems: Problems) -> Iterator[Record]:
    names_of = lru_cache(maxsize=4)(lambda keys: column_names(keys, _ALIASES))
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    for number, line in _filled_lines(text):
        try:
            row = decoder.decode(line)
            if not isinstance(row, Mapping):
                raise ValueError("not an object")
            cells = dict(zip(names_of(tuple(row)), map(_cell, row.values()), strict=True))
            if len(cells) < len(row):
                raise ValueError("two keys differ only in case or spacing")
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            problems.add(f"{source} line {number}: bad JSON ({cause}). Write one JSON object on each line.")
        else:
            yield Record(number, cells)


def _cell(value: object) -> str:
    """A JSON value as a table would hold it. Numbers are already text, spelled as they were in the file."""
    if value is None or isinstance(value, str):
        return (value or "").strip()
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return json.dumps(value, ensure_ascii=False)

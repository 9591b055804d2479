"""Finding an upload's manifest, and reading it into entries."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ttsjudge.app.intake.archive import Archive
from ttsjudge.app.intake.entries import Entry, read_entry, row_id
from ttsjudge.app.intake.forms import KALDI_FILES, read_kaldi, read_records
from ttsjudge.app.intake.names import is_audio
from ttsjudge.app.intake.problems import Problems, listed, quoted
from ttsjudge.app.intake.table import Record
from ttsjudge.app.intake.text import decode_text, lines
from ttsjudge.batch import Limits
from ttsjudge.errors import Refusal, TooLarge

MANIFEST_BYTES = 16 << 20
MOST_COLUMNS = 64
MOST_CELLS = 300_000

_SURE_NAMES = (r"meta\.lst", r".*\.lst", r"text", r"(meta|metadata|manifest)\.(jsonl|ndjson|json|csv|tsv|txt)")
_TABLE_NAMES = r".*\.(jsonl|ndjson|csv|tsv)"
_TEXT_NAMES = r"(?!readme|licen[cs]e).*\.txt"
_FORMS = "Write `utt|text` on each line, or JSON Lines, or CSV under a header that names utt and text."


@dataclass
class Manifest:
    path: str = ""
    """Empty when the upload has none."""
    entries: dict[str, Entry] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


@dataclass
class ManifestReader:
    archive: Archive
    lang: str
    limits: Limits
    problems: Problems
    notes: list[str]
    optional: bool = False
    """With a test set, an upload needs no manifest and a manifest needs no texts."""
    _bytes: int = 0

    def read(self) -> Manifest:
        path, sure = self._choose()
        manifest = Manifest(path)
        if not path:
            return manifest
        text, name = self._text(path), manifest.name
        needs_text = not self.optional or name.lower().endswith(".lst")  # Or `u1|File` would pass for a header.
        if name.lower() == "text":
            manifest.entries = self._entries(self._kaldi(manifest, text), name)
        elif records := read_records(text, name, self.problems, self.notes, needs_text=needs_text):
            manifest.entries = self._entries(records, name)
        elif self.optional and not sure:
            self.notes.append(f"{quoted(path)} was not read: it has no column of ids.")
            return Manifest()
        elif text and not text.isspace():
            raise Refusal(f"{quoted(path)} is in no known form: it starts {quoted(text[:60])}. {_FORMS}")
        if not manifest.entries:
            self.problems.refuse()
            raise Refusal(f"{quoted(path)} has no rows. {_FORMS}")
        return manifest

    def _choose(self) -> tuple[str, bool]:
        """The manifest's path, and whether its name leaves no doubt that it is one."""
        names = {path: posixpath.basename(path).lower() for path in self.archive.files if not is_audio(path)}
        for pattern in (*_SURE_NAMES, _TABLE_NAMES, *([] if self.optional else [_TEXT_NAMES])):
            found = sorted(path for path, name in names.items() if re.fullmatch(pattern, name))
            if len(found) > 1:
                raise Refusal(
                    f"Several files could be the manifest: {listed(found, 20)}. "
                    "Leave only one in the zip, or call the right one, and no other, meta.lst."
                )
            if found:
                return found[0], pattern in _SURE_NAMES
        if self.optional:
            return "", False
        held = f"It holds {listed(list(names) or self.archive.files)}." if self.archive.files else "It is empty."
        raise Refusal(
            f"The zip has no manifest. {held} Add a meta.lst with `utt|text` on each line (or a .jsonl, a .csv or "
            "Kaldi's text), or name a stored test set."
        )

    def _text(self, path: str) -> str:
        self._bytes += self.archive.info(path).file_size
        if self._bytes > MANIFEST_BYTES:
            raise TooLarge(f"{quoted(path)} is past the limit of {MANIFEST_BYTES >> 20} MiB for a manifest.")
        data = b"".join(self.archive.chunks(path))
        try:
            text = decode_text(data, self.lang)
            if sys.getsizeof(text) > 2 * MANIFEST_BYTES + 100:  # One emoji makes every character take four bytes.
                raise TooLarge(f"A manifest with emoji may have {MANIFEST_BYTES // 2:,} characters at most.")
            for count, _ in enumerate(lines(text)):
                if count > 10 * self.limits.rows + 100:  # Rows are counted later; this bounds the work until then.
                    raise self._too_many_rows()
        except Refusal as refusal:
            raise type(refusal)(f"{quoted(path)}: {refusal}") from None
        return text

    def _kaldi(self, manifest: Manifest, text: str) -> Iterator[Record]:
        """The records of `text`, joined with the files beside it."""
        if posixpath.join(manifest.folder, "segments") in self.archive.files:
            self.problems.add("Kaldi's segments file is not read. Cut the recordings into one file for each id.")
        records = list(self._counted(read_kaldi(text, manifest.name, "text", self.problems)))
        by_id = {row_id(record.cells["utt"]): record for record in records}
        for name, column in KALDI_FILES.items():
            if (path := posixpath.join(manifest.folder, name)) not in self.archive.files:
                continue
            strangers = []
            for extra in self._counted(read_kaldi(self._text(path), name, column, self.problems)):
                utt = row_id(extra.cells["utt"])
                if utt not in by_id:
                    strangers.append(utt)
                elif column in by_id[utt].cells:
                    self.problems.add(f"{name} line {extra.line}: the id {quoted(utt)} is repeated.")
                else:
                    by_id[utt].cells[column] = extra.cells[column]
            if strangers:
                self.notes.append(f"{name} has ids with no text, which were left out: {listed(strangers)}.")
        yield from records

    def _entries(self, records: Iterable[Record], source: str) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        columns: set[str] = set()
        cells = 0
        for record in self._counted(records):
            if not (entry := read_entry(record, source, self.limits, self.problems)):
                continue
            where = f"{source} line {entry.line}"
            if not entry.text and not self.optional:
                self.problems.add(f"{where}: {quoted(entry.utt)} has no text.")
            if (first := entries.setdefault(entry.utt, entry)) is not entry:
                self.problems.add(f"{where}: the id {quoted(entry.utt)} is repeated from line {first.line}.")
            columns.update(extra := entry.fields.get("columns", ()))
            cells += len(extra)
            if len(columns) > MOST_COLUMNS or len(record.cells) > 2 * MOST_COLUMNS or cells > MOST_CELLS:
                raise TooLarge(
                    f"{where}: past the limit of {MOST_COLUMNS} extra columns with {MOST_CELLS:,} values in all. "
                    "Keep only the columns that should slice the report."
                )
        return entries

    def _counted(self, records: Iterable[Record]) -> Iterator[Record]:
        for count, record in enumerate(records, 1):
            if count > self.limits.rows:
                raise self._too_many_rows()
            yield record

    def _too_many_rows(self) -> TooLarge:
        return TooLarge(f"The manifest has more than the limit of {self.limits.rows:,} rows. Split the batch.")

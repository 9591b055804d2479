"""The steps from a zip to a batch: check everything, then unpack the audio that the rows use."""

import os
import posixpath
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ttsjudge.app.intake.archive import Archive, open_archive
from ttsjudge.app.intake.entries import TIMINGS, Entry
from ttsjudge.app.intake.export import one_field, prompt_names
from ttsjudge.app.intake.layout import Layout
from ttsjudge.app.intake.manifest import Manifest, ManifestReader
from ttsjudge.app.intake.names import inner_path, stem
from ttsjudge.app.intake.problems import Problems, listed, quoted
from ttsjudge.audio import header_seconds
from ttsjudge.batch import Batch, Limits, Row, Slot

_REFERENCES: tuple[Slot, ...] = ("prompt", "human", "sim_ref")
_THREADS, _LARGE_FILE = 8, 50_000
_BYTES_PER_SECOND = 1 << 20
"""More than stereo floats at 96 kHz. A worker reads a file whole, so its size is bounded whatever its header says."""


def read_upload(
    archive: Path,
    staging: Path,
    *,
    lang: str,
    limits: Limits,
    audio_dir: str | None = None,
    testset: Sequence[Row] | None = None,
    admit: Callable[[int], None] = lambda _rows: None,
) -> Batch:
    """Read a batch, leaving each audio file that it uses in the empty folder `staging` under its SHA-256.

    With `testset` the rows are the test set's, and the upload adds clips, timings and resynthesised prompts.
    `admit` is told the number of rows before any audio is unpacked, so that it can refuse quickly.
    Raises `Refusal`; damage and clips that are too long show only on unpacking, so `staging` may then hold files.
    """
    problems, notes = Problems(), list[str]()
    stored = {row.utt: row for row in testset or ()}
    with open_archive(archive, lang, limits) as zipped:
        manifest = ManifestReader(zipped, lang, limits, problems, notes, optional=bool(stored)).read()
        admit(len(stored or manifest.entries))
        layout = Layout(zipped.files, manifest, stored or manifest.entries, problems, notes)
        for slot in _REFERENCES:  # Beside a test set, these are sought only so that none is taken for a clip.
            layout.follow(slot, required=not stored)
        layout.follow("resynth")
        if stored:
            _compare(manifest, stored, problems, notes)
        else:
            layout.gather("human")
            layout.gather("sim_ref")
        layout.gather("resynth", prompt_names(testset or ()) | _prompt_names(manifest, stored or manifest.entries))
        layout.find_readings("clip", audio_dir, "audio_dir")
        _note_unused(layout.unused(_REFERENCES if stored else ()), notes)
        chosen = {slot: files for slot, files in layout.chosen.items() if not (stored and slot in _REFERENCES)}
        audio, seconds = _stage(zipped, chosen, staging, limits, problems)
    del zipped, layout, chosen  # The rows take their room.
    if stored:
        rows = [_fill(row, manifest.entries.get(utt), audio.get(utt, {}), seconds) for utt, row in stored.items()]
    else:
        rows = _rows(manifest, audio, seconds)
    if copies := [row.utt for row in rows if "clip" in row.audio and row.audio["clip"] == row.audio.get("human")]:
        notes.append(f"Some clips are copies of their human recordings: {listed(copies)}.")
    return Batch(rows=rows, notes=notes)


def read_testset(archive: Path, staging: Path, *, lang: str, limits: Limits, human_dir: str | None = None) -> Batch:
    """As `read_upload`, for rows with no clips: what would be the clips are the human recordings."""
    problems, notes = Problems(), list[str]()
    with open_archive(archive, lang, limits) as zipped:
        manifest = ManifestReader(zipped, lang, limits, problems, notes).read()
        layout = Layout(zipped.files, manifest, manifest.entries, problems, notes)
        for slot in _REFERENCES:
            layout.follow(slot)
        layout.gather("sim_ref")
        if not human_dir:
            layout.gather("human")
        if human_dir or not layout.chosen["human"]:
            layout.find_readings("human", human_dir, "human_dir")
        _note_unused(layout.unused(), notes)
        audio, seconds = _stage(zipped, layout.chosen, staging, limits, problems)
    del zipped, layout
    for entry in manifest.entries.values():  # Timings belong to one system's run.
        entry.fields = {name: value for name, value in entry.fields.items() if name not in TIMINGS}
    return Batch(rows=_rows(manifest, audio, seconds), notes=notes)


def _compare(manifest: Manifest, stored: Mapping[str, Row], problems: Problems, notes: list[str]) -> None:
    """A manifest beside a test set must speak of the same texts, or of what an export makes of them."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFC", one_field(text))

    for utt, entry in manifest.entries.items():
        if utt in stored and entry.text and plain(entry.text) != plain(stored[utt].text):
            problems.add(
                f"{manifest.name} line {entry.line}: the text of {quoted(utt)} is {quoted(entry.text)}, but the test "
                f"set has {quoted(stored[utt].text)}. Synthesise the test set's texts, or submit without it."
            )
    if strangers := [utt for utt in manifest.entries if utt not in stored]:
        notes.append(f"{manifest.name} has rows that the test set lacks, which were left out: {listed(strangers)}.")


def _prompt_names(manifest: Manifest, ids: Collection[str]) -> dict[str, str]:
    """Each row's prompt by its file name, or nothing if that name does not tell the prompts apart."""
    entries = manifest.entries.items()
    paths = {utt: inner_path(entry.paths["prompt"]) for utt, entry in entries if "prompt" in entry.paths and utt in ids}
    names = {utt: stem(posixpath.basename(path)) for utt, path in paths.items()}
    return names if len(set(names.values())) == len(set(paths.values())) else {}


def _note_unused(paths: list[str], notes: list[str]) -> None:
    if paths:
        notes.append(f"No row uses {len(paths):,} of the audio files: {listed(paths, 3)}.")


def _stage(
    zipped: Archive, chosen: Mapping[Slot, Mapping[str, str]], staging: Path, limits: Limits, problems: Problems
) -> tuple[dict[str, dict[Slot, str]], dict[str, float]]:
    """Refuse if anything is wrong, and else unpack. Returns each row's hashes, and each hash's seconds."""
    hashes = {path: "" for files in chosen.values() for path in files.values()}
    for path in filter(zipped.is_link, hashes):
        problems.add(f"{quoted(path)} is a symbolic link. Put the file itself in the zip (`zip` without `-y`).")
    most, total = round(limits.clip_seconds * _BYTES_PER_SECOND), 0
    for path in hashes:
        total += (size := zipped.info(path).file_size)
        if size > most:
            problems.add(
                f"{quoted(path)} has {size:,} bytes; the limit is {most:,}, for {limits.clip_seconds:g} s of audio.",
                size=True,
            )
    problems.refuse()
    seconds: dict[str, float] = {}

    def unpack(paths: list[str]) -> None:
        for path in paths:
            digest = hashes[path] = zipped.stage(path, staging)
            if digest not in seconds:
                seconds[digest] = header_seconds(staging / digest) or 0.0

    # Inflating, hashing and writing leave the interpreter free. With small files threads would only queue for it.
    threads = min(_THREADS, os.cpu_count() or 1) if total > _LARGE_FILE * len(hashes) else 1
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(unpack, (list(hashes)[first::threads] for first in range(threads))))
    for path, digest in hashes.items():
        if seconds[digest] > limits.clip_seconds:
            problems.add(
                f"{quoted(path)} lasts {seconds[digest]:,.1f} s; the limit is {limits.clip_seconds:g} s.", size=True
            )
    problems.refuse()
    audio: dict[str, dict[Slot, str]] = {}
    for slot, files in chosen.items():
        for utt, path in files.items():
            audio.setdefault(utt, {})[slot] = hashes[path]
    return audio, seconds


def _rows(manifest: Manifest, audio: dict[str, dict[Slot, str]], seconds: Mapping[str, float]) -> list[Row]:
    """Empties `manifest` and `audio` as it goes, so that a large batch is not held twice."""
    rows = []
    for utt in list(manifest.entries):
        entry, hashes = manifest.entries.pop(utt), audio.pop(utt, {})
        length = seconds.get(hashes.get("clip", ""), 0.0)
        rows.append(Row(utt=utt, text=entry.text, audio=hashes, seconds=length, **entry.fields))
    return rows


def _fill(row: Row, entry: Entry | None, audio: dict[Slot, str], seconds: Mapping[str, float]) -> Row:
    """A test set's row with what one system's run adds to it."""
    given = entry.fields if entry else {}
    return row.model_copy(
        update={
            "audio": {slot: row.audio[slot] for slot in _REFERENCES if slot in row.audio} | audio,
            "seconds": seconds.get(audio.get("clip", ""), 0.0),
            "columns": given.get("columns", {}) | row.columns,
            **{name: given.get(name) for name in TIMINGS},
        }
    )

import errno
import gzip
import random
import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.zips import digest, wav, wavs, zip_bytes
from ttsjudge.app.intake import archive, read_upload
from ttsjudge.batch import Limits
from ttsjudge.errors import Refusal

FILES = {"meta.lst": "ü1|One\n"} | wavs("ü1.wav")
GOOD = zip_bytes(FILES)


def patched(data, offset, layout, value):
    """With one field of the last directory entry changed."""
    changed = bytearray(data)
    struct.pack_into(layout, changed, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def link():
    info = zipfile.ZipInfo("ü1.wav")
    info.external_attr = 0o120777 << 16
    return zip_bytes({"meta.lst": FILES["meta.lst"], info: "/etc/hostname"})


BAD = {
    "empty, not a zip": b"",
    "not a zip.": b"Hello",
    "not a zip but a gzip file": gzip.compress(b"tar"),
    "truncated": GOOD[:-30],
    "encrypted": patched(GOOD, 8, "<H", 0x801),
    "Deflate64": patched(GOOD, 10, "<H", 9),
    "bzip2": zip_bytes(FILES, zipfile.ZIP_BZIP2),
    "repeated entry name, 'meta.lst'": zip_bytes([*FILES.items(), ("meta.lst", "x|y")]),
    "repeated entry name, 'a/b'": zip_bytes(FILES | {"a/b": "", "a\\b": ""}),
    "damaged: 'ü1.wav'": patched(GOOD, 16, "<I", 0),
    "overlap": patched(GOOD, 20, "<I", 1 << 30),
    "symbolic link": link(),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_zip_is_told_its_cause_and_remedy(refused, cause):
    said = refused(BAD[cause])
    assert cause in said
    assert "`zip" in said


def test_digital_silence_is_no_bomb(read):
    assert read(FILES | {"ü1.wav": wav(seconds=300)}).rows[0].seconds == 300


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (Limits(upload_bytes=100), "the limit is 100."),
        (Limits(unpacked_bytes=500), "unpacks to 852 bytes"),
        (Limits(clip_seconds=0.01), "'ü1.wav' lasts"),
    ],
)
def test_limits(refused, limits, words):
    assert words in refused(GOOD, limits=limits, status=413)


def test_a_header_cannot_hide_the_real_size(tmp_path):
    (tmp_path / "a.zip").write_bytes(patched(zip_bytes(FILES | {"ü1.wav": bytes(5 << 20)}), 24, "<I", 100))
    (staging := tmp_path / "staging").mkdir()
    with pytest.raises(Refusal, match="damaged"):
        read_upload(tmp_path / "a.zip", staging, lang="en", limits=Limits(unpacked_bytes=1000))
    assert not list(staging.iterdir())


@pytest.mark.parametrize("limit", ["MOST_ENTRIES", "DIRECTORY_BYTES"])
def test_entries_are_refused_before_they_are_listed(refused, monkeypatch, limit):
    data = zip_bytes({str(number): "" for number in range(200)})
    understated = data[:-14] + struct.pack("<HH", 1, 1) + data[-10:]
    monkeypatch.setattr(archive, limit, 100)
    monkeypatch.delattr(zipfile, "ZipInfo")
    assert "the limit of" in refused(understated, status=413)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_not_blamed_on_the_zip(tmp_path, monkeypatch):
    (tmp_path / "a.zip").write_bytes(GOOD)
    real = Path.open
    monkeypatch.setattr(Path, "open", lambda path, mode: real(Path("/dev/full") if mode == "wb" else path, mode))
    with pytest.raises(OSError) as caught:
        read_upload(tmp_path / "a.zip", tmp_path, lang="en", limits=Limits())
    assert caught.value.errno == errno.ENOSPC


def zip64():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        return zip_bytes(FILES)


SOUND = [GOOD, zip64()]
SPLICES = st.tuples(
    st.integers(0, 500), st.binary(max_size=4) | st.just(b"\xff" * 8), st.sampled_from([None, None, 0, 40])
)


def test_zip64(read):
    assert read(SOUND[1]) == read(GOOD)


@settings(max_examples=500)
@given(st.sampled_from(SOUND), st.lists(SPLICES, min_size=1, max_size=3))
def test_a_corrupt_zip_is_refused_or_read_rightly(read, sound, splices):
    data = bytearray(sound)
    for position, noise, cut in splices:
        start = position % len(sound)
        data[start : start + (len(noise) if cut is None else cut)] = noise
    with suppress(Refusal):
        assert [(row.text, row.audio) for row in read(bytes(data)).rows] == [("One", {"clip": digest("ü1.wav")})]


def test_large_files_are_unpacked_whole_by_several_threads(tmp_path):
    clips = {f"u{n}.wav": random.Random(n % 5).randbytes(300_000 * (n % 5 + 2)) for n in range(12)}
    (tmp_path / "a.zip").write_bytes(zip_bytes(clips | {"meta.lst": "".join(f"{name}|Words.\n" for name in clips)}))
    (staging := tmp_path / "staging").mkdir()
    rows = read_upload(tmp_path / "a.zip", staging, lang="en", limits=Limits()).rows
    assert [(staging / row.audio["clip"]).read_bytes() for row in rows] == list(clips.values())
    assert len(list(staging.iterdir())) == 5

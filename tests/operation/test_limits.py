"""Each limit, set low through its variable."""

import os

import pytest

from support.infra_stored import audio_files, refused
from support.server import Server
from support.zips import wav, zip_bytes

LIMITS = {
    "upload_bytes": 200_000,
    "unpacked_bytes": 5_000_000,
    "rows": 6,
    "clip_seconds": 2,
    "text_chars": 40,
    "queued_clips": 5,
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    settings = {f"limits_{name}": value for name, value in LIMITS.items()}
    with Server(tmp_path_factory.mktemp("limits"), workers=0, **settings) as server:
        yield server


def batch(rows=1, text="Some words.", **files):
    clips = {f"u{i}.wav": wav(str(i)) for i in range(rows)}
    return zip_bytes({"meta.lst": "".join(f"u{i}|{text}\n" for i in range(rows))} | clips | files)


PAST = {
    "200,000": batch(junk=os.urandom(200_000)),
    "5,000,000": batch(junk=bytes(5_000_000)),
    "6 rows": batch(7),
    "limit is 2 s": batch(**{"u0.wav": wav(seconds=2.1)}),
    "for 2 s of audio": batch(**{"u0.wav": wav() + bytes(3_000_000)}),
    "limit is 40": batch(text="x" * 41),
}


@pytest.mark.parametrize("words", PAST)
def test_an_upload_past_a_limit_is_refused_and_leaves_nothing(limited, words):
    assert words in refused(limited.post(PAST[words]), 413)
    assert words in refused(limited.http.put("/v1/testsets/big?lang=en", content=PAST[words]), 413)
    assert not audio_files(limited)
    assert not list((limited.data_dir / "incoming").iterdir())


def test_a_body_of_unstated_length_is_cut_off(limited):
    assert "200,000" in refused(limited.http.post("/v1/jobs?lang=en", content=iter([PAST["200,000"]])), 413)


def test_an_upload_at_the_limits_is_taken(limited):
    job = limited.submit(batch(5, "x" * 40, **{"u0.wav": wav(seconds=2)}))
    limited.http.delete(f"/v1/jobs/{job}").raise_for_status()


def test_each_team_has_its_own_cap_on_queued_clips(limited):
    assert "may queue 5" in refused(limited.post(batch(6)), 413)  # No retry could succeed.
    first = limited.submit(batch(3))
    before, full = audio_files(limited), limited.post(batch(3, **{"u0.wav": wav("new")}))
    assert "3 clips waiting" in refused(full, 429)
    assert int(full.headers["Retry-After"]) > 0
    assert audio_files(limited) == before
    refused(limited.http.post(f"/v1/jobs/{first}/rescore"), 429)
    other = limited.client(limited.new_token("other"))
    other.delete(f"/v1/jobs/{limited.submit(batch(5), other)}").raise_for_status()
    limited.http.post(f"/v1/jobs/{first}/cancel").raise_for_status()
    for job in (first, limited.submit(batch(5))):
        limited.http.delete(f"/v1/jobs/{job}").raise_for_status()


def test_a_full_queue_is_told_before_the_audio_is_unpacked(limited):
    first = limited.submit(batch(3))
    answer = limited.post(batch(3, **{"u0.wav": wav(seconds=2.1)}))  # Unpacking would find this clip too long.
    limited.http.delete(f"/v1/jobs/{first}").raise_for_status()
    refused(answer, 429)


@pytest.mark.parametrize(("name", "value", "words"), [("ROW", "5", "no limit ROW"), ("ROWS", "0", "above 0")])
def test_a_wrong_limit_stops_the_start(tmp_path, name, value, words):
    done = Server(tmp_path).cli("serve", **{f"TTSJUDGE_LIMITS_{name}": value})
    assert done.returncode == 2
    assert words in done.stderr

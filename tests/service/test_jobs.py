"""The main job through HTTP, Redis and a real worker."""

import json

import numpy as np
import pytest

from support import sounds
from support.server import QUICK, SAMPLES, curl, sample_batch, zipped

TEXT = "Please leave the spare key under the blue flower pot."
CLIP, PROMPT = SAMPLES / "baseline/wavs/ljspeech-1.ogg", SAMPLES / "baseline/prompt-wavs/ljspeech.ogg"


def test_curl_is_enough(server, tmp_path):
    (archive := tmp_path / "batch.zip").write_bytes(zipped(sample_batch(3)))
    auth = ("-H", f"Authorization: Bearer {server.token}")
    answer = curl("-i", *auth, "--data-binary", f"@{archive}", f"{server.url}/v1/jobs?lang=en_us")
    assert "202 Accepted" in answer
    location = next(line.split()[1] for line in answer.splitlines() if line.lower().startswith("location:"))
    job = json.loads(curl(*auth, f"{server.url}{location}?wait=300"))

    report = job["report"]
    assert (job["status"], job["lang"], job["progress"]) == ("done", "en-US", {"done": 3, "total": 3})
    assert report["counts"] == {"expected": 3, "scored": 3, "missing": 0, "failed": 0}
    assert report["gate"]["passed"]
    assert all(judge in report["signature"] for judge in ("default.v1", "whisper-base@", "ge2e@", "dnsmos@", "lite"))
    metrics = report["metrics"]
    assert metrics["wer"]["value"] < 0.15 and metrics["sim"]["value"] > 0.75 and metrics["mos"]["value"] > 2.8
    for name in ("wer", "wer_mean", "cer", "exact_match", "catastrophic", "sim", "mos"):
        assert metrics[name]["n"] == 3
        assert metrics[name]["ci"][0] <= metrics[name]["value"] <= metrics[name]["ci"][1]
    assert any("this voice only" in note for note in report["notes"])
    assert any("not naturalness" in note for note in report["notes"])
    assert "spare key" in server.clips(job["id"])["ljspeech-1"]["transcript"]

    again = json.loads(curl(*auth, "-F", f"file=@{archive}", f"{server.url}/v1/jobs?lang=en-US"))
    assert again["progress"]["done"] == 3, "an unchanged batch is wholly cached"
    assert server.wait(again["id"])["report"] == report


@pytest.fixture(scope="module")
def hard(server):
    speech = sounds.prepared(sounds.read(CLIP))
    other = sounds.prepared(sounds.read(SAMPLES / "baseline/wavs/ljspeech-3.ogg"))
    word = speech[: int(0.45 * sounds.RATE)]
    rows = {
        "good": (TEXT, CLIP),
        "missing": (TEXT, None),
        "empty": (TEXT, b""),
        "prose": (TEXT, b"not audio at all"),
        "nan": (TEXT, sounds.encode(np.append(speech, np.nan), subtype="FLOAT")),
        "zeros": ("Thank you.", sounds.encode(sounds.silence(3))),
        "constant": ("Thank you.", sounds.encode(sounds.silence(3) + 0.3)),
        "blip": (TEXT, sounds.encode(speech[3000:4500])),
        "right": (TEXT, sounds.encode(np.stack([0 * speech, speech], axis=1))),
        "phone": (TEXT, sounds.encode(sounds.low_passed(speech, 3400)[::2], 8000)),
        "long": (TEXT, sounds.encode(np.concatenate([speech, sounds.silence(31 - len(speech) / sounds.RATE), other]))),
        "loop": ("Please.", sounds.encode(np.tile(np.append(word, sounds.silence(0.15)), 40))),
        "dots": ("...", CLIP),
    }
    files = {f"{utt}.wav": audio for utt, (_, audio) in rows.items() if audio is not None}
    files |= {"p.ogg": PROMPT, "meta.lst": "".join(f"{utt}|{text}|p.ogg\n" for utt, (text, _) in rows.items())}
    job = server.score(files, metrics="wer,sim", **QUICK)
    return job, server.clips(job["id"])


def test_no_row_leaves_the_score(hard):
    job, clips = hard
    report = job["report"]
    assert report["counts"] == {"expected": 13, "scored": 9, "missing": 1, "failed": 3}
    assert not report["gate"]["passed"]
    assert [clips[utt]["status"] for utt in ("missing", "empty", "prose", "nan")] == ["missing", *["failed"] * 3]
    for utt in ("missing", "empty", "prose", "nan"):
        assert (clips[utt]["wer"], clips[utt]["deletions"], clips[utt]["sim"]) == (1.0, 10, None)
        assert clips[utt]["error"]
    rated = [clip for clip in clips.values() if clip["wer"] is not None]
    errors = sum(clip[kind] for clip in rated for kind in ("substitutions", "deletions", "insertions"))
    assert report["metrics"]["wer"]["value"] == pytest.approx(errors / sum(clip["length"] for clip in rated))
    assert report["metrics"]["wer_mean"]["value"] == pytest.approx(np.mean([clip["wer"] for clip in rated]))
    assert (report["metrics"]["wer"]["n"], report["metrics"]["sim"]["expected"]) == (12, 13)
    assert report["metrics"]["sim"]["n"] == sum(clip["sim"] is not None for clip in clips.values())


def test_hard_clips_get_their_flags(hard):
    _, clips = hard
    assert clips["good"]["flags"] == []
    for utt in ("zeros", "constant"):
        assert "no_speech" in clips[utt]["flags"] and clips[utt]["wer"] == 1.0
    assert clips["blip"]["sim"] is None and "too_short" in clips["blip"]["flags"]
    assert clips["right"]["wer"] == clips["good"]["wer"]
    assert "low_sample_rate" in clips["phone"]["flags"] and clips["phone"]["wer"] < 0.5
    assert "coffee" in clips["long"]["transcript"] and clips["long"]["insertions"] >= 6
    assert "looping" in clips["loop"]["flags"] and clips["loop"]["wer"] > 5
    assert clips["dots"]["flags"] == ["empty_text"] and clips["dots"]["wer"] is None


def test_a_protocol_that_stops_at_30_seconds_says_so(server, hard):
    rescore = {"protocol": "seed-tts-eval", "metrics": "wer"} | QUICK
    job = server.wait(server.http.post(f"/v1/jobs/{hard[0]['id']}/rescore", params=rescore).json()["id"])
    clips = server.clips(job["id"])
    assert job["report"]["headline"] == "wer_mean"
    assert "cut_at_30s" in clips["long"]["flags"] and "coffee" not in clips["long"]["transcript"]
    assert clips["zeros"]["wer"] == clips["missing"]["wer"] == 1.0


def test_clips_are_paged_and_filtered(server, hard):
    job, clips = hard
    path, seen = f"/v1/jobs/{job['id']}/clips?limit=5", []
    while path:
        page = server.http.get(path).json()
        seen, path = [*seen, *(clip["utt"] for clip in page["items"])], page["next"]
    assert seen == list(clips)

    def matching(**query):
        return [c["utt"] for c in server.http.get(f"/v1/jobs/{job['id']}/clips", params=query).json()["items"]]

    assert matching(flag="failed") == ["empty", "prose", "nan"]
    assert matching(search="THANK") == ["zeros", "constant"]
    assert matching(search="%") == []
    assert server.http.get(f"/v1/jobs/{job['id']}/audio?utt=good").content == CLIP.read_bytes()


def test_an_unreadable_prompt_costs_only_its_sim(server):
    job = server.score({"meta.lst": f"a|{TEXT}|p.wav", "a.ogg": CLIP, "p.wav": b"junk"}, metrics="wer,sim", **QUICK)
    clip = server.clips(job["id"])["a"]
    assert (clip["status"], clip["sim"], clip["flags"]) == ("scored", None, ["bad_reference"])
    assert "prompt" in clip["error"]
    assert job["report"]["metrics"]["sim"] == {"value": None, "ci": None, "n": 0, "expected": 1}
    assert job["report"]["metrics"]["wer"]["ci"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lang": ""}, "language tag"),
        ({"lang": "xx"}, "No configured judge"),
        ({"lang": "ky"}, "gigaam"),
        ({"protocol": "best"}, "seed-tts-eval"),
        ({"metrics": "wer,pesq"}, "pesq"),
        ({"metrics": "mcd"}, "human recording"),
        ({"judges": "openai/whisper-tiny"}, "no judge"),
        ({"metrics": "wer", "judges": "ge2e"}, "no part"),
        ({"margin": "wer:much"}, "wer:0.05"),
        ({"baselin": "main"}, "no such option"),
        ({"baseline": ""}, "empty"),
    ],
)
def test_bad_options_are_named(server, options, cause):
    response = server.post(sample_batch(1), **options)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert cause in response.json()["detail"]


def test_a_bad_upload_names_its_lines_and_leaves_nothing(server):
    def files():
        return {path for folder in ("audio", "incoming") for path in (server.data_dir / folder).rglob("*")}

    before = files(), server.http.get("/v1/jobs").json()
    fresh = sounds.encode(sounds.noise(1, seed=77))
    response = server.post({"meta.lst": "a|one\na|two\nb|1|2|3|4|5\n", "a.wav": fresh, "b.wav": fresh})
    assert response.status_code == 422
    assert all(f"line {line}" in " ".join(response.json()["problems"]).lower() for line in (2, 3))
    assert "zip" in server.post(b"plain text").json()["detail"]
    assert server.http.post("/v1/jobs", content=zipped(sample_batch(1))).status_code == 422
    assert (files(), server.http.get("/v1/jobs").json()) == before


def test_a_repeated_key_makes_no_second_job(server):
    key = {"Idempotency-Key": "run-17"}
    first, second = (server.post(sample_batch(1), headers=key, metrics="sim").json()["id"] for _ in range(2))
    assert first == second
    other = server.post(sample_batch(2), headers=key, metrics="sim")
    assert other.status_code == 422 and first in other.json()["detail"]
    server.wait(first)


def test_a_second_judge_shows_where_they_disagree(server):
    files = sample_batch(2) | {
        "wavs/ljspeech-2.ogg": sounds.encode(
            sounds.noisy(sounds.prepared(sounds.read(SAMPLES / "baseline/wavs/ljspeech-2.ogg")), 0)
        )
    }
    job = server.score(files, metrics="wer", judges="whisper-base,wav2vec2-base-960h")
    report, clips = job["report"], server.clips(job["id"])
    assert report["metrics"]["wer@wav2vec2-base-960h"]["n"] == 2
    assert "SPARE KEY" in clips["ljspeech-1"]["opinions"]["wav2vec2-base-960h"]["transcript"]
    apart = [abs(c["wer"] - c["opinions"]["wav2vec2-base-960h"]["wer"]) >= 0.25 for c in clips.values()]
    assert apart == ["judges_disagree" in clip["flags"] for clip in clips.values()] == [False, True]
    assert report["disagreements"][0]["clips"] == 1
    assert "wav2vec2-base-960h" in server.http.get("/v1/status").json()["workers"][0]["warm"]
    assert "wer@wav2vec2-base-960h" in server.http.get(f"/v1/jobs/{job['id']}/clips.csv").text


def first_rows(folder, count):
    lines = (folder / "meta.lst").read_text().splitlines()[:count]
    return {"meta.lst": "\n".join(lines)} | {
        f"{utt}.mp3": folder / f"clips/{utt}.mp3" for utt in (x.split("|")[0] for x in lines)
    }


def test_seed_tts_eval_gives_the_stock_scripts_rates(server, speech):
    folder = speech / "commonvoice-en"
    job = server.score(first_rows(folder, 12), protocol="seed-tts-eval", metrics="wer")
    stock = [line.split("\t") for line in (folder / "seed-tts-eval-whisper-base.tsv").read_text().splitlines()[1:13]]
    clips = server.clips(job["id"])
    assert [clips[utt]["wer"] for utt, *_ in stock] == pytest.approx([float(wer) for _, wer, _ in stock], abs=1e-6)
    assert job["report"]["metrics"]["wer_mean"]["value"] == pytest.approx(
        np.mean([float(r[1]) for r in stock]), abs=1e-6
    )


def test_chinese_has_cer_and_no_wer(server, speech):
    job = server.score(
        first_rows(speech / "commonvoice-zh", 3), lang="zh-CN", metrics="wer", protocol="msbench", **QUICK
    )
    report = job["report"]
    assert report["headline"] == "cer" and "wer" not in report["metrics"]
    assert 0 <= report["metrics"]["cer"]["value"] < 0.9
    assert any("code points" in note for note in report["notes"])


def test_a_large_job_is_reported_like_a_small_one(server):
    lines = (json.dumps({"utt": f"u{n}", "text": TEXT, "audio": "a.ogg"}) for n in range(10_001))
    large = server.score({"meta.jsonl": "\n".join(lines), "a.ogg": CLIP}, metrics="cer", **QUICK)["report"]
    small = server.score({"meta.lst": f"a|{TEXT}", "a.ogg": CLIP}, metrics="cer", **QUICK)["report"]
    assert large["counts"]["scored"] == large["metrics"]["cer"]["n"] == 10_001
    assert large["metrics"]["cer"]["value"] == pytest.approx(small["metrics"]["cer"]["value"])


def test_a_judge_that_runs_away_cannot_outweigh_a_set(server, speech):
    """whisper-base repeats two words of this eight-second human recording until its token cap."""
    folder, utt = speech / "commonvoice-es", "common_voice_es_20045720"
    [line] = (line for line in (folder / "meta.lst").read_text().splitlines() if line.startswith(utt))
    job = server.score({"meta.lst": line, f"{utt}.mp3": folder / f"clips/{utt}.mp3"}, lang="es", metrics="wer")
    clip = server.clips(job["id"])[utt]
    assert {"judge_ran_away", "looping"} <= set(clip["flags"])
    assert len(clip["transcript"]) == round(30 * clip["seconds"]) and 1 < clip["wer"] < 4


def test_the_floor_takes_neither_one_speaker_nor_one_file_for_strangers(server):
    def floor(*rows):
        lines = [f"u{n},{TEXT},a.ogg,{prompt}.ogg,{speaker}" for n, (prompt, speaker) in enumerate(rows)]
        files = {f"{voice}.ogg": PROMPT.with_stem(voice) for voice in ("ljspeech", "john", "cori")}
        files |= {"a.ogg": CLIP, "meta.csv": "\n".join(["utt,text,audio,prompt_wav,speaker", *lines])}
        return server.score(files, metrics="sim")["report"]["toplines"].get("sim_floor")

    assert floor(("john", "a"), ("cori", "a")) is None
    assert floor(("john", "a"), ("john", "b")) is None
    assert floor(("john", "a"), ("cori", "a"), ("ljspeech", "b"))["n"] == 2

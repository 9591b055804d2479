"""Test sets, toplines, the optional families and listeners, on real speech."""

import json
import shutil
from collections import defaultdict

import numpy as np
import pytest

from support import sounds
from support.server import QUICK, zipped

SPEAKERS = 12


@pytest.fixture(scope="module")
def rows(speech):
    """For each speaker: a short recording with its text, a prompt and a second take."""
    folder, by_speaker = speech / "librispeech-en", defaultdict(list)
    for line in (folder / "index.tsv").read_text().splitlines()[1:]:
        file, speaker, seconds, text = line.split("\t")
        by_speaker[speaker].append((float(seconds), folder / file, text))
    chosen = sorted((sorted(takes), speaker) for speaker, takes in by_speaker.items() if len(takes) >= 3)[:SPEAKERS]
    return [
        {"utt": f"u{number}", "text": takes[0][2], "speaker": speaker, "files": [take[1] for take in takes[:3]]}
        for number, (takes, speaker) in enumerate(chosen)
    ]


@pytest.fixture(scope="module")
def testset(server, rows, tmp_path_factory):
    files, lines = {}, []
    for number, row in enumerate(rows):
        paths = {column: f"{column}/{row['utt']}.flac" for column in ("gt_wav", "prompt_wav", "sim_ref_wav")}
        files |= dict(zip(paths.values(), row["files"], strict=True))
        extra = {"half": "ab"[number % 2], "gt_same_speaker": number > 0}
        lines.append(json.dumps({key: row[key] for key in ("utt", "text", "speaker")} | paths | extra))
    (archive := tmp_path_factory.mktemp("set") / "set.zip").write_bytes(
        zipped(files | {"meta.jsonl": "\n".join(lines)})
    )
    added = server.cli("testset", "add", "libri", archive, "--lang", "en")
    assert f"libri@1: {SPEAKERS} rows" in added.stdout, added.stderr
    return archive


def system(rows, snr_db):
    """The human recordings under noise stand in for synthesis."""
    clean = {row["utt"]: sounds.prepared(sounds.read(row["files"][0])) for row in rows}
    return {f"{utt}.wav": sounds.encode(sounds.noisy(clip, snr_db), subtype="FLOAT") for utt, clip in clean.items()}


EVERYTHING = {"testset": "libri", "metrics": "wer,sim,mcd,f0_rmse,frechet,distribution"} | QUICK


@pytest.fixture(scope="module")
def good(server, rows, testset):
    return server.score(system(rows, 35), system="good", **EVERYTHING)


@pytest.fixture(scope="module")
def bad(server, rows, good):
    return server.score(system(rows, 3), system="bad", baseline=good["id"], **EVERYTHING)


def test_every_number_has_its_context(bad):
    report = bad["report"]
    metrics, toplines = report["metrics"], report["toplines"]
    assert bad["testset"] == "libri@1"
    assert toplines["wer"]["value"] < metrics["wer"]["value"]
    assert report["gaps"]["wer"]["value"] == pytest.approx(metrics["wer"]["value"] - toplines["wer"]["value"])
    sim, human, floor = metrics["sim"]["value"], toplines["sim"]["value"], toplines["sim_floor"]["value"]
    assert floor < toplines["sim_floor_p95"]["value"] < human and sim < human
    assert metrics["sim_rescaled"]["value"] == pytest.approx((sim - floor) / (human - floor))
    assert all(found["ci"] for found in (*report["gaps"].values(), toplines["sim_floor"], metrics["sim_rescaled"]))
    assert toplines["sim_floor"]["n"] == SPEAKERS
    assert not any("every speaker" in note or "voices only" in note for note in report["notes"])
    slices = {(each["by"], each["value"]): each for each in report["slices"]}
    assert {by for by, _ in slices} == {"speaker", "text length", "prompt duration", "half"}
    assert (slices["half", "a"]["n"], slices["half", "a"]["thin"]) == (SPEAKERS // 2, True)


def test_the_other_families_see_the_damage(server, good, bad):
    report, changes = bad["report"], bad["report"]["comparison"]["metrics"]
    assert (report["metrics"]["mcd"]["n"], report["metrics"]["mcd"]["expected"]) == (SPEAKERS - 1, SPEAKERS - 1)
    assert any(f"leave out 1 of {SPEAKERS} rows" in note for note in report["notes"])
    clips = server.clips(bad["id"])
    assert clips["u0"]["mcd"] is None and clips["u1"]["mcd"] > 3 and "f0_rmse" in clips["u1"]
    assert [changes[name]["verdict"] for name in ("mcd", "frechet", "distribution")] == ["worse"] * 3
    assert good["report"]["metrics"]["frechet"]["value"] < report["toplines"]["frechet_floor"]["value"]
    assert report["metrics"]["distribution_general"]["ci"]
    assert report["gate"]["checks"]["mcd is no worse than the baseline"]


def test_timings_and_resynthesised_prompts(server, rows, good):
    def job(slowness, **gate):
        lines = [
            f"{row['utt']},{row['text']},{slowness * seconds[row['utt']]},{100 + number},resynth/{row['utt']}.flac"
            for number, row in enumerate(rows)
        ]
        files = {"run.csv": "\n".join(["utt,text,synthesis_seconds,first_audio_ms,resynth_wav", *lines])}
        files |= {f"resynth/{row['utt']}.flac": row["files"][2] for row in rows}
        return server.score(system(rows, 35) | files, testset="libri", metrics="sim", **gate)

    seconds = {utt: clip["seconds"] for utt, clip in server.clips(good["id"]).items()}
    fast = job(0.25)
    metrics = fast["report"]["metrics"]
    assert metrics["rtf_median"]["value"] == pytest.approx(0.25)
    assert metrics["first_audio_p90"]["value"] == pytest.approx(np.quantile(100 + np.arange(SPEAKERS), 0.9) / 1000)
    assert metrics["sim_r"]["n"] == SPEAKERS and metrics["sim_r"]["value"] != metrics["sim"]["value"]
    assert job(0.5, baseline=fast["id"])["report"]["gate"]["passed"], "timings are gated only on request"
    gate = job(0.5, baseline=fast["id"], margin="rtf_median:0.1", limits="first_audio_p95:0.05")["report"]["gate"]
    assert [reason.split(",")[0] for reason in gate["reasons"]] == ["Real-time factor", "Time to first audio"]


def test_a_version_never_changes(server, rows, testset):
    def put(body):
        response = server.http.put("/v1/testsets/versions?lang=en", content=body)
        return response.status_code, response.json()["version"]

    assert [put(testset.read_bytes()), put(testset.read_bytes())] == [(201, 1), (200, 1)]
    assert put(zipped({"meta.lst": "x|Another text."})) == (201, 2)
    assert server.http.get("/v1/testsets/versions@1").json()["rows"] == SPEAKERS
    assert server.cli("testset", "delete", "versions").returncode == 0
    assert server.http.get("/v1/testsets/versions@1").status_code == 404
    assert put(testset.read_bytes()) == (201, 3)
    assert "is in en" in server.post(system(rows[:1], 35), testset="libri", lang="es").json()["detail"]


def test_an_export_with_clips_beside_it_is_a_batch(server, rows, good, tmp_path):
    assert server.cli("testset", "export", "libri", tmp_path).returncode == 0
    assert len((tmp_path / "meta.lst").read_text().splitlines()[0].split("|")) == 5
    (tmp_path / "out").mkdir()
    for name, data in list(system(rows, 35).items())[1:]:
        (tmp_path / "out" / name).write_bytes(data)
    job = server.score(tmp_path, metrics="sim")
    clips = server.clips(job["id"])
    assert clips["u0"]["status"] == "missing", "the human recording never stands in"
    assert clips["u1"]["sim"] == server.clips(good["id"])["u1"]["sim"]
    assert job["report"]["toplines"]["sim"]["value"] == pytest.approx(good["report"]["toplines"]["sim"]["value"])


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_a_subset_covers_more_than_chance(server, speech):
    server.cli("testset", "add", "whole", speech / "librispeech-en", "--lang", "en")
    made = server.http.post("/v1/testsets/whole/subset?to=small&size=20&per_speaker=1").json()
    assert (made["testset"]["rows"], made["per_speaker"]) == (20, 1)
    assert made["coverage"] > made["random_coverage"]
    assert "A random sample" in server.cli("testset", "subset", "whole", "small", "--size", 20).stdout


def test_simulated_listeners_agree_with_sim(server, good, bad, tmp_path):
    rng, lines = np.random.default_rng(0), ["Simulated ratings", "Rater;System;Utt;Score"]
    for job in (good, bad):
        for utt, clip in server.clips(job["id"]).items():
            scores = np.clip(3 + 10 * (clip["sim"] - 0.72) + rng.normal(0, 0.3, 4), 1, 5)
            lines += [f"r{r};{job['system']};{utt};{score:.1f}".replace(".", ",") for r, score in enumerate(scores)]
    (ratings := tmp_path / "ratings.csv").write_text("\r\n".join(lines))
    run = server.cli("ratings", ratings, good["id"], bad["id"], "--json")
    assert run.returncode == 0, run.stderr
    study = json.loads(run.stdout)
    scores = {result["system"]: result["score"]["value"] for result in study["results"]}
    assert scores["good"] > scores["bad"]
    [sim] = (each for each in study["agreement"] if (each["metric"], each["level"]) == ("sim", "clip"))
    assert sim["n"] == len(sim["points"]) == 2 * SPEAKERS and sim["spearman"]["value"] > 0.8
    assert server.http.get(f"/v1/studies?job={bad['id']}").json() == [study]
    assert "Spearman" in server.cli("ratings", ratings, good["id"], bad["id"]).stdout
    ratings.write_text("rater,system,utt,score\nr1,other,u1,3\n")
    assert "No rating is for good" in server.cli("ratings", ratings, good["id"]).stderr

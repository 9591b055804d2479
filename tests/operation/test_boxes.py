"""An API and two workers that share no folder: only PostgreSQL, Redis and S3."""

import io
import os
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile

from support import infra
from support.infra_stored import refused, run_documented
from support.server import SAMPLES, TTSJUDGE, Server, sample_batch, until, zipped


@pytest.fixture(scope="module")
def boxes(tmp_path_factory, new_database):
    with ExitStack() as stack:
        bucket, keys = stack.enter_context(infra.s3("ttsjudge"))
        shared = {"database_url": new_database(), "redis_url": stack.enter_context(infra.redis()), "env": keys}
        shared |= {"blob_url": "s3://ttsjudge/audio", "shard_clips": 1, "limits_clip_seconds": 20, "warm": "ge2e"}
        api = stack.enter_context(Server(tmp_path_factory.mktemp("api"), workers=0, **shared))
        api.bucket, api.boxes = bucket, [Server(tmp_path_factory.mktemp("box"), **shared) for _ in range(2)]
        for box in api.boxes:
            stack.enter_context(infra.running([*TTSJUDGE, "worker"], box.log, env=box.env, cwd=box.log.parent))
        until(lambda: all(box.events("worker ready") for box in api.boxes), 300)
        yield api


def objects(server):
    return {each.key for each in server.bucket.objects.all()}


def test_a_jobs_whole_life(boxes, new_database, tmp_path):
    http, rough = boxes.http, sample_batch(18, "candidate")
    texts = {name: content for name, content in rough.items() if not name.startswith("wavs/")}
    http.put("/v1/testsets/all?lang=en", content=zipped(texts)).raise_for_status()
    base = boxes.score(sample_batch(18), metrics="sim", testset="all", system="clean")["id"]
    http.put(f"/v1/baselines/main?job={base}").raise_for_status()
    job = boxes.score(rough, metrics="sim", testset="all", baseline="main", system="rough")
    assert job["report"]["counts"]["scored"] == 18
    assert job["report"]["comparison"]["metrics"]["sim"]["verdict"] == "worse"
    assert all(box.events("shard done") for box in boxes.boxes)
    assert len(objects(boxes)) == 3 + 18 + 18
    assert not [path for box in (boxes, *boxes.boxes) for path in box.data_dir.glob("*/**/*")]

    path = f"/v1/jobs/{job['id']}"
    assert http.get(f"{path}/audio?utt=cori-1").content == (SAMPLES / "candidate/wavs/cori-1.ogg").read_bytes()
    assert [clip["utt"] for clip in http.get(f"{path}/clips?search=CHICKENS").json()["items"]] == ["john-2"]
    assert http.get(f"{path}/clips?search=%25").json()["items"] == []
    assert [len(http.get(f"/v1/jobs?testset={name}").json()["items"]) for name in ("all", "ALL", "a")] == [2, 0, 0]
    assert len(zipfile.ZipFile(io.BytesIO(http.get("/v1/testsets/all/export.zip").content)).namelist()) >= 4
    ratings = "".join(f"simulated-{r},john-{n},{2 + (r + n) % 3}\n" for r in range(3) for n in range(1, 7))
    study = http.post(f"/v1/studies?jobs={base}", content=f"rater,utt,score\n{ratings}").raise_for_status().json()
    assert http.get(f"/v1/studies?job={base}").json() == [study]
    again = boxes.wait(http.post(f"{path}/rescore").raise_for_status().json()["id"])
    assert again["report"]["metrics"] == job["report"]["metrics"]

    programs = f"{Path(infra.postgres_program('pg_dump')).parent}{os.pathsep}{os.environ['PATH']}"
    env = boxes.env | {"PATH": programs, "BACKUP": tmp_path, "EMPTY_DATABASE_URL": new_database()}
    run_documented("pg_dump", env)
    restored = boxes.cli("prune", "--days", 0, "--dry-run", TTSJUDGE_DATABASE_URL=env["EMPTY_DATABASE_URL"])
    assert restored.stdout == "2 jobs would lose their audio.\n"

    assert boxes.cli("prune", "--days", 0).stdout == "Freed 18 files of 2 jobs.\n"
    assert len(objects(boxes)) == 3 + 18
    assert http.get(f"/v1/compare?candidate={job['id']}&baseline=main").json() == job["report"]["comparison"]
    for gone in (path, "/v1/baselines/main", f"/v1/jobs/{base}", f"/v1/studies/{study['id']}", "/v1/testsets/all"):
        http.delete(gone).raise_for_status()
        refused(http.get(gone), 404)
    assert not objects(boxes)


def test_a_long_clip_fails_alone_when_its_header_hides_its_length(boxes):
    file = io.BytesIO()
    soundfile.write(file, np.sin(np.arange(21 * 8000)) / 4, 8000, format="FLAC")
    lying = bytearray(file.getvalue())
    lying[22:26] = bytes(4)  # The count of samples: 0 means unknown.
    job = boxes.score(sample_batch(2) | {"wavs/ljspeech-1.ogg": bytes(lying)}, metrics="sim")
    clips = boxes.clips(job["id"])
    assert [clip["status"] for clip in clips.values()] == ["failed", "scored"]
    assert "longer than the limit of 20 s" in clips["ljspeech-1"]["error"]
    boxes.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()

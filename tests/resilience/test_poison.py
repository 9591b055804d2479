"""Who is blamed when a worker dies or hangs."""

import pytest

from support.faults import FaultyServer, batch, clip, outcome, undisturbed
from support.server import until

HANG_SECONDS = 3


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with FaultyServer(
        tmp_path_factory.mktemp("poison"), lease_seconds=2, hang_seconds=HANG_SECONDS, shard_clips=8
    ) as running:
        yield running


@pytest.mark.parametrize("fault", ["die_decoding", "hang"])
def test_poisonous_clip_alone_fails_after_doing_it_twice(fault, service, server):
    files = batch(fault, rows=4)
    with service.fault(fault):
        found = outcome(service, service.submit(files | {"wavs/u2.wav": clip(fault, seconds=6)}))
    error = {"/clips/u2/error": "This file killed or hung the worker twice."}
    assert found == undisturbed(server, files | {"wavs/u2.wav": b"no audio"}, error)
    assert len(service.struck(fault)) >= 2
    if fault == "hang":
        assert service.struck(fault).count("1") == 2  # The size of each batch that hung.


def test_blame_is_not_cached(service, server):
    files = batch("raise", rows=4) | {"wavs/u2.wav": clip("raise", seconds=6)}
    with service.fault("raise"):
        clips = service.clips(service.score(files)["id"])
    errors = {utt: each["error"] for utt, each in clips.items() if each["status"] != "scored"}
    assert errors == {"u2": "ge2e failed on this file: bad shape"}
    assert outcome(service, service.submit(files)) == undisturbed(server, files)


def test_slow_work_is_no_hang(service, server):
    files = batch("slow", rows=2)
    long = batch("long", rows=1, seconds=150)
    worker = service.pid("worker-0")
    with service.fault("slow_decode", 0.3 * HANG_SECONDS), service.fault("slow_database", 1.1 * HANG_SECONDS):
        job = service.submit(files)
        until(lambda: service.logged("shard done", job))
    with service.fault("slow_judge", 1.1 * HANG_SECONDS):
        assert outcome(service, service.submit(long)) == undisturbed(server, long)
    assert outcome(service, job) == undisturbed(server, files)
    assert service.pid("worker-0") == worker


def test_worker_that_dies_on_any_audio_blames_no_clip(service, server):
    files = batch("always", rows=2)
    with service.fault("die_always"):
        job = service.submit(files)
        until(lambda: len(service.struck("die_always")) >= 3)
        service.waiting(job, "a worker died or hung")
    assert outcome(service, job) == undisturbed(server, files)

"""Several workers, frozen workers, and workers that cannot do what is asked."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from support.faults import LOST_JUDGE, FaultyServer, batch, outcome, undisturbed
from support.server import until


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """`serve`, with `ttsjudge worker` beside it."""
    with FaultyServer(tmp_path_factory.mktemp("fleet"), lease_seconds=2) as service:
        with service.another_worker() as worker:
            until(lambda: len(service.events("worker ready")) == 2)
            yield service
        assert worker.returncode == 0


def freeze(pid):
    """At a moment when it holds no write lock."""

    def stopped():
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED

    while True:
        until(lambda: os.kill(pid, signal.SIGSTOP) or stopped())
        if f" WRITE {pid} " not in Path("/proc/locks").read_text() and stopped():
            return
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.05)


def test_one_team_alone_gets_every_worker(pair, server):
    files = batch("alone")
    with pair.gate():
        job = pair.submit(files)
        assert len(pair.held(workers=2)) == 2
    assert outcome(pair, job) == undisturbed(server, files)


def test_frozen_worker_wakes_after_its_lease_has_gone(pair, server):
    files, other = batch("frozen", rows=2), batch("after-frozen")
    with pair.gate():
        job = pair.submit(files)
        frozen = min(pair.held())
        freeze(frozen)
        pair.held(workers=2)
    before = outcome(pair, job)
    os.kill(frozen, signal.SIGCONT)
    with pair.gate():
        later = pair.submit(other)
        assert frozen in pair.held(workers=2)
    assert outcome(pair, job) == before == undisturbed(server, files)
    assert pair.job(job)["progress"] == {"done": 2, "total": 2}
    assert outcome(pair, later) == undisturbed(server, other)


def test_worker_that_freezes_with_the_write_lock_is_woken(pair, server):
    files = batch("lock", rows=2)
    woken = len(pair.events("waking a stopped process that holds a write lock"))
    with pair.fault("freeze_with_lock"):
        assert outcome(pair, pair.submit(files)) == undisturbed(server, files)
    assert len(pair.events("waking a stopped process that holds a write lock")) > woken


def test_job_that_no_worker_can_serve_says_why_and_then_fails(tmp_path):
    with FaultyServer(tmp_path, workers=0) as service:
        job = service.submit(batch("unserved", rows=2))
        service.waiting(job, "No worker is running")
        with service.another_worker(lite=False, warm=","):
            assert service.waiting(job, "needs a worker started with --lite")["eta_seconds"] is None
            with service.fault("unserved_seconds", 0.1):
                ended = service.wait(job)
    assert ended["status"] == "failed"
    assert "--lite" in ended["error"]
    assert f"ttsjudge rescore {job}" in ended["error"]


def test_serve_ends_when_a_usual_judge_cannot_load(tmp_path):
    (tmp_path / "judges.toml").write_text(LOST_JUDGE)
    ended = FaultyServer(tmp_path, judges_file=tmp_path / "judges.toml", warm="lost").cli("serve")
    assert ended.returncode == 3
    assert "Judge lost" in ended.stderr
    assert "`source`" in ended.stderr

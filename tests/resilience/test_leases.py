"""The rules of blame, on a real database whose leases lapse at once."""

import pytest

from support.faults import batch
from support.server import zipped
from ttsjudge.app.submission import Submissions
from ttsjudge.launch import open_store
from ttsjudge.schemas import JobOptions
from ttsjudge.settings import Settings
from ttsjudge.store.shards import SHARD_SETBACKS, Shards


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path, lite=True, shard_clips=1)


@pytest.fixture
def store(settings):
    store = open_store(settings)
    store.shards = Shards(store.db, lease_seconds=-1)
    return store


@pytest.fixture
def job(settings, store, tmp_path):
    (tmp_path / "batch.zip").write_bytes(zipped(batch("leases")))
    (tmp_path / "staging").mkdir()
    submissions = Submissions(settings, store)
    order = submissions.order("team", JobOptions(lang="en", metrics="sim"), None)
    return submissions.submit(order, tmp_path / "batch.zip", tmp_path / "staging").id


def lapse(store, job, suspect=None):
    ticket = store.shards.issue(job, "queue")
    store.shards.claim(ticket)
    store.shards.renew(ticket, suspect=suspect)
    store.shards.reclaim(ticket)
    return ticket


def test_file_is_cleared_when_its_worker_turns_out_to_be_alive(store, job):
    lapse(store, job, "file")
    assert store.jobs.faults(job) == {}
    ticket = lapse(store, job, "file")
    assert list(store.jobs.faults(job)) == ["file"]
    store.shards.acquit(ticket, job, "file")
    assert store.jobs.faults(job) == {}


def test_acquittal_leaves_a_files_own_fault(store, job):
    ticket = lapse(store, job, "file")
    store.shards.blame(job, {"file": "It is no audio."})
    store.shards.acquit(ticket, job, "file")
    assert store.jobs.faults(job) == {"file": "It is no audio."}


def test_lost_ticket_changes_nothing(store, job):
    ticket = lapse(store, job)
    before = store.jobs.find(job)
    assert not store.shards.claim(ticket)
    assert not store.shards.renew(ticket)
    store.shards.finish(ticket)
    store.shards.retry(ticket, "it is late")
    assert store.jobs.find(job) == before


def test_job_gives_up_with_the_reason_and_no_file_to_blame(store, job):
    for _ in range(SHARD_SETBACKS):
        assert store.jobs.find(job).finished_at is None
        lapse(store, job)
    assert store.jobs.find(job).status == "failed"
    assert "a worker died or hung" in store.jobs.find(job).error
    assert store.jobs.faults(job) == {}

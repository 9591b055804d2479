"""Faults where the record is PostgreSQL and the audio is on S3, whose locks and clocks are not SQLite's."""

import os
import signal

import psycopg
import pytest

from support import infra
from support.faults import FaultyServer, batch, clip, gone, outcome, undisturbed
from support.server import until


@pytest.fixture(scope="module")
def service(tmp_path_factory, new_database):
    with infra.s3("faults") as (_, keys):
        stores = {"database_url": new_database(), "blob_url": "s3://faults/audio", "env": keys}
        with FaultyServer(tmp_path_factory.mktemp("box"), lease_seconds=2, **stores) as running:
            yield running


def test_the_database_drops_every_connection(service, server):
    files = batch("box-dropped")
    with service.gate(after=1):
        job = service.submit(files)
        [worker] = service.held()
        with psycopg.connect(service.env["TTSJUDGE_DATABASE_URL"]) as connection:
            dropped = connection.execute(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            ).fetchall()
    assert len(dropped) >= 2
    assert outcome(service, job) == undisturbed(server, files)
    assert service.pid("worker-0") == worker


def test_a_worker_freezes_with_the_write_lock_and_wakes_after_another_has_finished(service, server):
    files, other = batch("box-frozen", rows=2), batch("box-woken", rows=2)
    with service.fault("freeze_with_lock"):
        job = service.submit(files)
        until(lambda: service.struck("freeze_with_lock"))
    frozen = service.pid("worker-0")
    try:
        with service.another_worker():
            before = outcome(service, job)
    finally:
        os.kill(frozen, signal.SIGCONT)
    assert outcome(service, service.submit(other)) == undisturbed(server, other)
    assert outcome(service, job) == before == undisturbed(server, files)
    assert not gone(frozen)


def test_a_clip_that_kills_workers_fails_alone_though_the_api_dies_too(service, server):
    files = batch("box-poison", rows=2)
    with service.fault("die_decoding"):
        job = service.submit(files | {"wavs/u1.wav": clip("box-poison", seconds=6)})
        until(lambda: service.struck("die_decoding"))
        service.kill("api")
        service.http = service.client(service.token)
        found = outcome(service, job)
    error = {"/clips/u1/error": "This file killed or hung the worker twice."}
    assert found == undisturbed(server, files | {"wavs/u1.wav": b"no audio"}, error)

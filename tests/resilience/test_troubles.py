"""Faults of the infrastructure that a worker outlives, and what it keeps warm."""

import sqlite3
from contextlib import closing

import pytest

from support.faults import LOST_JUDGE, FaultyServer, batch, outcome, undisturbed
from support.server import until
from ttsjudge.catalog import load_catalog

TWIN = """
[judges.{name}]
kind = "ge2e"
source = "{spec.source}"
revision = "{spec.revision}"
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("troubles")
    twins = [TWIN.format(name=name, spec=load_catalog()["ge2e"]) for name in ("second", "third", "fourth")]
    (folder / "judges.toml").write_text(LOST_JUDGE + "".join(twins))
    with FaultyServer(folder, shard_clips=8, lease_seconds=60, judges_file=folder / "judges.toml") as running:
        yield running


def sql(service, statement):
    with closing(sqlite3.connect(service.data_dir / "ttsjudge.db", timeout=60, isolation_level=None)) as db:
        return db.execute(statement).fetchone()


def measurements(service):
    return sql(service, "SELECT count(*) FROM measurements")


def test_out_of_memory_halves_the_batch(service, server):
    files = batch("memory", rows=14)
    with service.fault("memory", 3):
        assert outcome(service, service.submit(files)) == undisturbed(server, files)
    assert service.struck("memory") == ["16", "8", "4", *["2"] * 8]


def test_out_of_memory_by_another_name(service, server):
    files = batch("cublas", rows=4)
    with service.fault("cublas"):
        assert outcome(service, service.submit(files)) == undisturbed(server, files)
    assert service.struck("cublas")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("memory", "ge2e ran out of memory on a single clip"),
        ("blobs", "cannot read the blob store"),
        ("broken", "ge2e fails even on audio that is known to be good"),
        ("no_values", "ge2e fails even on audio that is known to be good"),
    ],
)
def test_fault_of_the_machine_is_neither_blamed_nor_cached(fault, reason, service, server):
    files, before = batch(f"machine-{fault}", rows=4), measurements(service)
    with service.fault(fault):
        job = service.submit(files)
        service.waiting(job, reason)
        assert measurements(service) == before
    assert outcome(service, job) == undisturbed(server, files)


def test_audio_folder_is_away_for_a_while(service, server):
    first, files, audio = batch("away-1", rows=2), batch("away-2", rows=2), service.data_dir / "audio"
    with service.gate():
        running = service.submit(first)
        service.held()
        job = service.submit(files)
        audio.rename(audio.with_name("away"))
    service.waiting(job, "missing from the blob store")
    audio.with_name("away").rename(audio)
    service.wait(running)
    assert outcome(service, job) == undisturbed(server, files)


def test_database_fails_for_a_while(service, server):
    files = batch("database", rows=4)
    with service.gate():
        job = service.submit(files)
        service.held()
        with service.fault("database"):
            (service.faults / "gate").unlink()
            until(lambda: service.logged("waiting for the database", job))
    assert outcome(service, job) == undisturbed(server, files)
    assert not service.logged("lease lapsed", job)


def test_lost_measurements_are_made_again(service, server):
    files = batch("lost-measurements", rows=60, seconds=0.3)
    with service.gate(after=1):
        job = service.submit(files)
        service.held()
        sql(service, "DELETE FROM measurements")
    assert outcome(service, job) == undisturbed(server, files)


@pytest.mark.parametrize("ending", ["cancel", "delete"])
def test_running_job_is_ended(ending, service, server):
    files, before = batch(ending, rows=120, seconds=0.3), measurements(service)
    with service.gate():
        job = service.submit(files)
        service.held()
        if ending == "cancel":
            assert service.http.post(f"/v1/jobs/{job}/cancel").json()["status"] == "cancelled"
        else:
            assert service.http.delete(f"/v1/jobs/{job}").status_code == 204
    until(lambda: service.logged("shard done", job))
    if ending == "delete":
        assert service.http.get(f"/v1/jobs/{job}").status_code == 404
        assert measurements(service) == before
    after = batch(f"after-{ending}", rows=2)
    assert outcome(service, service.submit(after)) == undisturbed(server, after)
    assert len(service.logged("shard started", job)) == 1


def test_judge_that_cannot_load_fails_its_job_alone(service, server):
    files = batch("lost", rows=2)
    ended = service.wait(service.submit(files, judges="lost"))
    assert ended["status"] == "failed"
    assert "Judge lost" in ended["error"]
    assert "`source`" in ended["error"]
    assert outcome(service, service.submit(files)) == undisturbed(server, files)


def test_judges_load_on_first_use_and_stay_while_memory_allows(service):
    def use(judge, name):
        service.score(batch(name, rows=2), judges=judge)

    def named(event):
        return [record["judge"] for record in service.events(event) if record["judge"] != "ge2e"]

    for number, judge in enumerate(["second", "third", "second"]):
        use(judge, f"stay-{number}")
    assert (named("judge warm"), named("judge unloaded")) == (["second", "third"], [])
    with service.fault("free_percent", 5):
        use("fourth", "short-of-memory")
    assert named("judge unloaded") == ["third", "second"]
    until(lambda: [worker["warm"] for worker in service.workers() if "fourth" in worker["warm"]] == [["fourth"]])

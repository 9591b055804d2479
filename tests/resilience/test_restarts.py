"""The service's processes are killed or stopped in the middle of a job. `server` gives the undisturbed results."""

import json
import signal
import subprocess

import pytest

from support.faults import FaultyServer, batch, gone, outcome, undisturbed
from support.server import TTSJUDGE, until, zipped


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with FaultyServer(tmp_path_factory.mktemp("restarts"), lease_seconds=2) as running:
        yield running


def test_killed_worker(service, server):
    files = batch("worker")
    with service.gate(after=1):
        job = service.submit(files)
        service.held()
        service.kill("worker-0")
    assert outcome(service, job) == undisturbed(server, files)
    assert service.logged("lease lapsed", job)


def test_killed_api(service, server):
    files = batch("api")
    with service.gate(after=1):
        job = service.submit(files)
        [worker] = service.held()
        service.kill("api")
    service.http = service.client(service.token)
    assert outcome(service, job) == undisturbed(server, files)
    assert service.pid("worker-0") == worker


def test_submit_rides_out_the_death_of_everything(service, server, tmp_path):
    files = batch("everything")
    (tmp_path / "batch.zip").write_bytes(zipped(files))
    command = [*TTSJUDGE, "submit", tmp_path / "batch.zip", "--lang", "en", "--metrics", "sim", "--json"]
    with service.gate(after=1):
        client = subprocess.Popen(command, env=service.env, stdout=subprocess.PIPE)
        service.held()
        children, sockets = service.children(), (service.data_dir / "redis.sock").resolve().parent
        service.process.kill()
        until(lambda: all(map(gone, [service.process.pid, *children])))
    service.start()
    printed = json.loads(client.communicate(timeout=300)[0])
    assert client.returncode == 0
    assert outcome(service, printed["id"]) == undisturbed(server, files)
    assert len(children) == 3
    assert not sockets.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_drain_keeps_the_batch_in_hand(number, server, tmp_path):
    files = batch(f"drain-{number}")
    with FaultyServer(tmp_path, lease_seconds=60) as service:
        with service.gate():
            job = service.submit(files)
            service.held()
            children, sockets = service.children(), (service.data_dir / "redis.sock").resolve().parent
            service.process.send_signal(number)
            until(lambda: service.events("draining"))
        assert service.process.wait(100) == 0
        assert all(map(gone, children))
        assert not sockets.exists()
        [kept] = service.logged("shard done", job)

        service.start()
        assert outcome(service, job) == undisturbed(server, files)
        assert [shard["rows"] for shard in service.logged("shard started", job)].count(kept["rows"]) == 1
        assert not service.events("lease lapsed")
        assert not service.events("restarting")

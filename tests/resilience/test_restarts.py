"""The service's processes are killed or stopped in the middle of a job. `server` gives the undisturbed results."""

import json
import signal
import subprocess

import pytest

from support.faults import FaultyServer, batch, gone, outcome, undisturbed
from support.server import QUICK, TTSJUDGE, sample_batch, until, zipped
from ttsjudge.supervisor import FATAL, Child


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with FaultyServer(tmp_path_factory.mktemp("restarts"), lease_seconds=2) as running:
        yield running


def test_killed_worker(service, server):
    files, options = sample_batch(2), {"metrics": "wer,sim,mos"} | QUICK
    with service.gate():
        job = service.submit(files, **options)
        service.held()
        service.kill("worker-0")
    assert outcome(service, job) == undisturbed(server, files, **options)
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


def test_ctrl_c_and_sigterm_keep_the_batch_in_hand(server, tmp_path):
    files = batch("drain", rows=5, seconds=101)  # One shard, of three batches.
    with FaultyServer(tmp_path, lease_seconds=60, shard_clips=100) as service:
        for drains, number in enumerate([signal.SIGINT, signal.SIGTERM]):
            with service.gate():
                if drains:
                    service.start()
                else:
                    job = service.submit(files)
                service.held()
                children, sockets = service.children(), (service.data_dir / "redis.sock").resolve().parent
                service.process.send_signal(number)
                until(lambda drains=drains: len(service.events("draining")) > drains)
            assert service.process.wait(100) == 0
            assert all(map(gone, children))
            assert not sockets.exists()
        service.start()
        assert outcome(service, job) == undisturbed(server, files)
        assert (len(service.logged("shard left", job)), len(service.struck("calls"))) == (2, 3)
        assert not service.events("lease lapsed")
        assert not service.events("restarting")


def test_only_a_first_fatal_exit_ends_the_service(tmp_path):
    script = f"echo >> {tmp_path}/runs; [ $(wc -l < {tmp_path}/runs) = 1 ] && exit 1; exit {FATAL}"
    crashed, fatal = Child("crashed", ["sh", "-c", script]), Child("fatal", ["sh", "-c", f"exit {FATAL}"])
    crashed.start()
    fatal.start()
    until(lambda: not fatal.keep_alive())
    until(lambda: not crashed.running)
    until(lambda: crashed.keep_alive() and (tmp_path / "runs").read_text() == "\n\n" and not crashed.running)
    assert crashed.keep_alive()
